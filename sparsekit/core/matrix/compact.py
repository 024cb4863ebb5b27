"""A large array that stays as the caller holds it: in a narrow type, or in a file."""

from collections.abc import Iterator

import numpy as np

from sparsekit.core.arrays import (
    Array,
    Indices,
    check_size,
    column_energies,
    correlate,
    frozen,
    wide_type,
)
from sparsekit.core.matrix.base import BLOCK, IN_CACHE, Matrix


class Compact(Matrix):
    """Widens one tile at a time to double precision, so its answers are those of a full copy."""

    def __init__(self, array: Array) -> None:
        self.source = frozen(np.asarray(array).view())
        self.shape, self.n_entries = (len(array), array.shape[1]), array.size
        self.dtype = wide_type(array.dtype)

    def _tiles(self, n_vectors: int) -> Iterator[tuple[slice, slice, Array]]:
        """Yield rows, columns and their entries, in the order in which they are stored."""
        by_row = abs(self.source.strides[0]) >= abs(self.source.strides[1])
        stored, size = self.source if by_row else self.source.T, IN_CACHE * n_vectors
        size = min(max(size, IN_CACHE), BLOCK // 8)
        width = min(stored.shape[1], int(4 * size**0.5))
        for top in range(0, len(stored), size // width):
            for left in range(0, stored.shape[1], width):
                outer, inner = slice(top, top + size // width), slice(left, left + width)
                tile = stored[outer, inner].astype(self.dtype, copy=False)
                yield (outer, inner, tile) if by_row else (inner, outer, tile.T)

    def times(self, coef: Array) -> Array:
        product = np.zeros((self.shape[0], *coef.shape[1:]), np.result_type(coef, self.dtype))
        for rows, columns, tile in self._tiles(coef[0].size):
            product[rows] += tile @ coef[columns]
        return product

    def correlate(self, vectors: Array) -> Array:
        product = np.zeros((self.shape[1], *vectors.shape[1:]), np.result_type(vectors, self.dtype))
        for rows, columns, tile in self._tiles(vectors[0].size):
            product[columns] += correlate(tile, vectors[rows])
        return product

    def columns(self, indices: Indices) -> Array:
        return np.ascontiguousarray(self.source[:, indices], self.dtype)

    def energies(self, weights: Array | None = None) -> Array:
        energies = np.zeros(self.shape[1])
        for rows, columns, tile in self._tiles(1):
            weighted = tile if weights is None else tile * np.sqrt(weights[rows, None])
            energies[columns] += column_energies(weighted)
        return energies

    def gram(self, indices: Indices | None = None) -> Array:
        indices = np.arange(self.shape[1]) if indices is None else indices
        check_size("The Gram matrix", (len(indices), len(indices)))
        gram, step = np.zeros((len(indices),) * 2, self.dtype), 1 + BLOCK // 4 // (len(indices) + 1)
        for top in range(0, self.shape[0], step):
            A = self.source[top : top + step, indices].astype(self.dtype)
            gram += A.conj().T @ A
        return gram
