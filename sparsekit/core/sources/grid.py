"""A problem's columns as the atoms of a grid of locations."""

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.problem import Problem
from sparsekit.core.sources.interpolation import Interpolated
from sparsekit.core.sources.manifold import Manifold

_SMOOTH = 0.02  # A grid is interpolated if that misses less than this share of an atom's energy.


def manifold_of(problem: Problem) -> Manifold | None:
    """Return the atoms as a function of location, if they are given or the grid is fine enough."""
    if problem.coordinates is None or not live_bands(problem).any():
        return None
    firsts = (
        slice(None) if problem.groups is None else np.unique(problem.groups, return_index=True)[1]
    )
    points = problem.coordinates[firsts]
    if (atoms := problem.atoms) is not None:
        live, width = live_bands(problem), atoms.width
        return Manifold(
            points, atoms_on_grid(problem), lambda at: _by_source(atoms(at), live, width)
        )
    if len(np.unique(points, axis=0)) < 2:
        return None
    manifold = Interpolated(points, atoms_on_grid(problem))
    return manifold if manifold.error < _SMOOTH else None


def atoms_on_grid(problem: Problem) -> Array:
    """Return the columns as a manifold holds them. Smaller groups are filled up with zeros."""
    X, width = problem.X, 1
    if problem.atoms and problem.n_features == problem.atoms.width * problem.n_candidates:
        width = problem.atoms.width
    elif (groups := problem.groups) is not None:
        sizes, order = np.bincount(groups), groups.argsort(kind="stable")
        width = problem.atoms.width if problem.atoms else int(sizes.max())
        padded = np.zeros((len(X), len(sizes), width), X.dtype)
        padded[:, np.arange(width) < sizes[:, None]] = X[:, order]
        X = padded.reshape(len(X), -1)
    return _by_source(X, live_bands(problem), width)


def _by_source(columns: Array, live: Array, width: int) -> Array:
    banded = columns.reshape(len(live), -1, columns.shape[1])
    banded = banded if live.all() else banded[live]
    return np.ascontiguousarray(banded.mT).reshape(len(banded), -1, width, banded.shape[1])


def live_bands(problem: Problem) -> Array:
    """Say which bands have both atoms and data."""
    return np.array([X.any() and Y.any() for X, Y in problem.bands])
