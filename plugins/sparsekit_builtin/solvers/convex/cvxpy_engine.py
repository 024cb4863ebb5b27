"""The weighted ℓ1 subproblem as a parametrised cvxpy program, solved by Clarabel."""

import threading
import warnings
from functools import cached_property, lru_cache
from typing import Any

import cvxpy as cp
import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.engine import CVXPY_ENTRIES, Engine

# The data have norm 1, so the tolerances are relative, and there is nothing to rescale.
_SETTINGS = {
    "tol_gap_abs": 1e-11,
    "tol_gap_rel": 1e-11,
    "tol_feas": 1e-11,
    # Clarabel calls a point inaccurate, and not a failure, if it meets these.
    "reduced_tol_gap_abs": 1e-7,
    "reduced_tol_gap_rel": 1e-7,
    "reduced_tol_feas": 1e-7,
    "equilibrate_enable": False,
    "iterative_refinement_enable": False,
    "direct_solve_method": "qdldl",  # On these dense blocks it beats Clarabel's own choice.
    "warm_start": False,  # A reused Clarabel instance would keep the last solve's `max_iter`.
}
_LARGEST_ZERO = 1e-5  # At faint penalties the slacks are rounding error, and prove nothing.


class _Program:
    """The dual program: maximise yᴴu − ½‖u‖² subject to |Aᴴu + g| ≤ w. θ is its multiplier.

    Without the ‖u‖² term it is the dual of the form with Aθ = y. Here w and g are mere bounds;
    as factors of θ in the primal they cost cvxpy memory in proportion to d². It compiles once,
    and if Aᴴ and yᴴ are parameters too, that serves every problem of the same shape.
    """

    def __init__(
        self, adjoint: cp.Expression, y_adjoint: cp.Expression, nonnegative: bool, equality: bool
    ) -> None:
        self.adjoint, self.y_adjoint = adjoint, y_adjoint
        (d, n), is_complex = adjoint.shape, adjoint.is_complex() or y_adjoint.is_complex()
        self.weights, self.tilt = cp.Parameter(d), cp.Parameter(d, complex=is_complex)
        self.nonnegative = nonnegative
        dual, self.slopes = cp.Variable(n, complex=is_complex), cp.Variable(d, complex=is_complex)
        self.link = adjoint @ dual + self.tilt == self.slopes
        if is_complex:
            bounds, gain = [cp.abs(self.slopes) <= self.weights], cp.real(y_adjoint @ dual)
        else:
            bounds, gain = [self.slopes <= self.weights], y_adjoint @ dual
            if not nonnegative:
                bounds.append(-self.slopes <= self.weights)
        loss = -gain if equality else cp.sum_squares(dual) / 2 - gain
        self.problem = cp.Problem(cp.Minimize(loss), [self.link, *bounds])

    def solve(
        self, weights: tk.Array, tilt: tk.Array, **settings: Any
    ) -> tuple[tk.Array | None, str]:
        """Return θ, or None if the solver ends without a point; and cvxpy's status."""
        self.weights.value, self.tilt.value = weights, tilt
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")  # See the status.
            try:
                self.problem.solve(cp.CLARABEL, enforce_dpp=True, **_SETTINGS, **settings)
            except cp.SolverError:  # cvxpy then keeps the status of the solve before.
                return None, cp.SOLVER_ERROR
        if self.problem.status not in cp.settings.SOLUTION_PRESENT:
            return None, self.problem.status
        # An interior point has no zeros. Of each entry and its slack, the smaller stands for one.
        coef, slopes = np.reshape(self.link.dual_value, -1), self.slopes.value
        sizes, strengths = (coef, slopes) if self.nonnegative else (np.abs(coef), np.abs(slopes))
        slack = (weights - strengths) / (float(weights.max()) or 1.0)
        is_present = sizes > np.clip(slack, tk.EXACT, _LARGEST_ZERO)
        return np.where(is_present, coef, 0), self.problem.status


@lru_cache(maxsize=8)
def _kept_program(thread: int, n: int, d: int, is_complex: bool, *form: bool) -> _Program:
    """Return a program that lasts between fits. It holds their data, so threads cannot share it."""
    data = cp.Parameter((d, n), complex=is_complex), cp.Parameter(n, complex=is_complex)
    return _Program(*data, *form)


class CvxpyEngine(Engine):
    """An interior-point method on the whole problem, real or complex."""

    name = "cvxpy"

    @cached_property
    def _programs(self) -> dict[bool, _Program]:
        """Those that are too large to keep between fits, by whether they demand Aθ = y."""
        return {}

    @cached_property
    def _data(self) -> tuple[tk.Array, tk.Array]:
        """A and y with independent rows, which leaves out the part of y that nothing can fit."""
        A = self.A.dense()
        left, values, _ = np.linalg.svd(A, full_matrices=False)
        basis = left[:, values > tk.EXACT * values[0]].conj().T
        return (A, self.y) if len(basis) == len(A) else (basis @ A, basis @ self.y)

    def solve(self, penalty: float, weights: tk.Array, tilt: tk.Array | float) -> tk.Array:
        given, weights, tilt = weights, penalty * weights, penalty * tilt
        # No correlation exceeds ‖y‖ = 1, so larger weights change nothing but the conditioning.
        coef, status = self._run(np.minimum(weights, 2 + np.abs(tilt)), tilt, equality=False)
        if coef is None:
            raise sk.SolverError(
                "cvxpy found no solution to a problem that has one "
                f"(its status: {status}). Try engine=fast, or a larger penalty."
            )
        return coef if penalty else self._least_of_equal_fits(coef, given)

    def _least_of_equal_fits(self, coef: tk.Array, weights: tk.Array) -> tk.Array:
        """Return the θ of the least penalty among those that fit as `coef` does.

        Without a penalty, an interior point lies amid all solutions. It is then far out where
        columns cancel each other, as a column and its negative do.
        """
        support = coef.nonzero()[0]
        face = CvxpyEngine(self.A.select(support), self.A.times(coef), self.nonnegative, self.limit)
        if len(support) and len(face._data[0]) < len(support) and self.finished:
            least, _ = face._run(weights[support], 0.0, equality=True)
            if least is not None and face.finished:
                coef[support] = least
        return coef

    def interpolate(self, weights: tk.Array, tilt: tk.Array | float) -> tk.Array:
        coef, _ = self._run(weights, tilt, equality=True)
        # With independent rows, only θ ≥ 0 can make Aθ = y impossible.
        return self.solve(0.0, weights, tilt) if coef is None else coef

    def _program(self, equality: bool) -> _Program:
        """Return the program of one form, holding this problem's data."""
        (A, y), form = self._data, (self.nonnegative, equality)
        if A.size <= CVXPY_ENTRIES:  # So small that compiling takes longer than solving.
            program = _kept_program(threading.get_ident(), *A.shape, A.dtype.kind == "c", *form)
            program.adjoint.value, program.y_adjoint.value = A.conj().T, y.conj()
            return program
        if equality not in self._programs:
            data = cp.Constant(A.conj().T), cp.Constant(y.conj())
            self._programs[equality] = _Program(*data, *form)
        return self._programs[equality]

    def _run(
        self, weights: tk.Array, tilt: tk.Array | float, *, equality: bool
    ) -> tuple[tk.Array | None, str]:
        cap = {} if self.limit is None else {"max_iter": self.limit}
        tilts = np.zeros(len(weights), self.A.dtype) + tilt
        coef, status = self._program(equality).solve(weights, tilts, **cap)
        self.finished &= status != cp.USER_LIMIT
        return coef, status
