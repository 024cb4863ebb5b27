"""Sparse Bayesian learning for multiple measurement vectors."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.joint.shared import Iterative

if TYPE_CHECKING:
    from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood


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
        from sparsekit_builtin.solvers.joint.covariance.descent import followed
        from sparsekit_builtin.solvers.joint.covariance.estimate import estimate_of
        from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
        from sparsekit_builtin.solvers.joint.covariance.model import Model

        model = Model.of(problem, self.tolerance, self.deadline(problem))
        start = Likelihood(model, model.even_spread())
        return estimate_of(problem, followed(start, self._updates(start), self.max_iter))

    def _updates(self, point: "Likelihood") -> Iterator["Likelihood"]:
        model, n_bands = point.model, len(point.model.bands)
        counts = np.concatenate([model.sizes * n_bands, [model.n_measurements] * n_bands])
        while True:
            old, (expected, seen, _) = point, point.moments
            if self.update == "em":
                params = old.params + old.params**2 * (seen - expected) / counts
            else:
                params = old.params * seen / (expected + 1e-300)
            params[params * expected < 1e-16] = 0  # Σ no longer feels these, and they underflow.
            if not model.free_noise:
                params[model.n_sources :] = 0
            yield (point := old.at(np.maximum(params, model.lower)))
            if abs(point.powers - old.powers).max() <= self.tolerance * old.powers.max():
                return
