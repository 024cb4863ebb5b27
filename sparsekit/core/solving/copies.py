"""Settle how many copies of a repeated column belong in a support under an alphabet.

Two copies can both be needed there, so solvers see them all. One that fits free values cannot
count them: it spreads a value over every copy, or finds nothing left for the second.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sparsekit.core.arrays import Array, Indices, row_sizes
from sparsekit.core.model.criterion import Criterion
from sparsekit.core.problem import Problem
from sparsekit.core.solving.selection import Answer, contributions
from sparsekit.core.solving.standardize import Standardized
from sparsekit.core.subsets.fit import Fit, fit_support


def with_copies_counted(standard: Standardized, problem: Problem, answer: Answer) -> Answer:
    """Take one copy more or fewer for as long as that lowers the cost."""
    if not standard.twins or problem.alphabet is None or problem.groups is not None:
        return answer
    if not len(answer.fit.support):  # There is no copy to count, and y may be zero.
        return answer
    if problem.max_residual is not None:  # The target sets the size, and the cost does not.
        return answer
    families = [standard.columns.searchsorted([j, *later]) for j, later in standard.twins.items()]
    fit = answer.fit
    while True:
        others = (fit_support(problem, np.sort(each)) for each in _recounts(problem, fit, families))
        best = min([fit, *others], key=Criterion(problem).of_fit)
        if best is fit:
            break
        fit = best
    if fit is answer.fit:
        return answer
    return Answer(
        replace(answer.estimate, support=fit.support, coef=None, rivals=None, fit=None), fit
    )


def _recounts(problem: Problem, fit: Fit, families: list[Indices]) -> Iterator[Indices]:
    """Yield supports with one copy more or fewer. With k given, another column makes up for it."""
    support, free = fit.support, fit.free or fit
    for family in families:
        is_chosen = np.isin(family, support)
        if is_chosen.sum() > 1:
            fewer = support[support != family[is_chosen][-1]]
            strengths = row_sizes(problem.matrix.unit().correlate(free.residual))
            strengths[support] = 0
            yield np.append(fewer, strengths.argmax()) if problem.k and strengths.any() else fewer
        if is_chosen.any() and not is_chosen.all():
            kept = support
            if len(support) == problem.k:
                kept = np.delete(support, contributions(problem, free.coef, support).argmin())
            yield np.append(kept, family[~is_chosen][0])


def first_copies(standard: Standardized, support: Indices, values: Array) -> tuple[Indices, Array]:
    """Among equal columns prefer the earliest."""
    if not standard.twins or standard.original.groups is not None:
        return support, values
    for copies in _families_in(standard, support):
        positions = np.isin(support, copies).nonzero()[0]
        support[positions] = copies[: len(positions)]
    order = support.argsort()
    return support[order], values[order]


def unused_copies(standard: Standardized, support: Indices) -> dict[int, list[int]]:
    """Map a chosen column to its copies that were not chosen."""
    twins = {}
    for copies in _families_in(standard, support):
        if unused := [copy for copy in copies if copy not in support]:
            twins[int(support[np.isin(support, copies)][0])] = unused
    return twins


def _families_in(standard: Standardized, support: Indices) -> list[list[int]]:
    chosen = set(support.tolist()) if standard.twins else set()
    families = ([first, *later] for first, later in standard.twins.items())
    return [copies for copies in families if not chosen.isdisjoint(copies)]
