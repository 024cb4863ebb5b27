"""A SciPy sparse matrix that stays sparse."""

from functools import cached_property
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices, check_size, frozen
from sparsekit.core.matrix.base import BLOCK, IN_CACHE, Matrix
from sparsekit.core.matrix.twins import near_ties

_INDIRECTION = 3  # A stored entry takes this many times as long as one of a dense matrix.
_BLAS_GAIN = 8  # Dense rows are quicker while at least one entry in so many is stored.
_TIED = 1e-7  # A column's key is a row number plus a fraction, which keeps about this many digits.


class Sparse(Matrix):
    """Compressed columns of float64 or complex128, with no entry listed twice."""

    is_local = True

    def __init__(self, compressed: Any) -> None:
        self.source, self.shape, self.dtype = compressed, compressed.shape, compressed.dtype
        self.n_entries = _INDIRECTION * (compressed.nnz + sum(self.shape))
        self._transposed = compressed.T

    def times(self, coef: Array) -> Array:
        return np.asarray(self.source @ coef)

    def correlate(self, vectors: Array) -> Array:
        if vectors.ndim == 2 and "_by_row" in vars(self):
            rows = np.flatnonzero(vectors.any(axis=1))
            if 4 * len(rows) < len(vectors):  # As for the span of a few columns.
                return np.asarray((self._by_row[rows].T @ vectors[rows].conj()).conj())
        return np.asarray((self._transposed @ vectors.conj()).conj())

    def sparse_columns(self, indices: Indices) -> Any:
        return self.source[:, indices]

    def columns(self, indices: Indices) -> Array:
        return np.asarray(self.source[:, indices].tocsr().toarray())

    def energies(self, weights: Array | None = None) -> Array:
        X, energies = self.source, np.zeros(self.shape[1])
        filled = np.diff(X.indptr).nonzero()[0]
        for part in np.array_split(filled, min(1 + X.nnz // IN_CACHE, len(filled) or 1)):
            if len(part):
                run = slice(X.indptr[part[0]], X.indptr[part[-1] + 1])
                squares = (X.data[run] * X.data[run].conj()).real
                if weights is not None:
                    squares *= weights[X.indices[run]]
                energies[part] = np.add.reduceat(squares, X.indptr[part] - run.start)
        return energies

    def possible_twins(self) -> Indices:
        X, live = self.source, super().possible_twins()
        if not self.is_large:
            return live
        firsts = X.indptr[live]
        shares = np.abs(X.data[firsts]) / self.norms[live]
        if not shares.all():  # A stored zero hides the first entry.
            return live
        return live[near_ties(X.indices[firsts] + shares, _TIED)[0]]

    def gram(self, indices: Indices | None = None) -> Array:
        return gram_of(self.source if indices is None else self.source[:, indices])

    def neighbours(self, indices: Indices, weights: Array | None = None) -> Any:
        return _weighted_adjoint(self.source[:, indices], weights) @ self._by_row

    @cached_property
    def _by_row(self) -> Any:
        return self.source.tocsr()

    def select(self, indices: Indices) -> Matrix:
        if 4 * len(indices) > self.shape[1]:  # A copy would take memory, and save little time.
            return super().select(indices)
        chosen = Sparse(self.source[:, indices])
        chosen.norms = frozen(self.norms[indices])
        return chosen


def _weighted_adjoint(A: Any, weights: Array | None) -> Any:
    """Return Aᴴ·diag(weights) as compressed rows, for compressed columns A."""
    adjoint = A.conj().T
    if weights is not None:
        adjoint.data = adjoint.data * weights[adjoint.indices]
    return adjoint


def gram_of(A: Any, weights: Array | None = None) -> Array:
    """Return Aᴴ·diag(weights)·A as a dense array, for compressed columns A."""
    check_size("The Gram matrix", (A.shape[1], A.shape[1]))
    is_touched = np.zeros(A.shape[0], bool)
    is_touched[A.indices] = True
    if np.count_nonzero(is_touched) * A.shape[1] <= min(BLOCK, _BLAS_GAIN * A.nnz):
        places = is_touched.cumsum() - 1
        B = type(A)((A.data, places[A.indices], A.indptr), (places[-1] + 1, A.shape[1])).toarray()
        return np.asarray(B.conj().T @ (B if weights is None else weights[is_touched, None] * B))
    return np.asarray((_weighted_adjoint(A, weights) @ A).toarray(order="C"))
