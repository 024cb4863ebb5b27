"""Run a solver when k is not known: which sizes to ask for, and which answers to weigh."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sparsekit.core.arrays import Indices
from sparsekit.core.model.criterion import count_chosen, is_noise, largest_k
from sparsekit.core.model.evidence import is_decisive
from sparsekit.core.model.pruning import pruned
from sparsekit.core.problem import NO_COLUMNS, StandardProblem
from sparsekit.core.solving.answers import run_checked
from sparsekit.core.solving.incumbent import Incumbent
from sparsekit.core.solving.selection import (
    Answer,
    columns_of,
    fit_of,
    ranking,
    scores_of,
    select,
    whole_groups,
)
from sparsekit.core.solving.solver import Estimate, Solver
from sparsekit.core.subsets.fit import Fit
from sparsekit.core.subsets.neighbourhood import Neighbourhood

ALWAYS_TRIED = 48
"""Many equal entries explain nothing until most are in, so searches go at least this far."""

_GROWTH = 1.5  # Of the sizes tried, so that all of them cost a few times the largest.


def solve_for_unknown_k(
    solver: Solver, problem: StandardProblem, rng: np.random.Generator
) -> Answer:
    """Return the solver's own support if it gives one, and else its answer of the lowest cost."""
    estimate = run_checked(solver, problem, rng) if solver.capabilities.unknown_k else None
    if estimate is not None and estimate.support is not None:
        return select(problem, estimate)
    sweep = _Sweep(problem)
    if estimate is None:
        sweep.run_at_sizes(solver, rng)
    elif estimate.path is not None:
        sweep.weigh_path(estimate)
    elif estimate.steps is not None:
        sweep.weigh_steps(estimate)
        if solver.capabilities.randomized and not sweep.is_clear:  # Other draws may do better.
            sweep.run_at_sizes(solver, rng)
    else:
        sweep.weigh_ranking(estimate)
    winner = sweep.winner or estimate
    assert winner is not None
    return Answer(replace(winner, sizes=sweep.best.sizes), sweep.best.fit)


class _Sweep:
    """Offers a solver's supports to one `Incumbent`. `winner` is the estimate behind its fit."""

    def __init__(self, problem: StandardProblem) -> None:
        self._problem, self._limit = problem, largest_k(problem)
        self.best = Incumbent(problem)
        self.winner: Estimate | None = None

    @property
    def is_clear(self) -> bool:
        """Whether the best fit leaves no doubt."""
        problem, fit = self._problem, self.best.fit
        return fit.exact or (not problem.is_joint and is_decisive(Neighbourhood(problem, fit)))

    def run_at_sizes(self, solver: Solver, rng: np.random.Generator) -> None:
        for k in self._sizes(revisit=True):
            sized = self._problem.replace(k=k)
            estimate = run_checked(solver, sized, rng)
            self._offer(estimate, select(sized, estimate).fit)

    def weigh_path(self, estimate: Estimate) -> None:
        problem, taken_apart_at = self._problem, 0
        whole = (whole_groups(problem, np.asarray(each)) for each in estimate.path or ())
        for support in sorted({each.tobytes(): each for each in whole}.values(), key=len):
            if (k := count_chosen(problem, support)) > self._limit:
                continue
            # Neighbours on a path have much the same subsets, so only some are taken apart.
            with_subsets = self._reach >= k >= _GROWTH * taken_apart_at
            self._offer(estimate, fit_of(problem, estimate, support), with_subsets)
            taken_apart_at = k if with_subsets else taken_apart_at
        self._offer(estimate, self.best.fit)

    def weigh_steps(self, estimate: Estimate) -> None:
        problem, steps = self._problem, iter(estimate.steps or ())
        drawn, sizes = [NO_COLUMNS], [0]
        for k in self._sizes(revisit=True):
            while sizes[-1] < k and (step := next(steps, None)) is not None:
                drawn.append(whole_groups(problem, np.asarray(step)))
                sizes.append(count_chosen(problem, drawn[-1]))
            self._weigh(estimate, drawn[min(bisect_left(sizes, k), len(sizes) - 1)])

    def weigh_ranking(self, estimate: Estimate) -> None:
        scores = scores_of(self._problem, estimate)
        assert scores is not None
        problem, order = self._problem, ranking(self._problem, scores)
        whole = columns_of(problem, order[: min(self._limit, problem.n_measurements // 2)])
        if not problem.matrix.can_gather(len(whole)):
            self._offer(estimate, pruned(problem, fit_of(problem, estimate, whole)))
            if self.best.fit.is_large:
                return
        for k in self._sizes(revisit=False):
            self._weigh(estimate, columns_of(self._problem, order[:k]))
            if k >= len(order):
                return

    def _weigh(self, estimate: Estimate, support: Indices) -> None:
        self._offer(estimate, fit_of(self._problem, estimate, support))

    def _offer(self, estimate: Estimate, fit: Fit, with_subsets: bool = True) -> None:
        before = self.best.fit
        self.best.offer(fit, with_subsets=with_subsets)
        if self.winner is None or self.best.fit is not before:
            self.winner = estimate

    @property
    def _k(self) -> int:
        return count_chosen(self._problem, self.best.fit.support)

    @property
    def _reach(self) -> int:
        """The largest size that is still worth a look: twice the best, and more while in doubt."""
        fit = self.best.fit
        if self._k and is_noise(self._problem, len(fit.support), fit.rss):
            return min(self._limit, max(4, 2 * self._k))
        return min(self._limit, max(ALWAYS_TRIED, 2 * self._k, 2 * self.best.promising_k))

    def _sizes(self, *, revisit: bool) -> Iterator[int]:
        """Climb in growing steps, then try the best size and its neighbours until it stays best."""
        k, asked = 0, {0, self._limit + 1}
        while k < self._reach:
            k = min(self._limit, max(k + 1, int(_GROWTH * k)))
            asked.add(k)
            yield k
            if self.best.fit.exact:
                return
        while revisit and (near := {abs(self._k + step) for step in (-1, 0, 1)} - asked):
            asked |= near
            yield from sorted(near)
