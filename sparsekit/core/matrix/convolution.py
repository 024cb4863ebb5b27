"""An operator that turns out to be a convolution, whose columns are all shifts of one kernel."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from sparsekit.core.arrays import Array, Indices, frozen
from sparsekit.core.matrix.base import BLOCK, Matrix
from sparsekit.core.matrix.operator import Operator
from sparsekit.core.matrix.sparse import Sparse, gram_of

_LONGEST = 4096  # Taps. The check against a random product is a direct convolution.


class Convolution(Operator):
    """X[j + offset + i, j] = kernel[i]. Rows past the ends are cut off, or wrap around.

    Norms, columns and Gram blocks then need no products.
    """

    is_local = True

    def __init__(self, operator: Any, kernel: Array, offset: int, wraps: bool) -> None:
        super().__init__(operator)
        self._kernel, self._offset, self._wraps, self.dtype = kernel, offset, wraps, kernel.dtype

    @classmethod
    def behind(cls, operator: Operator) -> Self | None:
        """Read the kernel off the middle column, and see if it explains a random product."""
        (n, d), coef = operator.shape, operator.sample[0]
        taps, column = operator.taps(d // 2)
        if not len(taps) or taps[-1] - taps[0] >= min(_LONGEST, n // 2):
            return None
        kernel, offset = column[taps[0] : taps[-1] + 1], int(taps[0]) - d // 2
        full = np.convolve(coef, kernel)
        rows = np.arange(len(full)) + offset
        for wraps in (False, True):
            used = (wraps and n == d) | ((rows >= 0) & (rows < n))
            expected = np.zeros(n, full.dtype)
            np.add.at(expected, rows[used] % n, full[used])
            if operator.is_explained_by(expected):
                return cls(operator.source, kernel, offset, wraps)
        return None

    def sparse_columns(self, indices: Indices) -> Any:
        from scipy.sparse import csc_array

        n, length = self.shape[0], len(self._kernel)
        places, starts = indices[:, None] + np.arange(length), length * np.arange(len(indices) + 1)
        values, rows = self._kernel * self._counted(places), (places + self._offset) % n
        return csc_array((values.ravel(), rows.ravel(), starts), (n, len(indices)))

    def columns(self, indices: Indices) -> Array:
        return np.asarray(self.sparse_columns(indices).toarray(order="C"))

    def energies(self, weights: Array | None = None) -> Array:
        places = np.arange(self.shape[1] + len(self._kernel) - 1)
        return np.correlate(self._counted(places, weights), np.abs(self._kernel) ** 2, "valid")

    @cached_property
    def _by_lag(self) -> Array:
        """x_iᴴx_j away from the ends, for i − j = −L … L, where L is the length of the kernel."""
        return np.pad(np.correlate(self._kernel, self._kernel, "full"), 1)

    def gram(self, indices: Indices | None = None) -> Array:
        indices = np.arange(self.shape[1]) if indices is None else indices
        tops, length = indices + self._offset, len(self._kernel)
        if not len(tops) or tops.min() < 0 or tops.max() + length > self.shape[0]:
            return gram_of(self.sparse_columns(indices))
        return self._by_lag.take((indices + length)[:, None] - indices, mode="clip")

    def neighbours(self, indices: Indices, weights: Array | None = None) -> Any:
        from scipy.sparse import csr_array

        d, length = self.shape[1], len(self._kernel)
        lags = np.arange(1 - length, length)
        values = np.tile(self._by_lag[length - lags], (len(indices), 1))
        counted = self._counted(indices[:, None] + np.arange(length), weights)
        for place in (counted != 1).any(axis=1).nonzero()[0]:
            values[place] = np.correlate(counted[place] * self._kernel, self._kernel, "full").conj()
        others = indices[:, None] + lags
        exists = self._wraps | ((others >= 0) & (others < d))
        starts = np.append(0, exists.sum(axis=1).cumsum())
        return csr_array((values[exists], others[exists] % d, starts), (len(indices), d))

    def _counted(self, places: Indices, weights: Array | None = None) -> Array:
        """Return the weight of the row at each place of the full convolution: 0 if cut off."""
        n, rows = self.shape[0], places + self._offset
        exists = self._wraps | ((rows >= 0) & (rows < n))
        return np.asarray(exists * (1.0 if weights is None else weights[rows % n]))

    def select(self, indices: Indices) -> Matrix:
        if len(indices) * len(self._kernel) > min(BLOCK, self.n_entries / 4):
            return super().select(indices)
        chosen = Sparse(self.sparse_columns(indices))
        chosen.norms = frozen(self.norms[indices])
        return chosen
