"""Iteratively reweighted ℓ1 minimisation."""

from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.penalised import PenalisedSolver, has_settled
from sparsekit_builtin.solvers.convex.subproblem import Subproblem
from sparsekit_builtin.solvers.tuning import typical_size


class IRL1(PenalisedSolver):
    """Iteratively reweighted ℓ1: solve again with small entries penalised more than large ones.

    Each round sets w_j = ε / (|θ_j| + ε), which descends on the penalty Σ log(|θ_j| + ε).

    Candès, Wakin and Boyd, "Enhancing sparsity by reweighted ℓ1 minimization", Journal of
    Fourier Analysis and Applications 14, 2008.
    """

    name = "irl1"
    rounds: Annotated[int, sk.Option("Reweighted solves after the LASSO.", ge=1)] = 4
    epsilon: Annotated[
        float, sk.Option("ε, as a share of the typical non-zero size.", gt=0, le=1e6)
    ] = 0.3

    def refine(
        self, program: Subproblem, penalty: float, coef: tk.Array, k: int | None
    ) -> tk.Array:
        epsilon = self.epsilon * typical_size(coef)
        for _ in range(self.rounds):
            previous, coef = coef, program.solve(penalty, epsilon / (np.abs(coef) + epsilon))
            if has_settled(previous, coef):
                break
        return coef
