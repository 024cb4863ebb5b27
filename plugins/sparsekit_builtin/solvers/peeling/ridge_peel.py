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
        from scipy.linalg import lapack

        system, alphabet = PeeledSystem(problem), problem.alphabet
        mean_square = None if alphabet is None else sk.energy(alphabet) / len(alphabet)
        noise_variance = _ASSUMED_NOISE_SHARE * sk.energy(problem.y) / len(problem.y)
        if problem.noise_std is not None:
            noise_variance = problem.noise_std**2
        while not system.finished:
            if system.entries_left == 1:
                system.peel_strongest(system.correlations())
                break
            X, y = system.X, system.y
            is_wide = X.shape[0] <= X.shape[1]
            gram = system.gram() if is_wide else X.T @ X
            variance = sk.energy(y) / gram.trace()
            if mean_square is not None:
                variance = mean_square * system.entries_left / X.shape[1]
            ridge = max(noise_variance / variance, _SMALLEST_RIDGE * gram.trace())
            solution = lapack.dposv(gram + ridge * np.eye(len(gram)), y if is_wide else y @ X)[1]
            system.peel_strongest(solution @ X if is_wide else solution)
        return system.estimate()
