"""What a search has found so far, what it has spent, and whether it should go on."""

import math
from time import perf_counter
from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.search.evidence import is_decisive

# Work is counted in units of about a nanosecond on one core, from sizes and step counts alone.
_BASE_WORK = 4e8
_WORK_PER_FIT = 1e5
_VOTES_NEEDED = 3
_MOSTLY, _NEARLY_ALL = 0.2, 0.02  # The share of y left when that much of it is explained.
_BLOCK = 2**20  # Swaps weighed at once.
_SIZES_BEYOND = 3
_ALWAYS_RIVALS = 32
_RIVAL_MARGIN = 12  # In noise variances of RSS: wider than what makes a substitute.


class Search(sk.Solver):
    """A solver that makes attempts until its answer is settled or its budget is spent."""

    effort: Annotated[
        float,
        sk.Option(
            "Multiplies the work budget: about 0.4 s on small problems, 1.5 s at 500×5000.",
            gt=0,
            le=1e6,
        ),
    ] = 1.0
    seconds: Annotated[
        float | None,
        sk.Option("Also stop after this long. The answer then depends on the machine.", gt=0),
    ] = None


class Findings:
    """The best fit so far, by the RSS when k is known and by `sk.support_cost` otherwise.

    Attributes:
        problem: The problem, with real rows if its amplitudes are real.
        verdict: Why the best fit needs no further search, or None.
        ran: The methods that made an attempt, in order.
    """

    def __init__(self, problem: sk.Problem, effort: float, seconds: float | None) -> None:
        self.problem = _with_real_rows(problem)
        # A few hundred passes over X, and a few products of X with itself.
        self.budget = effort * (_BASE_WORK + problem.X.size * (300 + 0.3 * min(problem.X.shape)))
        self.spent = 0.0
        self.verdict: sk.Status | None = None
        self.ran: list[str] = []
        self.best = self.fit(np.empty(0, np.intp))
        self._deadline = perf_counter() + (seconds or math.inf)
        self._found_by = ""
        self._votes = 0.0
        self._by_size: dict[int, tuple[float, sk.Indices]] = {}
        self._screened: tuple[bytes, float] | None = None
        self._swaps: tuple[sk.Array, sk.Indices]

    @property
    def is_late(self) -> bool:
        """Whether the wall-clock limit has passed."""
        return perf_counter() > self._deadline

    @property
    def allowance(self) -> float:
        """The work that may still be done."""
        return min(self.budget - self.spent, 1e9 * (self._deadline - perf_counter()))

    @property
    def is_open(self) -> bool:
        """Whether another attempt is called for. The first always is."""
        return self.verdict is None and (self.allowance > 0 or not self.ran)

    @property
    def least_rss(self) -> float:
        """The least RSS of any attempt, whatever its size."""
        return min((rss for rss, _ in self._by_size.values()), default=math.inf)

    def fit(self, support: sk.Indices, start: sk.Array | None = None) -> sk.Fit:
        """Fit a support in any order, with the values to start from under an alphabet."""
        order = support.argsort()
        self.spent += _WORK_PER_FIT + 0.1 * self.problem.n_measurements * len(support) ** 2
        return sk.fit_support(self.problem, support[order], None if start is None else start[order])

    def improves(self, fit: sk.Fit, other: sk.Fit) -> bool:
        """Say whether `fit` beats `other` by more than rounding."""
        if self.problem.k is None:
            costs = [self._cost(each) for each in (fit, other)]
            return costs[0] < costs[1] - 1e-9 * abs(costs[1])
        if fit.exact and other.exact:
            return len(fit.support) < len(other.support)
        return fit.rss < other.rss * (1 - 1e-12)

    def _cost(self, fit: sk.Fit) -> float:
        return sk.support_cost(self.problem, fit.support, fit.rss, self._losses(fit))

    def _losses(self, fit: sk.Fit) -> sk.Array | None:
        """Return the rise in RSS from dropping each column, where the shared rule asks for it."""
        problem, size = self.problem, len(fit.support)
        if problem.groups is not None or problem.alphabet is not None or not size:
            return None
        norms = problem.column_norms[fit.support]
        gram = sk.correlate(fit.columns, fit.columns) / np.outer(norms, norms)
        spreads = np.abs(np.linalg.inv(gram + 1e-12 * np.eye(size)).diagonal())
        return np.asarray(np.abs(fit.coef * norms) ** 2 / spreads)

    def without_faint(self, fit: sk.Fit) -> sk.Fit:
        """With k unknown, drop the weakest column for as long as that lowers the cost."""
        while self.problem.k is None and (losses := self._losses(fit)) is not None:
            smaller = self.fit(np.delete(fit.support, losses.argmin()))
            if not self.improves(smaller, fit):
                break
            fit = smaller
        return fit

    def report(self, method: str, fit: sk.Fit, votes: float = 1.0) -> None:
        """Record an attempt. Its `votes` count if it reached the best fit without knowing it."""
        if method not in self.ran:
            self.ran.append(method)
        if fit.rss < self._by_size.get(len(fit.support), (math.inf,))[0]:
            self._by_size[len(fit.support)] = fit.rss, fit.support
        if self.improves(fit, self.best):
            self.best, self._found_by, self._votes, self.verdict = fit, method, 0.0, None
            if fit.exact:
                self.verdict = sk.Status.EXACT_FIT
            elif is_decisive(self.problem, fit, self.rivals):
                self._votes = self._head_start(fit)
        elif not self.improves(self.best, fit):
            self._votes += votes / (4 if self._may_hide_more else 1)
        if self._votes >= _VOTES_NEEDED:
            self.verdict = self.verdict or sk.Status.CONVERGED

    @property
    def _may_hide_more(self) -> bool:
        """Whether a dense signal that explains nothing until most of it is found could be left."""
        problem, best = self.problem, self.best
        if problem.k or sk.is_noise(problem, len(best.support), best.rss):
            return False
        within_reach = problem.n_measurements < problem.n_features <= 8 * problem.n_measurements
        return within_reach and best.rss > _MOSTLY * sk.energy(problem.y)

    def _head_start(self, decisive: sk.Fit) -> float:
        """With k and the noise both unknown, what looks like noise may be many more entries."""
        left = decisive.rss / sk.energy(self.problem.y)
        if self.problem.k or self.problem.noise_std or left < _NEARLY_ALL:
            return _VOTES_NEEDED
        return _VOTES_NEEDED - 0.5 if left < _MOSTLY else 0.0

    def best_swaps(self, fit: sk.Fit) -> tuple[sk.Array, sk.Indices]:
        """For each column, return the least rise in RSS if it replaces a chosen one, and which."""
        key = fit.support.tobytes(), fit.rss
        if key != self._screened:
            problem, d = self.problem, self.problem.n_features
            losses, leaving = np.empty(d), np.empty(d, np.intp)
            n_blocks = 1 + d * len(fit.support) // _BLOCK
            for columns in np.array_split(np.arange(d), n_blocks):
                block = sk.swap_losses(problem, fit, columns if n_blocks > 1 else None)
                losses[columns], leaving[columns] = block.min(axis=0), block.argmin(axis=0)
            losses[fit.support] = np.inf
            self.spent += d * len(fit.support) * (10 + 0.1 * problem.n_measurements)
            self._screened, self._swaps = key, (losses, leaving)
        return self._swaps

    def rivals(self, fit: sk.Fit) -> tuple[sk.Indices, float]:
        """Return the columns that come nearest to replacing a chosen one, and the least loss."""
        losses = self.best_swaps(fit)[0]
        spare = max(self.problem.n_measurements - len(fit.support), 1)
        noise = max(fit.rss / spare, (self.problem.noise_std or 0) ** 2)
        count = min(_ALWAYS_RIVALS, len(losses) - 1)
        bar = max(np.partition(losses, count)[count], _RIVAL_MARGIN * noise)
        return np.flatnonzero((losses <= bar) & (losses < np.inf)), float(losses.min())

    def estimate(self, scores: sk.Array | None = None) -> sk.Estimate:
        """Return the best fit; with k unknown, the best of each size for the shared rule."""
        problem, best = self.problem, self.best
        coef = np.zeros(problem.n_features, best.coef.dtype)
        coef[best.support] = best.coef
        status = self.verdict or sk.Status.ITERATION_LIMIT
        if self.is_late and status not in (sk.Status.EXACT_FIT, sk.Status.OPTIMAL):
            status = sk.Status.TIME_LIMIT
        screened = self._screened == (best.support.tobytes(), best.rss)
        used = self.spent / self.budget
        return sk.Estimate(
            support=None if problem.k is None else best.support,
            path=self._path() if problem.k is None else None,
            coef=coef,
            scores=scores,
            status=status,
            rivals=self.rivals(best)[0] if screened and not best.exact else None,
            stats={"ran": self.ran, "found_by": self._found_by, "budget_used": float(used)},
        )

    def _path(self) -> list[sk.Indices]:
        """Return the best support of each size, and a few larger ones to show the cost rising."""
        problem, best = self.problem, self.best
        pulls = sk.correlate(problem.X, best.residual) / problem.column_norms
        pulls = problem.sign * pulls if problem.sign else np.abs(pulls)
        pulls[best.support] = -np.inf
        extra = np.argsort(-pulls)[: 0 if best.exact else _SIZES_BEYOND]
        larger = [np.union1d(best.support, extra[: count + 1]) for count in range(len(extra))]
        return [support for _, support in self._by_size.values()] + larger


def _with_real_rows(problem: sk.Problem) -> sk.Problem:
    """With real amplitudes, each complex row is two real ones."""
    alphabet = problem.alphabet
    real = problem.amplitudes != "any" and (alphabet is None or alphabet.dtype.kind != "c")
    if not (real and problem.is_complex):
        return problem
    return problem.replace(
        X=np.concatenate([problem.X.real, problem.X.imag]),
        y=np.concatenate([problem.y.real, problem.y.imag]),
        noise_std=problem.noise_std and problem.noise_std / math.sqrt(2),
    )
