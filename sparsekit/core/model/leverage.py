"""Rows of high leverage. They pull a fit through themselves, so their residuals hide them."""

import numpy as np

from sparsekit.core.arrays import Array, column_energies, row_sizes
from sparsekit.core.matrix.base import Matrix, in_blocks
from sparsekit.core.model.regression import Regression
from sparsekit.core.model.student import outlier_limit
from sparsekit.core.subsets.least_squares import inverse_gram

_MOST = 0.8  # One entry with this share of a column's energy dominates it.
_FAR = 12  # Median deviations, or eight standard ones.


def has_wild_entry(matrix: Matrix) -> bool:
    """Say whether one entry is most of a column that is no indicator, as a mistyped one is."""
    if (stored := matrix.stored) is None:
        return False
    # Such a column has most of its energy in either the even or the odd rows: half a pass tells.
    (array, factors), totals = stored, matrix.norms**2
    even = column_energies(array[::2]) * (1 if factors is None else factors**2)
    if not len(suspects := np.flatnonzero(np.maximum(even, totals - even) > _MOST * totals)):
        return False
    for part in in_blocks(suspects, matrix.shape[0]):
        columns = matrix.columns(part)
        is_peaked = np.abs(columns).max(axis=0) ** 2 > _MOST * totals[part]
        if is_peaked.any() and _distances(columns[:, is_peaked]).max() > _FAR:
            return True
    return False


def far_rows(matrix: Matrix) -> Array:
    """Mark the rows with an entry far from the rest of its column: the farthest quarter at most."""
    n, d = matrix.shape
    blocks = in_blocks(np.arange(d), n)
    distances = np.max([_distances(matrix.columns(each)) for each in blocks], axis=0)
    return np.asarray(distances > max(_FAR, np.quantile(distances, 0.75)))


def _distances(columns: Array) -> Array:
    """Return each row's largest deviation, over the median one. Indicators have none."""
    offsets = np.abs(columns - np.median(columns.real, axis=0))
    spreads = np.median(offsets, axis=0)
    return np.asarray((offsets / np.where(spreads > 0, spreads, np.inf)).max(axis=1, initial=0))


def without_bad_leverage(fit: Regression) -> Regression:
    """Refit without the rows that lie far out in the fit's columns and contradict the rest."""
    is_near = _distances(fit.design) <= _FAR
    if is_near.all() or is_near.sum() < (len(is_near) + fit.design.shape[1]) / 2:
        return fit
    if (inverse := inverse_gram(fit.design[is_near])) is None:
        return fit
    bulk = fit.on_rows(is_near, None)
    spreads = np.hypot(1, row_sizes(fit.design @ inverse.root))
    limit = outlier_limit(bulk.innovations[is_near])
    return bulk.on_rows(is_near | (np.abs(bulk.innovations) <= limit * spreads), bulk.predictor)
