"""The fast engine for complex coefficients, whose phases no active-set method can hold fixed."""

from functools import cached_property

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin._kernels.coordinate_descent import sweep_until_still
from sparsekit_builtin.solvers.convex.engine import Engine
from sparsekit_builtin.solvers.convex.working_set import WorkingSet, most_urgent

_TOLERANCE = 1e-8  # As a share of the penalty.
_SWEEPS = 20_000  # By then an interior-point method would have been quicker.


class ComplexEngine(Engine):
    """Coordinate descent on a working set, checked against every column.

    Where that crawls (nearly equal columns, faint penalties) and for Aθ = y, cvxpy takes over.
    """

    name = "fast"

    def __init__(self, A: tk.Matrix, y: tk.Array, nonnegative: bool, limit: int | None) -> None:
        super().__init__(A, y, nonnegative, limit)
        self._set, self._slopes = WorkingSet(A), self.correlations
        self._crawls = False

    @cached_property
    def _cvxpy(self) -> Engine:
        from sparsekit_builtin.solvers.convex.cvxpy_engine import CvxpyEngine

        self.name = "fast, then cvxpy" if self._crawls else "cvxpy"
        return CvxpyEngine(self.A, self.y, self.nonnegative, self.limit)

    def solve(self, penalty: float, weights: tk.Array, tilt: tk.Array | float) -> tk.Array:
        bounds, pull = penalty * weights, penalty * tilt
        tolerance = max(_TOLERANCE * penalty, 1e-14)
        # A rough solve is enough to show which columns are missing.
        goal, chosen = 1e5 * tolerance, self._set
        chosen.keep(chosen.coef.nonzero()[0])
        while not self._crawls:
            excess = np.abs(self._slopes + pull) - bounds - tolerance
            excess[chosen.columns] = 0
            missing, _ = most_urgent(excess, max(chosen.batch, len(chosen) // 2))
            if not len(missing):
                if goal < tolerance:
                    return chosen.spread()
                goal = tolerance / 2
            chosen.add(missing)
            if not self._descend(bounds, self._slopes + pull, goal):
                if self.limit is not None:
                    self.finished = False
                    return chosen.spread()
                self._crawls = True
        return self._checked(self._cvxpy.solve(penalty, weights, tilt))

    def interpolate(self, weights: tk.Array, tilt: tk.Array | float) -> tk.Array:
        return self._checked(self._cvxpy.interpolate(weights, tilt))

    def _descend(self, bounds: tk.Array, slopes: tk.Array, goal: float) -> bool:
        chosen, columns, sweeps = self._set, self._set.columns, self.limit or _SWEEPS
        still = sweep_until_still(
            chosen.gram(), slopes[columns], bounds[columns], chosen.coef, goal, sweeps
        )
        self._slopes = self.A.correlate(chosen.residual(self.y))
        return still

    def _checked(self, coef: tk.Array) -> tk.Array:
        self.finished &= self._cvxpy.finished
        return coef
