"""The standard columns in the rows of the outcomes."""

import numpy as np

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.matrix.base import SMALL, Matrix
from sparsekit.core.solving.standardize import Standardized


class InOwnRows(Matrix):
    """The standard columns, with the covariates taken out, but neither weighted nor reflected.

    A search asks for much the same columns again and again, so the latest ones are kept.
    """

    def __init__(self, standard: Standardized, factors: Array) -> None:
        self._standard, self._base, self._factors = standard, standard.problem.matrix, factors
        self.shape, self.dtype = (len(factors), self._base.shape[1]), self._base.dtype
        self.n_entries, self._kept = self._base.n_entries, dict[int, Array]()

    def times(self, coef: Array) -> Array:
        return np.asarray((self._standard.in_user_rows(self._base.times(coef)).T * self._factors).T)

    def correlate(self, vectors: Array) -> Array:
        return self._base.correlate(self._standard.projected((vectors.T * self._factors).T))

    def columns(self, indices: Indices) -> Array:
        kept, wanted, room = self._kept, indices.tolist(), SMALL // self.shape[0]
        if not 0 < len(wanted) <= room:
            return self._gathered(indices)
        if len(kept) > room:
            kept.clear()
        if missing := [j for j in wanted if j not in kept]:
            kept.update(zip(missing, self._gathered(np.array(missing)).T.copy(), strict=True))
        return np.array([kept[j] for j in wanted]).T

    def dense(self) -> Array:
        return self._gathered(np.arange(self.shape[1]))

    def _gathered(self, indices: Indices) -> Array:
        columns = self._standard.in_user_rows(self._base.columns(indices))
        columns *= self._factors[:, None]
        return columns
