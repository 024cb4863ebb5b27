"""Tell separate sources on a fine grid from the neighbours of one source.

Two grid points are adjacent when no third lies between them and the ball on their join holds no
more than the other corners of a cell. On a rectangular grid that gives the surrounding 3^dims − 1
points, whatever the unit of each axis. It needs no radius, so it also serves uneven and curved
grids, such as azimuth and elevation on a sphere.
"""

import math
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices

_BETWEEN = -0.5  # A point is between two others when it sees them at more than 120 degrees.
_MOST_COMPARED = 256  # A summit is compared with this many of the nearest higher points.
_MOST_DIMENSIONS = 4  # Cells have 2^dims corners; beyond this, more neighbours add nothing.


def peak_scores(scores: Array, coordinates: Array) -> Array:
    """Return the non-negative `scores` with zeros everywhere but at the peaks.

    A peak is adjacent to nothing higher. A plateau, or columns that share a position, count once,
    at the earliest column.
    """
    from scipy.spatial import KDTree

    order = np.argsort(-scores.astype(float), kind="stable")
    first, points = _distinct_positions(coordinates[order])
    columns = order[first]  # From here on, points are numbered from the highest down.
    tree, peaks = KDTree(points), np.zeros_like(scores)
    for members in _summits(tree, scores[columns]):
        if not any(_is_overlooked(tree, each, members[0]) for each in members):
            peaks[columns[members[0]]] = scores[columns[members[0]]]
    return peaks


def _distinct_positions(points: Array) -> tuple[Indices, Array]:
    """Return the first of each set of points that differ by rounding, and their positions.

    A rectangular grid, or a good part of one, is measured in its own steps.
    """
    spans = np.ptp(points, axis=0)
    spans[spans <= 1e-14 * np.abs(points).max()] = np.inf
    cells = np.round((points - points[0]) / spans * 1e9)
    first = np.sort(np.unique(cells, axis=0, return_index=True)[1])
    levels, ranks = zip(
        *(np.unique(axis, return_inverse=True) for axis in cells[first].T), strict=True
    )
    if math.prod(map(len, levels)) <= 4 * len(first):
        return first, np.column_stack(ranks).astype(float)
    return first, points[first]


def _is_overlooked(tree: Any, point: int, n_higher: int) -> bool:
    """Say whether a point is adjacent to a higher one, which on uneven grids need not be near."""
    distances = np.linalg.norm(tree.data[:n_higher] - tree.data[point], axis=1)
    higher = distances.argsort()[:_MOST_COMPARED]
    batches = np.split(higher, [8, 64])
    return any(_adjacent(tree, np.full_like(each, point), each).any() for each in batches)


def _summits(tree: Any, heights: Array) -> list[Indices]:
    """Return, highest first, the points and plateaus that none of their nearest points tops."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = int(np.count_nonzero(heights))
    if not count:
        return []
    nearest = _nearest(tree, tree.data[:count], 2 * min(tree.m, _MOST_DIMENSIONS) + 1)
    own, other = np.arange(count).repeat(nearest.shape[1]), nearest.ravel()
    rising = (heights[other] >= heights[own]) & (own != other)
    own, other = own[rising], other[rising]
    joined = _adjacent(tree, own, other)
    level = joined & (heights[other] == heights[own])
    links = coo_array((np.ones(level.sum()), (own[level], other[level])), (count, count))
    plateaus = connected_components(links, directed=False)[1]
    left = np.flatnonzero(~np.isin(plateaus, plateaus[own[joined & ~level]]))
    left = left[plateaus[left].argsort(kind="stable")]
    return sorted(np.split(left, np.flatnonzero(np.diff(plateaus[left])) + 1), key=min)


def _adjacent(tree: Any, first: Indices, second: Indices) -> Array:
    """Say for each pair of points whether they are adjacent."""
    corners, points = 2 ** min(tree.m, _MOST_DIMENSIONS), tree.data
    others = _nearest(tree, (points[first] + points[second]) / 2, corners + 1)
    to_first, to_second = (points[end, None] - points[others] for end in (first, second))
    products = np.vecdot(to_first, to_second)
    lengths = np.linalg.norm(to_first, axis=-1) * np.linalg.norm(to_second, axis=-1)
    in_ball = (products <= 1e-12 * lengths).sum(axis=1)  # The pair itself is on the ball.
    return np.asarray((in_ball <= corners) & (products >= _BETWEEN * lengths).all(axis=1))


def _nearest(tree: Any, targets: Array, count: int) -> Indices:
    return np.asarray(tree.query(targets, k=list(range(1, min(count, tree.n) + 1)))[1])
