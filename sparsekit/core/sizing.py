"""Choose k when it is not known: one rule for every solver."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sparsekit.core.arrays import Indices
from sparsekit.core.criterion import count_chosen, is_noise, largest_k, support_cost
from sparsekit.core.elimination import eliminate
from sparsekit.core.fit import fit_support
from sparsekit.core.problem import Problem
from sparsekit.core.selection import (
    Answer,
    columns_of,
    ranking,
    run_checked,
    scores_of,
    select,
    whole_groups,
)
from sparsekit.core.solver import Estimate, Solver

# A signal of many equal entries explains nothing until most are in, so the search goes at least
# this far unless only noise is left, and in any case to twice the best size.
_ALWAYS_TRIED = 48
_GROWTH = 1.5
_NOTHING = np.empty(0, np.intp)


@dataclass(frozen=True)
class SizeTried:
    """The best support that was seen of one size."""

    k: int
    cost: float
    """Lower is better. Differences are twice the log of posterior odds."""
    support: Indices


def solve_for_unknown_k(
    solver: Solver, problem: Problem, rng: np.random.Generator
) -> tuple[Answer, list[SizeTried]]:
    """Return the answer of the lowest cost, and the sizes weighed (none if the solver chose)."""
    search = _Search(problem)
    if not solver.capabilities.unknown_k:
        for k in search.sizes(revisit=True):
            sized = problem.replace(k=k)
            answer = select(sized, run_checked(solver, sized, rng))
            search.weigh_with_subsets(answer.estimate, answer.fit.support)
        return search.outcome()
    estimate = run_checked(solver, problem, rng)
    if estimate.support is not None:
        return select(problem, estimate), []
    search.weigh(estimate, _NOTHING)
    if estimate.path is not None:
        _weigh_path(search, estimate)
    else:
        _weigh_ranking(search, estimate)
    return search.outcome()


def cost_of_fit(problem: Problem, support: Indices, rss: float) -> float:
    """Return the cost by which the rule ranks a fitted support."""
    losses = None
    if problem.amplitude_kind != "alphabet":
        losses = next((step.losses for step in eliminate(problem, support)), None)
    return support_cost(problem, support, rss, losses)


def _weigh_path(search: "_Search", estimate: Estimate) -> None:
    problem = search.problem
    whole = (whole_groups(problem, np.asarray(each)) for each in estimate.path or ())
    pruned_at = 0
    for support in sorted({each.tobytes(): each for each in whole}.values(), key=len):
        k = count_chosen(problem, support)
        # Neighbours on a path have much the same subsets, so only some are taken apart.
        if search.reach >= k >= _GROWTH * pruned_at:
            search.weigh_with_subsets(estimate, support)
            pruned_at = k
        elif k <= search.limit:
            search.weigh(estimate, support)
    search.weigh_with_subsets(estimate, search.best.fit.support)


def _weigh_ranking(search: "_Search", estimate: Estimate) -> None:
    scores = scores_of(search.problem, estimate)
    assert scores is not None
    order = ranking(search.problem, scores)
    for k in search.sizes(revisit=False):
        search.weigh_with_subsets(estimate, columns_of(search.problem, order[:k]))
        if k >= len(order):
            return


class _Search:
    """The cheapest support seen of each size, and the cheapest answer of all."""

    best: Answer

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.limit = largest_k(problem)
        self._tried: dict[int, SizeTried] = {}
        self._best = SizeTried(0, math.inf, _NOTHING)
        self._continuous = problem.amplitude_kind != "alphabet"

    @property
    def reach(self) -> int:
        """The largest size that is still worth a look."""
        done = self._best.k and is_noise(self.problem, len(self._best.support), self.best.fit.rss)
        return min(self.limit, max(4 if done else _ALWAYS_TRIED, 2 * self._best.k))

    def sizes(self, *, revisit: bool) -> Iterator[int]:
        """Climb in growing steps, then try the best size and its neighbours until it stays best."""
        k, asked = 0, {0, self.limit + 1}
        while k < self.reach:
            k = min(self.limit, max(k + 1, int(_GROWTH * k)))
            asked.add(k)
            yield k
            if self.best.fit.exact:
                return
        while revisit and (near := {abs(self._best.k + step) for step in (-1, 0, 1)} - asked):
            asked |= near
            yield from sorted(near)

    def weigh(self, estimate: Estimate, support: Indices) -> Indices:
        """Fit and record `support`; return the columns that the fit uses."""
        problem = self.problem
        fit = fit_support(
            problem, support, None if estimate.coef is None else estimate.coef[support]
        )
        cost = cost_of_fit(problem, fit.support, fit.rss)
        seen = SizeTried(count_chosen(problem, fit.support), cost, fit.support)
        if cost < self._best.cost:
            self.best, self._best = Answer(estimate, fit), seen
        self._record(seen)
        return fit.support

    def weigh_with_subsets(self, estimate: Estimate, support: Indices) -> None:
        """Weigh `support`, and those met by dropping its weakest columns one by one."""
        if not self._tried:
            self.weigh(estimate, _NOTHING)
        support = self.weigh(estimate, support)
        free = self.problem.replace(amplitudes="any")
        subsets = [
            (support_cost(free, step.support, step.rss, step.losses), step)
            for step in eliminate(free, support)
        ][1:]
        if not subsets:
            return
        lowest, cheapest = min(subsets, key=lambda each: each[0])
        if lowest < self._best.cost or not self._continuous:
            self.weigh(estimate, cheapest.support)
        for cost, step in subsets if self._continuous else ():
            # These fits ignore any sign constraint, and only a refit can win.
            if cost > self._best.cost and (step.positive or not self.problem.sign):
                self._record(SizeTried(count_chosen(free, step.support), cost, step.support))

    def outcome(self) -> tuple[Answer, list[SizeTried]]:
        """Return the best answer, and the best support of each size in order of size."""
        return self.best, [self._tried[k] for k in sorted(self._tried)]

    def _record(self, seen: SizeTried) -> None:
        if seen.k not in self._tried or seen.cost < self._tried[seen.k].cost:
            self._tried[seen.k] = seen
