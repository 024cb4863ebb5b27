"""An operator whose entries lie on a few diagonals, as in a blur, read into sparse form.

One product with a comb of unit impulses gives many columns at once, if no two of them share a row.
"""

from itertools import count

import numpy as np

from sparsekit.core.matrix.operator import Operator
from sparsekit.core.matrix.sparse import Sparse

_MOST_DIAGONALS = 1000  # Each takes at least one product to read.
_MOST_ENTRIES = 2**25  # Of the sparse copy.
_PLACES = np.array([0.5, 0.382, 0.618, 0.276, 0.724])  # Uneven, so not all at an image's edge.


def banded(operator: Operator) -> Sparse | None:
    """Return the diagonals that a few columns touch, if they explain a random product."""
    from scipy.sparse import csc_array

    (n, d), offsets = operator.shape, np.empty(0, np.intp)
    for column in (_PLACES * d).astype(int):
        offsets = np.union1d(offsets, operator.taps(column)[0] - column)
        if not 0 < len(offsets) <= min(_MOST_DIAGONALS, _MOST_ENTRIES // d, n // 8):
            return None
    period = next(p for p in count(len(offsets)) if len(np.unique(offsets % p)) == len(offsets))
    rows = np.add.outer(np.arange(d), offsets, dtype=np.int32)
    exists, values = (rows >= 0) & (rows < n), np.empty(rows.shape, operator.dtype)
    rows %= n
    for first in range(period):
        comb = np.zeros(d)
        comb[first::period] = 1
        values[first::period] = operator.times(comb)[rows[first::period]]
    sizes = np.abs(values)
    for kept in exists, np.full(rows.shape, n == d):  # The rows may wrap around.
        kept &= sizes > operator.rounding * sizes.max()
        starts = np.append(0, kept.sum(axis=1).cumsum()).astype(np.int32)
        compressed = csc_array((values[kept], rows[kept], starts), (n, d))
        if operator.is_explained_by(compressed @ operator.sample[0]):
            compressed.sort_indices()
            return Sparse(compressed)
    return None
