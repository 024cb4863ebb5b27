"""The weighted ℓ1 subproblem solved exactly on a growing working set of columns."""

from collections.abc import Iterator

import numpy as np

import sparsekit as sk
from sparsekit_builtin._kernels.active_set import ROUNDING, descend, gather, step_limit
from sparsekit_builtin.solvers.convex.engine import FAINTEST, Engine

_FEWEST_ADMITTED = 96
_PATH_BLOCK = 10  # Penalties whose optimality one matrix product checks.
_CAUTION = 0.3  # Of the largest violation left outside the working set.
_VECTOR_BLOCK = 256
_NEAR = 0.05  # A slope within this share of its bound is likely to cross it next.


class FastEngine(Engine):
    """An active-set method on the Gram matrix of a working set, for real data.

    The columns that violate the optimality conditions most join the set, until one pass over X
    finds none. The set, its Gram matrix and the Cholesky factor carry over to the next solve.
    """

    name = "fast"

    def __init__(
        self, X: sk.Array, norms: sk.Array, y: sk.Array, nonnegative: bool, limit: int | None
    ) -> None:
        super().__init__(X, norms, y, nonnegative, limit)
        self._slopes = self.correlations  # Aᵀ(y − Aθ) at the last check.
        self._columns = np.empty(0, np.intp)
        self._coef = np.empty(0)
        self._atoms = np.empty((0, len(y)))  # The working columns of A, as rows.
        self._gram, self._factor = np.empty((0, 0)), np.empty((0, 0))
        self._order, self._n_active = np.empty(min(X.shape), np.intp), 0

    def solve(self, penalty: float, weights: sk.Array, tilt: sk.Array | float) -> sk.Array:
        lower, upper = self._bounds(penalty, weights, tilt)
        margin = _NEAR * penalty * weights
        excess = self._excess(self._slopes, lower, upper)
        while True:
            slack = 0.0
            if excess.max() > self._tolerance():
                left_out = self._admit(excess + margin)
                # While violators wait outside, a raised penalty keeps a large set from overfitting.
                if 4 * self._n_active > len(self.y):
                    slack = _CAUTION * left_out
            if not self._descend(lower - slack, upper + slack) or len(self._columns) == len(
                weights
            ):
                return self._spread()
            self._slopes = self._residual() @ self.X / self.norms
            excess = self._excess(self._slopes, lower, upper)
            if not slack and excess.max() <= self._tolerance():
                return self._spread()

    def interpolate(self, weights: sk.Array, tilt: sk.Array | float) -> sk.Array:
        # Below the path's last breakpoint the support and signs stay, and θ tends to the
        # least-squares fit on that support.
        support = np.empty(0, np.intp)
        penalties = np.geomspace(0.1, FAINTEST / max(1, weights.max()), 9)
        for penalty in penalties:
            coef = self.solve(penalty, weights, tilt)
            previous, support = support, coef.nonzero()[0]
            if not np.array_equal(support, previous) and penalty > penalties[-1]:
                continue
            A = self.X.take(support, axis=1) / self.norms[support]
            limit = sk.least_squares(A, self.y)
            limit[np.abs(limit) <= sk.EXACT] = 0
            signed = (weights[support] > 0) | self.nonnegative
            crossed = (limit * coef[support] < 0) & signed
            if sk.energy(self.y - A @ limit) <= sk.EXACT**2 and not crossed.any():
                coef[support] = limit
                break
        return coef

    def path(self, penalties: sk.Array, weights: sk.Array) -> list[sk.Array]:
        # One pass over X per penalty would cost more than all the solving. So guess the columns
        # that the next few penalties need, and check those solutions together.
        path = [self.solve(penalties[0], weights, 0.0)]
        drift = np.zeros(len(weights))  # Slopes are piecewise linear in the penalty.
        while len(path) < len(penalties):
            reached = penalties[len(path) - 1]
            block = penalties[len(path) :][:_PATH_BLOCK]
            block = block[block >= reached / 2]
            if len(block) < 2 or len(self._columns) == len(weights):
                path.append(self.solve(penalties[len(path)], weights, 0.0))
                continue
            expected = self._slopes + drift * (block[-1] - reached)
            near = self._bounds((1 - _NEAR) * block[-1], weights, 0.0)
            self._admit(self._excess(expected, *near))
            solutions, residuals = [], []
            for penalty in block:
                self._descend(*self._bounds(penalty, weights, 0.0))
                solutions.append(self._spread())
                residuals.append(self._residual())
            slopes = np.array(residuals) @ self.X / self.norms
            missed = np.full(len(weights), -np.inf)
            for penalty, coef, slope in zip(block, solutions, slopes, strict=True):
                excess = self._excess(slope, *self._bounds(penalty, weights, 0.0))
                missed = np.maximum(missed, excess)
                if missed.max() <= self._tolerance():
                    path.append(coef)
                    drift = (slope - self._slopes) / (penalty - reached or 1.0)
                    self._slopes, reached = slope, penalty
            self._admit(missed)
        return path

    def _bounds(
        self, penalty: float, weights: sk.Array, tilt: sk.Array | float
    ) -> tuple[sk.Array, sk.Array]:
        """Return the interval that holds each slope at the optimum."""
        upper = penalty * (weights - tilt)
        lower = np.full(len(upper), -np.inf) if self.nonnegative else -penalty * (weights + tilt)
        return lower, upper

    def _excess(self, slopes: sk.Array, lower: sk.Array, upper: sk.Array) -> sk.Array:
        """Return how far the slope of each column outside the working set is past its bounds."""
        excess: sk.Array = np.maximum(slopes - upper, lower - slopes)
        excess[self._columns] = -np.inf
        return excess

    def _tolerance(self) -> float:
        return ROUNDING * (1 + float(np.abs(self._coef).sum()))

    def _admit(self, urgency: sk.Array) -> float:
        """Add the columns of the largest positive `urgency`; return the largest one left out."""
        old, left_out = len(self._columns), 0.0
        most = max(_FEWEST_ADMITTED, 2 * self._n_active // 3)
        if len(urgency) <= 2 * _FEWEST_ADMITTED:  # Too few columns to be worth screening.
            new = np.flatnonzero(urgency > -np.inf)
        else:
            new = np.flatnonzero(urgency > 0)
            if len(new) > most:
                ranked = new[np.argpartition(-urgency[new], most)]
                new, left_out = np.sort(ranked[:most]), urgency[ranked[most]]
        count = old + len(new)
        if count > len(self._gram):
            self._reserve(min(len(urgency), 3 * count | 1))  # Odd strides spread over the cache.
        atoms = self._atoms[old:count]
        gather(self.X, new, 1 / self.norms[new], atoms)
        np.matmul(atoms, atoms.T, out=self._gram[old:count, old:count])
        np.matmul(atoms, self._atoms[:old].T, out=self._gram[old:count, :old])
        self._gram[:old, old:count] = self._gram[old:count, :old].T
        self._columns = np.concatenate([self._columns, new])
        self._coef = np.concatenate([self._coef, np.zeros(len(new))])
        return left_out

    def _reserve(self, capacity: int) -> None:
        count, active, rank = len(self._columns), self._n_active, min(capacity, len(self.y))
        atoms = np.empty((capacity, len(self.y)))
        gram, factor = np.empty((capacity, capacity)), np.empty((rank, rank))
        atoms[:count] = self._atoms[:count]
        gram[:count, :count] = self._gram[:count, :count]
        factor[:active, :active] = self._factor[:active, :active]
        self._atoms, self._gram, self._factor = atoms, gram, factor

    def _descend(self, lower: sk.Array, upper: sk.Array) -> bool:
        """Solve on the working set, and say whether that finished."""
        columns = self._columns
        self._n_active, optimal = descend(
            self._gram,
            self.correlations[columns],
            lower[columns],
            upper[columns],
            self._coef,
            self._order,
            self._factor,
            self._n_active,
            step_limit(self.limit, len(columns)),
        )
        self.finished &= optimal
        return optimal

    def _residual(self) -> sk.Array:
        return np.asarray(self.y - self._coef @ self._atoms[: len(self._coef)])

    def _spread(self) -> sk.Array:
        coef = np.zeros(len(self.norms))
        coef[self._columns] = self._coef
        return coef


def each_nonnegative(
    problem: sk.Problem, limit: int | None
) -> Iterator[tuple[sk.Array, sk.Array, float, bool]]:
    """Solve NNLS for each column of y on one Gram matrix: yield y, θ, the RSS, and if optimal."""
    A, d, rank = problem.X / problem.column_norms, problem.n_features, min(problem.X.shape)
    gram, lower, upper = A.T @ A, np.full(d, -np.inf), np.zeros(d)
    order, factor, steps = np.empty(rank, np.intp), np.empty((rank, rank)), step_limit(limit, d)
    for start in range(0, problem.snapshots.shape[1], _VECTOR_BLOCK):
        vectors = problem.snapshots[:, start : start + _VECTOR_BLOCK].T.copy()
        for y, target in zip(vectors, vectors @ A, strict=True):
            coef, total = np.zeros(d), sk.energy(y)
            _, optimal = descend(gram, target, lower, upper, coef, order, factor, 0, steps)
            coef[coef <= sk.EXACT * total**0.5] = 0
            yield y, coef / problem.column_norms, total - float(target @ coef), optimal
