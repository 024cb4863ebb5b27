"""Covariance matching by non-negative least squares."""

from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.shared import Iterative


class CovNNLS(Iterative):
    """Unweighted covariance matching: minimise ‖R − X diag(γ) Xᴴ − s²I‖² over γ ≥ 0.

    R is the sample covariance. An unknown noise level is fitted along with γ. This is the
    quadratic program of `cov-ml` without its weights.
    """

    name = "cov-nnls"

    max_iter: Annotated[int, sk.Option("The most descent steps.", ge=1)] = 500

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        return match_covariance(problem, 0.0, self.max_iter, self.deadline(problem))


def match_covariance(
    problem: sk.Problem, alpha: float, max_iter: int, deadline: float
) -> sk.Estimate:
    """Fit the powers by least squares, with an ℓ1 penalty of `alpha` standard errors."""
    from sparsekit_builtin.solvers.joint.covariance.descent import minimize
    from sparsekit_builtin.solvers.joint.covariance.estimate import estimate_of
    from sparsekit_builtin.solvers.joint.covariance.matching import Matching
    from sparsekit_builtin.solvers.joint.covariance.model import Model

    model, penalty = Model.of(problem, deadline=deadline), 0.0
    if alpha:
        # The slope of a power is xᴴ(Σ − R)x, and xᴴRx has a relative error of √(2 / n_samples).
        seen = [tk.energy(b.atoms[: model.n_columns] @ b.factor.conj()) for b in model.bands]
        penalty = alpha * np.linalg.norm(seen) / model.n_sources * np.sqrt(2 / model.n_samples)
    return estimate_of(problem, minimize(Matching(model, model.lower, penalty), 1e-9, max_iter))
