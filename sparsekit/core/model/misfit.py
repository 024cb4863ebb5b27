"""Test whether the data contradict the declared amplitudes."""

import math

import numpy as np

from sparsekit.core.arrays import column_norms, energy
from sparsekit.core.model.criterion import chance_of_gain
from sparsekit.core.problem import Problem
from sparsekit.core.subsets.fit import Fit
from sparsekit.core.subsets.least_squares import least_squares, least_squares_given

UNLIKELY = 1e-6
"""The p-value below which the amplitudes are blamed."""

# No model of real data is exact. One that leaves less than this share of y fits them.
_MODEL_ERROR = 0.005
_MOST_FREED = 12  # Columns tried without the constraint, beside an empty support.


def chance_of_misfit(problem: Problem, fit: Fit) -> float:
    """Return the p-value (F-test) of the gain in fit from lifting the amplitude constraint."""
    if problem.amplitude_kind == "any" or problem.n_bands > 1 or _fits(problem, fit.rss):
        return 1.0
    size = len(fit.support)
    if size and fit.free and problem.amplitude_kind == "alphabet":
        return chance_of_gain(problem, fit.rss - fit.free.rss, fit.free.rss, size, size)
    # The column that the residual points to most shows a sign or size that was ruled out. An empty
    # support may leave several such columns, each of which hides the others, so more are freed.
    residual, unconstrained, chance = fit.residual, (fit.free or fit).residual, 1.0
    unit, directions = problem.matrix.unit(), []  # What each freed column adds to the span.
    for n_freed in range(1, 2 if size else _MOST_FREED + 1):
        correlations = unit.correlate(residual).reshape(problem.n_features, -1)
        if problem.amplitude_kind == "nonnegative" and n_freed == 1:
            correlations = np.minimum(correlations.real, 0)
        strengths = column_norms(correlations.T)
        if not strengths.any():
            break
        freed = unit.columns(strengths.argmax(0, keepdims=True))[:, 0]
        directions.append(
            freed - fit.columns @ least_squares_given(fit.inverse, fit.columns, freed)
        )
        A = np.transpose(directions)
        residual = unconstrained - A @ least_squares(A, unconstrained)
        chance = min(chance, _chance_of_best(problem, fit.rss, energy(residual), n_freed, size))
    return chance


def is_misfit(problem: Problem, size: int, rss: float, free_rss: float) -> bool:
    """Say whether `solve()` reports "model does not fit" for a non-negative fit of `size` columns.

    `free_rss` is the least RSS after adding, with either sign, the column that correlates most
    negatively with the residual.
    """
    return not _fits(problem, rss) and _chance_of_best(problem, rss, free_rss, 1, size) < UNLIKELY


def _fits(problem: Problem, rss: float) -> bool:
    return rss <= _MODEL_ERROR * problem.y_energy


def _chance_of_best(
    problem: Problem, rss: float, free_rss: float, n_freed: int, size: int
) -> float:
    """Bound the chance that noise gains as much from the best `n_freed` columns beyond `size`."""
    n_looks = max(1, math.comb(problem.n_features, n_freed))
    return n_looks * chance_of_gain(problem, rss - free_rss, free_rss, n_freed, size + n_freed)
