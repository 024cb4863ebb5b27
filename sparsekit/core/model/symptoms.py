"""Quick score tests of whether a vector looks like white Gaussian noise around 0."""

import math
from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array

SUSPECT = 6.6
"""The χ² statistic, passed by chance once in a hundred times, that is worth a closer look."""

_FEW_ROWS = 6  # Counted as (Σx²)² / Σx⁴, which for an indicator is its number of ones.
_TINY = float(np.finfo(float).tiny)


class Symptoms(NamedTuple):
    """Each is about χ² with one degree of freedom for such noise."""

    offset: float
    tails: float
    correlation: float


def symptoms_of(vector: Array, columns: Array | None = None) -> Symptoms:
    """Test the mean, the kurtosis and the correlation of neighbours of a real vector.

    If it is the residual of `columns`, one that rests on a few rows may have absorbed outliers.
    """
    n = len(vector)
    mean = float(vector.sum()) / n
    centred = vector - mean
    total = float(centred.dot(centred))
    if not total:
        return Symptoms(math.inf if mean and n > 1 else 0.0, 0.0, 0.0)
    centred *= total**-0.5
    squares = centred * centred
    excess = max(n * float(squares.dot(squares)) - 3, 0)
    if columns is not None and columns.size:
        shares = np.abs(columns) ** 2
        shares /= shares.sum(axis=0) + _TINY  # Fourth powers in the user's units could overflow.
        if _FEW_ROWS * np.vecdot(shares.T, shares.T).max() > 1:
            excess = math.inf
    neighbours = float(centred[1:].dot(centred[:-1]))
    return Symptoms(n * (n - 1) * mean**2 / total, n * excess**2 / 24, n * neighbours**2)
