"""The fast engine for complex coefficients, whose phases no active-set method can hold fixed."""

from functools import cached_property

import numpy as np

import sparsekit as sk
from sparsekit_builtin._kernels.complex_descent import sweep_until_still
from sparsekit_builtin.solvers.convex.engine import Engine

_TOLERANCE = 1e-8  # As a share of the penalty.
_FEWEST_ADMITTED = 48
_SWEEPS = 20_000  # By then an interior-point method would have been quicker.


class ComplexEngine(Engine):
    """Coordinate descent on a working set, checked against every column.

    Where that crawls (nearly equal columns, faint penalties) and for Aθ = y, cvxpy takes over.
    """

    name = "fast"

    def __init__(
        self, X: sk.Array, norms: sk.Array, y: sk.Array, nonnegative: bool, limit: int | None
    ) -> None:
        super().__init__(X, norms, y, nonnegative, limit)
        self._coef, self._slopes = np.zeros(len(norms), complex), self.correlations
        self._crawls = False

    @cached_property
    def _cvxpy(self) -> Engine:
        from sparsekit_builtin.solvers.convex.cvxpy_engine import CvxpyEngine

        self.name = "fast, then cvxpy" if self._crawls else "cvxpy"
        return CvxpyEngine(self.X, self.norms, self.y, self.nonnegative, self.limit)

    def solve(self, penalty: float, weights: sk.Array, tilt: sk.Array | float) -> sk.Array:
        bounds, pull = penalty * weights, penalty * tilt
        tolerance = max(_TOLERANCE * penalty, 1e-14)
        # A rough solve is enough to show which columns are missing.
        goal, columns = 1e5 * tolerance, self._coef.nonzero()[0]
        while not self._crawls:
            excess = np.abs(self._slopes + pull) - bounds
            excess[columns] = 0
            missing = np.flatnonzero(excess > tolerance)
            if not len(missing):
                if goal < tolerance:
                    return self._coef.copy()
                goal = tolerance / 2
            most = max(_FEWEST_ADMITTED, len(columns) // 2)
            columns = np.concatenate([columns, missing[np.argsort(-excess[missing])[:most]]])
            if not self._descend(columns, bounds, self._slopes + pull, goal):
                if self.limit is not None:
                    self.finished = False
                    return self._coef.copy()
                self._crawls = True
        return self._checked(self._cvxpy.solve(penalty, weights, tilt))

    def interpolate(self, weights: sk.Array, tilt: sk.Array | float) -> sk.Array:
        return self._checked(self._cvxpy.interpolate(weights, tilt))

    def _descend(
        self, columns: sk.Indices, bounds: sk.Array, slopes: sk.Array, goal: float
    ) -> bool:
        A, coef = self.X.take(columns, axis=1) / self.norms[columns], self._coef[columns]
        still = sweep_until_still(
            A.T @ A.conj(), slopes[columns], bounds[columns], coef, goal, self.limit or _SWEEPS
        )
        self._coef[columns] = coef
        self._slopes = sk.correlate(self.X, self.y - A @ coef) / self.norms
        return still

    def _checked(self, coef: sk.Array) -> sk.Array:
        self.finished &= self._cvxpy.finished
        return coef
