"""The fast engine for blocks of coefficients: complex numbers, rows across snapshots, or groups.

A block has a direction, which no active-set method can hold fixed as it does a sign.
"""

import itertools

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin._kernels.coordinate_descent import sweep_blocks
from sparsekit_builtin.solvers.convex.block_newton import BlockProgram
from sparsekit_builtin.solvers.convex.engine import FAINTEST, Blocks, Engine
from sparsekit_builtin.solvers.convex.working_set import CAUTION, WorkingSet, most_urgent

_TOLERANCE, _ROUGH = 1e-8, 1e-2  # Of the slopes, as shares of the penalty.
_GAP = 1e-7  # The relative duality gap at which Aθ = y counts as solved.
_MOST_ROUNDS = 200
_SWEEPS_AFTER_NEWTON = 3  # They let blocks enter or leave, and test for convergence.


class BlockEngine(Engine):
    """Coordinate descent on a working set, with Newton steps where that crawls."""

    name = "fast"

    def __init__(self, A: tk.Matrix, y: tk.Array, blocks: Blocks, limit: int | None) -> None:
        super().__init__(A, y, blocks, limit)
        self._target = self._data = y.reshape(len(y), -1)
        self._slopes = self.correlations.reshape(A.shape[1], -1)  # Aᴴ(target − Aθ).
        self._set = WorkingSet(A, self._data.shape[1:])

    def solve(self, penalty: float, weights: tk.Array, tilt: tk.Array | float) -> tk.Array:
        chosen, blocks = self._set, self.blocks
        bounds, pull = penalty * weights, penalty * np.reshape(tilt, (-1, 1))
        tolerance, is_final = max(_TOLERANCE * penalty, 1e-14), False
        for turn in itertools.count():
            slopes = self._slopes + pull if pull.any() else self._slopes
            excess = blocks.strengths(slopes) - bounds - tolerance
            if is_final and not np.count_nonzero(np.delete(excess, chosen.columns) > 0):
                break
            if turn < _MOST_ROUNDS // 10:  # Later, rounding could send blocks round in a circle.
                chosen.keep(blocks.sizes(chosen.coef, chosen.columns).nonzero()[0])
            excess[chosen.columns] = 0
            most = max(chosen.batch, len(chosen) // 2)
            missing, left_out = most_urgent(excess, most)
            chosen.add(blocks.whole(missing))
            # While many blocks are missing, a rough solve is enough to show which. A raised
            # penalty keeps the others from making up for them.
            is_final = not left_out and (len(missing) < most // 2 or not turn)
            goal = tolerance if is_final else max(tolerance, _ROUGH * (penalty + left_out))
            has_converged = self._descend(slopes, bounds + CAUTION * left_out, goal)
            self._slopes = self.A.correlate(chosen.residual(self._target))
            if not has_converged:
                self.finished = False
                break
        return chosen.spread().reshape(self.correlations.shape)

    def interpolate(self, weights: tk.Array, tilt: tk.Array | float) -> tk.Array:
        """Use the method of multipliers: each round adds the last residual back to y."""
        chosen, y = self._set, self._data
        penalty = _ROUGH * self.blocks.strengths(self.correlations).max() / max(1, weights.max())
        pulled, last_error, coef = np.zeros_like(self._slopes), np.inf, None
        for _ in range(_MOST_ROUNDS):
            coef = self.solve(penalty, weights, tilt)
            dual = chosen.residual(self._target) / penalty
            descent, pulled = self._slopes - pulled, self._slopes  # The first is Aᴴ(y − Aθ).
            self._target, self._slopes = y, descent
            if (exact := self._certified(weights, tilt, np.vdot(y, dual).real)) is not None:
                return exact
            # Where no θ gives y, this ends at a least-squares solution.
            is_free = chosen.spread() != 0
            error = np.abs(np.where(is_free, descent, self.blocks.admissible(descent))).max()
            if error <= tk.EXACT / 100 or not self.finished:
                return coef
            shrink = 0.1 if error > last_error / 10 and penalty > 10 * FAINTEST else 1.0
            penalty, pulled, last_error = shrink * penalty, shrink * pulled, error
            self._target, self._slopes = y + penalty * dual, descent + pulled
        self._target, self._slopes, self.finished = y, descent, False
        return np.asarray(coef)

    def _certified(
        self, weights: tk.Array, tilt: tk.Array | float, lower_bound: float
    ) -> tk.Array | None:
        """Return an exact fit on the blocks in use, if its penalty meets a bound from the dual."""
        chosen, blocks = self._set, self.blocks
        used = blocks.sizes(chosen.coef, chosen.columns) > 0
        A, columns, values = chosen.atoms[used].T, chosen.columns[used], chosen.coef[used]
        if not 0 < len(columns) <= len(A):
            return None
        values += tk.least_squares(A, self._data - A @ values)
        values[np.abs(values) <= tk.EXACT] = 0
        if (
            tk.energy(self._data - A @ values) > tk.EXACT**2
            or (blocks.admissible(values) != values).any()
        ):
            return None
        coef = np.zeros_like(self._slopes)
        coef[columns] = values
        cost = weights @ (blocks.sizes(coef) / blocks.widths) - np.sum(np.conj(tilt) * coef.T).real
        return (
            coef.reshape(self.correlations.shape)
            if cost - lower_bound <= _GAP * max(cost, 1)
            else None
        )

    def _descend(self, slopes: tk.Array, bounds: tk.Array, goal: float) -> bool:
        """Solve on the working set, and say whether that ended within the limit."""
        chosen, columns, nonnegative = self._set, self._set.columns, self.blocks.nonnegative
        if not len(columns):
            return True
        gram, starts = chosen.gram(), self.blocks.starts(columns)
        slopes, bounds = np.ascontiguousarray(slopes[columns].T), bounds[columns[starts[:-1]]]
        square = gram[: len(columns), : len(columns)].T
        program = BlockProgram(square, slopes.T, chosen.coef, starts, bounds, nonnegative)
        steps = 1 / program.curvatures()
        # As many sweeps as cost what a few Newton steps do.
        sweeps = self.limit or 100 + len(columns) // (1 if nonnegative else len(slopes))
        for _ in range(self.limit or _MOST_ROUNDS):
            if sweep_blocks(
                gram, slopes, starts, steps, bounds, nonnegative, chosen.coef, goal, sweeps
            ):
                return True
            program.take_newton_step(goal)
            sweeps = _SWEEPS_AFTER_NEWTON
        return False
