"""A matrix that is known only by its Gram matrix.

Least squares sees the rows only through XᴴX, Xᴴy and yᴴy. A factor of those is a rotation of the
rows that leaves at most d + 1 of them, and every fit and residual as it was.
"""

import numpy as np

from sparsekit.core.arrays import Array, Indices, frozen
from sparsekit.core.matrix.dense import Dense
from sparsekit.core.subsets.factors import DEPENDENT, pivoted_cholesky


class GramOnly(Dense):
    """Rows R with RᴴR = XᴴX, and then rows of zeros for the part of y that no column reaches.

    Attributes:
        y: The data in the same rows, with one column for each column of Xᴴy.
    """

    def __init__(self, gram: Array, correlations: Array, y_gram: Array, n_rows: int) -> None:
        """Take XᴴX (d, d), Xᴴy (d, L) and yᴴy (L, L), as sums over `n_rows` rows."""
        from scipy.linalg import solve_triangular

        norms = np.sqrt(gram.diagonal().real)
        units = np.where(norms > 0, norms, 1)
        upper, order = pivoted_cholesky(gram / np.outer(units, units))
        upper = upper[:n_rows]
        rank = len(upper)
        leading = (correlations / units[:, None])[order[:rank]]
        inside = solve_triangular(upper[:, :rank], leading, trans="C") if rank else leading
        spectrum, basis = np.linalg.eigh(y_gram - inside.conj().T @ inside)
        left = spectrum > DEPENDENT * y_gram.diagonal().real.max()
        left[: max(len(left) + rank - n_rows, 0)] = False
        left[-1] |= not rank
        outside = np.sqrt(spectrum[left].clip(0))[:, None] * basis[:, left].conj().T
        rows = np.zeros((rank + len(outside), len(gram)), gram.dtype)
        rows[:rank, order] = upper * norms[order]
        super().__init__(rows)
        self.y, self._gram = np.concatenate([inside, outside]), frozen(gram)

    def gram(self, indices: Indices | None = None) -> Array:
        return self._gram.copy() if indices is None else self._gram[indices[:, None], indices]
