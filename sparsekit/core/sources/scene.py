"""The data that the likelihood depends on, and what a source must gain in it to count."""

from collections.abc import Callable
from copy import copy
from time import perf_counter
from typing import Self

import numpy as np
from scipy.special import chdtri

from sparsekit.core.arrays import Array
from sparsekit.core.model.prior import size_cost
from sparsekit.core.sources.manifold import Manifold
from sparsekit.core.sources.noise import AUTOREGRESSIVE, WHITE

_ROUNDING = 1e-13  # The least noise variance, as a share of a band's energy.


class Scene:
    """Data of shape (bands, n, L), reduced to each band's sample covariance.

    Attributes:
        factor: Shape (bands, m, n). Its rows f give the covariance Σ f·fᴴ, scaled to trace 1.
        levels: The trace of each before that.
        least_noise: For each band, the least variance that the noise can have.
        sign: ±1 when the amplitudes are declared to have that sign, and otherwise 0.
        parts: The real numbers in one measurement.
        n_samples: The snapshots, counted twice if complex. log|Σ| + tr(Σ⁻¹R) times this is the
            deviance.
        noise_shape: What the noise was before any filter made it white.
    """

    noise_shape = WHITE

    def __init__(
        self,
        manifold: Manifold,
        data: Array,
        n_snapshots: int,
        *,
        noise_std: float,
        sign: float,
        false_alarm: float,
        deadline: float,
    ) -> None:
        self.manifold, self.n_snapshots, self.sign = manifold, n_snapshots, sign
        self._false_alarm, self._deadline = false_alarm, deadline
        factor = data.mT / np.sqrt(data.shape[2])
        if data.shape[2] > data.shape[1] and not sign:  # This would mix the snapshots' signs.
            factor = np.linalg.qr(factor, mode="r")
        self.levels = energies(factor).sum(axis=1)
        self.factor = factor / np.sqrt(self.levels)[:, None, None]
        # What the atoms get wrong of the signal counts as noise in every direction.
        inexact = manifold.error / (1 + data.shape[1] * manifold.error)
        self.least_noise = np.maximum(noise_std**2 / self.levels, max(inexact, _ROUNDING))
        self.parts = 2 if data.dtype.kind == "c" else 1
        self.n_samples = n_snapshots * self.parts
        self._charges = [np.zeros(min(factor.shape[1:]) + 1)]

    @property
    def is_late(self) -> bool:
        """Whether the time is up."""
        return perf_counter() > self._deadline

    def filtered(self, rows: Callable[[Array], Array]) -> Self:
        """Return the scene after a filter that whitens autocorrelated noise."""
        other = copy(self)
        other.factor, other.manifold = rows(self.factor), self.manifold.filtered(rows)
        other.noise_shape = AUTOREGRESSIVE
        return other

    def charges(self, k: int) -> Array:
        """Return what k sources must gain: at rank 1, 2, ... and, last, if uncorrelated."""
        bands, d, _, n = self.manifold.on_grid.shape
        # However coarse the grid, a source that can move may settle anywhere.
        candidates = max(d, 4 * n) if self.manifold.freedom else d
        for size in range(len(self._charges), k + 1):
            params = self._n_params(size)
            cost = _source_cost(
                size, candidates, params - self._n_params(size - 1), self._false_alarm
            )
            # Bartlett's correction: the noise level is estimated from what the parameters leave.
            spare = np.maximum(1 - params / (bands * n * self.n_samples), 0.01)
            self._charges.append(self._charges[-1] + cost / spare)
        return self._charges[k]

    def _n_params(self, k: int) -> Array:
        bands, _, width, _ = self.manifold.on_grid.shape
        free = covariance_params(k * width, np.arange(1, len(self._charges[0])), self.parts)
        return np.asarray(bands * np.append(free, k) + k * self.manifold.freedom)


def _source_cost(k: int, n_candidates: int, n_params: Array, false_alarm: float) -> Array:
    """Return the fall in −2 log-likelihood that the k-th source must bring.

    It is the prior's cost of one more, and what chance gives to the parameters of one of k.
    """
    prior = size_cost(k, n_candidates) - size_cost(k - 1, n_candidates)
    return np.asarray(prior + chdtri(n_params, false_alarm / k))


def covariance_params(size: int, rank: Array | int, parts: int) -> Array:
    """Return the real parameters of a covariance of this size and at most this rank."""
    rank = np.minimum(rank, size)
    return np.asarray(parts * (size * rank - rank * (rank + 1) // 2) + rank)


def energies(vectors: Array) -> Array:
    """Return the squared norms along the last axis."""
    return np.asarray(np.vecdot(vectors, vectors).real)
