"""The weighted ℓ1 subproblem as a parametrised cvxpy program, solved by Clarabel."""

import threading
import warnings
from functools import cached_property, lru_cache
from typing import Any

import cvxpy as cp
import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.engine import CVXPY_ENTRIES, Blocks, Engine

# The data have norm 1, so the tolerances are relative, and there is nothing to rescale.
_TOLERANCES = ("tol_gap_abs", "tol_gap_rel", "tol_feas")
_SETTINGS: dict[str, Any] = {
    **dict.fromkeys(_TOLERANCES, 1e-11),
    # Clarabel calls a point inaccurate, and not a failure, if it meets these.
    "reduced_tol_gap_abs": 1e-7,
    "reduced_tol_gap_rel": 1e-7,
    "reduced_tol_feas": 1e-7,
    "equilibrate_enable": False,
    "iterative_refinement_enable": False,
    "direct_solve_method": "qdldl",  # On these dense blocks it beats Clarabel's own choice.
    "warm_start": False,  # A reused Clarabel instance would keep the last solve's `max_iter`.
}
# Second-order cones lose digits near their boundary, which shorter steps stay away from.
_WITH_CONES = _SETTINGS | dict.fromkeys(_TOLERANCES, 1e-10)
_WITH_CONES |= {"iterative_refinement_enable": True, "max_step_fraction": 0.9}
_LARGEST_ZERO = 1e-5  # At faint penalties the slacks are rounding error, and prove nothing.


class _Program:
    """The dual program: maximise yᴴu − ½‖u‖² subject to |Aᴴu + g| ≤ w. θ is its multiplier.

    Without the ‖u‖² term it is the dual of the form with Aθ = y. Here w and g are mere bounds;
    as factors of θ in the primal they cost cvxpy memory in proportion to d². It compiles once,
    and if Aᴴ and yᴴ are parameters too, that serves every problem of the same shape.
    """

    def __init__(
        self, adjoint: cp.Expression, y_conjugate: cp.Expression, blocks: Blocks, equality: bool
    ) -> None:
        self.adjoint, self.y_conjugate, self._blocks = adjoint, y_conjugate, blocks
        d, is_complex = adjoint.shape[0], adjoint.is_complex() or y_conjugate.is_complex()
        shape = (d, *y_conjugate.shape[1:])
        self.weights, self.tilt = cp.Parameter(d), cp.Parameter(shape, complex=is_complex)
        dual = cp.Variable(y_conjugate.shape, complex=is_complex)
        self.slopes = cp.Variable(shape, complex=is_complex)
        self.link = adjoint @ dual + self.tilt == self.slopes
        gain = cp.sum(cp.multiply(y_conjugate, dual))
        gain = cp.real(gain) if is_complex else gain
        loss = -gain if equality else cp.sum_squares(dual) / 2 - gain
        self._has_cones = is_complex or len(shape) > 1 or blocks.groups is not None
        self.problem = cp.Problem(cp.Minimize(loss), [self.link, *self._bounds()])

    def _bounds(self) -> list[cp.Constraint]:
        slopes, blocks, d = self.slopes, self._blocks, self.weights.size
        if not self._has_cones:
            return [slopes <= self.weights, -slopes <= self.weights][: 2 - blocks.nonnegative]
        rows = cp.reshape(slopes, (d, slopes.size // d), order="C")
        rows = cp.hstack([cp.real(rows), cp.imag(rows)]) if slopes.is_complex() else rows
        rows = cp.pos(rows) if blocks.nonnegative else rows
        ordered, bounds = blocks.whole(np.arange(d)), []
        widths = np.broadcast_to(blocks.widths, d)[ordered]
        for width in np.unique(widths).tolist():  # One constraint holds all blocks of a width.
            members = ordered[widths == width]
            flat = cp.reshape(rows[members], (len(members) // width, -1), order="C")
            bounds.append(cp.norm(flat, 2, axis=1) <= self.weights[members[::width]])
        return bounds

    def solve(
        self, weights: tk.Array, tilt: tk.Array, **settings: Any
    ) -> tuple[tk.Array | None, str]:
        """Return θ, or None if the solver ends without a point; and cvxpy's status."""
        self.weights.value, self.tilt.value = weights, tilt
        settings = (_WITH_CONES if self._has_cones else _SETTINGS) | settings
        if tilt.ndim == 2:  # Snapshots make the factor large and dense.
            settings |= {"direct_solve_method": "faer", "max_threads": 1}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")  # See the status.
            try:
                self.problem.solve(cp.CLARABEL, enforce_dpp=True, **settings)
            except cp.SolverError:  # cvxpy then keeps the status of the solve before.
                return None, cp.SOLVER_ERROR
        if self.problem.status not in cp.settings.SOLUTION_PRESENT:
            return None, self.problem.status
        # An interior point has no zeros. Of each entry and its slack, the smaller stands for one.
        blocks = self._blocks
        coef = blocks.admissible(np.reshape(self.link.dual_value, tilt.shape))
        slack = (weights - blocks.strengths(self.slopes.value)) / (float(weights.max()) or 1.0)
        is_present = blocks.sizes(coef) > np.clip(slack, tk.EXACT, _LARGEST_ZERO)
        if blocks.nonnegative:  # Within a block too, a falling slope marks a zero.
            coef[coef <= np.clip(-self.slopes.value, 0, _LARGEST_ZERO)] = 0
        coef[~is_present] = 0
        return coef, self.problem.status


@lru_cache(maxsize=8)
def _kept_program(
    thread: int, d: int, shape: tuple[int, ...], is_complex: bool, nonnegative: bool, equality: bool
) -> _Program:
    """Return a program that lasts between fits. It holds their data, so threads cannot share it."""
    data = cp.Parameter((d, shape[0]), complex=is_complex), cp.Parameter(shape, complex=is_complex)
    return _Program(*data, Blocks(None, nonnegative), equality)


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
        # No slope exceeds ‖y‖ = 1 times its block's norm, so larger weights only do harm.
        useful = 2 * self.blocks.sizes(self.A.norms) + np.abs(tilt)
        coef, status = self._run(np.minimum(weights, useful), tilt, equality=False)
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
        support, groups = self.blocks.sizes(coef).nonzero()[0], self.blocks.groups
        blocks = Blocks(None if groups is None else groups[support], self.nonnegative)
        face = CvxpyEngine(self.A.select(support), self.A.times(coef), blocks, self.limit)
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
        A, y = self._data
        # On a small program, compiling takes longer than solving.
        if A.size <= CVXPY_ENTRIES and self.blocks.groups is None:
            form = A.dtype.kind == "c", self.nonnegative, equality
            program = _kept_program(threading.get_ident(), A.shape[1], y.shape, *form)
            program.adjoint.value, program.y_conjugate.value = A.conj().T, y.conj()
            return program
        if equality not in self._programs:
            data = cp.Constant(A.conj().T), cp.Constant(y.conj())
            self._programs[equality] = _Program(*data, self.blocks, equality)
        return self._programs[equality]

    def _run(
        self, weights: tk.Array, tilt: tk.Array | float, *, equality: bool
    ) -> tuple[tk.Array | None, str]:
        cap = {} if self.limit is None else {"max_iter": self.limit}
        tilts = np.zeros_like(self.correlations) + tilt
        program = self._program(equality)
        coef, status = program.solve(weights, tilts, **cap)
        if status == cp.SOLVER_ERROR:  # It may lose its way in the last digits.
            coef, status = program.solve(weights, tilts, **cap, **dict.fromkeys(_TOLERANCES, 1e-8))
        self.finished &= status != cp.USER_LIMIT
        return coef, status
