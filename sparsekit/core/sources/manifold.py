"""Atoms as a smooth function of location.

Locations are rows, measured in steps of the grid. Atoms have shape (bands, sources, width, n),
where a source has `width` columns: one, or as many as a dipole has orientations.
"""

import math
from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np

from sparsekit.core.arrays import Array, Indices

_NUDGE = 1e-3  # In grid steps, for central differences.


class Manifold:
    """The atoms of a grid, and a function that gives those of any other location.

    Attributes:
        steps: The size of a grid step along each axis, in the user's units.
        grid: The location of each grid point.
        on_grid: Their atoms.
        freedom: In how many dimensions a source can move.
        error: The share of an atom's energy that `atoms` may get wrong.
    """

    error = 0.0

    def __init__(
        self, points: Array, on_grid: Array, function: Callable[[Array], Array] | None = None
    ) -> None:
        self.steps, self.freedom = _grid_steps(points), points.shape[1]
        self.grid, self.on_grid, self._function = points / self.steps, on_grid, function
        self._rows: Callable[[Array], Array] = np.asarray

    @cached_property
    def tree(self) -> Any:
        """The grid, for finding neighbours."""
        from scipy.spatial import KDTree

        return KDTree(self.grid)

    @cached_property
    def bases(self) -> Array:
        """For each grid point, orthonormal rows that span its atoms."""
        return _bases(self._rows(self.on_grid))

    def filtered(self, rows: Callable[[Array], Array]) -> Self:
        """Return the manifold whose `bases` and `atoms_and_slopes` have passed a linear filter."""
        other = copy(self)
        other._rows = rows
        vars(other).pop("bases", None)
        return other

    def around(self, locations: Array, offsets: Array) -> Array:
        """Return the atoms at each location plus each offset: (bands, sources, offsets, ...)."""
        places = (locations[:, None] + offsets).reshape(-1, len(self.steps))
        assert self._function
        with np.errstate(all="ignore"):  # A step may leave the function's domain.
            atoms = self._function(places * self.steps)
        return atoms.reshape(len(atoms), len(locations), len(offsets), *atoms.shape[2:])

    def moved(self, locations: Array, shifts: Array) -> Array:
        """Return `locations + shifts`, but leave a source whose atoms would be undefined."""
        atoms = self.around(locations + shifts, np.zeros((1, len(self.steps))))
        return np.asarray(locations + shifts * _are_defined(atoms))

    def atoms_and_slopes(self, locations: Array) -> tuple[Array, Array]:
        """Return unit atoms, and their derivatives: (bands, sources, axes, width, n)."""
        bands, _, *shape = self.on_grid.shape
        dims, dtype = len(self.steps), self.on_grid.dtype
        if not len(locations):
            return np.empty((bands, 0, *shape), dtype), np.empty((bands, 0, dims, *shape), dtype)
        nudges = _NUDGE * np.eye(dims)
        atoms = self.around(locations, np.vstack([np.zeros(dims), nudges, -nudges]))
        defined = _are_defined(atoms)[..., None, None]
        atoms = unit(self._rows(np.where(defined, atoms, atoms[:, :, :1])))
        # An atom's size and phase say nothing of its place, and can turn far faster than it does.
        # So can the mixture of a source's several columns.
        overlaps = atoms[:, :, :1] @ atoms.conj().mT
        if shape[0] > 1:
            left, _, right = np.linalg.svd(overlaps[:, :, 1:])
            atoms[:, :, 1:] = left @ right @ atoms[:, :, 1:]
        else:
            atoms *= np.sign(overlaps)
        spans = _NUDGE * np.maximum(1 * defined[:, 1 : dims + 1] + defined[:, dims + 1 :], 1)
        return atoms[:, :, 0], (atoms[:, :, 1 : dims + 1] - atoms[:, :, dims + 1 :]) / spans

    def wrapped(self, locations: Array, slack: Array) -> Array:
        """Bring back a location that has left the grid by `slack`, if one inside has its atoms.

        An axis may wrap round, as a frequency does, or be mirrored at an end, as an elevation is.
        The grid may reach its ends, or stop half a step or a whole one short.
        """
        lows, highs = self.grid.min(axis=0), self.grid.max(axis=0)
        for axis, (low, high) in enumerate(zip(lows, highs, strict=True)):
            for gap in (1, 0, 0.5):
                places, period = locations[:, axis], high - low + gap or 1
                mirrored = 2 * np.clip(places, low - gap, high + gap) - places
                turned = places - (places + slack[:, axis] - low) // period * period
                for moved in (turned, mirrored):
                    if not np.array_equal(moved, places):
                        other = locations.copy()
                        other[:, axis] = moved
                        locations = np.where(self._are_alike(locations, other), other, locations)
        return locations

    def _are_alike(self, first: Array, second: Array) -> Array:
        """Say, in a column, which pairs of locations have atoms of the same span."""
        here, there = (self.around(at, self.grid[:1] * 0)[:, :, 0] for at in (first, second))
        here, there = unit(np.nan_to_num(here)), _bases(np.nan_to_num(there))
        inside = np.sum(np.abs(here @ there.conj().mT) ** 2, axis=(2, 3))
        return np.asarray(inside.min(axis=0)[:, None] > 1 - 1e-12)

    def nearest(self, locations: Array) -> Indices:
        """Return a different grid point for each location, as near as can be."""
        from scipy.optimize import linear_sum_assignment
        from scipy.spatial.distance import cdist

        return np.asarray(linear_sum_assignment(cdist(locations, self.grid, "sqeuclidean"))[1])


class Fixed(Manifold):
    """Atoms with nothing between them. The location of each is its number."""

    def __init__(self, on_grid: Array) -> None:
        super().__init__(np.arange(on_grid.shape[1])[:, None], on_grid)
        self.freedom = 0

    def around(self, locations: Array, offsets: Array) -> Array:
        return np.asarray(self.on_grid[:, locations.astype(np.intp).repeat(len(offsets), axis=1)])

    def moved(self, locations: Array, shifts: Array) -> Array:
        return locations


def unit(atoms: Array) -> Array:
    """Scale each source's atoms to energy 1, unless they are zero."""
    norms = np.sqrt(np.sum((atoms * atoms.conj()).real, axis=(-2, -1), keepdims=True))
    return np.asarray(atoms / np.where(norms > 0, norms, 1))


def _bases(atoms: Array) -> Array:
    if atoms.shape[-2] == 1:
        return unit(atoms)
    _, lengths, rows = np.linalg.svd(atoms, full_matrices=False)
    return np.asarray(rows * (lengths > 1e-6 * lengths[..., :1])[..., None])


def _are_defined(atoms: Array) -> Array:
    """Say for each source and offset of `Manifold.around` whether its atoms are finite."""
    return np.asarray(np.isfinite(atoms).all(axis=(0, 3, 4)))


def _grid_steps(points: Array) -> Array:
    """Return the typical spacing: of each axis for a rectangular grid, and otherwise of all."""
    from scipy.spatial import KDTree

    spans = np.ptp(points, axis=0)
    gaps = [np.diff(np.sort(axis)) for axis in points.T]
    gaps = [each[each > 1e-9 * span] for each, span in zip(gaps, spans, strict=True)]
    if math.prod(len(each) + 1 for each in gaps) <= 4 * len(points):
        return np.array([np.median(each) if len(each) else 1.0 for each in gaps])
    distinct = np.unique(points, axis=0)
    return np.full(len(spans), np.median(KDTree(distinct).query(distinct, k=[2])[0]))
