"""Averages of minimum-norm solutions over random subsets of the equations."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

import sparsekit as sk
from sparsekit_builtin._kernels.subsets import DEPENDENT, mean_row_weights, shuffle_rows

_TALL = 8  # Past this many rows per column, an n×n Gram matrix would dwarf X.


class Subsets(NamedTuple):
    """Independent, uniformly random row subsets: `n_subsets` for each of several sizes."""

    n_rows: int
    drawn: sk.Array
    """One row of indices per subset, the subsets of one size together."""
    counts: sk.Array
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

    def rows(self, subset: int) -> sk.Array:
        """Return the rows that one subset keeps."""
        listed: sk.Array = self.drawn[subset, : self.counts[subset // self.per_size]]
        return np.delete(np.arange(self.n_rows), listed) if self.drawn_are_dropped else listed

    def mean_solutions(self, X: sk.Array, y: sk.Array, gram: Callable[[], sk.Array]) -> sk.Array:
        """Return the mean of pinv(X_A)·y_A over the subsets A of each size: shape (sizes, d).

        `gram` returns X·Xᵀ, and is not called when X is tall.
        """
        n, d = X.shape
        if n > _TALL * d:
            unsolved, means = np.ones(len(self.drawn), bool), np.zeros((len(self.counts), d))
        else:
            unsolved = np.zeros(len(self.drawn), bool)
            dropped = self.drawn_are_dropped
            means = mean_row_weights(gram(), y, self.drawn, self.counts, dropped, unsolved) @ X
        for subset in unsolved.nonzero()[0].tolist():
            rows = self.rows(subset)
            means[subset // self.per_size] += _minimum_norm(X[rows], y[rows]) / self.per_size
        return means


def _minimum_norm(A: sk.Array, y: sk.Array) -> sk.Array:
    gram = A @ A.T
    factor, weights, failed = lapack.dposv(gram, y)
    if failed or (factor.diagonal() ** 2 < DEPENDENT * gram.diagonal()).any():
        return np.linalg.lstsq(A, y)[0]
    return np.asarray(weights @ A)
