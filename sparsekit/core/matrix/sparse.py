"""A SciPy sparse matrix that stays sparse."""

from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices, check_size
from sparsekit.core.matrix.base import Matrix

_INDIRECTION = 3  # A stored entry takes this many times as long as one of a dense matrix.


class Sparse(Matrix):
    """Compressed columns of float64 or complex128 that nobody else changes."""

    def __init__(self, compressed: Any) -> None:
        self.source, self.shape, self.dtype = compressed, compressed.shape, compressed.dtype
        self.n_entries = _INDIRECTION * (compressed.nnz + sum(self.shape))

    def times(self, coef: Array) -> Array:
        return np.asarray(self.source @ coef)

    def correlate(self, vectors: Array) -> Array:
        return np.asarray((self.source.T @ vectors.conj()).conj())

    def columns(self, indices: Indices) -> Array:
        return np.asarray(self.source[:, indices].toarray(order="C"))

    def energies(self, weights: Array | None = None) -> Array:
        X = self.source
        squares = type(X)((np.abs(X.data) ** 2, X.indices, X.indptr), X.shape)
        return np.asarray(squares.T @ (np.ones(X.shape[0]) if weights is None else weights))

    def gram(self, indices: Indices | None = None) -> Array:
        A = self.source if indices is None else self.source[:, indices]
        check_size("The Gram matrix", (A.shape[1], A.shape[1]))
        return np.asarray((A.conj().T @ A).toarray(order="C"))
