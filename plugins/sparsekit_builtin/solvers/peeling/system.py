"""The shrinking system of equations from which entries are peeled."""

import math

import numpy as np

import sparsekit as sk

_UPDATE_FROM = 200  # With fewer columns, forming the Gram matrix anew is quicker than updating it.


class PeeledSystem:
    """The columns that are left, and the part of y that the peeled ones do not explain.

    Under an alphabet a peeled column is subtracted at its value, as in the RLS paper. That is
    wrong for any other data, so there the column is projected out, which uses up one row.
    """

    def __init__(self, problem: sk.Problem) -> None:
        assert problem.k is not None
        self._problem = problem
        self._alphabet = alphabet = problem.alphabet
        self._columns = problem.X.T.copy()
        self._rows_used = 0
        self._gram: sk.Array | None = None
        self._stale_below = 0.0
        self._indices = list(range(problem.n_features))
        self._coef = np.zeros(problem.n_features)
        self._rounding = sk.EXACT**2 * sk.energy(problem.y)
        self._stalled = False
        self._sign = problem.sign
        self._one_size = alphabet is not None and bool((np.abs(alphabet) == 1).all())
        self.X: sk.Array = self._columns.T
        """The columns that are left."""
        self.y = problem.y.copy()
        self.support: list[int] = []
        self.entries_left = problem.k

    def gram(self) -> sk.Array:
        """Return X·Xᵀ, which must not be changed."""
        X = self.X
        if X.shape[1] < _UPDATE_FROM:
            self._gram = None
            return np.asarray(X.dot(X.T))
        if self._gram is None or self._gram.trace() < self._stale_below:
            self._gram = X @ X.T
            self._stale_below = self._gram.trace() / 2  # Updates lose digits as it shrinks.
        return self._gram

    @property
    def finished(self) -> bool:
        """Whether all k entries are peeled, or nothing is left to explain."""
        return not self.entries_left or self._stalled or self.y.dot(self.y) <= self._rounding

    def strength(self, solutions: sk.Array) -> sk.Array:
        """Return the size of each entry, or a negative number where its sign is ruled out."""
        return solutions * self._sign if self._sign else np.abs(solutions)

    def correlations(self) -> sk.Array:
        """Return the correlation of y with each column that is left, as if its norm were 1."""
        norms = sk.column_norms(self.X)
        usable = norms > sk.EXACT * self._problem.column_norms[self._indices]
        return np.asarray(self.y @ self.X / np.where(usable, norms, np.inf))

    def peel_strongest(self, solution: sk.Array) -> None:
        """Peel the column in which `solution` is largest."""
        position = int(self.strength(solution).argmax())
        self.peel(position, solution[position])

    def peel(self, position: int, evidence: float) -> None:
        """Move a column that is left into the support; `evidence` has the sign of its value."""
        if evidence == 0 or (self._alphabet is None and evidence * self._sign < 0):
            self._stalled = True
            return
        column, index = self._columns[position], self._indices[position]
        self.support.append(index)
        self.entries_left -= 1
        if self._gram is not None:
            self._gram -= np.outer(column[self._rows_used :], column[self._rows_used :])
        if self._alphabet is None:
            self._project_out(column)
        elif self._one_size:
            value = self._coef[index] = self._sign or math.copysign(1, evidence)
            self.y = self.y - column if value > 0 else self.y + column
        else:  # A shrunken average does not show the size, so all values so far are refitted.
            fit = sk.fit_support(self._problem, np.array(self.support))
            self._coef[fit.support], self.y = fit.coef, fit.residual
        self._columns[position], self._indices[position] = self._columns[-1], self._indices[-1]
        self._columns = self._columns[:-1]
        self._indices.pop()
        self.X = self._columns.T[self._rows_used :]

    def _project_out(self, column: sk.Array) -> None:
        """Reflect `column` onto the first row and drop that row, which keeps the noise white."""
        from scipy.linalg import blas

        padded = np.zeros(len(column))
        normal = padded[self._rows_used :]
        normal[:] = column[self._rows_used :]
        normal[0] += math.copysign(math.sqrt(normal @ normal), normal[0])
        normal *= math.sqrt(2 / (normal @ normal))
        self.y = (self.y - (self.y @ normal) * normal)[1:]
        blas.dger(-1.0, padded, self._columns @ padded, a=self._columns.T, overwrite_a=True)
        if self._gram is not None:
            pull = self._gram @ normal
            change = np.outer(normal, pull - (normal @ pull) / 2 * normal)
            self._gram = (self._gram - change - change.T)[1:, 1:].copy()
        self._rows_used += 1

    def estimate(self) -> sk.Estimate:
        """Return what has been peeled. Columns that were peeled earlier score higher."""
        scores = np.zeros(len(self._coef))
        scores[self.support] = np.arange(len(self.support), 0, -1)
        coef = None if self._alphabet is None else self._coef
        return sk.Estimate(support=self.support, scores=scores, coef=coef)
