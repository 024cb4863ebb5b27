"""Non-negative least squares for one vector after another, on one Gram matrix."""

from collections.abc import Iterator

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin._kernels.active_set import descend, step_limit
from sparsekit_builtin._kernels.cholesky import solve_factored


class SharedGram:
    """The Gram matrix of the unit columns of X, and the latest fit on it.

    Attributes:
        coef: That fit, in the problem's units.
        rss: What it leaves, to about 1e-15·‖y‖².
        optimal: Whether it ended within the step limit.
    """

    coef: tk.Array
    rss: float
    optimal: bool

    def __init__(self, problem: sk.StandardProblem, limit: int | None) -> None:
        d, rank = problem.n_features, min(problem.matrix.shape)
        self._problem, self._unit = problem, problem.matrix.unit()
        self._gram, self._steps = self._unit.gram(), step_limit(limit, d)
        self._lower, self._upper = np.full(d, -np.inf), np.zeros(d)
        self._order, self._factor = np.empty(rank, np.intp), np.empty((rank, rank))

    def fits(self, part: slice) -> Iterator[sk.StandardProblem]:
        """Yield the problems of some of the vectors. Each is the latest fit when it is drawn."""
        vectors = self._problem.snapshots[:, part].T.copy()
        return map(self._fit, vectors, self._unit.correlate(vectors.T).T.copy())

    def restrict(self, columns: tk.Indices) -> None:
        """Fit the same vector again, on `columns` alone."""
        upper, start = np.full(len(self._upper), np.inf), np.zeros(len(self._upper))
        upper[columns], start[columns] = 0, self._theta[columns]
        self._descend(upper, start)

    def freed_rss(self) -> float:
        """Return the `free_rss` that `tk.is_misfit` asks for."""
        active = self._order[: self._size]
        rows = self._gram.take(active, axis=0)
        slopes = self._target - self._theta[active] @ rows
        freed = slopes.argmin()
        overlaps = rows[:, freed]
        outside = 1 - float(overlaps @ solve_factored(self._factor, overlaps.copy()))
        return self.rss - min(float(slopes[freed]), 0) ** 2 / max(outside, tk.EXACT)

    def _fit(self, y: tk.Array, target: tk.Array) -> sk.StandardProblem:
        self._target, self._total = target, tk.energy(y)
        self._descend(self._upper, np.zeros(len(target)))
        return self._problem.replace(y=y, n_snapshots=1)

    def _descend(self, upper: tk.Array, theta: tk.Array) -> None:
        program = self._gram, self._target, self._lower, upper
        self._size, left = descend(*program, theta, self._order, self._factor, 0, self._steps)
        theta[theta <= tk.EXACT * self._total**0.5] = 0
        self._theta, self.coef = theta, theta / self._problem.column_norms
        self.rss, self.optimal = self._total - float(self._target @ theta), left >= 0
