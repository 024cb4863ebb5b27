"""Data that stand in for declared second moments: a sample covariance, or a Gram matrix."""

from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, as_numbers, check_finite, column_energies
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.matrix.gram import GramOnly
from sparsekit.core.problem.covariances import STORED_DIGITS, as_correlation, checked_covariance
from sparsekit.core.subsets.factors import DEPENDENT


def covariance_factor(covariance: Array) -> Array:
    """Return F, with at least two columns, such that F·Fᴴ / F.shape[1] is the covariance."""
    if covariance.ndim != 2 or not covariance.size:
        raise InvalidProblem(f"covariance has shape {covariance.shape}; it must be (n, n).")
    matrix = checked_covariance("covariance", covariance, len(covariance))
    correlation, spread = as_correlation(matrix)
    spectrum, basis = np.linalg.eigh(correlation)
    spectrum[spectrum < DEPENDENT * spectrum[-1]] = 0
    factor = spread[:, None] * basis * np.sqrt(spectrum * len(spectrum))
    return np.tile(factor, 2) if len(factor) == 1 else factor


def rows_for_gram(XtX: Any, Xty: Any, yty: Any, n_rows: int) -> GramOnly:
    """Return rows with these inner products, or say why no `n_rows` rows can have them."""
    gram, correlations = as_numbers("XtX", XtX), as_numbers("Xty", Xty)
    y_gram = np.atleast_2d(as_numbers("yty", yty))
    if correlations.ndim == 1:
        correlations = correlations[:, None]
    d, width = correlations.shape if correlations.ndim == 2 else (0, 0)
    if not d * width or gram.shape != (d, d) or y_gram.shape != (width, width):
        raise InvalidProblem(
            f"XtX has shape {gram.shape}, Xty {np.shape(Xty)} and yty {np.shape(yty)}. They must "
            "be (d, d), (d,) and one number, or for L snapshots (d, d), (d, L) and (L, L)."
        )
    gram = checked_covariance("XtX", gram, d)
    check_finite("Xty", correlations)
    check_finite("yty", y_gram)
    matrix = GramOnly(gram, correlations, y_gram, n_rows)
    sizes = np.sqrt(np.abs(y_gram.diagonal()))
    misses = np.abs(matrix.correlate(matrix.y) - correlations)
    is_off = misses > STORED_DIGITS**0.5 * np.outer(matrix.norms, sizes)
    if (matrix.norms**2 < (1 - STORED_DIGITS**0.5) * gram.diagonal().real).any():
        raise InvalidProblem(f"XtX has a rank above n = {n_rows}, so it is not that of n rows.")
    if (
        is_off.any()
        or (column_energies(matrix.y) > (1 + STORED_DIGITS**0.5) * y_gram.diagonal().real).any()
    ):
        raise InvalidProblem(
            "XtX, Xty and yty cannot come from the same rows: X would explain more than all of y. "
            "Check that all three are sums over the same rows, and centred alike."
        )
    return matrix
