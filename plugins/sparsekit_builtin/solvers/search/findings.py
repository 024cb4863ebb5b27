"""What a search has found so far, what it has spent, and whether it should go on."""

import math
from time import perf_counter

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.evidence import is_decisive, leaves_only_noise
from sparsekit_builtin.solvers.search.survey import Survey

_MOSTLY, _NEARLY_ALL = 0.2, 0.02  # The share of y left when that much of it is explained.
# Ratios of X's sides. On a wider X no method finds a signal too dense for greedy steps to notice,
# and on a taller one they notice any.
_WIDEST, _TALLEST = 8, 12

# Work is counted in units of about a nanosecond on one core, from sizes and step counts alone.
_BASE_WORK = 4e8
_WORK_PER_FIT = 1e5
_VOTES_NEEDED = 3
_SIZES_BEYOND = 3
_SURVEYS_KEPT = 3


class Findings:
    """The best fit so far, by the RSS when k is known and by `sk.support_cost` otherwise.

    Attributes:
        problem: The problem, with real rows if its amplitudes are real.
        verdict: Why the best fit needs no further search, or None.
        is_tall: Whether it has more rows than columns.
        is_sized: Whether k or the noise level says how much there is to find.
        ran: The methods that made an attempt, in order.
        gram: The inner products of all unit columns, once an attempt has needed them.
    """

    def __init__(self, problem: sk.Problem, effort: float, seconds: float | None) -> None:
        self.problem = _with_real_rows(problem)
        self._is_as_given = self.problem is problem
        # A few hundred passes over X, and a few products of X with itself.
        self.budget = effort * (_BASE_WORK + problem.X.size * (300 + 0.3 * min(problem.X.shape)))
        self.is_tall = self.problem.n_measurements > problem.n_features
        self.is_sized = bool(problem.k or problem.noise_std)
        self.spent = 0.0
        self.verdict: sk.Status | None = None
        self.ran: list[str] = []
        self.gram: tk.Array | None = None
        self.best = self.fit(np.empty(0, np.intp))
        self._deadline = perf_counter() + (seconds or math.inf)
        self._found_by = ""
        self._votes = 0.0
        self._by_size: dict[int, tuple[float, tk.Indices]] = {}
        self._surveys: list[Survey] = []
        self._decisive: tk.Fit | None = None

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

    def fit(self, support: tk.Indices, start: tk.Array | None = None) -> tk.Fit:
        """Fit a support in any order, with the values to start from under an alphabet."""
        order = support.argsort()
        self.spent += _WORK_PER_FIT + 0.1 * self.problem.n_measurements * len(support) ** 2
        return sk.fit_support(self.problem, support[order], None if start is None else start[order])

    def survey(self, fit: tk.Fit) -> Survey:
        """Return the survey of a fit, with whatever has been worked out for it lately."""
        found = next((each for each in self._surveys if each.fit is fit), None)
        found = found or Survey(self.problem, fit, self.gram)
        others = [each for each in self._surveys if each is not found]
        self._surveys = [found, *others[: _SURVEYS_KEPT - 1]]
        return found

    def swaps(self, fit: tk.Fit) -> tuple[tk.Indices, tk.Array, tk.Indices]:
        """Return `Survey.swaps`, and count the work."""
        problem = self.problem
        self.spent += problem.n_features * len(fit.support) * (10 + 0.1 * problem.n_measurements)
        return self.survey(fit).swaps

    def is_decisive(self, fit: tk.Fit) -> bool:
        """Say whether the evidence for a fit leaves nothing to search for."""
        if fit is not self._decisive and is_decisive(self.survey(fit)):
            self._decisive = fit
        return fit is self._decisive

    def improves(self, fit: tk.Fit, other: tk.Fit) -> bool:
        """Say whether `fit` beats `other` by more than rounding."""
        if self.problem.k is None:
            to_beat = self.survey(other).cost
            return self.survey(fit).cost < to_beat - 1e-9 * abs(to_beat)
        if fit.exact and other.exact:
            return len(fit.support) < len(other.support)
        return fit.rss < other.rss * (1 - 1e-12)

    def without_faint(self, fit: tk.Fit) -> tk.Fit:
        """With k unknown, drop the weakest column for as long as that lowers the cost."""
        problem = self.problem
        has_faint = problem.k is None and problem.groups is None and problem.alphabet is None
        while has_faint and len(fit.support):
            smaller = self.fit(np.delete(fit.support, self.survey(fit).losses.argmin()))
            if not self.improves(smaller, fit):
                break
            fit = smaller
        return fit

    def report(self, method: str, fit: tk.Fit, votes: float = 1.0) -> None:
        """Record an attempt. Its `votes` count if it reached the best fit without knowing it."""
        if method not in self.ran:
            self.ran.append(method)
        if fit.rss < self._by_size.get(len(fit.support), (math.inf,))[0]:
            self._by_size[len(fit.support)] = fit.rss, fit.support
        if self.improves(fit, self.best):
            self.best, self._found_by, self._votes, self.verdict = fit, method, 0.0, None
            if fit.exact:
                self.verdict = sk.Status.EXACT_FIT
            elif self.is_decisive(fit):
                self._votes = self._head_start(fit)
        elif not self.improves(self.best, fit):
            self._votes += votes / (4 if self.may_hide_more else 1)
        if self._votes >= _VOTES_NEEDED:
            self.verdict = self.verdict or sk.Status.CONVERGED

    @property
    def is_plausible(self) -> bool:
        """Whether an attempt that heads for the best fit may as well be cut short."""
        problem = self.problem
        is_mostly_explained = self.best.rss < _MOSTLY * tk.energy(problem.y)
        return len(self.best.support) > 0 and (is_mostly_explained or self.is_tall)

    @property
    def may_hide_more(self) -> bool:
        """Whether a dense signal that explains nothing until most of it is found could be left."""
        problem, best = self.problem, self.best
        if problem.k or tk.is_noise(problem, len(best.support), best.rss):
            return False
        within_reach = problem.n_measurements < problem.n_features <= _WIDEST * len(problem.y)
        return within_reach and bool(problem.noise_std or best.rss > _MOSTLY * tk.energy(problem.y))

    def _head_start(self, decisive: tk.Fit) -> float:
        """With k and the noise both unknown, what looks like noise may be many more entries."""
        problem = self.problem
        n, d, left = len(problem.y), problem.n_features, decisive.rss / tk.energy(problem.y)
        # Little is left beside one dominant entry too, so that counts only at extreme shapes.
        can_hide = d <= _WIDEST * n and n <= _TALLEST * d
        if self.is_sized or (left < _NEARLY_ALL and not can_hide):
            return _VOTES_NEEDED
        if leaves_only_noise(self.survey(decisive)):
            return _VOTES_NEEDED
        return _VOTES_NEEDED - 0.5 if left < _MOSTLY else 0.0

    def estimate(
        self, scores: tk.Array | None = None, otherwise: sk.Status | None = None
    ) -> sk.Estimate:
        """Return the best fit; with k unknown, the best of each size for the shared rule.

        Without a verdict the status is `otherwise`, or else the limit that was reached.
        """
        problem, best = self.problem, self.best
        coef = np.zeros(problem.n_features, best.coef.dtype)
        coef[best.support] = best.coef
        status = self.verdict or otherwise or sk.Status.ITERATION_LIMIT
        if self.is_late and status not in (sk.Status.EXACT_FIT, sk.Status.OPTIMAL):
            status = sk.Status.TIME_LIMIT
        is_surveyed = best is self._decisive and problem.groups is None
        used = self.spent / self.budget
        return sk.Estimate(
            support=None if problem.k is None else best.support,
            path=self._path() if problem.k is None else None,
            fit=best if self._is_as_given else None,
            coef=coef,
            scores=scores,
            status=status,
            rivals=self.survey(best).rivals if is_surveyed else None,
            stats={"ran": self.ran, "found_by": self._found_by, "budget_used": float(used)},
        )

    def _path(self) -> list[tk.Indices]:
        """Return the answer, the best fit of each size, and a few larger to show the cost rise."""
        best, pulls = self.best, self.survey(self.best).pulls.copy()
        pulls[best.support] = -np.inf
        extra = np.argsort(-pulls)[: 0 if best.exact else _SIZES_BEYOND]
        larger = [np.union1d(best.support, extra[: count + 1]) for count in range(len(extra))]
        return [best.support, *(support for _, support in self._by_size.values()), *larger]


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
