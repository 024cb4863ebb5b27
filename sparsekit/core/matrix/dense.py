"""A matrix in memory, in double precision."""

from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices, column_energies, correlate, frozen
from sparsekit.core.matrix.base import Matrix
from sparsekit.core.matrix.rows import RowTransform


class Dense(Matrix):
    """A float64 or complex128 array that nobody else changes.

    Chosen columns and transformed rows are copied at once: that keeps the digits of columns with
    a large offset, and leaves every later product to BLAS alone.
    """

    def __init__(self, array: Array, norms: Array | None = None) -> None:
        self.source = array = frozen(np.ascontiguousarray(array))
        self.shape, self.dtype, self.n_entries = array.shape, array.dtype, array.size
        if norms is not None:
            self.norms = frozen(norms)

    def times(self, coef: Array) -> Array:
        return np.asarray(self.source @ coef)

    def correlate(self, vectors: Array) -> Array:
        return correlate(self.source, vectors)

    def columns(self, indices: Indices) -> Array:
        return np.asarray(self.source.take(indices, axis=1))

    def energies(self, weights: Array | None = None) -> Array:
        return column_energies(self.source) if weights is None else super().energies(weights)

    def normal_equations(self, indices: Indices, y: Array) -> tuple[Array, Array]:
        A = self.columns(indices)
        return A.conj().T @ A, correlate(A, y)

    def dense(self) -> Array:
        return np.asarray(self.source)

    @property
    def stored(self) -> tuple[Array, Any]:
        return self.source, None

    def select(self, indices: Indices) -> Matrix:
        return Dense(self.columns(indices), self.norms[indices])

    def transformed(self, rows: RowTransform) -> Matrix:
        return Dense(rows.apply(self.source))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        frozen(self.source), frozen(self.norms)
