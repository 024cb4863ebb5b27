"""Local search on the true deviance. Quadratic approximations only propose the moves."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.budget import Budget

_TRIED = 3  # Candidates for one place.
_WEAK = 8  # Members whose place is offered to others.
_MARGIN = 6.0  # How far a quadratic approximation may understate a gain.


class Swapping:
    """Improves fits, counts the work, and shows each result to the incumbent."""

    def __init__(self, outcome: tk.Outcome, budget: Budget) -> None:
        self.outcome, self.budget = outcome, budget
        self.incumbent = tk.OutcomeIncumbent(outcome)
        self._ends: dict[frozenset[int], tk.OutcomeFit] = {}
        self._latest = tk.Moves(outcome, outcome.empty)
        # A method would tie the outcome, and so X, into a cycle that outlives the solve.
        outcome.on_fit = partial(_charge_for_fit, budget)

    def moves(self, fit: tk.OutcomeFit) -> tk.Moves:
        """Return the neighbours of a fit, at the price of a pass over X."""
        if fit is not self._latest.fit:
            n, d = self.outcome.matrix.shape
            self.budget.spend(1e5 + self.outcome.matrix.cost() + 400 * n + 20 * d)
            self._latest = tk.Moves(self.outcome, fit)
        return self._latest

    def grown(self, fit: tk.OutcomeFit, k: int) -> tk.OutcomeFit:
        """Add the best candidates, a few at a time, until there are k."""
        bar = tk.luck(self.outcome.problem.n_candidates)
        while (missing := k - (size := self.incumbent.k_of(fit))) > 0:
            additions = self.moves(fit).additions(min(missing, 2 * size + 16))
            if not additions:
                break
            count = max(1 + size // 2, sum(gain > bar for gain, _ in additions))
            added = np.concatenate([columns for _, columns in additions[:count]])
            fit = self.outcome.learned(self.outcome.changed(fit, added=added))
        return fit

    def polish(self, fit: tk.OutcomeFit) -> tk.OutcomeFit:
        """Return a local optimum near a fit: at k, or else at the size that is most probable."""
        incumbent, k = self.incumbent, self.outcome.problem.k
        if k:
            return incumbent.offer(self.swapped(self.grown(incumbent.cut_to(fit, k), k)))
        cost, best = np.inf, fit
        while True:
            fit = self.swapped(self._best_size(best))
            if (lower := self.outcome.cost(fit)) > cost - tk.PROGRESS:
                return best
            cost, best = lower, incumbent.offer(fit)

    def _best_size(self, fit: tk.OutcomeFit) -> tk.OutcomeFit:
        """Grow well past the best size and cut down again, weighing the sizes on the way."""
        own, limit = tk.OutcomeIncumbent(self.outcome), self.outcome.largest_k
        fit = own.offer(fit)
        while (size := own.k_of(fit)) < min(limit, 3 * own.k_of(own.best) // 2 + _WEAK):
            fit = own.offer(self.grown(fit, min(limit, size + 1 + size // 3)))
            if own.k_of(fit) <= size or self.budget.is_late:
                break
        own.offer_subsets(fit)
        self.incumbent.absorb(own)
        return own.best

    def swapped(self, fit: tk.OutcomeFit) -> tk.OutcomeFit:
        """Exchange members for as long as that lowers the objective."""
        fit, trail = self.outcome.learned(fit), []
        while (key := frozenset(fit.support.tolist())) not in self._ends and key not in trail:
            trail.append(key)
            target = fit.objective - tk.PROGRESS
            better = (each for each in self._neighbours(fit, target) if each.objective < target)
            if self.budget.left <= 0 or (moved := next(better, None)) is None:
                break
            fit = self.outcome.learned(moved)
        fit = self._ends.get(key, fit)
        self._ends |= dict.fromkeys(trail, fit)
        return fit

    def _neighbours(self, fit: tk.OutcomeFit, target: float) -> Iterator[tk.OutcomeFit]:
        """Yield fits of the same size, the boldest changes first."""
        outcome, moves, k = self.outcome, self.moves(fit), self.incumbent.k_of(fit)
        if not k or not (additions := moves.additions(1 + k // 4)):
            return
        pairs = zip(additions, moves.removals, strict=False)
        count = sum(gain + _MARGIN > loss for (gain, _), (loss, _) in pairs)
        while count:
            added = np.concatenate([columns for _, columns in additions[:count]])
            yield self.incumbent.cut_to(outcome.changed(fit, added=added), k)
            count //= 2
        self.budget.spend(
            outcome.matrix.cost(k) + k * (2e4 + 40 * len(fit.design) + 15 * len(moves.slopes))
        )
        for _, place, column in moves.swaps[: 2 * _TRIED]:
            yield outcome.swapped(fit, place, column, target)
        has_groups = outcome.problem.groups is not None
        for loss, places in moves.removals[:_WEAK]:
            if loss > 2 * additions[0][0] + _MARGIN and not has_groups:
                break
            without = outcome.changed(fit, places)
            for gain, columns in self.moves(without).additions(_TRIED + 1, rivals=True):
                is_hopeful = without.objective - 1.5 * gain - 1 < target
                if is_hopeful and columns[0] not in fit.support:
                    yield outcome.changed(without, added=columns, target=target)


def _charge_for_fit(budget: Budget, fit: tk.OutcomeFit) -> None:
    n, size = fit.design.shape
    budget.spend(1.5e5 + 3 * n * (30 + size * (3 + tk.MULTIPLY * size)))
