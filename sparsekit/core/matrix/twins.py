"""Find columns that no data can tell apart."""

from functools import lru_cache

import numpy as np

from sparsekit.core.arrays import Array, column_norms, frozen

_SAME = 1e-12
_TINY = np.finfo(float).tiny
_USUALLY_ENOUGH = 16  # Rows that tell all the columns of a dense matrix apart.


@lru_cache(maxsize=16)
def _probe(n_rows: int) -> Array:
    direction = np.random.default_rng(0).standard_normal(n_rows)
    return frozen(direction / np.linalg.norm(direction))


def find_twins(X: Array, norms: Array) -> dict[int, tuple[int, complex]]:
    """Map each column that is a multiple of an earlier one to that column and the factor.

    Multiples have the same projection on a fixed direction, so one pass and a sort find them.
    """
    twins: dict[int, tuple[int, complex]] = {}
    for rows in (X[:_USUALLY_ENOUGH], X):
        prints = np.abs(_probe(len(rows)) @ rows) / np.maximum(norms, _TINY)
        ordered = np.sort(prints)
        close = ordered[1:] - ordered[:-1] < _SAME
        if not np.count_nonzero(close):
            return twins
    order = prints.argsort()
    edges = np.flatnonzero(np.diff(close, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2):
        suspects = np.sort(order[start : stop + 1])
        suspects = suspects[norms[suspects] > 0]
        while len(suspects) > 1:
            first, rest = suspects[0], suspects[1:]
            factors = X[:, first].conj() @ X[:, rest] / norms[first] ** 2
            misses = column_norms(X[:, rest] - np.outer(X[:, first], factors))
            same = misses <= _SAME * norms[rest]
            for column, factor in zip(rest[same].tolist(), factors[same].tolist(), strict=True):
                twins[column] = int(first), factor
            suspects = rest[~same]
    return twins
