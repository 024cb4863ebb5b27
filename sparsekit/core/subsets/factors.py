"""The factorisations behind least squares, and the one tolerance for dependent columns."""

from functools import cache
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices, column_norms

DEPENDENT = 1e-12
"""A column lies in the span of others if less than this share of it is outside.

Arithmetic on the columns themselves resolves that share of its length. Arithmetic on a Gram
matrix resolves only that share of its energy.
"""

UNRESOLVED = 1e-7
"""Below this share of its energy, a Gram matrix knows the outside part to too few digits."""


@cache
def lapack(name: str, code: str) -> Any:
    """Return the routine for a dtype's `char`. NumPy's wrappers take longer than a small factor."""
    from scipy.linalg import get_lapack_funcs

    return get_lapack_funcs(name, dtype=np.dtype(code))


@cache
def blas(name: str, code: str) -> Any:
    """Return the BLAS routine for a dtype's `char`. For real numbers, "herk" is "syrk"."""
    from scipy.linalg import get_blas_funcs

    return get_blas_funcs("syrk" if name == "herk" and code in "fd" else name, dtype=np.dtype(code))


def cholesky(gram: Array) -> Array:
    """Return a lower factor of a Gram matrix, with as little ridge as rounding calls for."""
    factorize, ridge = lapack("potrf", gram.dtype.char), np.finfo(gram.dtype).eps
    factor, failed = factorize(gram, 1)
    while failed and ridge < 1:
        ridge *= 100
        factor, failed = factorize(gram + ridge * np.diag(gram.diagonal().real), 1)
    return np.asarray(factor)


def triangular_inverse(triangle: Array, *, lower: bool = True) -> Array:
    """Invert a triangle."""
    if not triangle.size:  # LAPACK would complain on stdout.
        return triangle
    return np.asarray(lapack("trtri", triangle.dtype.char)(triangle, lower)[0])


def gram_inverse(gram: Array) -> Array:
    """Invert a Gram matrix, so that the result stays positive definite."""
    root = triangular_inverse(cholesky(gram))
    return np.asarray(root.conj().T @ root)


def pivoted_cholesky(gram: Array, least: float = DEPENDENT) -> tuple[Array, Indices]:
    """Return R and `order`, with RᴴR the Gram matrix of unit columns taken in that order.

    R has a row for each column with more than `least` of its energy outside the earlier ones.
    """
    upper, order, rank, _ = lapack("pstrf", gram.dtype.char)(gram, least)
    return np.triu(upper[:rank]), (order - 1).astype(np.intp)


def column_units(A: Array) -> Array:
    """Return the column norms, with 1 for a column that is zero."""
    norms = column_norms(A)
    norms[norms == 0] = 1
    return norms


def orthonormal_basis(A: Array) -> Array:
    """Return orthonormal columns that span those of A."""
    basis, values, _ = np.linalg.svd(A / column_units(A), full_matrices=False)
    return np.asarray(basis[:, values > DEPENDENT])
