"""The covariance model Σ = X diag(γ) Xᴴ + s²I, with groups and bands.

Its parameters are one vector: a power for each source (a column, or a group of columns), then a
noise variance for each band. Noise is treated as one more source, whose columns are those of I.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from time import perf_counter
from typing import Self

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance import dense
from sparsekit_builtin.solvers.joint.shared import column_scales

NOISE_FLOOR = 1e-13
"""The least noise, as a share of a band's energy. Without it Σ is singular for k < n."""

_SINGLE_PRECISION = 1e-5  # The finest tolerance that slopes in single precision can meet.
_NEIGHBOURS = 0.75  # The cosine from which two columns count as neighbours on a grid.
# Up to this many columns, or multiplications to whiten them all, the whitened ones are kept.
_FEW_COLUMNS, _LITTLE_WORK = 400, 2e6


@dataclass(frozen=True)
class Band:
    """One dictionary and its sample covariance, scaled to the level of the other bands."""

    atoms: tk.Array
    """A row for each scaled column of X, source by source, then the rows of the identity.

    `Model.only` leaves the identity out when the noise is fixed.
    """
    factor: tk.Array
    """F, lower triangular with at most n columns, such that the sample covariance is F·Fᴴ."""
    gain: float
    """The factor by which the band's covariance was divided."""
    spare_rows: int
    """Dimensions that no column reaches, and that were left out: they hold noise alone."""
    spare_energy: float

    @property
    def n_rows(self) -> int:
        """The size of Σ."""
        return len(self.factor)

    @cached_property
    def energy(self) -> float:
        """The trace of the sample covariance."""
        return tk.energy(self.factor) + self.spare_energy


