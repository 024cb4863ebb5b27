"""Least squares through the Gram matrix, wherever that loses no accuracy."""

from typing import Any, NamedTuple

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.subsets.factors import (
    DEPENDENT,
    UNRESOLVED,
    column_units,
    lapack,
    triangular_inverse,
)

_NO_REFINEMENT = 100  # Up to this variance inflation, squaring loses next to no digits.


class InverseGram(NamedTuple):
    """(AᴴA)⁻¹. Where the columns of A are dependent, it is merely huge."""

    root: Array
    """An upper triangle W such that W·Wᴴ is the inverse. A·W has orthonormal columns."""
    lengths: Array
    """The norms of its rows: one over each column's distance from the span of the others."""
    inflation: float
    """The largest variance inflation: one over a column's share of energy outside the others."""

    @property
    def is_well_posed(self) -> bool:
        """Whether one refinement wins back the digits that squaring loses."""
        return self.inflation * UNRESOLVED < 1


def inverse_gram(A: Array) -> InverseGram | None:
    """Invert AᴴA, or return None when A has no columns or more columns than rows."""
    if not 0 < A.shape[1] <= len(A):
        return None
    gram = A.conj().T.dot(A)
    triangle, singular = lapack("potrf", A.dtype.char)(gram)
    if not singular and (inverse := _inverted(triangle, gram.diagonal().real)).is_well_posed:
        return inverse
    # The columns themselves hold twice the digits. A faint ridge keeps dependent ones invertible.
    norms = column_units(A)
    triangle = np.linalg.qr(np.concatenate([A, np.diag(DEPENDENT * norms)]), "r")
    return _inverted(np.asarray(triangle), norms**2)


def _inverted(triangle: Array, energies: Array) -> InverseGram:
    root = triangular_inverse(triangle, lower=False)
    variances = np.vecdot(root, root).real
    return InverseGram(root, np.sqrt(variances), max((variances * energies).tolist()))


def least_squares(A: Array, y: Array) -> Array:
    """Return the minimum-norm least-squares solution, whatever the units of A's columns."""
    return least_squares_given(inverse_gram(A), A, y)


def least_squares_given(inverse: InverseGram | None, A: Array, y: Array) -> Array:
    """Return `least_squares(A, y)` from the result of `inverse_gram(A)`."""
    if not A.size:
        return np.zeros((A.shape[1], *y.shape[1:]), np.result_type(A, y))
    if inverse is not None and inverse.is_well_posed:
        return _by_normal_equations(inverse, A, y)
    norms = column_units(A)
    A = A / norms
    if A.shape[1] > len(A) and (rows := inverse_gram(A.conj().T)) and rows.is_well_posed:
        coef = _by_normal_equations(rows, A, y)
    else:
        coef = np.linalg.lstsq(A, y, rcond=DEPENDENT)[0]
    return np.asarray((coef.T / norms).T)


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
