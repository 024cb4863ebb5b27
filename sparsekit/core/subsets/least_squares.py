"""Least squares through the Gram matrix, wherever that loses no accuracy."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, column_norms

# Limits on the variance inflation of any column: one over its share of energy outside the others.
_WELL_POSED = 1e7  # One refinement still wins back the digits that squaring loses.
_NO_REFINEMENT = 100  # Squaring loses next to none.


class InverseGram(NamedTuple):
    """(AᴴA)⁻¹, for independent columns A."""

    root: Array
    """An upper triangle W such that W·Wᴴ is the inverse. A·W has orthonormal columns."""
    lengths: Array
    """The norms of its rows: one over each column's distance from the span of the others."""
    inflation: float
    """The largest variance inflation of a column."""


@cache
def _routines(is_complex: bool) -> tuple[Any, Any]:
    from scipy.linalg import lapack  # NumPy's wrappers take longer than a small factorisation.

    return (lapack.zpotrf, lapack.ztrtri) if is_complex else (lapack.dpotrf, lapack.dtrtri)


def inverse_gram(A: Array) -> InverseGram | None:
    """Invert AᴴA, or return None when A has no columns or they are dependent."""
    if not 0 < A.shape[1] <= len(A):
        return None
    factorize, invert = _routines(A.dtype.kind == "c")
    gram = A.conj().T.dot(A)
    triangle, singular = factorize(gram)
    if singular:
        return None
    root = invert(triangle)[0]
    variances = np.vecdot(root, root).real
    inflation = max((variances * gram.diagonal().real).tolist())
    return InverseGram(root, np.sqrt(variances), inflation)


def least_squares(A: Array, y: Array) -> Array:
    """Return the minimum-norm least-squares solution, whatever the units of A's columns."""
    return least_squares_given(inverse_gram(A), A, y)


def least_squares_given(inverse: InverseGram | None, A: Array, y: Array) -> Array:
    """Return `least_squares(A, y)` from the result of `inverse_gram(A)`."""
    if not A.size:
        return np.zeros((A.shape[1], *y.shape[1:]), np.result_type(A, y))
    if inverse is not None and inverse.inflation < _WELL_POSED:
        return _by_normal_equations(inverse, A, y)
    norms = column_units(A)
    A = A / norms
    if A.shape[1] > len(A) and (rows := inverse_gram(A.conj().T)) and rows.inflation < _WELL_POSED:
        coef = _by_normal_equations(rows, A, y)
    else:
        coef = np.linalg.lstsq(A, y)[0]
    return np.asarray((coef.T / norms).T)


def column_units(A: Array) -> Array:
    """Return the column norms, with 1 for a column that is zero, as it can be in one band."""
    norms = column_norms(A)
    norms[norms == 0] = 1
    return norms


def _by_normal_equations(inverse: InverseGram, A: Array, y: Array) -> Array:
    """Solve through the inverse of the smaller of AᴴA and AAᴴ."""
    adjoint, root = A.conj().T, inverse.root

    def solve(target: Array) -> Any:
        if A.shape[1] > len(A):
            return adjoint.dot(root.dot(root.conj().T.dot(target)))
        return root.dot(root.conj().T.dot(adjoint.dot(target)))

    coef: Array = solve(y)
    if inverse.inflation > _NO_REFINEMENT:
        coef += solve(y - A.dot(coef))
    return coef
