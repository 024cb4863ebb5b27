"""The covariance model Σ = X diag(γ) Xᴴ + s²I, with groups and bands.

Its parameters are one vector: a power for each source (a column, or a group of columns), then a
noise variance for each band. Noise is treated as one more source, whose columns are those of I.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import get_lapack_funcs

import sparsekit as sk

NOISE_FLOOR = 1e-13
"""The least noise, as a share of a band's energy. Without it Σ is singular for k < n."""


@dataclass(frozen=True)
class Band:
    """One dictionary and its sample covariance, scaled to the level of the other bands."""

    atoms: sk.Array
    """One row for each column of X, source by source, and then the rows of the identity."""
    factor: sk.Array
    """F, lower triangular with at most n columns, such that the sample covariance is F·Fᴴ."""
    gain: float
    """The factor by which the band's covariance was divided."""
    basis: sk.Array | None
    """For a tall X, the orthonormal basis of its range in which the band is expressed."""
    spare_rows: int
    """Dimensions that no column reaches, and that were left out: they hold noise alone."""
    spare_energy: float

    @property
    def n_rows(self) -> int:
        """The size of Σ."""
        return len(self.factor)

    @cached_property
    def single_atoms(self) -> sk.Array:
        """`atoms` in single precision."""
        return self.atoms.astype(np.complex64 if self.atoms.dtype.kind == "c" else np.float32)

    @cached_property
    def energy(self) -> float:
        """The trace of the sample covariance."""
        return sk.energy(self.factor) + self.spare_energy


@dataclass(frozen=True)
class Model:
    """The data of a covariance fit. Nothing in it grows with the number of snapshots."""

    bands: list[Band]
    sizes: sk.Indices
    """How many columns each source has."""
    least_noise: sk.Array
    """For each band: the declared noise variance, or the floor."""
    free_noise: bool
    """Whether the noise may rise above `least_noise`."""
    evidence: float
    """Cost times this is −2 log-likelihood: the snapshots, counted twice when complex."""
    allows_single: bool
    """Whether slopes may be computed in single precision. Costs never are."""

    @classmethod
    def of(cls, problem: sk.Problem, allows_single: bool = False) -> Self:
        """Reduce a standardised problem to its covariances. Silent bands are left out."""
        order: sk.Indices | slice = slice(None)
        sizes = np.ones(problem.n_features, np.intp)
        if problem.groups is not None:
            order, sizes = problem.groups.argsort(kind="stable"), np.bincount(problem.groups)
        declared = (problem.noise_std or 0.0) ** 2
        bands = [
            _band(X[:, order], Y, gain)
            for (X, Y), gain in zip(problem.bands, band_gains(problem), strict=True)
            if gain
        ]
        noise = [max(declared / band.gain, NOISE_FLOOR * band.energy) for band in bands]
        evidence = problem.n_snapshots * (2 if problem.is_complex else 1)
        return cls(
            bands, sizes, np.array(noise), problem.noise_std is None, evidence, allows_single
        )

    @property
    def n_sources(self) -> int:
        """The number of powers."""
        return len(self.sizes)

    @property
    def n_measurements(self) -> int:
        """The rows of one band, spare ones included."""
        return self.bands[0].n_rows + self.bands[0].spare_rows

    @cached_property
    def is_grouped(self) -> bool:
        """Whether some source has several columns."""
        return bool(self.sizes.max(initial=1) > 1)

    @cached_property
    def lower(self) -> sk.Array:
        """The lower bound of every parameter."""
        return np.concatenate([np.zeros(self.n_sources), self.least_noise])

    @cached_property
    def starts(self) -> sk.Indices:
        """The first row of each source."""
        return np.asarray(self.sizes.cumsum() - self.sizes)

    def rows(self, sources: sk.Indices) -> sk.Indices:
        """Return the rows of `Band.atoms` that belong to `sources`, in their order."""
        if not self.is_grouped:
            return sources
        sizes = self.sizes[sources]
        shifts = np.repeat(self.starts[sources] - sizes.cumsum() + sizes, sizes)
        return np.asarray(shifts + np.arange(len(shifts)))

    def rows_and_noise(self, sources: sk.Indices) -> sk.Indices:
        """Return `rows`, followed by those of the identity."""
        return np.concatenate([self.rows(sources), np.arange(-self.bands[0].n_rows, 0)])

    def per_row(self, values: sk.Array, sources: sk.Indices) -> sk.Array:
        """Repeat one value for each of `sources` over that source's rows."""
        return np.repeat(values, self.sizes[sources], -1) if self.is_grouped else values

    def per_parameter(self, values: sk.Array, spare: sk.Array | float) -> sk.Array:
        """Sum values of shape (..., bands, atoms), and those of the spare rows, by parameter."""
        n = self.bands[0].n_rows
        sources = values[..., :-n].sum(axis=-2)
        if self.is_grouped:
            sources = np.add.reduceat(sources, self.starts, axis=-1)
        return np.concatenate([sources, values[..., -n:].sum(axis=-1) + spare], axis=-1)

    def only(self, sources: sk.Indices) -> Self:
        """Return the model in which nothing but `sources` exists."""
        rows = self.rows_and_noise(sources)
        bands = [replace(band, atoms=band.atoms.take(rows, axis=0)) for band in self.bands]
        return replace(self, bands=bands, sizes=self.sizes[sources])

    def even_spread(self) -> sk.Array:
        """Return parameters that share the data's energy among all sources and any free noise."""
        reach = sum(sk.energy(band.atoms[: -band.n_rows]) for band in self.bands)
        power = sum(band.energy for band in self.bands) / reach
        noise = self.least_noise + self.free_noise * self.noise_alone()[self.n_sources :] / 10
        return np.concatenate([np.full(self.n_sources, power), noise])

    def noise_alone(self) -> sk.Array:
        """Return the parameters under which all of the data's energy is noise."""
        level = [band.energy / self.n_measurements for band in self.bands]
        return np.concatenate([np.zeros(self.n_sources), np.maximum(level, self.least_noise)])


