"""Maximum-likelihood covariance estimation."""

from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.joint.shared import EVERY_KIND, column_powers, strengths

if TYPE_CHECKING:
    from sparsekit_builtin.solvers.joint.covariance.objectives import Likelihood


class CovML(sk.Solver):
    """Maximum-likelihood covariance fitting: finds more sources than there are rows.

    Gives coefficient j the variance γ_j, so that the snapshots have covariance
    Σ = X diag(γ) Xᴴ + s²I, and minimises log|Σ| + tr(Σ⁻¹R) over γ ≥ 0, where R is the sample
    covariance. Each step solves a non-negative quadratic program, reweighted by the current Σ.
    An unknown noise level is fitted along with γ.

    With k known, the k largest powers are refined by single swaps. With k unknown, a source is
    kept if it passes a likelihood-ratio test, corrected for the number of candidates.

    Ramesh, Sparse Support Recovery via Covariance Estimation (2017).
    """

    name = "cov-ml"
    capabilities = EVERY_KIND

    swaps: Annotated[bool, sk.Option("With k known, refine the support by single swaps.")] = True
    update: Annotated[
        Literal["exact", "multiplicative"],
        sk.Option("Solve each quadratic program exactly, or by 500 multiplicative updates."),
    ] = "exact"
    false_alarm: Annotated[
        float, sk.Option("With k unknown, the chance of keeping an absent source.", gt=0, lt=0.5)
    ] = 0.01
    tolerance: Annotated[
        float, sk.Option("The largest relative violation of the KKT conditions.", gt=0)
    ] = 1e-5
    max_iter: Annotated[int, sk.Option("The most reweighting steps.", ge=1)] = 300

    def run(self, problem: sk.Problem, rng: np.random.Generator) -> sk.Estimate:
        from sparsekit_builtin.solvers.joint.covariance import descent, fitting, multiplicative
        from sparsekit_builtin.solvers.joint.covariance.model import Model
        from sparsekit_builtin.solvers.joint.covariance.objectives import Likelihood

        model = Model.of(problem)
        if self.update == "exact":
            found = descent.minimize(fitting.starting_point(model), self.tolerance, self.max_iter)
        else:
            start = Likelihood(model, model.even_spread())
            found = multiplicative.minimize(start, self.tolerance, self.max_iter)
        scores = strengths(problem, found.point.powers)
        chosen, fit = self._choose(problem, found.point, scores)
        scores[chosen] += scores.max()
        return sk.Estimate(
            support=column_powers(problem, np.bincount(chosen, minlength=len(scores))).nonzero()[0],
            scores=column_powers(problem, scores),
            powers=column_powers(problem, found.point.powers),
            coef=fitting.posterior_mean(problem, fit),
            noise_std=fitting.noise_std(model, fit.noise),
            status=sk.Status.CONVERGED if found.converged else sk.Status.ITERATION_LIMIT,
            stats={
                "iterations": len(found.costs) - 1,
                "costs": found.costs,
                "k_rule": f"likelihood-ratio tests, false-alarm rate {self.false_alarm:g}",
            },
        )

    def _choose(
        self, problem: sk.Problem, best: "Likelihood", scores: sk.Array
    ) -> tuple[sk.Indices, "Likelihood"]:
        """Return the sources of the support, and the fit that gives their coefficients."""
        from sparsekit_builtin.solvers.joint.covariance import fitting, pruning, swaps

        if problem.k is None:
            best = pruning.pruned(best, self.false_alarm)
            scores = strengths(problem, best.powers)
        chosen = np.sort(sk.ranking(problem, column_powers(problem, scores))[: problem.k])
        # On a grid, a swap would spend a second source on one that lies between two points.
        if problem.k is not None and self.swaps and problem.coordinates is None:
            fit = swaps.swapped(best, chosen)
            return fit.active, fit
        return chosen, best if len(chosen) == len(best.active) else fitting.refitted(best, chosen)
