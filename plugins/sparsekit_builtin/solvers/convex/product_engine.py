"""The weighted ℓ1 subproblem for a sparse matrix or an operator, whose columns are not held."""

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.engine import FAINTEST, Blocks, Engine
from sparsekit_builtin.solvers.convex.working_set import most_urgent

_TOLERANCE = 1e-4  # Of the penalty.
_LEAST_TOLERANCE = 1e-7  # Of the largest correlation.
_MOST_STEPS = 5000
_FIRST_SET = 256  # Columns. The working set then doubles.
_FADING = np.geomspace(0.1, 1e-5, 9)  # The penalties on the way to Aθ = y.


class ProductEngine(Engine):
    """Accelerated proximal gradient steps (FISTA) with restarts, on a working set if cheaper.

    It stops when a step moves no coefficient by more than a small share of the shrinkage.
    """

    name = "products"

    def __init__(self, A: tk.Matrix, y: tk.Array, blocks: Blocks, limit: int | None) -> None:
        super().__init__(A, y, blocks, limit)
        self._coef, self._slopes = np.zeros_like(self.correlations), self.correlations
        self._largest = float(np.abs(self.correlations).max())

    def solve(self, penalty: float, weights: tk.Array, tilt: tk.Array | float) -> tk.Array:
        A, coef, bounds = self.A, self._coef, penalty * weights
        pull = np.broadcast_to(penalty * tilt, coef.shape)
        tolerance = max(_TOLERANCE * penalty, _LEAST_TOLERANCE * self._largest)
        self._steps_left, is_first = self.limit or _MOST_STEPS, True
        while self._steps_left > 0:
            active = self.blocks.sizes(coef).nonzero()[0]
            excess = self.blocks.strengths(self._slopes + pull) - bounds - tolerance
            excess[active] = 0
            new, _ = most_urgent(excess, max(_FIRST_SET, len(active)))
            if not len(new) and not (is_first and len(active)):
                return coef.copy()
            pool, is_first = np.union1d(active, self.blocks.whole(new)), False
            if 2 * (part := A.select(pool)).cost() > A.cost():
                pool, part = np.arange(len(coef)), A
            coef[pool], residual = self._descend(
                part, pool, coef[pool], bounds[pool], pull[pool], tolerance
            )
            self._slopes = A.correlate(residual)
            if part is A and self._steps_left > 0:
                return coef.copy()
        self.finished = False
        return coef.copy()

    def interpolate(self, weights: tk.Array, tilt: tk.Array | float) -> tk.Array:
        for share in _FADING:
            coef = self.solve(max(share * self._largest / weights.max(), FAINTEST), weights, tilt)
            # If the same columns fit exactly with the same signs, no fainter penalty changes them.
            if len(support := self.blocks.sizes(coef).nonzero()[0]) < len(self.y) * 0.75:
                limit = tk.least_squares_on(self.A, support, self.y, coef[support])
                limit[np.abs(limit) <= tk.EXACT] = 0
                is_exact = tk.energy(self.y - self.A.combine(support, limit)) <= tk.EXACT**2
                if is_exact and ((limit * coef[support].conj()).real >= 0).all():
                    coef[support] = limit
                    break
        return coef

    def _descend(
        self,
        A: tk.Matrix,
        pool: tk.Indices,
        coef: tk.Array,
        bounds: tk.Array,
        pull: tk.Array,
        tolerance: float,
    ) -> tuple[tk.Array, tk.Array]:
        """Return the minimiser over the columns of A, which are `pool`, and its residual."""
        residual = self.y - A.times(coef)
        ahead, its_residual, speed, curvature = coef, residual, 1.0, 1.0
        while self._steps_left > 0:
            self._steps_left -= 1
            slopes, curvature = A.correlate(its_residual) + pull, 0.95 * curvature
            while True:
                target = self.blocks.admissible(ahead + slopes / curvature)
                sizes = self.blocks.sizes(target, pool)
                kept = np.maximum(sizes - bounds / curvature, 0) / np.where(sizes > 0, sizes, 1)
                found = (target.T * kept).T
                step = found - ahead
                image = A.times(step)
                if tk.energy(image) <= curvature * tk.energy(step):
                    break
                curvature = max(1.5 * curvature, tk.energy(image) / tk.energy(step))
            left = its_residual - image
            if curvature * np.abs(step).max() <= tolerance / 2:
                return found, left
            gone = found - coef
            if np.vdot(step, gone).real < 0:  # The momentum has overshot.
                speed = 1.0
            before, speed = speed, (1 + (1 + 4 * speed**2) ** 0.5) / 2
            momentum = (before - 1) / speed
            ahead, its_residual = found + momentum * gone, left + momentum * (left - residual)
            coef, residual = found, left
        return coef, residual
