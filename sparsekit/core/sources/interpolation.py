"""Atoms between grid points, from a polynomial through the neighbouring columns."""

import math
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, Indices, energy
from sparsekit.core.sources.manifold import Manifold, unit

_DEGREES = {1: (3, 7, 11), 2: (2, 4, 6), 3: (2, 3)}  # Tried for a line, a surface and a volume.
_PROBES = 7  # Grid points at which the dimension and the error are measured.
_FLAT = 0.35  # A grid extends along the axes on which neighbours spread this much of the most.


class _Chart(NamedTuple):
    """Polynomials in the coordinates (x − origin)·axes, which hold between `low` and `high`."""

    origin: Array
    axes: Array
    low: Array
    high: Array
    atoms: Array
    places: Array
    """Of the location itself, which keeps a source on a curved grid."""


class Interpolated(Manifold):
    """A grid's atoms alone. The degree is the one that best predicts a column left out."""

    def __init__(self, points: Array, on_grid: Array) -> None:
        super().__init__(points, unit(on_grid))
        self._charts: dict[int, _Chart] = {}
        probes = np.linspace(0, len(points) - 1, _PROBES + 2).astype(np.intp)[1:-1]
        self.freedom = int(np.median([self._spread(each) for each in probes]))
        self.error, self._degree = min(
            (
                (float(np.median([self._left_out(each, degree) for each in probes])), degree)
                for degree in _DEGREES.get(self.freedom, ())
                if self._needed(degree) < len(points)
            ),
            default=(1.0, 0),
        )

    def around(self, locations: Array, offsets: Array) -> Array:
        bands, _, *shape = self.on_grid.shape
        values = [
            _monomials((place + offsets - chart.origin) @ chart.axes, self._degree) @ chart.atoms
            for place, chart in zip(locations, self._charts_at(locations), strict=True)
        ]
        return np.moveaxis(np.reshape(values, (len(locations), len(offsets), bands, *shape)), 2, 0)

    def moved(self, locations: Array, shifts: Array) -> Array:
        goals = locations + shifts
        for goal, chart in zip(goals, self._charts_at(goals), strict=True):
            inside = np.clip((goal - chart.origin) @ chart.axes, chart.low, chart.high)
            goal[:] = chart.origin + _monomials(inside[None], self._degree)[0] @ chart.places
        return goals

    def wrapped(self, locations: Array, slack: Array) -> Array:
        return locations

    def _charts_at(self, locations: Array) -> list[_Chart]:
        points = self.tree.query(locations)[1].tolist()
        for point in set(points) - self._charts.keys():
            near = self._neighbours(point, self._needed(self._degree))
            self._charts[point] = self._chart(near, self._degree)
        return [self._charts[point] for point in points]

    def _needed(self, degree: int) -> int:
        """Return how many points a fit uses. Off a line, some spare ones fix all of its terms."""
        return math.comb(degree + self.freedom, degree) * (1 if self.freedom == 1 else 3)

    def _neighbours(self, point: int, count: int) -> Indices:
        return np.atleast_1d(self.tree.query(self.grid[point], min(count, len(self.grid)))[1])

    def _spread(self, point: int) -> int:
        """Return in how many dimensions the grid extends round a point."""
        near = self.grid[self._neighbours(point, 3 ** min(len(self.steps), 4))]
        lengths = np.linalg.svd(near - near.mean(axis=0), compute_uv=False)
        return int(np.count_nonzero(lengths > _FLAT * lengths[0]))

    def _left_out(self, point: int, degree: int) -> float:
        """Return the share of a grid point's energy that its neighbours fail to predict."""
        near = self._neighbours(point, self._needed(degree) + 1)
        chart = self._chart(near[1:], degree)
        place = (self.grid[near[:1]] - chart.origin) @ chart.axes
        truth = self.on_grid[:, near[0]]
        guess = (_monomials(place, degree) @ chart.atoms).reshape(truth.shape)
        guess *= np.sign(np.sum(guess.conj() * truth, axis=(1, 2), keepdims=True))
        return energy(guess - truth) / len(truth)

    def _chart(self, near: Indices, degree: int) -> _Chart:
        """Fit the atoms of the points `near`, which start with the most central."""
        offsets = self.grid[near] - self.grid[near[0]]
        radius = np.linalg.norm(offsets, axis=1).max() or 1.0
        directions = np.linalg.svd(offsets - offsets.mean(axis=0), full_matrices=False)[2]
        axes = directions[: self.freedom].T / radius
        local, atoms = offsets @ axes, self.on_grid[:, near].swapaxes(0, 1)
        if atoms.dtype.kind == "c":  # Without their common turn of phase, the atoms vary slower.
            closest = slice(1, 3**self.freedom)
            turns = np.angle(np.sum(atoms[0].conj() * atoms[closest], axis=(2, 3)))
            rates = np.linalg.lstsq(local[closest], turns)[0]
            atoms = atoms * np.exp(-1j * local @ rates)[..., None, None]
        weights = 1 / (0.1 + np.sum(local**2, axis=1, keepdims=True)) ** 2
        fit = np.linalg.pinv(weights * _monomials(local, degree), rtol=1e-10) * weights.T
        margin = 0.5 * np.linalg.norm(local[1:], axis=1).min()
        low, high = local.min(axis=0) - margin, local.max(axis=0) + margin
        flat = atoms.reshape(len(near), -1)
        return _Chart(self.grid[near[0]], axes, low, high, fit @ flat, fit @ offsets)


def _monomials(points: Array, degree: int) -> Array:
    return np.asarray(np.prod(points[:, None] ** _exponents(points.shape[1], degree), axis=2))


@cache
def _exponents(dims: int, degree: int) -> Indices:
    return np.array(
        [each for each in product(range(degree + 1), repeat=dims) if sum(each) <= degree]
    )
