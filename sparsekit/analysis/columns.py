"""A design in the form that questions about linear dependence need."""

from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, as_numbers, checked_column_norms, column_norms
from sparsekit.core.errors import InvalidProblem

ROUNDING = 1e-10
"""Unit columns that cancel to within this are taken to be dependent."""


def checked_design(X: Any) -> Array:
    """Return X as a finite matrix with at least one row and one column."""
    matrix = as_numbers("X", X)
    if matrix.ndim != 2 or not matrix.size:
        raise InvalidProblem(
            f"X has shape {matrix.shape}; it must be (n, d), with at least one row and one column."
        )
    checked_column_norms("X", matrix)
    return matrix


def unit_columns(X: Array) -> tuple[Array, Array]:
    """Return X with columns of norm 1, and what each was divided by. Zero columns stay."""
    norms = column_norms(X)
    norms[norms == 0] = 1
    return X / norms, norms


def balanced(X: Array) -> tuple[Array, Array]:
    """Like `unit_columns`, but also take out the unit of each row, which changes no dependence."""
    X, norms = unit_columns(X)
    X, again = unit_columns(unit_columns(X.T)[0].T)
    return X, norms * again


def real_equations(X: Array) -> tuple[Array, Array]:
    """Return real, independent rows with unit columns, and the units of those columns.

    For a real v, X·v = 0 exactly when the result times (v·units) is 0.
    """
    A, units = balanced(X)
    if A.dtype.kind == "c":
        A = np.concatenate([A.real, A.imag])
    directions, lengths, _ = np.linalg.svd(A, full_matrices=False)
    return directions[:, lengths > ROUNDING].T @ A, units
