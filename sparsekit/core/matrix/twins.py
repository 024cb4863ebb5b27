"""Find columns that no data can tell apart, and rows that were listed more than once."""

from functools import lru_cache

import numpy as np

from sparsekit.core.arrays import Array, Indices, column_energies, column_norms, frozen
from sparsekit.core.matrix.base import Matrix
from sparsekit.core.subsets.factors import DEPENDENT

_TINY = float(np.finfo(float).tiny)
_USUALLY_ENOUGH = 16  # Rows that tell all the columns of a dense matrix apart.
_SKETCH = 3  # Random projections that stand in for the columns of a large X.


@lru_cache(maxsize=16)
def _probe(length: int) -> Array:
    direction = np.random.default_rng(0).standard_normal(length)
    return frozen(direction / np.linalg.norm(direction))


def near_ties(values: Array, gap: float) -> tuple[Indices, Indices]:
    """Return the places of the values within `gap` of another, and a label for each run of them."""
    ordered = np.sort(values)
    close = np.flatnonzero(np.diff(ordered) < gap)
    tied = np.union1d(ordered[close], ordered[close + 1])
    places = np.isin(values, tied).nonzero()[0]
    runs = np.cumsum(np.diff(tied, prepend=-1) >= gap, dtype=np.intp)
    return places, runs[tied.searchsorted(values[places])]


def find_twins(matrix: Matrix) -> dict[int, tuple[int, complex]]:
    """Map each column that is a multiple of an earlier one to that column and the factor.

    Multiples have the same projection on a fixed direction, so one pass and a sort find them.
    """
    norms, twins = matrix.norms, dict[int, tuple[int, complex]]()
    if _differ_in_first_rows(matrix):
        return twins
    live, n = matrix.possible_twins(), matrix.shape[0]
    if len(live) < 2:
        return twins
    part = matrix.select(live) if 4 * len(live) < len(norms) else None
    projections = matrix.correlate(_probe(n))[live] if part is None else part.correlate(_probe(n))
    places, runs = near_ties(np.abs(projections) / norms[live], DEPENDENT)
    if not len(suspects := live[places]):
        return twins
    if not matrix.is_large:
        A = matrix.columns(suspects)
    else:
        directions = np.random.default_rng(1).standard_normal((n, _SKETCH)) / _SKETCH**0.5
        A = matrix.select(suspects).correlate(directions).conj().T
    while len(suspects):  # Compare each with the earliest of its run, and then the rest likewise.
        firsts, members = np.unique(runs, return_index=True, return_inverse=True)[1:]
        leader = firsts[members]
        factors = np.vecdot(A.T[leader], A.T) / np.maximum(column_energies(A), _TINY)[leader]
        same = column_norms(A - A[:, leader] * factors) <= DEPENDENT * norms[suspects]
        same[firsts] = False
        pairs = zip(suspects[leader[same]].tolist(), factors[same].tolist(), strict=True)
        twins.update(zip(suspects[same].tolist(), pairs, strict=True))
        same[firsts] = True
        suspects, runs, A = suspects[~same], runs[~same], A[:, ~same]
    return dict(sorted(twins.items()))


def _differ_in_first_rows(matrix: Matrix) -> bool:
    """Say whether a few rows already tell all columns apart, which spares a pass over X."""
    if (stored := matrix.stored) is None:
        return False
    rows, factors = stored[0][:_USUALLY_ENOUGH], stored[1]
    projections = np.abs(_probe(len(rows)).dot(rows)) / (matrix.norms + _TINY)
    projections = projections if factors is None else projections * factors
    projections.sort()
    return not np.count_nonzero(projections[1:] - projections[:-1] < DEPENDENT)


def first_listings(matrix: Matrix, y: Array) -> Indices | None:
    """Return for each row the first that equals it in X and y, or None if no row is a copy.

    Rows of discrete data also coincide by chance, and are then evidence like any other. So equal
    rows count as copies only if X alone, or y alone, tells the others apart, and if they are not
    the few levels of a design that every row is bound to hit.
    """
    values = y if y.ndim == 1 else y[:, 0]
    ordered = values.copy()
    ordered.sort()
    if not np.count_nonzero(ordered[1:] == ordered[:-1]):
        return None
    projections = matrix.times(
        _probe(matrix.shape[1]) / np.where(matrix.norms > 0, matrix.norms, 1)
    )
    projections = projections.real + projections.imag
    order = projections.argsort()
    designs = np.empty(len(y), np.intp)
    gaps = np.diff(projections[order], prepend=-np.inf)
    designs[order] = np.cumsum(gaps > DEPENDENT * np.abs(projections).max())
    if designs.max() == len(y):
        return None
    outcomes = np.unique(y, return_inverse=True, axis=None if y.ndim == 1 else 0)[1].ravel()
    _, first, kinds = np.unique(designs * len(y) + outcomes, return_index=True, return_inverse=True)
    are_told_apart = len(first) in (designs.max(), outcomes.max() + 1)
    return first[kinds] if are_told_apart and len(first) < len(y) <= len(first) ** 2 else None
