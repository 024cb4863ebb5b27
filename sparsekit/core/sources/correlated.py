"""Sources with any covariance, fewer than the rows, in white noise.

Σ = A(τ)·P·A(τ)ᴴ + s²I, for atoms A at locations τ. The best P of rank r and the best s² follow from
the eigenvalues λ of R within the span of A, and leave the cost Σ log λ_i + (n − r)·log s² + n. Its
slope in τ is that of least squares with the amplitudes projected out, on the r leading components
weighted by 1/s² − 1/λ_i. For one vector this is nonlinear least squares.
"""

from functools import cached_property
from typing import Self

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.sources.fit import SourceFit, rows
from sparsekit.core.sources.scene import Scene, covariance_params, energies

_DEPENDENT = 1e-7  # Unit atoms with a smaller singular value span one dimension fewer.


class Correlated(SourceFit):
    """The likelihood with the sources' covariance and the noise level maximised out."""

    description = "correlated sources"

    def __init__(self, scene: Scene, locations: Array) -> None:
        super().__init__(scene, locations)
        left, lengths, span = np.linalg.svd(rows(self.atoms), full_matrices=False)
        self._span = span * (lengths > _DEPENDENT)[..., None]
        self._unmix = left.conj().mT / np.where(lengths > _DEPENDENT, lengths, np.inf)[..., None]
        self._inside = scene.factor @ self._span.conj().mT
        self.residual = scene.factor - self._inside @ self._span
        self._mixes, sizes, self._axes = np.linalg.svd(self._inside, full_matrices=False)

        # One column for each rank of P. With no sources the only rank is 0.
        (bands, _, width, n), strengths = self.atoms.shape, sizes[:, None] ** 2
        ranks = np.arange(min(self.k, 1), sizes.shape[1] + 1)
        kept = np.arange(sizes.shape[1]) < ranks[:, None]
        rest = energies(self.residual).sum(axis=1)[:, None] + np.sum(strengths * ~kept, axis=2)
        noise = np.maximum(rest / np.maximum(n - ranks, 1), scene.least_noise[:, None])
        fitted = np.maximum(strengths, noise[..., None])
        costs = np.sum(kept * (np.log(fitted) + strengths / fitted), axis=2)
        deviances = scene.n_samples * np.sum(costs + (n - ranks) * np.log(noise) + rest / noise, 0)
        charges = scene.charges(self.k)[ranks - 1]
        best = int(np.argmin(deviances + charges))
        self.deviance, self.charge = float(deviances[best]), float(charges[best])
        self.noise, self.rank = noise[:, best], int(ranks[best])
        self._signal_shares = kept[best] * (1 - self.noise[:, None] / fitted[:, best])
        free = int(covariance_params(self.k * width, self.rank, scene.parts))
        self.n_params = bands * (free + 1) + self.k * scene.manifold.freedom

    @property
    def whitened(self) -> Array:
        shrinking = 1 - np.sqrt(1 - self._signal_shares)[:, None]
        signal = (self._inside @ self._axes.conj().mT * shrinking) @ self._axes @ self._span
        return np.asarray((self.scene.factor - signal) / np.sqrt(self.noise)[:, None, None])

    def score(self, dispersion: float = 1.0) -> float:
        if self.scene.sign and not (self._signed_amplitudes > 0).all():
            return np.inf
        # Coherent sources are a cheap way to mend wrong atoms, so under a misfit each pays in full.
        by_rank = self.scene.charges(self.k)[:-1]
        in_full = by_rank[min(max(self.rank, self.k), len(by_rank)) - 1]
        return super().score(dispersion) + (dispersion > 1) * float(in_full - self.charge)

    @cached_property
    def _signed_amplitudes(self) -> Array:
        """Each source's mean amplitude, times the declared sign."""
        means = (self._inside @ self._unmix).real.mean(axis=(0, 1))
        return np.asarray(self.scene.sign * means.reshape(self.atoms.shape[1:3]).sum(axis=1))

    @cached_property
    def _outside(self) -> Array:
        """The slopes of the atoms, less their parts within the span."""
        slopes = rows(self.slopes)
        return np.asarray(slopes - slopes @ self._span.conj().mT @ self._span)

    def _weighted(self, power: float) -> tuple[Array, Array]:
        """Return the amplitude of each row of the slopes in each component, and its residual."""
        weights = self._signal_shares**power / np.sqrt(self.noise)[:, None]
        mixes = weights[..., None] * self._mixes.conj().mT
        bands, k, dims, width, _ = self.slopes.shape
        amplitudes = (mixes @ self._inside @ self._unmix).reshape(bands, -1, k, 1, width)
        per_slope = amplitudes.repeat(dims, 3).reshape(bands, -1, k * dims * width)
        return per_slope, mixes @ self.residual

    def _curvature(self, amplitudes: Array) -> Array:
        products = (self._outside.conj() @ self._outside.mT) * (amplitudes.conj().mT @ amplitudes)
        count, width = self.locations.size, self.atoms.shape[2]
        return np.asarray(products.real.reshape(-1, count, width, count, width).sum((0, 2, 4)))

    @property
    def information(self) -> Array:
        return self.scene.n_samples * self._curvature(self._weighted(1)[0])

    def stepped(self, damping: float) -> Self:
        if not self.k * self.scene.manifold.freedom:
            return self
        amplitudes, residual = self._weighted(0.5)
        pulls = (amplitudes.conj() * (residual @ self._outside.conj().mT)).real.sum(axis=(0, 1))
        gradient = -pulls.reshape(self.locations.size, -1).sum(axis=1)
        shifts = self._shifts(self._curvature(amplitudes), gradient, damping)
        return type(self)(self.scene, self.scene.manifold.moved(self.locations, shifts))

    def with_best_point(self) -> Self | None:
        scene, (bands, _, width, n) = self.scene, self.atoms.shape
        if self.k >= len(scene.manifold.grid) or (self.k + 1) * width >= n:
            return None
        bases = rows(scene.manifold.bases)
        along = bases @ self.residual.conj().mT
        inside = energies(bases @ self._span.conj().mT).reshape(bands, -1, width).mean(axis=2)
        gains = energies(along).reshape(bands, -1, width).sum(axis=2) / np.maximum(1 - inside, 1e-9)
        gains = np.sum(gains / self.noise[:, None], axis=0)
        if scene.sign:
            gains *= scene.sign * along.real.reshape(bands, len(gains), -1).sum(axis=(0, 2)) > 0
        return type(self)(scene, np.vstack([self.locations, scene.manifold.grid[gains.argmax()]]))

    def weakest(self) -> int:
        if self.scene.sign and self._signed_amplitudes.min() <= 0:
            return int(self._signed_amplitudes.argmin())
        variances = np.maximum(energies(self._unmix.mT), 1e-300) * self.noise[:, None]
        losses = energies((self._inside @ self._unmix).mT) / variances
        return int(losses.reshape(len(losses), self.k, -1).sum(axis=(0, 2)).argmin())

    @cached_property
    def powers(self) -> Array:  # type: ignore[override]
        """The energy that each source brings to a snapshot, less the noise that it takes up."""
        bands, k, width, _ = self.atoms.shape
        signal = np.sqrt(self._signal_shares)[..., None] * self._mixes.conj().mT @ self._inside
        amplitudes = (signal @ self._unmix).reshape(bands, signal.shape[1], k, width)
        return np.asarray(energies(amplitudes.swapaxes(1, 2) @ self.atoms).sum(axis=2))

    def without(self, source: int) -> Self:
        return type(self)(self.scene, np.delete(self.locations, source, axis=0))
