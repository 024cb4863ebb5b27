"""The weighted ℓ1 subproblem solved exactly on a small working set of columns."""

import itertools

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin._kernels.active_set import ROUNDING, descend, step_limit
from sparsekit_builtin._kernels.cholesky import solve_factored
from sparsekit_builtin._kernels.coordinate_descent import relax
from sparsekit_builtin.solvers.convex.engine import FAINTEST, NO_RESIDUAL, Blocks, Engine
from sparsekit_builtin.solvers.convex.working_set import CAUTION, WorkingSet, enlarged, most_urgent

_CHEAP_GRAM = 4e6  # Up to this n·d², choosing among the columns costs more than taking them all.
_WHOLE_ROWS = 5e5  # Up to this rank·d, the active rows of a whole Gram matrix stay in cache.
_PASSES = 8  # A solve on a working set takes about as long as this many products.
_NEAR = 0.05  # A slope within this share of its bound is likely to cross it next.
_PATH_BLOCK = 10  # Penalties whose optimality one matrix product checks.
_FADING = np.geomspace(1e-4, FAINTEST, 4)  # The penalties on the way to Aθ = y.

_GUESSES, _SWEEPS = 8, 5  # Rounds of the first guess, and sweeps of coordinate descent in each.


class FastEngine(Engine):
    """An active-set method on the Gram matrix of a working set, for real data.

    The columns that violate the optimality conditions most join the set and idle ones leave it,
    until one pass over X finds no violation. The set, its Gram matrix and the Cholesky factor of
    the active columns carry over to the next solve.
    """

    name = "fast"

    def __init__(self, A: tk.Matrix, y: tk.Array, blocks: Blocks, limit: int | None) -> None:
        super().__init__(A, y, blocks, limit)
        self._slopes = self.correlations  # Aᵀ(y − Aθ) at the last check.
        self._set = WorkingSet(A)
        self._factor = np.empty((0, 0))
        self._order, self._n_active = np.empty(min(A.shape), np.intp), 0
        self._step_limit = step_limit(limit, A.shape[1])
        n, d = A.shape
        is_narrow = min(n, d) * d <= _WHOLE_ROWS
        if n * d * d <= _CHEAP_GRAM or (is_narrow and A.gram_if_repaid(_PASSES) is not None):
            self._set.take_all()

    def solve(self, penalty: float, weights: tk.Array, tilt: tk.Array | float) -> tk.Array:
        bounds, steps = self._bounds(penalty, weights, tilt), self._step_limit
        if self._set.is_complete:
            self._descend(*bounds, steps)
            return self._set.spread()
        if not self._n_active:
            self._guess(*bounds)
        margin = _NEAR * penalty * weights.sum() / len(weights)
        for turn in itertools.count():
            excess = _excess(self._slopes, *bounds)
            if self._is_violated(excess):
                # Ever fewer columns leave, so that rounding cannot send them round in a circle.
                self._admit(excess, margin, self._set.batch, spared=turn)
            elif turn:
                break
            if (steps := self._descend(*bounds, steps)) < 0:
                break
            self._slopes = self.A.correlate(self._set.residual(self.y))
        return self._set.spread()

    def interpolate(self, weights: tk.Array, tilt: tk.Array | float) -> tk.Array:
        fits = not self.nonnegative  # Whether an exact fit is worth pursuing.
        for penalty in _FADING / max(1, weights.max()):
            coef = self.solve(penalty, weights, tilt)
            # If the same columns fit exactly with the same signs, no fainter penalty changes them.
            support, limit, rss = self._refit()
            signed = (weights[support] > 0) | self.nonnegative
            if rss <= tk.EXACT**2 and not (signed & (limit * coef[support] < 0)).any():
                coef[support] = limit
                return coef
            if not fits and len(support) < 0.9 * len(self.y):  # Then there is seldom one.
                coef = self.unpenalised()
                if not (fits := tk.energy(self._set.residual(self.y)) <= NO_RESIDUAL):
                    return coef
        return self.unpenalised() if self.nonnegative else coef

    def path(self, penalties: tk.Array, weights: tk.Array) -> list[tk.Array]:
        # One pass over X per penalty would cost more than all the solving. So guess the columns
        # that the next few penalties need, and check those solutions together.
        path = [self.solve(penalties[0], weights, 0.0)]
        drift = np.zeros(len(weights))  # Slopes are piecewise linear in the penalty.
        while len(path) < len(penalties):
            reached = penalties[len(path) - 1]
            block = penalties[len(path) :][:_PATH_BLOCK]
            block = block[block >= reached / 2]
            if len(block) < 2 or self._set.is_complete:
                path.append(self.solve(penalties[len(path)], weights, 0.0))
                continue
            expected = self._slopes + drift * (block[-1] - reached)
            near = self._bounds((1 - _NEAR) * block[-1], weights, 0.0)
            self._admit(_excess(expected, *near), 0.0, 3 * self._set.batch)
            points, residuals = [], []
            for penalty in block:
                bounds = self._bounds(penalty, weights, 0.0)
                self._descend(*bounds, self._step_limit)
                points.append((penalty, bounds, self._set.spread()))
                residuals.append(self._set.residual(self.y))
            slopes = self.A.correlate(np.array(residuals).T).T
            for (penalty, bounds, coef), slope in zip(points, slopes, strict=True):
                drift = (slope - self._slopes) / (penalty - reached or 1.0)
                self._slopes, reached = slope, penalty
                if self._is_violated(_excess(slope, *bounds)):
                    path.append(self.solve(penalty, weights, 0.0))
                    break
                path.append(coef)
        return path

    def _bounds(
        self, penalty: float, weights: tk.Array, tilt: tk.Array | float
    ) -> tuple[tk.Array, tk.Array]:
        """Return the interval that holds each slope at the optimum."""
        upper = penalty * (weights - tilt)
        lower = np.full(len(upper), -np.inf) if self.nonnegative else -penalty * (weights + tilt)
        return lower, upper

    def _guess(self, lower: tk.Array, upper: tk.Array) -> None:
        """Find most of the support by coordinate descent, which needs no Gram matrix."""
        chosen, residual = self._set, self.y.copy()
        for _ in range(_GUESSES):
            excess = _excess(self._slopes, lower, upper)
            excess[chosen.columns] = 0
            most = max(2 * chosen.batch, 2 * len(chosen) // 3)
            new, left_out = most_urgent(excess, most)
            if 2 * len(new) <= most or len(chosen) >= len(self.y):
                return
            chosen.add(new)
            # While violators wait outside, a raised penalty keeps the set from overfitting.
            slack, columns = CAUTION * left_out, chosen.columns
            bounds = lower[columns] - slack, upper[columns] + slack
            relax(chosen.atoms, *bounds, chosen.coef, residual, _SWEEPS)
            chosen.keep(chosen.coef.nonzero()[0])
            self._slopes = self.A.correlate(residual)
            if 2 * len(chosen) < len(new):  # The support is so small that a Gram matrix is cheap.
                return

    def _is_violated(self, excess: tk.Array) -> bool:
        """Say whether a column outside the working set should be active."""
        violated = excess > ROUNDING * (1 + np.abs(self._set.coef).sum())
        violated[self._set.columns] = False
        return bool(np.count_nonzero(violated))

    def _admit(self, excess: tk.Array, margin: float, batch: int, spared: int = 0) -> None:
        """Take in the columns nearest to activity, in place of the idle ones farthest from it."""
        chosen, active = self._set, self._order[: self._n_active]
        urgency = excess + margin
        urgency[chosen.columns] = 0
        most = max(batch, len(active) // 4)
        new, _ = most_urgent(urgency, most)
        size = max(len(active), int(np.count_nonzero(chosen.coef)))  # A guess is not active yet.
        n_kept = size + 2 * most + spared - len(new)
        if len(chosen) > n_kept:
            nearness = excess[chosen.columns]
            nearness[active] = nearness[chosen.coef != 0] = np.inf
            kept = np.sort(nearness.argsort()[-n_kept:])
            chosen.keep(kept)
            active[:] = kept.searchsorted(active)
        chosen.add(new)

    def _descend(self, lower: tk.Array, upper: tk.Array, steps: int) -> int:
        """Solve on the working set; return the `steps` left, or −1 if they were too few."""
        columns, gram, size = self._set.columns, self._set.gram(), self._n_active
        if len(self._factor) < (rank := min(len(gram), len(self.y))):
            self._factor = enlarged(self._factor[:size, :size], rank, rank)
        program = gram, self.correlations[columns], lower[columns], upper[columns]
        self._n_active, steps = descend(
            *program, self._set.coef, self._order, self._factor, size, steps
        )
        self.finished &= steps >= 0
        return steps

    def _refit(self) -> tuple[tk.Indices, tk.Array, float]:
        """Return the active columns, their least-squares coefficients, and the RSS."""
        active = self._order[: self._n_active]
        atoms, coef = self._set.atoms[active], self._set.coef[active]
        for _ in range(2):  # The second round wins back the digits that a Gram matrix loses.
            coef += solve_factored(self._factor, atoms @ (self.y - coef @ atoms))
        coef[np.abs(coef) <= tk.EXACT] = 0
        return self._set.columns[active], coef, tk.energy(self.y - coef @ atoms)


def _excess(slopes: tk.Array, lower: tk.Array, upper: tk.Array) -> tk.Array:
    """Return how far each slope is past its bounds."""
    return np.asarray(np.maximum(slopes - upper, lower - slopes))
