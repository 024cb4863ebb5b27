"""Noise that follows the rows before it, and the filter that makes it white."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np

from sparsekit.core.arrays import Array, Indices, energy
from sparsekit.core.model.prior import DECISIVE
from sparsekit.core.model.student import outlier_limit
from sparsekit.core.subsets.factors import UNRESOLVED

_HIGHEST_ORDER = 24  # A day of hours, or two years of months.
_ROWS_PER_ORDER = 10  # The usual rule for estimating a parameter.


class Autoregression:
    """A stationary autoregression over n rows, by its partial autocorrelations, if any."""

    def __init__(self, n_rows: int, partials: tuple[Any, ...] = ()) -> None:
        self.n_rows, self.partials = n_rows, partials

    @classmethod
    def of(cls, residual: Array, least_order: int = 0) -> Self:
        """Fit one by Burg's method. Each further order must earn decisive evidence."""
        n, sizes = len(residual), np.abs(residual)
        if limit := outlier_limit(residual):  # One outlier would otherwise hide all correlation.
            sound = np.flatnonzero(sizes <= limit)
            residual = np.interp(np.arange(n), sound, residual[sound])
        forward, backward, partials = residual[1:], residual[:-1], list[Any]()
        order, gain, best = least_order, 0.0, 0.0 if least_order else DECISIVE
        while len(partials) < max(least_order, min(n // _ROWS_PER_ORDER, _HIGHEST_ORDER)):
            total = (1 + UNRESOLVED) * (energy(forward) + energy(backward))
            partials.append(partial := 2 * np.vdot(backward, forward) / (total or 1.0))
            forward, backward = (
                (forward - partial * backward)[1:],
                (backward - partial.conjugate() * forward)[:-1],
            )
            gain -= (n - len(partials)) * math.log1p(-(abs(partial) ** 2)) + DECISIVE
            if gain > best:
                order, best = len(partials), gain
        return cls(n, tuple(partials[:order]))

    @property
    def order(self) -> int:
        """How many rows back it looks."""
        return len(self.partials)

    @property
    def cost(self) -> float:
        """Decisive evidence for each order, and once more that the order of the rows matters."""
        return DECISIVE * (self.order + bool(self.order))

    @property
    def log_determinant(self) -> float:
        """That of the noise covariance, for innovations of variance 1."""
        return -sum(j * math.log1p(-(abs(each) ** 2)) for j, each in enumerate(self.partials, 1))

    @cached_property
    def _bands(self) -> Array:
        """Row j holds the filter's j-th subdiagonal. The first rows have shorter predictors."""
        kept = 1 - np.abs(self.partials) ** 2
        bands = np.zeros((self.order + 1, self.n_rows), np.result_type(*self.partials, float))
        errors = np.ones(1)
        for t, partial in enumerate(self.partials):
            bands[np.arange(t + 1), np.arange(t, -1, -1)] = errors * kept[t:].prod() ** 0.5
            errors = np.append(errors, 0) - partial * np.append(0, errors[::-1].conj())
        for j, error in enumerate(errors):
            bands[j, self.order - j :] = error
        return bands

    @cached_property
    def filter(self) -> Any:
        """The sparse lower triangle that turns this noise into its innovations (Prais–Winsten)."""
        from scipy.sparse import dia_array

        return dia_array((self._bands, -np.arange(self.order + 1)), (self.n_rows,) * 2).tocsr()

    def whitened(self, data: Array) -> Array:
        """Apply the filter to one vector or several."""
        return np.asarray(self.filter @ data) if self.order else data

    def without_echoes(self, innovations: Array, rows: Indices, limit: float) -> Indices:
        """Return those of `rows` that still pass the limit once the ones before are mended.

        The filter spreads one wrong value over the `order` rows after it.
        """
        left, is_wrong = np.pad(innovations, (0, self.order)), np.ones(len(rows), bool)
        for place, row in enumerate(rows if self.order else ()):
            is_wrong[place] = abs(left[row]) > limit
            if is_wrong[place]:
                spread = self._bands[:, row]
                left[row : row + len(spread)] -= spread * (left[row] / spread[0])
        return np.asarray(rows[is_wrong])

    def coloured(self, vector: Array) -> Array:
        """Undo `whitened`."""
        if not self.order:
            return vector
        from scipy.linalg import solve_banded

        return np.asarray(solve_banded((self.order, 0), self._bands, vector))
