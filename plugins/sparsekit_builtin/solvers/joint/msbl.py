"""Sparse Bayesian learning for multiple measurement vectors."""

from typing import Annotated, Literal

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.joint.shared import Iterative


class MSBL(Iterative):
    """Multiple sparse Bayesian learning: fixed-point iterations on the likelihood of `cov-ml`.

    With a = xᴴΣ⁻¹x and q = xᴴΣ⁻¹RΣ⁻¹x for each column, EM sets γ ← γ + γ²(q − a), and the faster
    fixed-point rule sets γ ← γq/a. An unknown noise variance follows the same rule.

    Wipf and Rao, An Empirical Bayesian Strategy for Solving the Simultaneous Sparse Approximation
    Problem (2007).
    """

    name = "msbl"

    update: Annotated[Literal["fixed-point", "em"], sk.Option("The update rule.")] = "fixed-point"
    tolerance: Annotated[
        float, sk.Option("Stop when no power changes by this share of the largest.", gt=0)
    ] = 1e-4
    max_iter: Annotated[int, sk.Option("The most updates.", ge=1)] = 2000

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        from sparsekit_builtin.solvers.joint.covariance.estimate import estimate
        from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
        from sparsekit_builtin.solvers.joint.covariance.model import Model

        model = Model.of(problem, self.tolerance >= 1e-5, self.deadline(problem))
        n_bands = len(model.bands)
        counts = np.concatenate([model.sizes * n_bands, [model.n_measurements] * n_bands])
        point, iterations, status = (
            Likelihood(model, model.even_spread()),
            0,
            sk.Status.ITERATION_LIMIT,
        )
        while iterations < self.max_iter and status is sk.Status.ITERATION_LIMIT:
            old, (expected, seen, _) = point, point.moments
            if self.update == "em":
                params = old.params + old.params**2 * (seen - expected) / counts
            else:
                params = old.params * seen / (expected + 1e-300)
            params[params * expected < 1e-16] = 0  # Σ no longer feels these, and they underflow.
            if not model.free_noise:
                params[model.n_sources :] = 0
            point, iterations = old.at(np.maximum(params, model.lower)), iterations + 1
            if abs(point.powers - old.powers).max() <= self.tolerance * old.powers.max():
                status = sk.Status.CONVERGED
            elif model.is_late:
                status = sk.Status.TIME_LIMIT
        stats = {"iterations": iterations}
        return estimate(problem, point.powers, point.noise, status=status, stats=stats)