@dataclass(frozen=True)
class Model:
    """The data of a covariance fit. Nothing in it grows with the number of snapshots."""

    bands: list[Band]
    sizes: tk.Indices
    """How many columns each source has."""
    least_noise: tk.Array
    """For each band: the declared noise variance, or the floor."""
    free_noise: bool
    """Whether the noise may rise above `least_noise`."""
    n_samples: int
    """The snapshots, counted twice if complex. A cost times this is a deviance."""
    allows_single: bool
    """Whether slopes may be computed in single precision. Costs never are."""
    deadline: float
    """After this reading of `perf_counter`, every descent ends with its next step."""

    @classmethod
    def of(
        cls,
        problem: sk.Problem,
        tolerance: float = 0.0,
        deadline: float = np.inf,
        columns: tk.Indices | None = None,
    ) -> Self:
        """Reduce a standardised problem to its covariances. Silent bands are left out.

        `tolerance` is that of the fit to come. `columns` leaves out all others, if there are no
        groups.
        """
        sizes = np.ones(problem.n_features if columns is None else len(columns), np.intp)
        if problem.groups is not None:
            columns, sizes = problem.groups.argsort(kind="stable"), np.bincount(problem.groups)
        kept = slice(None) if columns is None else columns
        declared, scales = (problem.noise_std or 0.0) ** 2, column_scales(problem)[kept]
        bands = [
            _band(X[:, kept], scales, Y, gain)
            for (X, Y), gain in zip(problem.bands, band_gains(problem), strict=True)
            if gain
        ]
        noise = [max(declared / band.gain, NOISE_FLOOR * band.energy) for band in bands]
        n_samples = problem.n_snapshots * (2 if problem.is_complex else 1)
        is_free, allows_single = problem.noise_std is None, tolerance >= _SINGLE_PRECISION
        return cls(bands, sizes, np.array(noise), is_free, n_samples, allows_single, deadline)

    @property
    def is_late(self) -> bool:
        """Whether the time is up."""
        return perf_counter() > self.deadline

    @property
    def n_sources(self) -> int:
        """The number of powers."""
        return len(self.sizes)

    @property
    def n_measurements(self) -> int:
        """The rows of one band, spare ones included."""
        return self.bands[0].n_rows + self.bands[0].spare_rows

    @cached_property
    def n_columns(self) -> int:
        """The number of atoms that belong to sources."""
        return int(self.sizes.sum())

    @property
    def is_grouped(self) -> bool:
        """Whether some source has several columns."""
        return self.n_columns > len(self.sizes)

    @cached_property
    def is_large(self) -> bool:
        """Whether products with all atoms are worth doing in blocks and in single precision."""
        count = self.n_columns
        return count > _FEW_COLUMNS and count * self.bands[0].n_rows ** 2 > _LITTLE_WORK

    @cached_property
    def atoms(self) -> list[tk.Array]:
        """For each band the atoms whose power can move: with the identity if the noise is free."""
        return [band.atoms[: None if self.free_noise else self.n_columns] for band in self.bands]

    @cached_property
    def atom_energies(self) -> tk.Array:
        """The squared norms of `atoms`: (bands, atoms)."""
        return np.array([dense.row_products(each, each) for each in self.atoms])

    @cached_property
    def lower(self) -> tk.Array:
        """The lower bound of every parameter."""
        return np.concatenate([np.zeros(self.n_sources), self.least_noise])

    @cached_property
    def starts(self) -> tk.Indices:
        """The first row of each source."""
        return np.asarray(self.sizes.cumsum() - self.sizes)

    def rows(self, sources: tk.Indices) -> tk.Indices:
        """Return the rows of `Band.atoms` that belong to `sources`, in their order."""
        if not self.is_grouped:
            return sources
        sizes = self.sizes[sources]
        shifts = np.repeat(self.starts[sources] - sizes.cumsum() + sizes, sizes)
        return np.asarray(shifts + np.arange(len(shifts)))

    def rows_and_noise(self, sources: tk.Indices) -> tk.Indices:
        """Return `rows`, followed by those of the identity if the noise is free."""
        rows = self.rows(sources)
        return np.append(rows, np.arange(-self.bands[0].n_rows, 0)) if self.free_noise else rows

    def per_row(self, values: tk.Array, sources: tk.Indices) -> tk.Array:
        """Repeat one value for each of `sources` over that source's rows."""
        return np.repeat(values, self.sizes[sources], -1) if self.is_grouped else values

    def per_parameter(self, values: tk.Array, spare: tk.Array | float) -> tk.Array:
        """Sum values of shape (..., bands, atoms), and those of the spare rows, by parameter."""
        count = self.n_columns
        sources = values[..., :count].sum(axis=-2)
        if self.is_grouped:
            sources = np.add.reduceat(sources, self.starts, axis=-1)
        return np.concatenate([sources, values[..., count:].sum(axis=-1) + spare], axis=-1)

    def is_fine_grid(self, sources: tk.Indices) -> bool:
        """Say whether most of the first few of `sources` have a column much like another."""
        rows, atoms = self.rows(sources[:16]), self.bands[-1].atoms[: self.n_columns]
        energies = self.atom_energies[-1, : self.n_columns]
        squares = np.abs(atoms[rows].conj() @ atoms.T) ** 2
        alike = (squares > _NEIGHBOURS**2 * energies[rows, None] * energies).sum(axis=1) > 1
        return bool(2 * alike.sum() > len(rows))

    def only(self, sources: tk.Indices) -> Self:
        """Return the model in which nothing but `sources` exists."""
        rows = self.rows_and_noise(sources)
        bands = [replace(band, atoms=band.atoms.take(rows, axis=0)) for band in self.bands]
        return replace(self, bands=bands, sizes=self.sizes[sources])

    def scaled(self, powers: tk.Array) -> Self:
        """Return the model in which a power of 1 does what `powers` do in this one."""
        factors = np.ones((len(self.bands[0].atoms), 1))
        factors[: self.n_columns, 0] = np.sqrt(powers).repeat(self.sizes)
        return replace(
            self, bands=[replace(each, atoms=each.atoms * factors) for each in self.bands]
        )

    def with_noise(self, noise: tk.Array) -> Self:
        """Return the model whose noise variances are fixed at `noise`."""
        return replace(self, least_noise=noise, free_noise=False)

    def even_spread(self) -> tk.Array:
        """Return parameters that share the data's energy among all sources and any free noise."""
        reach = self.atom_energies[:, : self.n_columns].sum()
        power = sum(band.energy for band in self.bands) / reach
        noise = self.least_noise + self.free_noise * self.noise_alone()[self.n_sources :] / 10
        return np.concatenate([np.full(self.n_sources, power), noise])

    def noise_alone(self) -> tk.Array:
        """Return the parameters under which all of the data's energy is noise."""
        level = [band.energy / self.n_measurements for band in self.bands]
        return np.concatenate([np.zeros(self.n_sources), np.maximum(level, self.least_noise)])


def data_level(problem: sk.Problem) -> float:
    """Return the mean energy of a snapshot, which is the unit of the model's variances."""
    return tk.energy(problem.y) / len(problem.snapshots.T)


def band_gains(problem: sk.Problem) -> tk.Array:
    """Return each band's signal level, with mean `data_level`, so that one γ can serve them all."""
    gains = np.zeros(problem.n_bands)
    for index, (X, Y) in enumerate(problem.bands if problem.n_bands > 1 else ()):
        total = tk.energy(Y) / Y.shape[1]
        reach = tk.energy(tk.column_norms(X) * column_scales(problem))
        # Where noise is all there is, its sampling error stands in for the signal.
        noise = len(X) * (problem.noise_std or 0.0) ** 2
        signal = max(total - noise, total / np.sqrt(len(X) * problem.n_snapshots))
        gains[index] = signal / reach if reach else 0.0
    return data_level(problem) * (gains / gains.mean() if gains.any() else gains + 1)


def _band(X: tk.Array, scales: tk.Array, Y: tk.Array, gain: float) -> Band:
    (n, d), spare_energy = X.shape, 0.0
    Y = Y / np.sqrt(gain * Y.shape[1])
    if 3 * n > 4 * d:  # A tall X needs no n×n matrix.
        X, Y, spare_energy = dense.onto_range(X, Y)
    atoms = np.empty((d + len(X), len(X)), X.dtype)
    np.multiply(X.T, scales[:, None], out=atoms[:d])
    atoms[d:] = np.eye(len(X))
    return Band(atoms, dense.triangular_factor(Y), gain, n - len(X), spare_energy)
