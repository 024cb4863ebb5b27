"""A Dask array, whose chunks stay wherever its scheduler keeps them."""

from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices, check_size, wide_type
from sparsekit.core.matrix.base import MOST_FETCHED, Matrix


class Distributed(Matrix):
    """Each product is one computation, and only vectors and chosen columns come back."""

    dense_limit = MOST_FETCHED

    def __init__(self, array: Any) -> None:
        self.source, self.shape, self.n_entries = array, array.shape, array.size
        self.dtype = wide_type(array.dtype)
        self._wide = array.astype(self.dtype)

    def _alongside(self, vectors: Array, axis: int) -> Any:
        """Return `vectors` in chunks that match those of X along `axis`."""
        from dask.array import from_array

        return from_array(vectors, (self._wide.chunks[axis], *vectors.shape[1:]), name=False)

    def times(self, coef: Array) -> Array:
        return np.array(self._wide.dot(self._alongside(coef, 1)).compute())

    def correlate(self, vectors: Array) -> Array:
        return np.array(self._wide.T.dot(self._alongside(vectors.conj(), 0)).conj().compute())

    def columns(self, indices: Indices) -> Array:
        return np.array(self.source[:, indices].compute(), self.dtype, order="C")

    def energies(self, weights: Array | None = None) -> Array:
        squares = abs(self._wide) ** 2
        weighted = squares if weights is None else squares * self._alongside(weights, 0)[:, None]
        return np.array(weighted.sum(axis=0).compute())

    def gram(self, indices: Indices | None = None) -> Array:
        A = self._wide if indices is None else self._wide[:, indices]
        check_size("The Gram matrix", (A.shape[1], A.shape[1]))
        return np.array(A.conj().T.dot(A).compute(), order="C")
