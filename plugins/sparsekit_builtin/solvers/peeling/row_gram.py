"""XXᵀ and its inverse, kept up to date in O(n²) a step while X loses columns and rows."""

import numpy as np

from sparsekit import toolkit as tk

_UPDATE_FROM = 200  # With fewer columns, forming the matrix anew is quicker than updating it.
_WELL_APART = 1e-3  # The least share of a row's energy that lies outside the span of the others.


class RowGram:
    """Follows one X through its changes. Nothing is formed until it is asked for."""

    def __init__(self) -> None:
        self._matrix: tk.Array | None = None
        self._inverse: tk.Array | None = None
        self._stale_below, self._is_invertible = 0.0, True

    def matrix(self, X: tk.Array) -> tk.Array:
        """Return XXᵀ, which must not be changed."""
        if X.shape[1] < _UPDATE_FROM:
            self._matrix = self._inverse = None
            return np.asarray(X.dot(X.T))
        if self._matrix is None or self._matrix.trace() < self._stale_below:
            self._matrix, self._inverse = X @ X.T, None
            self._stale_below = self._matrix.trace() / 2  # Updates lose digits as it shrinks.
        return self._matrix

    def inverse(self) -> tk.Array | None:
        """Return the inverse of the last `matrix`, if that is kept and is well conditioned."""
        if self._matrix is None or not self._is_invertible:
            return None
        failed = False
        if self._inverse is None:
            _, inverse, failed = tk.lapack("posv", "d")(self._matrix, np.eye(len(self._matrix)))
            self._inverse = inverse.T
        inflation = self._inverse.diagonal() * self._matrix.diagonal()
        if failed or not ((inflation > 0) & (inflation < 1 / _WELL_APART)).all():
            self._inverse, self._is_invertible = None, False  # Fewer columns will not mend it.
        return self._inverse

    def remove_column(self, column: tk.Array) -> None:
        """Follow the removal of a column."""
        if self._matrix is not None:
            subtract_outer(self._matrix, column, column)
        if self._inverse is not None:
            image = self._inverse @ column
            # A column that alone spans some direction has no room; `inverse` then gives up.
            room = max(1 - column @ image, np.finfo(float).eps)
            subtract_outer(self._inverse, image, image / -room)

    def reflect_and_drop_row(self, normal: tk.Array) -> None:
        """Follow the reflection I − normal·normalᵀ of the rows, and the removal of the first."""
        if self._matrix is not None:
            self._matrix = _reflected(self._matrix, normal)[1:, 1:].copy()
        if self._inverse is not None:
            edge = _reflected(self._inverse, normal)[0]
            self._inverse = self._inverse[1:, 1:].copy()
            subtract_outer(self._inverse, edge[1:], edge[1:] / edge[0])


def _reflected(symmetric: tk.Array, normal: tk.Array) -> tk.Array:
    """Reflect both the rows and the columns, in place."""
    pull = symmetric @ normal
    pull -= (normal @ pull) / 2 * normal
    subtract_outer(symmetric, normal, pull)
    subtract_outer(symmetric, pull, normal)
    return symmetric


def subtract_outer(matrix: tk.Array, left: tk.Array, right: tk.Array) -> None:
    """Subtract left·rightᵀ from a C-ordered matrix, with no temporary of its size."""
    if matrix.size:
        tk.blas("ger", "d")(-1.0, right, left, a=matrix.T, overwrite_a=True)
