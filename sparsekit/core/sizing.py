"""Choose k when it is not known: one rule for every solver."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sparsekit.core.arrays import Array, Indices, correlate, energy, row_sizes
from sparsekit.core.criterion import count_chosen, support_cost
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
# this far, and to twice the best size, before it stops.
_ALWAYS_TRIED = 48


@dataclass(frozen=True)
class SizeTried:
    """The best support that was seen of one size."""

    k: int
    cost: float
    """Lower is better. Differences are twice the log of posterior odds."""
    support: Indices


class _Search:
    """The cheapest support seen of each size, and the cheapest answer of all."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.tried: dict[int, SizeTried] = {}
        self.best: Answer
        self.best_k = 0

    def consider(self, estimate: Estimate, support: Indices) -> None:
        """Weigh `support`, the empty one, and those met by dropping its weakest columns."""
        if not self.tried:
            self._weigh(estimate, support[:0])
        support = self._weigh(estimate, support)
        smaller = [
            SizeTried(count_chosen(self.problem, kept), support_cost(self.free, kept, rss), kept)
            for kept, rss in _backward_path(self.problem, support)
        ]
        if self.free is self.problem:
            for each in smaller:
                if each.k != self.best_k:
                    self._record(each)
        if smaller:
            self._weigh(estimate, min(smaller, key=lambda each: each.cost).support)

    @property
    def free(self) -> Problem:
        """The problem with unconstrained amplitudes, which is what backward steps fit."""
        given = self.problem
        return given if given.amplitudes == "any" else given.replace(amplitudes="any")

    def _weigh(self, estimate: Estimate, support: Indices) -> Indices:
        start = None if estimate.coef is None else estimate.coef[support]
        fit = fit_support(self.problem, support, start)
        k = count_chosen(self.problem, fit.support)
        cost = support_cost(self.problem, fit.support, fit.rss)
        if not self.tried or cost < self._best_cost:
            self.best, self.best_k = Answer(estimate, fit), k
            self._best_cost: float = cost
        self._record(SizeTried(k, cost, fit.support))
        return fit.support

    def _record(self, seen: SizeTried) -> None:
        if seen.k not in self.tried or seen.cost < self.tried[seen.k].cost:
            self.tried[seen.k] = seen


def largest_k(problem: Problem) -> int:
    """Return the largest size worth trying: beyond it, fits say nothing about the support."""
    if problem.amplitude_kind == "alphabet":
        return min(problem.n_candidates, 2 * problem.n_measurements)
    rows = problem.n_measurements // problem.n_bands
    columns_each = problem.n_features / problem.n_candidates
    return min(problem.n_candidates, max(1, int(0.75 * rows / columns_each)))


def solve_for_unknown_k(
    solver: Solver, problem: Problem, rng: np.random.Generator
) -> tuple[Answer, list[SizeTried]]:
    """Return the answer of the lowest cost, and the sizes weighed (none if the solver chose)."""
    search = _Search(problem)
    if not solver.capabilities.unknown_k:
        for k in _sizes(search, revisit=True):
            sized = problem.replace(k=k)
            answer = select(sized, run_checked(solver, sized, rng))
            search.consider(answer.estimate, answer.fit.support)
    else:
        estimate = run_checked(solver, problem, rng)
        if estimate.support is not None:
            return select(problem, estimate), []
        for support in _offered(search, estimate):
            search.consider(estimate, support)
    return search.best, sorted(search.tried.values(), key=lambda each: each.k)


def _offered(search: _Search, estimate: Estimate) -> Iterator[Indices]:
    """Yield the supports on a solver's path, or the leading parts of its ranking."""
    problem = search.problem
    yield np.empty(0, np.intp)
    if estimate.path is not None:
        supports = (whole_groups(problem, np.asarray(each)) for each in estimate.path)
        for support in {each.tobytes(): each for each in supports}.values():
            if count_chosen(problem, support) <= largest_k(problem):
                yield support
        return
    scores = scores_of(problem, estimate)
    assert scores is not None
    order = ranking(problem, scores)
    for k in _sizes(search, revisit=False):
        yield columns_of(problem, order[:k])
        if k >= len(order):
            return


def _sizes(search: _Search, *, revisit: bool) -> Iterator[int]:
    """Climb in growing steps, then try the best size and its neighbours until it stays best."""
    limit, k, asked = largest_k(search.problem), 0, set()
    while k < limit and k < max(_ALWAYS_TRIED, 2 * search.best_k):
        k = min(limit, k + max(1, k // 2))
        asked.add(k)
        yield k
        if search.best.fit.exact:
            return
    while revisit:
        near = {k for k in range(search.best_k - 1, search.best_k + 2) if 1 <= k <= limit} - asked
        if not near:
            return
        asked |= near
        yield from sorted(near)


def _backward_path(problem: Problem, support: Indices) -> Iterator[tuple[Indices, float]]:
    """Drop the least useful column or group again and again; yield what is left, and its RSS."""
    if not 1 < len(support) < problem.n_measurements or problem.n_bands > 1:
        return
    A = problem.X[:, support] / problem.column_norms[support]
    spectrum, basis = np.linalg.eigh(A.conj().T @ A)
    inverse = (basis / np.maximum(spectrum, 1e-12 * spectrum[-1])) @ basis.conj().T
    coef = inverse @ correlate(A, problem.snapshots)
    rss = energy(problem.snapshots - A @ coef)
    labels = support if problem.groups is None else problem.groups[support]
    left = np.ones(len(support), bool)
    while True:
        leaving = _weakest(labels, left, inverse, coef, grouped=problem.groups is not None)
        left[leaving] = False
        if not left.any():
            return
        for entry in leaving:
            pivot = max(inverse[entry, entry].real, 1 / spectrum[-1])
            rss += energy(coef[entry]) / pivot
            link = inverse[:, entry] / pivot
            coef -= np.outer(link, coef[entry])
            inverse -= np.outer(link, inverse[entry])
        yield support[left], rss


def _weakest(labels: Indices, left: Array, inverse: Array, coef: Array, grouped: bool) -> Indices:
    """Return the positions of the column or group whose removal adds least to the RSS."""
    positions = left.nonzero()[0]
    if not grouped:
        losses = row_sizes(coef[positions]) ** 2 / np.abs(inverse.diagonal()[positions])
        return np.array([positions[losses.argmin()]])

    def loss(members: Indices) -> float:
        block = np.linalg.pinv(inverse[np.ix_(members, members)], hermitian=True)
        return float(np.vdot(coef[members], block @ coef[members]).real)

    return min((positions[labels[positions] == each] for each in set(labels[positions])), key=loss)
