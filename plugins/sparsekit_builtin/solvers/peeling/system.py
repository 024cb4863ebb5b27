"""The shrinking system of equations from which entries are peeled."""

import math
from collections.abc import Callable, Iterator

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.peeling.row_gram import RowGram, subtract_outer


class PeeledSystem:
    """The columns that are left, and the part of y that the peeled ones do not explain.

    Under an alphabet a peeled column is subtracted at its value, as in the RLS paper. That is
    wrong for any other data, so there the column is projected out, which uses up one row.
    """

    def __init__(self, problem: sk.StandardProblem) -> None:
        self._problem = problem
        self._alphabet = alphabet = problem.alphabet
        self._columns = problem.X.T.copy()
        self._rows_used = 0
        self._indices = list(range(problem.n_features))
        self._coef = np.zeros(problem.n_features)
        self._rounding = tk.EXACT**2 * problem.y_energy
        self._stalled = False
        self._sign = problem.sign
        self._one_size = alphabet is not None and bool((np.abs(alphabet) == 1).all())
        self.X: tk.Array = self._columns.T
        """The columns that are left."""
        self.y = problem.y.copy()
        self.support: list[int] = []
        self.row_gram = RowGram()

    def column_gram(self) -> tk.Array:
        """Return Xᵀ·X."""
        used = self._columns[:, : self._rows_used]
        return np.asarray(
            self._problem.matrix.gram()[np.ix_(self._indices, self._indices)] - used @ used.T
        )

    @property
    def finished(self) -> bool:
        """Whether no column can be peeled, or nothing is left to explain."""
        return not self.X.size or self._stalled or self.y.dot(self.y) <= self._rounding

    def strength(self, solutions: tk.Array) -> tk.Array:
        """Return the size of each entry, or a negative number where its sign is ruled out."""
        return solutions * self._sign if self._sign else np.abs(solutions)

    def correlations(self) -> tk.Array:
        """Return the correlation of y with each column that is left, as if its norm were 1."""
        norms = tk.column_norms(self.X)
        usable = norms > tk.EXACT * self._problem.column_norms[self._indices]
        return np.asarray(self.y @ self.X / np.where(usable, norms, np.inf))

    def with_most_correlated(self) -> list[int]:
        """Return the support as it would be if the next entry were found by correlation."""
        return [*self.support, self._indices[self.strength(self.correlations()).argmax()]]

    def peel_strongest(self, solution: tk.Array) -> None:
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
        if self._alphabet is None:
            self._project_out(column)
        else:
            self._subtract(column, index, evidence)
        self._columns[position], self._indices[position] = self._columns[-1], self._indices[-1]
        self._columns = self._columns[:-1]
        self._indices.pop()
        self.X = self._columns.T[self._rows_used :]

    def _subtract(self, column: tk.Array, index: int, evidence: float) -> None:
        """Take `column` out of y at a value from the alphabet."""
        self.row_gram.remove_column(column)
        if self._one_size:
            value = self._coef[index] = self._sign or math.copysign(1, evidence)
            self.y = self.y - column if value > 0 else self.y + column
        else:  # A shrunken average does not show the size, so all values so far are refitted.
            fit = sk.fit_support(self._problem, np.array(self.support))
            self._coef[fit.support], self.y = fit.coef, fit.residual

    def _project_out(self, column: tk.Array) -> None:
        """Reflect `column` onto the first row and drop that row, which keeps the noise white."""
        padded = np.zeros(len(column))
        normal = padded[self._rows_used :]
        normal[:] = column[self._rows_used :]
        normal[0] += math.copysign(math.sqrt(normal @ normal), normal[0])
        normal *= math.sqrt(2 / (normal @ normal))
        self.y = (self.y - (self.y @ normal) * normal)[1:]
        subtract_outer(self._columns, self._columns @ padded, padded)
        self.row_gram.reflect_and_drop_row(normal)
        self._rows_used += 1

    def estimate(self) -> sk.Estimate:
        """Return what has been peeled. Columns that were peeled earlier score higher."""
        scores = np.zeros(len(self._coef))
        scores[self.support] = np.arange(len(self.support), 0, -1)
        coef = None if self._alphabet is None else self._coef
        return sk.Estimate(support=self.support, scores=scores, coef=coef)


def peel_all(
    problem: sk.StandardProblem,
    peel_one: Callable[[PeeledSystem], None],
    *,
    last_by_correlation: bool,
) -> sk.Estimate:
    """Peel k entries. With k unknown, offer the answer for k = 1, 2, ... from a single run."""
    system = PeeledSystem(problem)

    def answers() -> Iterator[list[int]]:
        while not system.finished:
            if last_by_correlation:
                yield system.with_most_correlated()
            if _leaves_only_noise(problem, system.support):
                return
            peel_one(system)
            if not last_by_correlation or system.finished:
                yield list(system.support)

    if problem.k is None:
        return sk.Estimate(steps=answers())
    while len(system.support) < problem.k and not system.finished:
        if last_by_correlation and len(system.support) == problem.k - 1:
            system.peel_strongest(system.correlations())
        else:
            peel_one(system)
    return system.estimate()


def _leaves_only_noise(problem: sk.StandardProblem, support: list[int]) -> bool:
    """Say whether a tall system needs no further steps, which cost the most there.

    Many equal entries can hide from a test of single columns. Spare rows allow a test of all.
    """
    if not support or problem.n_measurements < problem.n_features + tk.ALWAYS_TRIED:
        return False
    near = tk.Neighbourhood(problem, sk.fit_support(problem, np.sort(support)))
    others = np.delete(np.arange(problem.n_features), support)
    return tk.is_decisive(near) and not tk.explain_together(near, others)
