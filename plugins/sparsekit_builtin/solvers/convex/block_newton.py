"""Newton's method for ½⟨θ, Gθ⟩ − ⟨b, θ⟩ + Σ_g w_g·‖θ_g‖, however ill-conditioned G is.

Since w·‖θ‖ is the least of (‖θ‖²/η + w²·η)/2 over η ≥ 0, the program is a ridge regression whose
strengths are free. With θ solved for, what is left is smooth and convex in one η per block. With
the slopes s = b − Gθ, its gradient is (w_g² − ‖s_g‖²)/2, and its Hessian sums M_ij·⟨s_i, s_j⟩ over
pairs of blocks, where M = G − G·(G + 1/η)⁻¹·G.

Bach, Jenatton, Mairal and Obozinski, "Optimization with sparsity-inducing penalties", 2012, ch. 5.
"""

from typing import NamedTuple

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin._kernels.active_set import nonnegative_qp

_HALVINGS = 8  # Of the step, in the line search.


class _Ridge(NamedTuple):
    value: float
    coef: tk.Array
    slopes: tk.Array


class BlockProgram:
    """The program on adjacent blocks of columns. It updates `coef` and `slopes` in place."""

    def __init__(
        self,
        gram: tk.Array,
        slopes: tk.Array,
        coef: tk.Array,
        starts: tk.Indices,
        bounds: tk.Array,
        nonnegative: bool,
    ) -> None:
        self._gram, self._slopes, self._coef = gram, slopes, coef
        self._starts, self._widths = starts[:-1], starts[1:] - starts[:-1]
        self._bounds, self._nonnegative = bounds, nonnegative

    def curvatures(self) -> tk.Array:
        """Return the largest eigenvalue of each block of G."""
        largest: tk.Array = self._gram.diagonal().real[self._starts]
        for width in set(self._widths.tolist()) - {1}:
            rows = self._starts[self._widths == width, None] + np.arange(width)
            spectra = np.linalg.eigvalsh(self._gram[rows[:, :, None], rows[:, None]])
            largest[self._widths == width] = spectra[:, -1]
        return largest

    def take_newton_step(self, negligible: float) -> None:
        """Lower the objective. Blocks whose bound is `negligible` count as not penalised."""
        target, varies = self._slopes + self._gram @ self._coef, self._bounds > negligible
        sizes = np.sqrt(self._energies(self._coef))
        eta = np.where(varies, sizes / np.maximum(self._bounds, negligible), 1 / tk.DEPENDENT)
        best = self._ridge(target, eta, varies)
        slopes = np.maximum(best.slopes, 0) if self._nonnegative else best.slopes
        gradient = (self._bounds**2 - self._energies(slopes))[varies] / 2
        hessian = self._hessian(eta, best.coef, slopes)[np.ix_(varies, varies)]
        step, now = np.zeros(len(eta)), eta[varies]
        step[varies] = nonnegative_qp(hessian, hessian @ now - gradient, now)[0] - now
        for halvings in range(_HALVINGS):
            trial = self._ridge(target, eta + step / 2**halvings, varies)
            if trial.value <= best.value + 1e-14 * abs(best.value):
                best = trial
                break
        self._coef[:], self._slopes[:] = best.coef, best.slopes

    def _energies(self, rows: tk.Array) -> tk.Array:
        return np.asarray(np.add.reduceat(np.vecdot(rows, rows).real, self._starts))

    def _system(self, eta: tk.Array, live: tk.Array) -> tk.Array:
        system = self._gram[np.ix_(live, live)]
        system.flat[:: len(system) + 1] += 1 / eta.repeat(self._widths)[live]
        return np.asarray(system)

    def _ridge(self, target: tk.Array, eta: tk.Array, varies: tk.Array) -> _Ridge:
        live, coef = eta.repeat(self._widths) > 0, np.zeros_like(target)
        system = self._system(eta, live)
        if self._nonnegative:
            for each, wanted, start in zip(coef.T, target.T, self._coef.T, strict=True):
                each[live] = nonnegative_qp(system, wanted[live], start[live])[0]
        elif live.any():
            solve = tk.lapack("potrs", system.dtype.char)
            coef[live] = solve(tk.cholesky(system), target[live], lower=1)[0]
        value = (self._bounds**2 @ (eta * varies) - np.vdot(target, coef).real) / 2
        return _Ridge(value, coef, target - self._gram @ coef)

    def _hessian(self, eta: tk.Array, coef: tk.Array, slopes: tk.Array) -> tk.Array:
        from scipy.linalg import solve_triangular

        parts = [(eta.repeat(self._widths) > 0, slopes)]
        if self._nonnegative:  # Each snapshot has its own free entries.
            parts = [
                (each > 0, slope[:, None]) for each, slope in zip(coef.T, slopes.T, strict=True)
            ]
        total = np.zeros(self._gram.shape)
        for live, part in parts:
            half = self._gram[live]
            if live.any():
                half = solve_triangular(tk.cholesky(self._system(eta, live)), half, lower=True)
            total += ((self._gram - half.conj().T @ half) * (part.conj() @ part.T)).real
        if len(self._starts) < len(total):
            total = np.add.reduceat(np.add.reduceat(total, self._starts), self._starts, axis=1)
        # Cancellation may leave the matrix slightly indefinite.
        total.flat[:: len(total) + 1] = total.diagonal().clip(0) * (1 + 1e-9)
        return total
