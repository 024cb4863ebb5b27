"""Covariance matching by non-negative least squares."""

from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.joint.shared import EVERY_KIND, per_column, status_of


class CovNNLS(sk.Solver):
    """Unweighted covariance matching: minimise ‖R − X diag(γ) Xᴴ − s²I‖² over γ ≥ 0.

    R is the sample covariance. An unknown noise level is fitted along with γ. This is the
    quadratic program of `cov-ml` without its weights.
    """

    name = "cov-nnls"
    capabilities = EVERY_KIND

    max_iter: Annotated[int, sk.Option("The most descent steps.", ge=1)] = 500

    def run(self, problem: sk.Problem, rng: np.random.Generator) -> sk.Estimate:
        return match_covariance(problem, 0.0, self.max_iter)


def match_covariance(problem: sk.Problem, alpha: float, max_iter: int) -> sk.Estimate:
    """Fit the powers by least squares, with an ℓ1 penalty of `alpha` standard errors."""
    from sparsekit_builtin.solvers.joint.covariance import descent, fitting
    from sparsekit_builtin.solvers.joint.covariance.model import Model
    from sparsekit_builtin.solvers.joint.covariance.objectives import Likelihood, Matching

    model = Model.of(problem)
    # The slope of a power is xᴴ(Σ − R)x, and xᴴRx has a relative error of √(2 / evidence).
    energies = [sk.energy(band.atoms[: -band.n_rows] @ band.factor.conj()) for band in model.bands]
    error = np.linalg.norm(energies) / model.n_sources * np.sqrt(2 / model.evidence)
    found = descent.minimize(Matching(model, model.lower, alpha * error), 1e-9, max_iter)
    powers = per_column(problem, found.point.powers)
    return sk.Estimate(
        scores=np.sqrt(powers),
        powers=powers,
        coef=fitting.posterior_mean(problem, Likelihood(model, found.point.params)),
        noise_std=fitting.noise_std(model, found.point.noise),
        status=status_of(found.converged),
        stats={"iterations": len(found.costs) - 1},
    )
