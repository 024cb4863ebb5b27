"""The trimmed LASSO."""

from dataclasses import replace
from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.penalised import PenalisedSolver
from sparsekit_builtin.solvers.convex.subproblem import Subproblem


class TrimmedLasso(PenalisedSolver):
    """The trimmed LASSO: an ℓ1 penalty that spares the k largest entries.

    Minimises ½‖y − Xθ‖² + μ‖θ‖₁ + λ·(the sum of the d − k smallest |θ_j|) by alternating: set
    g = λ·sign(θ) on the k largest entries, then minimise ½‖y − Xθ‖² + (μ + λ)‖θ‖₁ − gᵀθ. The
    option `penalty` is μ + λ.

    Bertsimas, Copenhaver and Mazumder, "The trimmed lasso: sparsity and robustness",
    arXiv:1708.04527, 2017.
    """

    name = "trimmed-lasso"
    capabilities = replace(PenalisedSolver.capabilities, unknown_k=False)
    rounds: Annotated[int, sk.Option("Most alternations after the LASSO.", ge=1)] = 10
    ratio: Annotated[float, sk.Option("μ / (μ + λ): what the k largest pay.", ge=0, le=1)] = 0.01

    def refine(
        self, program: Subproblem, penalty: float, coef: tk.Array, k: int | None
    ) -> tk.Array:
        signs = np.zeros_like(coef)
        for _ in range(self.rounds):
            largest = np.argsort(-np.abs(coef), kind="stable")[:k]
            previous, signs = signs, np.zeros_like(coef)
            signs[largest] = np.sign(coef[largest])
            if np.abs(signs - previous).max() < 0.01:  # Real signs repeat; phases only settle.
                break
            coef = program.solve(penalty, tilt=(1 - self.ratio) * signs)
        return coef
