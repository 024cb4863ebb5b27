"""Row transforms after which the noise is white and there is no intercept."""

from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, as_numbers, check_finite, energy, frozen
from sparsekit.core.errors import InvalidProblem

_ROUNDING = 1e-6  # Covariances are often stored in single precision.
_NO_VARIANCE = 1e-12


def checked_weights(weights: Any, n_rows: int) -> Array:
    """Return one finite, non-negative weight per row."""
    values = as_numbers("weights", weights)
    if values.shape not in ((n_rows,), (n_rows, 1)) or values.dtype.kind == "c":
        raise InvalidProblem(
            f"weights has shape {values.shape}; it needs one real number for each of the "
            f"{n_rows} rows."
        )
    values = values.ravel()
    check_finite("weights", values)
    if values.min() < 0:
        row = int(np.argmax(values < 0))
        raise InvalidProblem(f"weights[{row}] is {values[row]}: weights cannot be negative.")
    if not values.any():
        raise InvalidProblem("All weights are zero, which leaves no rows.")
    return frozen(values)


def checked_covariance(what: str, covariance: Any, n_rows: int) -> Array:
    """Return a Hermitian, positive semi-definite, non-zero (n, n) matrix."""
    matrix = as_numbers(what, covariance)
    if matrix.shape != (n_rows, n_rows):
        raise InvalidProblem(f"{what} has shape {matrix.shape}; it must be {(n_rows, n_rows)}.")
    check_finite(what, matrix)
    correlation, _ = _as_correlation(matrix)
    if not np.allclose(correlation, correlation.conj().T, rtol=0, atol=_ROUNDING):
        raise InvalidProblem(f"{what} is not symmetric (Hermitian), so it is not a covariance.")
    spectrum = np.linalg.eigvalsh(correlation)
    if spectrum[0] < -_ROUNDING * spectrum[-1]:
        raise InvalidProblem(f"{what} has a negative eigenvalue, so it is not a covariance.")
    if what == "noise_cov" and not matrix.diagonal().all():
        raise InvalidProblem("noise_cov has a zero on its diagonal: every row needs some noise.")
    return matrix


def _as_correlation(covariance: Array) -> tuple[Array, Array]:
    """Divide out each row's unit, so that no tolerance depends on it."""
    spread = np.sqrt(np.abs(covariance.diagonal()))
    spread[spread == 0] = 1
    return covariance / np.outer(spread, spread), spread


def covariance_factor(covariance: Array) -> Array:
    """Return F, with at least two columns, such that F·Fᴴ / F.shape[1] is the covariance."""
    if covariance.ndim != 2 or not covariance.size:
        raise InvalidProblem(f"covariance has shape {covariance.shape}; it must be (n, n).")
    matrix = checked_covariance("covariance", covariance, len(covariance))
    correlation, spread = _as_correlation(matrix)
    spectrum, basis = np.linalg.eigh(correlation)
    spectrum[spectrum < _NO_VARIANCE * spectrum[-1]] = 0
    factor = spread[:, None] * basis * np.sqrt(spectrum * len(spectrum))
    return np.tile(factor, 2) if len(factor) == 1 else factor


class Whitener:
    """Applies the weights or the noise covariance, then removes the intercept.

    The intercept goes by a reflection that costs exactly one row. Plain centring would keep n
    rows of rank n − 1 with correlated noise, which every solver would have to know about.
    """

    def __init__(
        self, n_rows: int, weights: Array | None, noise_cov: Array | None, intercept: bool
    ) -> None:
        self._weights = weights
        self._mixing = None if noise_cov is None else _inverse_root(noise_cov)
        self._ones = self._whiten(np.ones((n_rows, 1)))[:, 0] if intercept else None

    def __call__(self, matrix: Array) -> Array:
        """Transform the rows of a two-dimensional array."""
        if self._ones is None:
            return self._whiten(matrix)
        from scipy.linalg import blas

        # Subtracting a row first makes constant columns exactly zero, and keeps the digits of
        # columns with a large offset.
        reference = 0 if self._weights is None else self._weights.argmax()
        white = self._whiten(matrix - matrix[reference])
        normal = self._ones / np.sqrt(energy(self._ones))
        normal[0] += np.sign(normal[0]) or 1
        along = 2 / energy(normal) * (normal.conj() @ white)
        if len(white) == 1:
            return white[1:]
        add_outer = blas.zgeru if white.dtype.kind == "c" else blas.dger  # In place.
        reflected: Array = add_outer(-1, along, normal[1:], a=white[1:].T, overwrite_a=True).T
        return reflected

    def offset(self, residual: Array) -> Array:
        """Return the best constant for each column of `residual`."""
        assert self._ones is not None
        best: Array = self._ones.conj() @ self._whiten(residual) / energy(self._ones)
        return best

    def _whiten(self, matrix: Array) -> Array:
        if self._mixing is not None:
            matrix = self._mixing @ matrix
        elif self._weights is not None:
            used = self._weights > 0
            matrix = matrix[used]
            matrix *= np.sqrt(self._weights[used])[:, None]
        return matrix


def _inverse_root(covariance: Array) -> Array:
    """Whiten within the covariance's range: projected MEG and EEG data are rank deficient."""
    correlation, spread = _as_correlation(covariance)
    spectrum, basis = np.linalg.eigh(correlation)
    # Rounding shows as negative eigenvalues; positive ones of the same size are rounding too.
    kept = spectrum > max(_NO_VARIANCE * spectrum[-1], -10 * spectrum[0])
    root: Array = (basis[:, kept] / np.sqrt(spectrum[kept])).conj().T / spread
    return root
