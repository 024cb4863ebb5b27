"""The attempts that the search solvers are made of. Each reports to one `Findings`."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.base import Shape
from sparsekit_builtin.solvers.search.evidence import can_fit_all, leaves_only_noise
from sparsekit_builtin.solvers.search.findings import Findings
from sparsekit_builtin.solvers.search.grouped import GroupSwapping
from sparsekit_builtin.solvers.search.rounding import polish_on_alphabet

if TYPE_CHECKING:
    from sparsekit_builtin.solvers.search.propagation import Beliefs, Propagation
    from sparsekit_builtin.solvers.search.swapping import Swapping

_GREEDY_SHARE = 0.2  # Greedy steps rarely find more columns than this share of the rows.
_FIRST_WIDTH, _SHAKEN_FROM = 64, 2**16
_FEW_COLUMNS = 96
_MOST_DROPPED = 512  # Dropping d columns one by one takes d³ operations.
_LEVELS, _FEW_LEVELS = 384, 64
_JITTER = 0.5  # In log-odds.
_SURE = 4.0  # The log-odds of the best path against all dropped ones at which a beam is done.
_CONVINCING_WIDTH = 4096
_GLANCE = 2  # Rounds of propagation that are enough for an easy problem.


class Attempts:
    """Each method does nothing once the search is over, and loads only the code that it needs."""

    def __init__(
        self, problem: sk.Problem, rng: np.random.Generator, effort: float, seconds: float | None
    ) -> None:
        self.findings = Findings(problem, effort, seconds)
        self._problem, self._rng = self.findings.problem, rng
        self.beliefs: Beliefs | None = None
        """From the latest run of propagation that led to the best fit, or else the first."""
        self._latest = self.findings.best.support
        self._has_full_beam = False

    @property
    def may_be_easy(self) -> bool:
        """Whether k is unknown, or small enough for a quick attempt to stand a chance."""
        return (self._problem.k or 0) <= _GREEDY_SHARE * self._problem.n_measurements

    def greedy(self) -> None:
        """Add the best column k times, then swap."""
        if self.findings.is_open:
            self._report("swap search", self._search.polish(np.empty(0, np.intp)))

    def from_nnls(self) -> None:
        """Swap from the support of non-negative least squares, and from its largest entries."""
        if self.findings.is_open and not isinstance(self._search, GroupSwapping):
            used = self._search.nonnegative_fit()
            for start in (used, used[: self._problem.k or len(self.findings.best.support)]):
                self._report("nnls", self._search.polish(start), votes=0.25)

    def from_all(self) -> None:
        """With k unknown, drop columns from all of a tall X, if together they explain more."""
        findings, problem = self.findings, self._problem
        d = problem.n_features
        if not findings.is_open or problem.k or problem.groups is not None or d > _MOST_DROPPED:
            return
        if can_fit_all(problem) and not leaves_only_noise(findings.survey(findings.best)):
            self._report("backward search", self._search.polish(np.arange(d)), votes=0)

    def follow(self, solver: sk.Solver) -> None:
        """Swap from another solver's support."""
        if self.findings.is_open:
            support = np.asarray(solver.run(self._problem, self._rng).support, np.intp)
            self._report(solver.name, self._search.polish(support))

    def restart(self) -> None:
        """Swap from random columns."""
        if self.findings.is_open:
            self._report("random restarts", self._search.restart(self._rng))

    def anneal(self) -> None:
        """Anneal from where the last attempt ended, or else at a size that it may have missed."""
        findings, start = self.findings, self._latest
        if not findings.is_open:
            return
        votes = 0.5 if np.array_equal(start, findings.best.support) else 1.0
        is_stuck = findings.may_hide_more and len(start) <= len(findings.best.support) + 2
        if is_stuck and not isinstance(self._search, GroupSwapping):
            start = self._search.grow(start, round(self._dense_count()))
        self._report("annealing", self._search.anneal(start, self._rng), votes)

    def prove(self, share: float) -> None:
        """Run branch and bound with a share of the remaining budget, if it might finish."""
        from sparsekit_builtin.solvers.search.proof import prove

        prove(self.findings, self._search, share)

    def glance(self) -> None:
        """Swap after a few rounds of propagation. That settles only a decisive fit."""
        self.propagate("gaussian", rounds=_GLANCE, votes=0)

    def propagate(
        self, shape: Shape, *, jitter: bool = False, rounds: int = 60, votes: float = 0.5
    ) -> None:
        """Swap from the likeliest columns of expectation propagation.

        With `jitter`, the prior odds are shaken so that each run can end somewhere else.
        """
        if not self.findings.is_open:
            return
        problem, count = self._problem, None
        if jitter and problem.k is None and problem.alphabet is None and self._rng.random() < 0.7:
            count = self._dense_count()
        is_a_check = self.findings.is_plausible and not jitter
        beliefs = self._propagation.run(
            shape,
            rounds=rounds,
            damping=0.7 if jitter else 0.5,
            bias=self._bias(jitter),
            count=count,
            expected=self.findings.best.support if is_a_check else None,
        )
        k = problem.k or round(beliefs.count)
        if problem.groups is not None:
            ranked = beliefs.likeliest(problem.n_features)
            firsts = np.sort(np.unique(problem.groups[ranked], return_index=True)[1])
            fit = self._search.polish(ranked[firsts[:k]])
        elif problem.alphabet is None:
            spare = max(0, min(k // 3 + 1, (problem.n_measurements - k) // 3))
            fit = self._search.polish(beliefs.likeliest(k + spare))
        else:
            start = beliefs.likeliest(k)
            fit = polish_on_alphabet(self.findings, start, beliefs.values[start])
        self._report("ep", fit, votes)
        if problem.groups is None and 2 * len(fit.support) < k:  # A dense guess that fell apart.
            self._latest = beliefs.likeliest(k)
        if self.beliefs is None or not self.findings.improves(self.findings.best, fit):
            self.beliefs = beliefs

    def widen_beams(self, *, propagates: bool) -> None:
        """Search ever wider beams. If it `propagates`, runs of that go between them on large X."""
        findings, width = self.findings, _FIRST_WIDTH
        n_runs = 3 if propagates and self._problem.n_features > _FEW_COLUMNS else 0
        while findings.is_open:
            for _ in range(n_runs):
                self.propagate("gaussian", jitter="ep" in findings.ran, rounds=40)
            self.beam(width)
            width *= 4

    def shallow_beam(self) -> None:
        """Search a narrow beam over the few columns that a glance favours."""
        if self._problem.n_features > _FEW_COLUMNS:
            self.beam(_FIRST_WIDTH, rounds=_GLANCE, levels=_FEW_LEVELS)

    def beam(self, width: int, rounds: int | None = None, levels: int = _LEVELS) -> None:
        """Search a tree with up to `width` paths, guided by a few rounds of propagation."""
        from sparsekit_builtin.solvers.search.propagation import LEAST_NOISE
        from sparsekit_builtin.solvers.search.trees import Tree

        findings, problem = self.findings, self._problem
        if not findings.is_open:
            return
        noise = max(self._assumed_rss(), 10 * LEAST_NOISE * tk.energy(problem.y)) / len(problem.y)
        self._has_full_beam |= levels == _LEVELS
        rounds = rounds or min(2 + problem.n_features // 32, 20)
        bias = self._bias(width > _SHAKEN_FROM and bool(findings.ran))
        beliefs = self._propagation.run(rounds=rounds, bias=bias, noise=noise)
        tree = Tree(problem, beliefs, noise, levels)
        findings.spent += tree.setup_work
        width = int(min(width, tree.widest, max(findings.allowance / tree.path_work, _FIRST_WIDTH)))
        finalists, odds = tree.search(width)
        findings.spent += width * tree.path_work

        fits = [polish_on_alphabet(findings, *each) for each in finalists] or [findings.best]
        self._report("beam", fits[0], votes=1.5 if width >= _CONVINCING_WIDTH else 0)
        for fit in fits[1:]:
            self._report("beam", fit, votes=0)
        best = findings.best
        if (
            odds > _SURE
            and tree.is_complete
            and np.array_equal(np.sort(finalists[0][0]), best.support)
            and best.rss <= 2 * noise * problem.n_measurements
        ):
            findings.verdict = findings.verdict or sk.Status.CONVERGED

    def _assumed_rss(self) -> float:
        """Return the RSS that a beam expects of the truth, which beats any wrong answer so far."""
        problem, bound = self._problem, 0.7 * self.findings.least_rss
        if problem.noise_std is not None:
            return problem.noise_std**2 * problem.n_measurements
        # A beam that expects much noise finds a sparse answer that leaves much, and so stays put.
        return bound if self._has_full_beam else min(bound, 0.03 * tk.energy(problem.y))

    def _report(self, method: str, fit: tk.Fit, votes: float = 1.0) -> None:
        self._latest = fit.support
        self.findings.report(method, self.findings.without_faint(fit), votes)

    def _dense_count(self) -> float:
        """Guess a k at which greedy steps would find nothing."""
        return float(self._rng.uniform(0.2, 0.65) * tk.largest_k(self._problem))

    def _bias(self, jitter: bool) -> tk.Array | float:
        return _JITTER * self._rng.standard_normal(self._problem.n_candidates) if jitter else 0.0

    @cached_property
    def _propagation(self) -> "Propagation":
        from sparsekit_builtin.solvers.search.propagation import Propagation

        return Propagation(self.findings)

    @cached_property
    def _search(self) -> "Swapping | GroupSwapping":
        if self._problem.groups is not None:
            return GroupSwapping(self.findings)
        from sparsekit_builtin.solvers.search.swapping import Swapping

        return Swapping(self.findings)
