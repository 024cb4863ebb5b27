"""What the two Gibbs samplers share.

A support is held in slots, each of which is empty or holds a candidate (a column, or a group).
A sweep redraws every slot in turn, given the others, for each of several replicas.
"""

import math
from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.jit import kernel
from sparsekit.core.problem import Problem

EMPTY = -1
SHARPEST = 1e10
"""The largest prior variance, in noise variances. Beyond it, rounding decides."""

_NEGLIGIBLE = -16.0  # Log odds.
_CACHED_ENTRIES = 2**24


class Likelihood(NamedTuple):
    """Turns a misfit into a log likelihood: linearly, or by its log when the noise is unknown."""

    slope: float
    is_log: bool
    floor: float

    @classmethod
    def of(cls, problem: Problem, noise_variance: float | None) -> "Likelihood":
        """Return the Gaussian likelihood, with an unknown noise level integrated out."""
        half_count = problem.n_snapshots * (1.0 if problem.is_complex else 0.5)
        if noise_variance is None:
            return cls(-half_count * problem.n_measurements, True, SHARPEST**-1.5)
        return cls(-half_count / problem.snapshots.shape[1] / noise_variance, False, -math.inf)


@kernel
def log_likelihood(likelihood: Likelihood, misfit: float) -> float:
    """Return the log likelihood of a misfit, up to a constant."""
    misfit = max(misfit, likelihood.floor)
    return likelihood.slope * (math.log(misfit) if likelihood.is_log else misfit)


class GramRows(NamedTuple):
    """Rows of Xᴴ·[X Y] for each band, computed when they are first needed."""

    data: Array
    """[X Y], shape (bands, n, columns)."""
    rows: Array
    held: Array
    """Which column each entry of `rows` belongs to."""

    @classmethod
    def of(cls, data: Array) -> "GramRows":
        """Return an empty cache."""
        n_bands, _, width = data.shape
        room = min(width, max(1, _CACHED_ENTRIES // (n_bands * width)))
        return cls(data, np.empty((room, n_bands, width), data.dtype), np.full(room, EMPTY))


@kernel
def gram_row(cache: GramRows, column: int) -> Array:
    """Return one column's products with all of `cache.data`: shape (bands, columns)."""
    data, place = cache.data, column % len(cache.held)
    row: Array = cache.rows[place]
    if cache.held[place] != column:
        cache.held[place] = column
        for band in range(len(data)):
            for j in range(data.shape[2]):
                row[band, j] = 0
            for i in range(data.shape[1]):
                entry = np.conj(data[band, i, column])
                for j in range(data.shape[2]):
                    row[band, j] += entry * data[band, i, j]
    return row


@kernel
def log_odds_of_empty(slots: Array, slot: int, n_candidates: int, may_be_empty: bool) -> float:
    """Return the prior odds of leaving a slot empty, against putting one given candidate in it.

    Size k has probability ∝ 1/(k + 1)², shared equally among the ways to fill k slots.
    """
    if not may_be_empty:
        return -math.inf
    k = 0
    for other in range(len(slots)):
        k += other != slot and slots[other] != EMPTY
    return math.log((len(slots) - k) * max(n_candidates - k, 1) * (k + 2) ** 2 / (k + 1) ** 3)


@kernel
def draw(scores: Array, uniform: float, tally: Array, is_counted: bool) -> int:
    """Draw an index with these log odds; the last stands for EMPTY. Add the chances to `tally`."""
    top, total = -math.inf, 0.0
    for score in scores:
        top = max(top, score)
    for j in range(len(scores)):
        scores[j] = math.exp(scores[j] - top) if scores[j] - top > _NEGLIGIBLE else 0.0
        total += scores[j]
    for j in range(len(tally) if is_counted else 0):
        tally[j] += scores[j] / total
    left, last = uniform * total, 0
    for j in range(len(scores)):
        if scores[j] > 0:
            left, last = left - scores[j], j
            if left < 0:
                break
    return EMPTY if last == len(scores) - 1 else last
