"""The weighted ℓ1 subproblem as a parametrised cvxpy program, solved by Clarabel."""

import warnings
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.convex.engine import FAINTEST, Engine

# The data have norm 1, so these are relative, and there is nothing for Clarabel to rescale.
_SETTINGS = {
    "tol_gap_abs": 1e-11,
    "tol_gap_rel": 1e-11,
    "tol_feas": 1e-11,
    "equilibrate_enable": False,
}


class _Program:
    """One compiled program. New penalties only change its parameters."""

    def __init__(self, A: sk.Array, y: sk.Array, nonnegative: bool, equality: bool) -> None:
        d, is_complex = A.shape[1], A.dtype.kind == "c"
        self.coef = cp.Variable(d, complex=is_complex)
        self.weights = cp.Parameter(d, nonneg=True)
        self.tilt = cp.Parameter(d, complex=is_complex)
        # The parameters stay in constraints: in the objective of a quadratic program they cost
        # cvxpy memory in proportion to d².
        cost = cp.Variable(d)
        rising = cp.multiply(self.weights - self.tilt, self.coef)
        if is_complex:
            gain = cp.real(cp.multiply(cp.conj(self.tilt), self.coef))
            constraints = [cp.multiply(self.weights, cp.abs(self.coef)) - gain <= cost]
        elif nonnegative:
            constraints = [rising == cost, self.coef >= 0]
        else:
            constraints = [
                rising <= cost,
                -cp.multiply(self.weights + self.tilt, self.coef) <= cost,
            ]
        objective = cp.sum(cost)
        if equality:
            self.fits = A @ self.coef == y
            constraints.append(self.fits)
        else:
            objective += cp.sum_squares(A @ self.coef - y) / 2
        self.problem = cp.Problem(cp.Minimize(objective), constraints)


class CvxpyEngine(Engine):
    """An interior-point method on the whole problem, real or complex."""

    @cached_property
    def _data(self) -> tuple[sk.Array, sk.Array]:
        A, (n, d) = self.X / self.norms, self.X.shape
        if n <= d:
            return A, self.y
        triangle = np.asarray(np.linalg.qr(np.column_stack([A, self.y]), "r"))  # d rows suffice.
        return triangle[:d, :d], triangle[:d, d]

    @cached_property
    def _penalised(self) -> _Program:
        return _Program(*self._data, self.nonnegative, equality=False)

    @cached_property
    def _constrained(self) -> _Program:
        return _Program(*self._data, self.nonnegative, equality=True)

    def solve(self, penalty: float, weights: sk.Array, tilt: sk.Array | float) -> sk.Array:
        weights, tilt = penalty * weights, penalty * tilt
        # No slope exceeds ‖y‖ = 1, so larger weights change nothing but the conditioning.
        weights = np.minimum(weights, 2 + np.abs(tilt))
        coef = self._run(self._penalised, weights, tilt)
        if coef is None:
            raise sk.SolverError(
                f"cvxpy ended with the status {self._penalised.problem.status!r} on a problem "
                "that has a solution. Try engine=fast."
            )
        A, y = self._data
        return self._with_zeros(coef, y - A @ coef, weights, tilt)

    def interpolate(self, weights: sk.Array, tilt: sk.Array | float) -> sk.Array:
        coef = self._run(self._constrained, weights, tilt)
        if coef is None:
            return self.solve(FAINTEST, weights, tilt)
        multipliers = np.reshape(self._constrained.fits.dual_value, -1)
        return self._with_zeros(coef, -multipliers, weights, tilt)

    def _run(self, program: _Program, weights: sk.Array, tilt: sk.Array | float) -> sk.Array | None:
        """Return the solver's point, or None if it has none."""
        program.weights.value = weights
        program.tilt.value = np.zeros(len(weights), self.X.dtype) + tilt
        cap: dict[str, Any] = {} if self.limit is None else {"max_iter": self.limit}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")  # Judged below.
            try:
                program.problem.solve(cp.CLARABEL, enforce_dpp=True, **_SETTINGS, **cap)
            except cp.SolverError:
                return None
        status = program.problem.status
        if status not in cp.settings.SOLUTION_PRESENT:
            return None
        self.finished &= status != cp.USER_LIMIT
        return np.array(program.coef.value)

    def _with_zeros(
        self, coef: sk.Array, dual: sk.Array, weights: sk.Array, tilt: sk.Array | float
    ) -> sk.Array:
        """Round an interior point: of each entry and its dual slack, the smaller one is zero."""
        slopes = sk.correlate(self._data[0], dual) + tilt
        slack = weights - (slopes if self.nonnegative else np.abs(slopes))
        sizes = coef if self.nonnegative else np.abs(coef)
        unit = float(np.median(weights)) or 1.0
        return np.where(sizes > np.maximum(slack / unit, sk.EXACT), coef, 0)
