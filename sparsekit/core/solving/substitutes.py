"""Find the columns that fit about as well as a chosen one in its place."""

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.matrix.base import in_blocks
from sparsekit.core.model.criterion import noise_level, plausible_rise
from sparsekit.core.problem import Problem
from sparsekit.core.subsets.fit import Fit
from sparsekit.core.subsets.neighbourhood import Neighbourhood

_MOST_SUBSTITUTES = 5


def find_substitutes(problem: Problem, fit: Fit, rivals: ArrayLike | None) -> dict[int, list[int]]:
    """Map each chosen column to those that fit about as well in its place, best first."""
    if not len(fit.support) or fit.is_large or problem.is_joint or problem.groups is not None:
        return {}
    if (rivals is not None and not np.size(rivals)) or noise_level(problem, fit) is None:
        return {}
    near, margin = Neighbourhood(problem, fit), plausible_rise(problem, fit)
    others = near.rivals(margin) if rivals is None else np.setdiff1d(rivals, fit.support)
    found: dict[int, list[tuple[float, int]]] = {}
    for part in in_blocks(others, 4 * max(fit.columns.shape)):
        rises = near.swap_costs(part)
        for row in (rises.min(axis=1) <= margin).nonzero()[0]:
            best = [j for j in rises[row].argsort()[:_MOST_SUBSTITUTES] if rises[row, j] <= margin]
            found.setdefault(int(fit.support[row]), []).extend(
                (rises[row, j], part[j]) for j in best
            )
    return {
        column: [int(j) for _, j in sorted(found[column])[:_MOST_SUBSTITUTES]]
        for column in sorted(found)
    }


def possible_rivals(
    problem: Problem,
    fit: Fit,
    slopes: Array | None = None,
    overlaps: Array | None = None,
    margin: float | None = None,
) -> Indices:
    """Return every other column that might replace a chosen one and raise the RSS by ≤ `margin`.

    Args:
        problem: A problem with one vector.
        fit: From `fit_support`.
        slopes: The size of each unit column's correlation with the residual, or upper bounds.
        overlaps: Likewise the length of its projection on the chosen columns. Giving both saves a
            product with all of X.
        margin: By default, the margin within which `solve()` reports substitutes.
    """
    margin = plausible_rise(problem, fit) if margin is None else margin
    bounds = None if slopes is None or overlaps is None else (slopes, overlaps)
    return Neighbourhood(problem, fit, bounds).rivals(margin)
