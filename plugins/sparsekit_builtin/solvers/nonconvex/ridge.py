"""Ridge regression with a separate strength for each column, solved again as those change."""

from typing import Any

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk

_ITERATE_FROM = 4e6  # Of n²·d. Below this, forming the n×n system is quicker.
_ACCURACY = 1e-4  # Squared error of an iterative solve, as a share of the objective.
_ROWS_PER_ITERATION = 12  # Forming the system costs about one iteration for this many rows.


class WeightedRidge:
    """Minimises ‖y − Xθ‖² + Σ|θ_j|² / freedom_j, for one `freedom` after another."""

    def __init__(self, problem: sk.StandardProblem) -> None:
        self._X, self._y, self._energies = problem.X, problem.y, problem.column_norms**2
        self._matrix, self._targets = problem.matrix, tk.correlate(self._X, self._y)
        self._factorize, self._substitute = (
            tk.lapack(name, self._X.dtype.char) for name in ("potrf", "potrs")
        )
        self._square = tk.blas("herk", self._X.dtype.char)
        # The last iterative solution, as α with θ = freedom ∘ Xᴴα, and its Xᴴα.
        self._dual, self._slopes = np.zeros_like(self._y), np.zeros_like(self._targets)

    def solve(self, freedom: tk.Array) -> tk.Array:
        """Return θ. A freedom of 0 leaves its column out, at no cost."""
        n, d = self._X.shape
        live = freedom.nonzero()[0]
        # A weaker ridge than this would be lost in rounding.
        freedom = freedom / max(1.0, 1e-14 * (freedom @ self._energies))
        iterative = len(live) > 2 * n and n * n * len(live) > _ITERATE_FROM
        if iterative and self._improve_dual(freedom):
            return np.asarray(freedom * self._slopes)

        coef, roots = np.zeros(d, self._X.dtype), np.sqrt(freedom[live])
        if n >= d:
            system = (
                self._matrix.gram().take(live, axis=0).take(live, axis=1) * roots * roots[:, None]
            )
        else:
            B = self._X.take(live, axis=1)
            B *= roots
            system = self._smaller_gram(B)
        if len(live) > n:
            coef[live] = tk.correlate(B, self._substitute(self._factor(system), self._y)[0])
        else:
            coef[live] = self._substitute(self._factor(system), roots * self._targets[live])[0]
        coef[live] *= roots
        return coef

    def _smaller_gram(self, B: tk.Array) -> Any:
        """Return the upper triangle of BBᴴ if B is wide, and otherwise of BᴴB."""
        return self._square(1.0, B.conj().T, trans=2 if B.shape[1] > len(B) else 0)

    def _factor(self, system: tk.Array) -> Any:
        """Return the Cholesky factor of `system` + I, in its place."""
        system.flat[:: len(system) + 1] += 1
        return self._factorize(system, clean=False, overwrite_a=True)[0]

    def _improve_dual(self, freedom: tk.Array) -> bool:
        """Solve (I + X·diag(freedom)·Xᴴ)·α = y by conjugate gradients, or return False.

        Most columns have much the same small freedom. The preconditioner gives them their mean,
        for which XXᴴ is formed once, and is exact in the few that stand out.
        """
        X, y, n = self._X, self._y, len(self._X)
        heavy = freedom > 2 * np.partition(freedom, -n)[-n]
        mean = freedom[~heavy].mean()
        system = mean * self._matrix.remember("upper XXᴴ", lambda: self._smaller_gram(X))
        if heavy.any():
            B = X.compress(heavy, axis=1) * np.sqrt(freedom[heavy] - mean)
            system = self._square(1.0, B.conj().T, 1.0, system, trans=2, overwrite_c=True)
        factor = self._factor(system)

        dual, gap = self._dual, y - self._dual - X @ (freedom * self._slopes)
        direction, last_error = np.zeros_like(y), np.inf
        for _ in range(n // _ROWS_PER_ITERATION):
            correction = self._substitute(factor, gap)[0]
            error = np.vdot(gap, correction).real
            if error <= _ACCURACY * np.vdot(y, dual + correction).real:
                # `error` hardly sees the heavy columns. A whole correction makes them exact.
                self._dual = dual + correction
                self._slopes = tk.correlate(X, self._dual)
                return True
            direction, last_error = correction + error / last_error * direction, error
            image = direction + X @ (freedom * tk.correlate(X, direction))
            step = error / np.vdot(direction, image).real
            dual, gap = dual + step * direction, gap - step * image
        return False
