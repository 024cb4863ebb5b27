"""Averages of minimum-norm solutions over random subsets of the equations."""

from typing import NamedTuple

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin._kernels.blocks import solve_large_blocks, solve_small_blocks
from sparsekit_builtin._kernels.subsets import (
    list_blocks,
    mean_row_weights,
    shuffle_rows,
    swept_table,
)
from sparsekit_builtin.solvers.peeling.row_gram import RowGram

_TALL = 8  # Past this many rows per column, an n×n Gram matrix would dwarf X.
_LARGE_BLOCK = 52  # From this size, a hundred blocks no longer fit in cache together.
_NO_INVERSE = np.empty((0, 0))


class Subsets(NamedTuple):
    """Independent, uniformly random row subsets: `n_subsets` for each of several sizes."""

    n_rows: int
    drawn: tk.Array
    """One row of indices per subset, the subsets of one size together."""
    counts: tk.Array
    """For each size, how many columns of `drawn` are used."""
    drawn_are_dropped: bool
    """Whether `drawn` lists the rows left out, which is the shorter list for large subsets."""

    @classmethod
    def draw(
        cls, n_rows: int, sizes: list[int], n_subsets: int, rng: np.random.Generator
    ) -> "Subsets":
        """Draw `n_subsets` subsets of each size."""
        dropped = 2 * max(sizes) > n_rows
        counts = [n_rows - size for size in sizes] if dropped else sizes
        shape = len(sizes) * n_subsets, (max(counts) + 1) // 2
        drawn = rng.bit_generator.random_raw(shape).view(np.uint32)
        shuffle_rows(drawn, n_rows)
        return cls(n_rows, drawn, np.array(counts), dropped)

    @property
    def per_size(self) -> int:
        """How many subsets there are of each size."""
        return len(self.drawn) // len(self.counts)

    def rows(self, subset: int) -> tk.Array:
        """Return the rows that one subset keeps."""
        listed: tk.Array = self.drawn[subset, : self.counts[subset // self.per_size]]
        return np.delete(np.arange(self.n_rows), listed) if self.drawn_are_dropped else listed

    def split(self, n_sizes: int) -> tuple["Subsets", "Subsets"]:
        """Return the subsets of the first few sizes, and the others."""
        edge = n_sizes * self.per_size
        return (
            self._replace(drawn=self.drawn[:edge], counts=self.counts[:n_sizes]),
            self._replace(drawn=self.drawn[edge:], counts=self.counts[n_sizes:]),
        )


class SubsetSolver:
    """Solves Xθ = y on subsets of its rows, all of which have the same `drawn_are_dropped`."""

    def __init__(self, X: tk.Array, y: tk.Array, gram: RowGram, drawn_are_dropped: bool) -> None:
        n, d = X.shape
        self._X, self._y, self._is_tall = X, y, n > _TALL * d
        if self._is_tall:
            norms = tk.column_norms(X.T)
            scales = 1 / np.where(norms > 0, norms, np.inf)
            rows = np.multiply(np.column_stack([X, y]), scales[:, None], order="C")
            self._table = rows, scales, np.zeros(n, bool)
        else:
            matrix = gram.matrix(X)
            inverse = gram.inverse() if drawn_are_dropped and n <= d else None
            inverse = _NO_INVERSE if inverse is None else inverse
            self._table = swept_table(matrix, inverse, y, drawn_are_dropped)

    def means(self, subsets: Subsets) -> tk.Array:
        """Return the mean of pinv(X_A)·y_A over the subsets A of each size: shape (sizes, d)."""
        (n, drawn, counts, dropped), (table, scales, swept) = subsets, self._table
        members, sizes, largest = list_blocks(drawn, counts, swept, dropped)
        sums, unsolved = np.zeros((len(counts), n)), np.zeros(len(drawn), bool)
        if self._is_tall or largest >= _LARGE_BLOCK:
            solve_large_blocks(table, members, sizes, sums, unsolved)
        else:
            solve_small_blocks(table, members, sizes, sums, unsolved)
        means: tk.Array = mean_row_weights(table, scales, swept, sums, unsolved) @ self._X
        for subset in unsolved.nonzero()[0].tolist():
            rows, per_size = subsets.rows(subset), subsets.per_size
            means[subset // per_size] += np.linalg.lstsq(self._X[rows], self._y[rows])[0] / per_size
        return means
