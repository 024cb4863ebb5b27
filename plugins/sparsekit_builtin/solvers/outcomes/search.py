"""What `auto` and `best-subset` do under a family: local search from ever new starts."""

from itertools import cycle

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.outcomes.proof import is_proven
from sparsekit_builtin.solvers.outcomes.swapping import Swapping
from sparsekit_builtin.solvers.search.budget import Budget

_AGREEMENTS = 8  # The most attempts in a row that may find nothing better.
_VAGUE = 100.0  # A prior variance that only tells apart supports which separate the outcomes.


def most_probable(outcome: tk.Outcome, budget: Budget, rng: np.random.Generator) -> sk.Estimate:
    """Search for the most probable support."""
    search = _Search(outcome, budget, rng)
    search.run()
    if outcome.problem.k and outcome.is_luck(search.incumbent.best):
        search = _Search(outcome.narrowed(), budget, rng)
        search.polish(search.incumbent.best)
    return search.estimate()


def least_deviance(outcome: tk.Outcome, budget: Budget, rng: np.random.Generator) -> sk.Estimate:
    """Search for the k columns of the least deviance, and prove them best if that is affordable."""
    if not outcome.problem.k:
        return most_probable(outcome, budget, rng)
    guided = _Search(outcome, budget, rng)
    guided.run()
    search = _Search(outcome.fixed(_VAGUE), budget, rng)
    search.polish(search.outcome.fit(guided.incumbent.best.support, guided.incumbent.best.coef))
    if is_proven(search):
        return search.estimate(sk.Status.OPTIMAL)
    search.run()
    return search.estimate()


class _Search(Swapping):
    """Stops when enough attempts in a row have found no better fit, or its budget is spent."""

    def __init__(self, outcome: tk.Outcome, budget: Budget, rng: np.random.Generator) -> None:
        super().__init__(outcome, budget)
        self._rng, self._ran, self._found_by = rng, dict[str, int](), "swap search"

    def run(self) -> None:
        self._attempt("swap search", self.incumbent.best)
        idle, attempts = 0, cycle(_SCHEDULE)
        while self.budget.left > 0 and idle < self._agreements_needed():
            name, start = next(attempts)
            idle = 0 if self._attempt(name, start(self)) else idle + 1

    def _attempt(self, name: str, start: tk.OutcomeFit | None) -> bool:
        before = self.incumbent.best
        if start is not None:
            self.polish(start)
            self._ran[name] = self._ran.get(name, 0) + 1
        if is_new := set(self.incumbent.best.support) != set(before.support):
            self._found_by = name
        return is_new

    def _agreements_needed(self) -> int:
        """Return two for each member in doubt beyond the first, which swaps have dealt with."""
        fit, problem = self.incumbent.best, self.outcome.problem
        if problem.k and self.outcome.is_luck(fit):  # Other attempts would find other luck.
            return 0
        moves, bar = self.moves(fit), tk.luck(problem.n_candidates - self.incumbent.k_of(fit))
        doubtful = {int(places[0]) for loss, places in moves.removals if loss < bar}
        doubtful |= {place for _, place, _ in moves.swaps}
        is_short = any(gain > bar for gain, _ in moves.additions(1)) or not len(fit.support)
        return min(_AGREEMENTS, max(2 * len(doubtful) - 2, 3 * is_short))

    def bolder(self) -> tk.OutcomeFit:
        """Start from swaps under a wide prior, which prizes separating the outcomes."""
        wide = Swapping(self.outcome.fixed(_VAGUE / 4), self.budget)
        return wide.swapped(self.kicked() if "wide prior" in self._ran else self.incumbent.best)

    def propagated(self) -> tk.OutcomeFit | None:
        """Start from the likeliest columns of expectation propagation, if that is affordable."""
        from sparsekit_builtin.solvers.outcomes import propagation  # It loads SciPy.

        outcome, best = self.outcome, self.incumbent.best
        work = propagation.work_of_run(outcome)
        if outcome.problem.groups is not None or work > self.budget.left:
            return None
        self.budget.spend(work)
        shake = self._rng.standard_normal(outcome.problem.n_features) * ("ep" in self._ran)
        return outcome.learned(outcome.fit(propagation.likeliest_columns(outcome, best, shake / 2)))

    def kicked(self) -> tk.OutcomeFit:
        """Start from the best fit, with its weaker half replaced by random, promising members."""
        outcome, fit = self.outcome, self.incumbent.best
        removals = self.moves(fit).removals
        count = min(len(removals), max(2, len(removals) // 2))
        noisy = np.argsort([loss * self._rng.exponential() for loss, _ in removals])[:count]
        rest = outcome.changed(
            fit, np.concatenate([tk.NO_COLUMNS, *(removals[j][1] for j in noisy)])
        )
        rivals = self.moves(rest).additions(4 * count + 4, rivals=True)
        fresh = [columns for _, columns in rivals if columns[0] not in fit.support]
        picks = [fresh[j] for j in self._rng.permutation(len(fresh))[: max(count, 2)]]
        return outcome.changed(rest, added=np.concatenate([tk.NO_COLUMNS, *picks]))

    def overgrown(self) -> tk.OutcomeFit:
        """Start from twice as many members, some of which may help only together."""
        fit = self.kicked()
        return self.grown(fit, min(2 * self.incumbent.k_of(fit) + 2, self.outcome.largest_k))

    def estimate(self, status: sk.Status | None = None) -> sk.Estimate:
        budget, best = self.budget, self.incumbent.best
        if status is None and budget.left <= 0:
            status = sk.Status.TIME_LIMIT if budget.is_late else sk.Status.ITERATION_LIMIT
        used = float(budget.spent / budget.total)
        return self.incumbent.estimate(
            status=status or sk.Status.CONVERGED,
            rivals=[column for _, _, column in self.moves(best).swaps],
            stats={"ran": list(self._ran), "found_by": self._found_by, "budget_used": used},
        )


_SCHEDULE = (
    ("wide prior", _Search.bolder),
    ("ep", _Search.propagated),
    ("backward search", _Search.overgrown),
    ("random restarts", _Search.kicked),
)
