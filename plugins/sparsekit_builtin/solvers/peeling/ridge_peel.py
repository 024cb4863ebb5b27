"""The deterministic limit of RLS."""

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.peeling.system import PeeledSystem

_ASSUMED_NOISE_SHARE = 0.02  # Of the power of y, when the noise level is unknown.
_SMALLEST_RIDGE = 1e-9


class RidgePeel(sk.Solver):
    """Peel the largest entry of a ridge solution, which is what averaging over subsets imitates.

    Each step takes Xᵀ(XXᵀ + λI)⁻¹y with λ = noise_std² / v, where v is the mean square of the
    coefficients that are left: (entries left) / (columns left) for ±1 amplitudes.
    """

    name = "ridge-peel"

    def run(self, problem: sk.Problem, rng: np.random.Generator) -> sk.Estimate:
        system, alphabet = PeeledSystem(problem), problem.alphabet
        mean_square = None if alphabet is None else sk.energy(alphabet) / len(alphabet)
        noise_variance = _ASSUMED_NOISE_SHARE * sk.energy(problem.y) / len(problem.y)
        if problem.noise_std is not None:
            noise_variance = problem.noise_std**2
        while not system.finished:
            X, y = system.X, system.y
            if system.entries_left == 1:
                system.peel_strongest(system.correlations())
                break
            x_energy = sk.energy(X.T)
            variance = sk.energy(y) / x_energy
            if mean_square is not None:
                variance = mean_square * system.entries_left / X.shape[1]
            ridge = max(noise_variance / variance, _SMALLEST_RIDGE * x_energy)
            system.peel_strongest(_ridge_solution(X, y, ridge))
        return system.estimate()


def _ridge_solution(X: sk.Array, y: sk.Array, ridge: float) -> sk.Array:
    """Solve through the smaller of XXᵀ and XᵀX."""
    from scipy.linalg import lapack

    wide = X.shape[0] <= X.shape[1]
    gram = X @ X.T if wide else X.T @ X
    gram.flat[:: len(gram) + 1] += ridge
    solution = lapack.dposv(gram.T, y if wide else y @ X, overwrite_a=True)[1]
    return np.asarray(solution @ X if wide else solution)
