"""What dropping, adding or swapping columns would do to one fit."""

from functools import cached_property

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.factors import cholesky, triangular_inverse

_BLOCK = 2**20  # Swaps weighed at once.
_RIVAL_MARGIN = 12  # In noise variances of RSS: wider than what makes a substitute.


class Survey:
    """The neighbours of a fit. Each figure is worked out when it is first asked for.

    All but `swaps` describe least squares on the fit's columns at unit norm, with no constraint
    on the amplitudes. `gram` holds the inner products of all unit columns, if they are known.
    """

    def __init__(self, problem: sk.Problem, fit: tk.Fit, gram: tk.Array | None = None) -> None:
        self.problem, self.fit, self._gram = problem, fit, gram
        self._free = fit.free or fit
        self.rss = max(self._free.rss, tk.EXACT**2 * tk.energy(problem.y))

    @cached_property
    def cost(self) -> float:
        """The fit's cost under the rule for unknown k. Only `solve()` doubts the noise level."""
        losses = self.fit.losses if self.problem.groups is None else None
        return sk.support_cost(
            self.problem, self.fit.support, self.fit.rss, losses, trust_noise=True
        )

    @cached_property
    def losses(self) -> tk.Array:
        """The rise in RSS from dropping each chosen column. They may be dependent."""
        return np.asarray((np.abs(self._coef) / tk.column_norms(self._whitening)) ** 2)

    def losses_in_turn(self, order: tk.Indices) -> tk.Array:
        """Return the rise in RSS as each chosen column leaves, going through them in `order`."""
        kept = order[::-1]
        factor = cholesky(self._own_gram.take(kept, axis=0).take(kept, axis=1))
        return np.asarray(np.abs(tk.correlate(factor, self._coef[kept]))[::-1] ** 2)

    @cached_property
    def slopes(self) -> tk.Array:
        """Each unit column's correlation with the residual."""
        problem = self.problem
        return np.asarray(tk.correlate(problem.X, self._free.residual) / problem.column_norms)

    @cached_property
    def pulls(self) -> tk.Array:
        """The size of each slope, or 0 if it has a sign that the amplitudes cannot have."""
        sign = self.problem.sign
        return np.maximum(sign * self.slopes, 0) if sign else np.abs(self.slopes)

    @cached_property
    def gains(self) -> tk.Array:
        """The fall in RSS from adding each column."""
        gains: tk.Array = self.pulls**2 / np.maximum(1 - self._overlaps**2, tk.EXACT)
        gains[self.fit.support] = 0
        return gains

    def joint_gain(self, columns: tk.Indices) -> float:
        """Return the fall in RSS from adding all of `columns`."""
        inside = self._inside.take(columns, axis=1)
        factor = cholesky(self._gram_of(columns) - tk.correlate(inside, inside))
        return tk.energy(triangular_inverse(factor) @ self.slopes[columns])

    @cached_property
    def swaps(self) -> tuple[tk.Indices, tk.Array, tk.Indices]:
        """The columns that might replace a chosen one, each one's least rise in RSS, and whose
        place in the support it then takes. No column that is left out comes near.
        """
        problem, fit, size = self.problem, self.fit, len(self.fit.support)
        # Beyond half of the rows every column overlaps with the support, and none is ruled out.
        slopes = overlaps = None
        if 2 * size < problem.n_measurements:
            slopes, overlaps = np.abs(self.slopes), self._overlaps
        columns = sk.possible_rivals(problem, fit, slopes, overlaps, self._margin)
        rises, places = np.empty(len(columns)), np.empty(len(columns), np.intp)
        step = 1 + _BLOCK // size
        for start in range(0, len(columns), step):
            part = slice(start, start + step)
            block = tk.swap_losses(problem, fit, columns[part])
            rises[part], places[part] = block.min(axis=0), block.argmin(axis=0)
        return columns, rises, places

    @property
    def rivals(self) -> tk.Indices:
        """The columns that come near to replacing a chosen one."""
        columns, rises, _ = self.swaps
        return np.asarray(columns[rises <= self._margin])

    @property
    def _margin(self) -> float:
        spare = max(self.problem.n_measurements - len(self.fit.support), 1)
        return _RIVAL_MARGIN * max(self.fit.rss / spare, (self.problem.noise_std or 0) ** 2)

    @property
    def _coef(self) -> tk.Array:
        return np.asarray(self._free.coef * self.problem.column_norms[self.fit.support])

    @cached_property
    def _own_gram(self) -> tk.Array:
        return self._gram_of(self.fit.support, self.fit.columns)

    @cached_property
    def _whitening(self) -> tk.Array:
        """The inverse of the Cholesky factor of the chosen columns' Gram matrix."""
        return triangular_inverse(cholesky(self._own_gram))

    @cached_property
    def _inside(self) -> tk.Array:
        """Each unit column's coordinates in an orthonormal basis of the chosen ones."""
        problem, fit = self.problem, self.fit
        if self._gram is not None:
            return np.asarray(self._whitening @ self._gram.take(fit.support, axis=0))
        basis = (self._whitening / problem.column_norms[fit.support]) @ fit.columns.conj().T
        inside: tk.Array = basis @ problem.X
        inside /= problem.column_norms
        return inside

    @cached_property
    def _overlaps(self) -> tk.Array:
        """The length of each unit column's projection on the chosen ones."""
        return tk.column_norms(self._inside)

    def _gram_of(self, columns: tk.Indices, taken: tk.Array | None = None) -> tk.Array:
        if self._gram is not None:
            return np.asarray(self._gram[columns[:, None], columns])
        A = self.problem.X.take(columns, axis=1) if taken is None else taken
        norms = self.problem.column_norms[columns]
        return np.asarray(A.conj().T @ A / (norms[:, None] * norms))
