"""The deterministic limit of RLS."""

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.peeling.system import PeeledSystem, peel_all

_ASSUMED_NOISE_SHARE = 0.02  # Of the power of y, when the noise level is unknown.
_SMALLEST_RIDGE = 1e-9  # Of the energy of X. It keeps a noiseless system solvable.


class RidgePeel(sk.Solver):
    """Peel the largest entry of a ridge solution, which is what averaging over subsets imitates.

    Each step takes Xᵀ(XXᵀ + λI)⁻¹y with λ = noise_std² / v, where v is the mean square of the
    coefficients that are left: (entries left) / (columns left) for ±1 amplitudes,
    and with free amplitudes ‖y‖² / ‖X‖².
    """

    name = "ridge-peel"

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        k = problem.k
        assert k is not None
        noise_variance = _ASSUMED_NOISE_SHARE * problem.y_energy / len(problem.y)
        if problem.noise_std is not None:
            noise_variance = problem.noise_std**2
        alphabet, least_ridge = problem.alphabet, _SMALLEST_RIDGE * tk.energy(problem.column_norms)

        def peel_by_ridge(system: PeeledSystem) -> None:
            X, y = system.X, system.y
            is_wide = X.shape[0] <= X.shape[1]
            gram = np.array(system.row_gram.matrix(X) if is_wide else system.column_gram()).T
            if alphabet is None:
                variance = tk.energy(y) / max(gram.trace(), least_ridge)
            else:
                entries_left = k - len(system.support)
                variance = tk.energy(alphabet) / len(alphabet) * entries_left / X.shape[1]
            gram.flat[:: len(gram) + 1] += max(noise_variance / variance, least_ridge)
            solution = tk.lapack("posv", "d")(gram, y if is_wide else y @ X, overwrite_a=True)[1]
            system.peel_strongest(solution @ X if is_wide else solution)

        return peel_all(problem, peel_by_ridge, last_by_correlation=True)
