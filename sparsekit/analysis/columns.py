"""A design in the form that questions about linear dependence need."""

from typing import Any

import numpy as np

from sparsekit.core.arrays import LARGEST, Array, as_numbers, check_range, column_norms
from sparsekit.core.errors import InvalidProblem

ROUNDING = 1e-10
"""Unit columns that cancel to within this are taken to be dependent."""

_SETTLED = 1e-4
_SWEEPS = 5000
_SWEEP_WORK = 10**9  # Entries visited in all sweeps.


def checked_design(X: Any) -> Array:
    """Return X as a finite matrix with at least one row and one column."""
    matrix = as_numbers("X", X)
    if matrix.ndim != 2 or not matrix.size:
        raise InvalidProblem(
            f"X has shape {matrix.shape}; it must be (n, d), with at least one row and one column."
        )
    check_range("X", matrix, column_norms(matrix))
    return matrix


def unit_columns(X: Array) -> tuple[Array, Array]:
    """Return X with columns of norm 1, and what each was divided by. Zero columns stay."""
    norms = column_norms(X)
    norms[norms == 0] = 1
    return X / norms, norms


def balanced(X: Array) -> tuple[Array, Array]:
    """Like `unit_columns`, but also take out the unit of each row, which changes no dependence.

    Sinkhorn's iteration makes the non-zero entries of each row and column average 1 in size. One
    scaling does that, and it always exists, so the result is the same from whichever units.
    """
    X, norms = unit_columns(X)
    sizes = np.abs(X)
    in_row, in_column = np.count_nonzero(sizes, axis=1), np.count_nonzero(sizes, axis=0)
    rows = _ratio(in_row, sizes.sum(axis=1))
    for _ in range(min(_SWEEPS, 1 + _SWEEP_WORK // X.size)):
        before, rows = rows, _ratio(in_row, sizes @ _ratio(in_column, rows @ sizes))
        if np.abs(rows / before - 1).max() < _SETTLED:
            break
    X, again = unit_columns(X * (rows / np.sqrt(rows.max() * rows.min()))[:, None])
    return X, norms * again


def _ratio(counts: Array, sums: Array) -> Array:
    ratio: Array = np.divide(counts, sums, out=np.ones(len(sums)), where=sums > 1 / LARGEST)
    return ratio


def real_equations(X: Array) -> tuple[Array, Array]:
    """Return real, independent rows with unit columns, and the units of those columns.

    For a real v, X·v = 0 exactly when the result times (v·units) is 0.
    """
    A, units = balanced(X)
    if A.dtype.kind == "c":
        A = np.concatenate([A.real, A.imag])
    directions, lengths, _ = np.linalg.svd(A, full_matrices=False)
    return directions[:, lengths > ROUNDING].T @ A, units
