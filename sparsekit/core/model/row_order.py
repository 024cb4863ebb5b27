"""Whether the order of the rows is that of time or place.

Sorting a table, or listing it group by group, also makes neighbouring residuals alike. Differences
of such rows throw away what the table says, and its answer must not depend on how it was listed.
"""

import numpy as np

from sparsekit.core.arrays import Array, Indices, column_energies
from sparsekit.core.matrix.base import Matrix, in_blocks

_COLUMNS_INSPECTED = 4096
_FEWEST_ROWS = 10


def is_series(matrix: Matrix, y: Array, rows: Indices) -> bool:
    """Say whether these rows form a series.

    A column is smooth if it is nearer to the next row than to the fourth. In a grouped table most
    smooth columns stay constant for runs of rows. In a sorted one y has a trend, or it or a column
    nearly always moves one way, while most other columns are not smooth.
    """
    if len(rows) < _FEWEST_ROWS or not np.ptp(y):
        return False
    n, d = matrix.shape
    blocks = in_blocks(np.arange(0, d, 1 + d // _COLUMNS_INSPECTED), n)
    is_sorted, is_smooth, has_runs = np.hstack([_shapes(matrix.columns(j)[rows]) for j in blocks])
    if 2 * np.count_nonzero(is_smooth & has_runs) > np.count_nonzero(is_smooth):
        return False
    may_be_sorted = is_sorted.any() or _shapes(y[:, None])[0, 0]
    if may_be_sorted or abs(np.corrcoef(y, rows)[0, 1]) > 0.5:
        return bool(2 * np.count_nonzero(is_smooth & ~is_sorted) > np.count_nonzero(~is_sorted))
    return True


def _shapes(block: Array) -> Array:
    """Return which of the columns that vary are sorted, which are smooth, and which have runs."""
    block = block[:, np.ptp(block, axis=0) > 0]
    signs = np.sign(np.diff(block, axis=0))
    n_moves = np.count_nonzero(signs, axis=0)
    near, far = (column_energies(block[lag:] - block[:-lag]) for lag in (1, 4))
    is_sorted = np.abs(signs.sum(axis=0)) >= 0.8 * n_moves
    return np.array([is_sorted, far > 1.5 * near, n_moves < 0.75 * len(signs)])
