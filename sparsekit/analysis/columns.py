"""A design in the form that questions about linear dependence need."""

from typing import Any

import numpy as np

from sparsekit.core.arrays import LARGEST, Array, check_size
from sparsekit.core.matrix.forms import prepare
from sparsekit.core.subsets.factors import column_units

ROUNDING = 1e-10
"""Unit columns that cancel to within this are taken to be dependent."""

# Sinkhorn's iteration ends at this relative change, or after so many sweeps or entries visited.
_SETTLED, _SWEEPS, _SWEEP_WORK = 1e-4, 5000, 10**9


def checked_design(X: Any) -> Array:
    """Return any X that a `Problem` takes as a dense array."""
    check_size("X", getattr(X, "shape", ()))
    return prepare(X).matrix.dense()


def unit_columns(X: Array) -> tuple[Array, Array]:
    """Return X with columns of norm 1, and what each was divided by. Zero columns stay."""
    return X / (norms := column_units(X)), norms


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
