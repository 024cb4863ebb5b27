"""Intervals for the coefficients, averaged over supports.

A coefficient's posterior is a mixture: exactly 0 where its column is absent, and a t distribution
for each support that holds it. The interval runs between two quantiles of that mixture.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparsekit.analysis.posterior.credible_sets import COVERAGE
from sparsekit.core.arrays import Array, Indices, energy
from sparsekit.core.problem import Problem
from sparsekit.core.solving.standardize import Standardized
from sparsekit.core.subsets.least_squares import inverse_gram, least_squares_given

_WORK = 3e10  # Multiply-adds for fitting the supports.
_FEWEST_DRAWS, _MOST_DRAWS = 10, 600
_HALVINGS = 50  # To the last digit.


class Conditional(NamedTuple):
    """The posterior of the user's coefficients, given one support."""

    columns: Indices
    means: Array
    scales: Array
    degrees: float = np.inf


def thinned(draws: Array, n_rows: int, size: int) -> tuple[Array, Array]:
    """Return as many of the distinct draws as are quick to fit, and how often each came."""
    most = int(np.clip(_WORK / (n_rows * size**2 + 1), _FEWEST_DRAWS, _MOST_DRAWS))
    distinct, counts = np.unique(ordered := np.sort(draws), axis=0, return_counts=True)
    if len(distinct) <= most:
        return distinct, counts
    return np.unique(ordered[:: len(draws) // most + 1], axis=0, return_counts=True)


def linear_conditionals(
    problem: Problem, supports: Sequence[Indices], values: Sequence[Array] | None
) -> list[Conditional]:
    """Fit each support by least squares, with the kept columns. An alphabet gives its `values`."""
    used, first = np.unique(np.concatenate([problem.keep, *supports])), int(bool(problem.intercept))
    ones = np.ones((len(problem.y), first))
    data = np.column_stack([ones, problem.matrix.columns(used), problem.y])
    data = Standardized(problem, raw_columns=True, keep_twins=True).whitened(data)
    n_rows = problem.n_measurements - len(problem.y) + len(data)
    if len(data) > 2 * data.shape[1]:
        data = np.asarray(np.linalg.qr(data, "r"))
    found = []
    for turn, support in enumerate(supports):
        y, known, free = data[:, -1], np.empty(0), np.append(problem.keep, support)
        if values is not None:
            known, free = values[turn], problem.keep
            y = y - data[:, first + used.searchsorted(support)] @ known
        A = data[:, np.append(np.arange(first), first + used.searchsorted(free))]
        inverse, spare = inverse_gram(A), n_rows - A.shape[1]
        coef, noise = least_squares_given(inverse, A, y), problem.noise_std
        if noise is None:
            noise = (energy(y - A @ coef) / spare) ** 0.5 if spare > 0 else np.inf
        scales = np.full(len(coef), np.inf) if inverse is None else noise * inverse.lengths
        found.append(
            Conditional(
                np.append(problem.keep, support),
                np.append(coef[first:], known),
                np.append(scales[first:], np.zeros(len(known))) / (1 + problem.is_complex) ** 0.5,
                max(spare, 1) * (1 + problem.is_complex) if problem.noise_std is None else np.inf,
            )
        )
    return found


def mixed_intervals(parts: Sequence[Conditional], counts: Array, probabilities: Array) -> Array:
    """Return (d, 2) bounds. Complex ones bound the real and the imaginary part."""
    sizes = [len(each.columns) for each in parts]
    columns, means, scales = (np.concatenate([each[i] for each in parts]) for i in range(3))
    degrees, weights = np.repeat([each.degrees for each in parts], sizes), counts.repeat(sizes)
    matters = probabilities[columns] > (1 - COVERAGE) / 2
    present, labels = np.unique(columns[matters], return_inverse=True)
    weights = weights[matters] / np.bincount(labels, weights[matters])[labels]
    weights *= probabilities[present][labels]

    def bounds(centres: Array) -> Array:
        shared = scales[matters], degrees[matters], weights, labels
        return np.column_stack([_lower(centres, *shared), 0 - _lower(-centres, *shared)])

    intervals = np.zeros((len(probabilities), 2), means.dtype)
    intervals[present] = bounds(means[matters].real)
    if means.dtype.kind == "c":
        intervals.imag[present] = bounds(means[matters].imag)
    return intervals


def _lower(means: Array, scales: Array, degrees: Array, weights: Array, labels: Indices) -> Array:
    """Return each label's lower bound, by bisection. What its weights lack of 1 lies at 0."""
    from scipy.special import stdtr, stdtrit

    tail, at_zero = (1 - COVERAGE) / 2, 1 - np.bincount(labels, weights)
    is_vague = np.bincount(labels, weights * np.isinf(scales)) > 2 * tail
    scales = np.nan_to_num(scales, posinf=1e100).clip(1e-200)
    # The mixture's quantile lies between those of its parts.
    own = means + np.where(scales < 1e100, scales, 0) * stdtrit(degrees, tail)
    low, high = np.zeros(len(at_zero)), np.zeros(len(at_zero))
    np.minimum.at(low, labels, own)
    np.maximum.at(high, labels, own)

    def is_past(points: Array, *, strictly: bool = False) -> Array:
        below = np.bincount(labels, weights * stdtr(degrees, (points[labels] - means) / scales))
        return np.asarray(below + at_zero * (points > 0 if strictly else points >= 0) >= tail)

    zeros = np.zeros(len(low))
    is_zero = is_past(zeros) & ~is_past(zeros, strictly=True)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        past = is_past(middle)
        low, high = np.where(past, low, middle), np.where(past, middle, high)
    return np.where(is_vague, -np.inf, np.where(is_zero, 0, low))
