"""Test whether the data contradict the declared amplitudes."""

import math

import numpy as np

from sparsekit.core.arrays import column_norms, correlate, energy
from sparsekit.core.problem import Problem
from sparsekit.core.subsets.fit import EXACT, Fit
from sparsekit.core.subsets.least_squares import least_squares, least_squares_given

UNLIKELY = 1e-6
"""The p-value below which the amplitudes are blamed."""

_MOST_FREED = 12


def chance_of_misfit(problem: Problem, fit: Fit) -> float:
    """Return the p-value (F-test) of the gain in fit from lifting the amplitude constraint."""
    if problem.amplitude_kind == "any" or fit.exact or problem.n_bands > 1:
        return 1.0
    size = len(fit.support)
    if size and fit.free and problem.amplitude_kind == "alphabet":
        return _chance_of_gain(problem, fit.rss, fit.free.rss, size, size)
    # The column that the residual points to most shows a sign or size that was ruled out. An empty
    # support may leave several such columns, each of which hides the others, so more are freed.
    residual, unconstrained, chance = fit.residual, (fit.free or fit).residual, 1.0
    directions = []  # What each freed column adds to the span of the support.
    for n_freed in range(1, 2 if size else _MOST_FREED + 1):
        slopes = correlate(problem.X, residual).reshape(problem.n_features, -1)
        if problem.amplitude_kind == "nonnegative" and n_freed == 1:
            slopes = np.minimum(slopes.real, 0)
        pulls = column_norms(slopes.T) / problem.column_norms
        if not pulls.any():
            break
        freed = problem.X[:, pulls.argmax()]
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
    return _chance_of_best(problem, rss, free_rss, 1, size) < UNLIKELY


def _chance_of_best(
    problem: Problem, rss: float, free_rss: float, n_freed: int, size: int
) -> float:
    """Bound the chance that noise gains as much from the best `n_freed` columns beyond `size`."""
    n_looks = max(1, math.comb(problem.n_features, n_freed))
    return n_looks * _chance_of_gain(problem, rss, free_rss, n_freed, size + n_freed)


def _chance_of_gain(
    problem: Problem, rss: float, free_rss: float, n_freed: int, size: int
) -> float:
    """Return the chance that noise gains as much when `n_freed` of `size` columns are set free."""
    from scipy.special import fdtrc

    spare = problem.n_measurements - size
    if spare < 1:
        return 1.0
    ratio = (rss - free_rss) / n_freed / max(free_rss / spare, EXACT**2 * rss)
    copies = problem.snapshots.shape[1] * (2 if problem.is_complex else 1)
    return float(fdtrc(n_freed * copies, spare * copies, max(ratio, 0)))
