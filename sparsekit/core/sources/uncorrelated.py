"""Uncorrelated sources, of any number, in noise of some shape.

Σ = A(τ)·diag(γ)·A(τ)ᴴ + Q in each band. The bands share the locations τ, and each has its own
powers γ and noise. Every derivative of Σ is a sum of terms u·vᴴ + v·uᴴ, so the slopes and the
Fisher information need only the inner products of whitened vectors.
"""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtri

from sparsekit.core.arrays import Array
from sparsekit.core.sources.fit import SourceFit, rows
from sparsekit.core.sources.noise import FALSE_COLOUR, White
from sparsekit.core.sources.scene import Scene, energies

_MOST_SHRINKING = 0.03  # One step leaves at least this share of a variance.


class Uncorrelated(SourceFit):
    """The likelihood at given locations, and in each band given powers and noise parameters."""

    description = "uncorrelated sources"
    least_noise = 1e-10  # With less, Σ loses too many digits when it is formed.

    def __init__(self, scene: Scene, locations: Array, params: Array, shape: White) -> None:
        super().__init__(scene, locations)
        bands, k, _, n = self.atoms.shape
        self._floors = np.full(params.shape, -np.inf)
        self._floors[:, :k] = 1e-6 * self.least_noise
        least = np.maximum(scene.least_noise, self.least_noise)
        self._floors[:, k : k + shape.n_variances(n)] = least[:, None]
        self.params, self.noise_shape = np.maximum(params, self._floors), shape
        self.powers = self.params[:, :k]
        noise_covariance = shape.covariance(self.params[:, k:], n)
        self.noise = noise_covariance.diagonal(axis1=1, axis2=2).real.mean(axis=1)

        scaled = rows(self.atoms * np.sqrt(self.powers)[..., None, None])
        root = np.linalg.cholesky(scaled.mT @ scaled.conj() + noise_covariance)
        self._whitener = np.linalg.inv(root).mT  # It acts on rows.
        self._data = scene.factor @ self._whitener
        log_det = 2 * np.log(root.diagonal(axis1=1, axis2=2).real).sum()
        self.deviance = scene.n_samples * float(log_det + energies(self._data).sum())
        self.n_params = self.params.size + self.k * scene.manifold.freedom
        self.charge = float(scene.charges(k)[-1])
        if extra := self.params.size - bands * (k + 1):
            self.charge += float(chdtri(extra, FALSE_COLOUR))

    @classmethod
    def start(
        cls, scene: Scene, locations: Array, powers: Array, noise: Array, shape: White
    ) -> Self:
        """Return the refined fit, from powers of shape (bands, sources) and white noise."""
        params = np.hstack([powers, shape.start(noise, scene.factor.shape[2], scene.parts)])
        return cls(scene, locations, params, shape).refined()

    @property
    def whitened(self) -> Array:
        return np.asarray(self._data)

    @cached_property
    def _scoring(self) -> tuple[Array, Array]:
        """Half of each band's gradient and Fisher information: the locations, then `params`."""
        _, k, dims, width, n = self.slopes.shape
        halves, owners = self.noise_shape.slopes(self.params[:, k:], n)
        owners = np.append(np.arange(k * (dims + 1)).repeat(width), k * (dims + 1) + owners)
        moving = self.powers[..., None, None, None] * self.slopes
        identity = np.broadcast_to(np.tile(np.eye(n), (halves.shape[1] // n, 1)), halves.shape)
        atoms = rows(self.atoms)
        U = np.concatenate([rows(self.atoms.repeat(dims, 1)), atoms, identity], 1) @ self._whitener
        V = np.concatenate([rows(moving), atoms / 2, halves], axis=1) @ self._whitener
        data = self._data.conj().mT
        slopes = (np.vecdot(U, V) - np.vecdot(U @ data, V @ data)).real
        mixed = V.conj() @ U.mT
        fisher = (mixed * mixed.mT + (V.conj() @ V.mT) * (U @ U.conj().mT)).real
        sums = 1.0 * (owners == np.arange(owners[-1] + 1)[:, None])
        return slopes @ sums.T, sums @ fisher @ sums.T

    def _eliminated(
        self, damping: float, pinned: Array, goals: Array
    ) -> tuple[Array, Array, Array]:
        """Solve for each band's own parameters in terms of the locations, `pinned` ones apart.

        Return the curvature and the gradient that are left, and S such that the own step is
        −S·[shifts, 1].
        """
        (slopes, fisher), m = self._scoring, self.locations.size
        units = np.sqrt(fisher.diagonal(axis1=1, axis2=2)[:, m:, None]) + 1e-150
        eye = np.eye(units.shape[1])
        own = np.where(pinned[..., None], eye, fisher[:, m:, m:] / units / units.mT + damping * eye)
        sides = np.concatenate([fisher[:, m:, :m], slopes[:, m:, None]], axis=2) / units
        sides[pinned] = 0
        sides[..., -1] -= pinned * goals * units[..., 0]
        solved = np.linalg.solve(own, sides) / units
        through = np.sum(fisher[:, :m, m:] @ solved, axis=0)
        curvature = fisher[:, :m, :m].sum(axis=0) - through[:, :m]
        return curvature, slopes[:, :m].sum(axis=0) - through[:, m], solved

    @property
    def information(self) -> Array:
        none = np.zeros(self.params.shape, bool)
        return self.scene.n_samples * self._eliminated(1e-12, none, none)[0]

    def stepped(self, damping: float) -> Self:
        lowest = np.where(self._floors > 0, _MOST_SHRINKING * self.params, -1e3)
        limits = np.maximum(lowest, self._floors) - self.params
        pinned = np.zeros(limits.shape, bool)
        while True:  # A variance that would fall too far is held at its limit.
            curvature, gradient, solved = self._eliminated(damping, pinned, limits / (1 + damping))
            shifts = self._shifts(curvature, gradient, damping)
            step = -solved @ np.append(shifts, 1)
            if not (beyond := (step < limits) & ~pinned).any():
                break
            pinned |= beyond
        locations = self.scene.manifold.moved(self.locations, shifts) if self.k else self.locations
        return type(self)(self.scene, locations, self.params + step, self.noise_shape)

    def with_best_point(self) -> Self | None:
        scene, (bands, k, width, _) = self.scene, self.atoms.shape
        if k >= len(scene.manifold.grid):
            return None
        white = rows(scene.manifold.bases) @ self._whitener
        expected, seen = (
            energies(each).reshape(bands, -1, width).mean(axis=2) + 1e-300
            for each in (white, white @ self._data.conj().mT)
        )
        ratios = np.maximum(seen / expected, 1 + 1e-3)
        best = np.sum(ratios - np.log(ratios), axis=0).argmax()
        powers = width * (ratios[:, best] - 1) / np.maximum(expected[:, best], 1e-3)
        locations = np.vstack([self.locations, scene.manifold.grid[best]])
        return type(self)(
            scene, locations, np.insert(self.params, k, powers, axis=1), self.noise_shape
        )

    def weakest(self) -> int:
        """Return the source of the least Wald statistic, with its own place unknown too."""
        fisher, m = self._scoring[1], self.locations.size
        units = np.sqrt(fisher.diagonal(axis1=1, axis2=2)) + 1e-150
        inverse = np.linalg.inv(
            fisher / units[..., None] / units[:, None] + 1e-9 * np.eye(units.shape[1])
        )
        own = slice(m, m + self.k)
        statistics = (self.powers * units[:, own]) ** 2 / inverse.diagonal(axis1=1, axis2=2)[:, own]
        return int(statistics.sum(axis=0).argmin())

    def without(self, source: int) -> Self:
        locations, params = np.delete(self.locations, source, 0), np.delete(self.params, source, 1)
        return type(self)(self.scene, locations, params, self.noise_shape)
