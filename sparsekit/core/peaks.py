"""Tell separate sources on a fine grid from the neighbours of one source."""

import numpy as np

from sparsekit.core.arrays import Array


def peak_scores(scores: Array, coordinates: Array) -> Array:
    """Return `scores` with zeros wherever a neighbouring grid point scores higher."""
    from scipy.spatial import KDTree

    count = min(3 ** coordinates.shape[1], len(scores))
    _, neighbours = KDTree(coordinates).query(coordinates, k=list(range(1, count + 1)))
    return np.where(scores >= scores[neighbours].max(axis=1), scores, 0)