def band_gains(problem: sk.Problem) -> sk.Array:
    """Return each band's signal level relative to the mean, so that one γ can serve them all."""
    if problem.n_bands == 1:
        return np.ones(1)
    gains = np.zeros(problem.n_bands)
    for index, (X, Y) in enumerate(problem.bands):
        total, reach = sk.energy(Y) / Y.shape[1], sk.energy(X)
        # Where noise is all there is, its sampling error stands in for the signal.
        noise = len(X) * (problem.noise_std or 0.0) ** 2
        signal = max(total - noise, total / np.sqrt(len(X) * problem.n_snapshots))
        gains[index] = signal / reach if reach else 0.0
    return gains / gains.mean() if gains.any() else gains + 1


def _band(X: sk.Array, Y: sk.Array, gain: float) -> Band:
    (n, d), basis, spare_energy = X.shape, None, 0.0
    Y = Y / np.sqrt(gain * Y.shape[1])
    if n > 2 * d:  # A tall X needs no n×n matrix: rotate onto its range.
        basis, X = np.linalg.qr(X)
        inside = sk.correlate(basis, Y)
        Y, spare_energy = inside, sk.energy(Y - basis @ inside)
    atoms = np.concatenate([X.T, np.eye(len(X))], out=np.empty((d + len(X), len(X)), X.dtype))
    return Band(atoms, triangular_factor(Y), gain, basis, n - len(X), spare_energy)


def triangular_factor(Y: sk.Array) -> sk.Array:
    """Return a lower triangular F with F·Fᴴ = Y·Yᴴ, without squaring the condition number."""
    packed = get_lapack_funcs("geqrf", (Y,))(Y.T, lwork=32 * len(Y))[0]
    return np.asarray(np.triu(packed[: len(Y)]).T)
