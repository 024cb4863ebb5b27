"""Choose k when it is not known: one rule for every solver."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Indices
from sparsekit.core.model.criterion import (
    beyond_chance,
    count_chosen,
    is_noise,
    largest_k,
    support_cost,
)
from sparsekit.core.problem import Problem
from sparsekit.core.solving.answers import run_checked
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
from sparsekit.core.subsets.elimination import eliminate
from sparsekit.core.subsets.fit import Fit

# A signal of many equal entries explains nothing until most are in, so the search goes at least
# this far unless only noise is left, and in any case to twice the best size.
_ALWAYS_TRIED = 48
_GROWTH = 1.5
_NOTHING = np.empty(0, np.intp)


class SizeTried(NamedTuple):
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
        _run_at_sizes(search, solver, rng)
        return search.outcome()
    estimate = run_checked(solver, problem, rng)
    if estimate.support is not None:
        return select(problem, estimate), []
    search.weigh(estimate, _NOTHING)
    if estimate.path is not None:
        _weigh_path(search, estimate)
    elif estimate.steps is not None:
        _weigh_steps(search, estimate)
        if solver.capabilities.randomized and not search.is_clear:  # Other draws may do better.
            _run_at_sizes(search, solver, rng)
    else:
        _weigh_ranking(search, estimate)
    return search.outcome()


def cost_of_fit(problem: Problem, fit: Fit) -> float:
    """Return the cost by which the rule ranks a fitted support."""
    one_by_one = problem.groups is None and len(fit.support) < problem.n_measurements
    return support_cost(problem, fit.support, fit.rss, fit.losses if one_by_one else None)


def _run_at_sizes(search: "_Search", solver: Solver, rng: np.random.Generator) -> None:
    problem = search.problem
    for k in search.sizes(revisit=True):
        sized = problem.replace(k=k)
        answer = select(sized, run_checked(solver, sized, rng))
        search.weigh_with_subsets(answer.estimate, answer.fit.support, answer.fit)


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


def _weigh_steps(search: "_Search", estimate: Estimate) -> None:
    problem, steps = search.problem, iter(estimate.steps or ())
    drawn, sizes = [_NOTHING], [0]
    for k in search.sizes(revisit=True):
        while sizes[-1] < k and (step := next(steps, None)) is not None:
            drawn.append(whole_groups(problem, np.asarray(step)))
            sizes.append(count_chosen(problem, drawn[-1]))
        search.weigh_with_subsets(estimate, drawn[min(bisect_left(sizes, k), len(sizes) - 1)])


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
        self._weighed: set[bytes] = set()
        self._taken_apart: set[bytes] = set()
        self._best = SizeTried(0, math.inf, _NOTHING)
        self._promising = math.inf, 0  # The lowest cost if the noise level is trusted, and its k.
        self._continuous = problem.amplitude_kind != "alphabet"
        self._free = problem.replace(amplitudes="any")

    @property
    def reach(self) -> int:
        """The largest size that is still worth a look."""
        done = self._best.k and is_noise(self.problem, len(self._best.support), self.best.fit.rss)
        furthest = self._best.k if done else max(self._best.k, self._promising[1])
        return min(self.limit, max(4 if done else _ALWAYS_TRIED, 2 * furthest))

    @property
    def is_clear(self) -> bool:
        """Whether the best fit leaves only noise, and each of its columns is far beyond chance."""
        problem, fit = self.problem, self.best.fit
        if fit.exact or fit.losses is None:
            return fit.exact
        is_quiet = not problem.noise_std or is_noise(problem, len(fit.support), fit.rss)
        return is_quiet and fit.losses.min() > fit.rss * beyond_chance(problem, len(fit.support))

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

    def weigh(self, estimate: Estimate, support: Indices) -> None:
        """Fit and record `support`, unless that could only repeat what is known."""
        if not self._continuous or support.tobytes() not in self._weighed:
            self._weigh_fit(estimate, fit_of(self.problem, estimate, support))

    def weigh_with_subsets(
        self, estimate: Estimate, support: Indices, fit: Fit | None = None
    ) -> None:
        """Weigh `support`, and those met by dropping its weakest columns one by one."""
        if not self._tried:
            self.weigh(estimate, _NOTHING)
        if support.tobytes() in self._taken_apart:
            self.weigh(estimate, support)
            return
        fit = fit or fit_of(self.problem, estimate, support)
        self._weigh_fit(estimate, fit)
        if self._continuous:
            self._weigh_new_subsets(estimate, fit)
        else:
            self._weigh_likeliest_subsets(estimate, fit)

    def outcome(self) -> tuple[Answer, list[SizeTried]]:
        """Return the best answer, and the best support of each size in order of size."""
        return self.best, [self._tried[k] for k in sorted(self._tried)]

    def _weigh_new_subsets(self, estimate: Estimate, fit: Fit) -> None:
        """Record the subsets that no earlier support led to, and refit the cheapest."""
        free, subsets = self._free, []
        for step in eliminate(free, fit):
            if step.support.tobytes() in self._taken_apart:
                break  # From here on the steps are those of an earlier support.
            self._taken_apart.add(step.support.tobytes())
            if len(step.support) < len(fit.support):
                subsets.append((support_cost(free, step.support, step.rss, step.losses), step))
        if not subsets:
            return
        lowest, cheapest = min(subsets, key=lambda each: each[0])
        if lowest < self._best.cost:
            self.weigh(estimate, cheapest.support)
        for cost, step in subsets:
            # These fits ignore any sign constraint, and only a refit can win.
            if cost > self._best.cost and (not self.problem.sign or step.positive):
                self._record(SizeTried(count_chosen(free, step.support), cost, step.support))

    def _weigh_likeliest_subsets(self, estimate: Estimate, fit: Fit) -> None:
        """Refit on the alphabet the subset that is cheapest with free values.

        Those are a poor guide, and may write off the whole signal as noise. So the cheapest if the
        noise level is trusted is refitted too.
        """
        steps, weighed = list(eliminate(self._free, fit))[1:], None
        for trust in (False, True) if steps else ():
            cost = partial(support_cost, self._free, trust_noise=trust)
            cheapest = min(steps, key=lambda step: cost(step.support, step.rss, step.losses))
            if cheapest is not weighed:
                self.weigh(estimate, cheapest.support)
            weighed = cheapest

    def _weigh_fit(self, estimate: Estimate, fit: Fit) -> None:
        cost = cost_of_fit(self.problem, fit)
        seen = SizeTried(count_chosen(self.problem, fit.support), cost, fit.support)
        if cost < self._best.cost:
            self.best, self._best = Answer(estimate, fit), seen
        self._record(seen)
        if self.problem.noise_std:
            trusting = support_cost(self.problem, fit.support, fit.rss, trust_noise=True)
            self._promising = min(self._promising, (trusting, seen.k))

    def _record(self, seen: SizeTried) -> None:
        self._weighed.add(seen.support.tobytes())
        if seen.k not in self._tried or seen.cost < self._tried[seen.k].cost:
            self._tried[seen.k] = seen
