"""Check and factor declared weights and covariances."""

from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, as_numbers, check_finite, frozen
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.subsets.factors import DEPENDENT, lapack

STORED_DIGITS = 1e-6  # Covariances are often stored in single precision.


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
    correlation, _ = as_correlation(matrix)
    if np.abs(correlation - correlation.conj().T).max() > STORED_DIGITS:
        raise InvalidProblem(f"{what} is not symmetric (Hermitian), so it is not a covariance.")
    if not _is_semi_definite(correlation):
        raise InvalidProblem(f"{what} has a negative eigenvalue, so it is not a covariance.")
    if what == "noise_cov" and not matrix.diagonal().all():
        raise InvalidProblem("noise_cov has a zero on its diagonal: every row needs some noise.")
    return matrix


def _is_semi_definite(correlation: Array) -> bool:
    """Try a factorisation, which is ten times quicker than the eigenvalues and usually shows it."""
    lifted = correlation.copy()
    lifted.flat[:: len(lifted) + 1] += STORED_DIGITS
    if not lapack("potrf", lifted.dtype.char)(lifted.T, overwrite_a=True)[1]:
        return True
    spectrum = np.linalg.eigvalsh(correlation)
    return bool(spectrum[0] >= -STORED_DIGITS * spectrum[-1])


def as_correlation(covariance: Array) -> tuple[Array, Array]:
    """Divide out each row's unit, so that no tolerance depends on it."""
    spread = np.sqrt(np.abs(covariance.diagonal()))
    spread[spread == 0] = 1
    return covariance / np.outer(spread, spread), spread


def inverse_root(covariance: Array) -> Array:
    """Whiten within the covariance's range: projected MEG and EEG data are rank deficient."""
    correlation, spread = as_correlation(covariance)
    spectrum, basis = np.linalg.eigh(correlation)
    # Rounding shows as negative eigenvalues; positive ones of the same size are rounding too.
    kept = spectrum > max(DEPENDENT * spectrum[-1], -10 * spectrum[0])
    root: Array = (basis[:, kept] / np.sqrt(spectrum[kept])).conj().T / spread
    return root
