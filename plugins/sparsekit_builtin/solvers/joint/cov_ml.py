"""Maximum-likelihood covariance estimation."""

from typing import Annotated, Literal

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.joint.shared import EVERY_KIND, per_column, status_of


class CovML(sk.Solver):
    """Maximum-likelihood covariance fitting: finds more sources than there are rows.

    Gives coefficient j the variance γ_j, so that the snapshots have covariance
    Σ = X diag(γ) Xᴴ + s²I, and minimises log|Σ| + tr(Σ⁻¹R) over γ ≥ 0, where R is the sample
    covariance. Each step solves a non-negative quadratic program, reweighted by the current Σ.
    An unknown noise level is estimated from a first pass, in which it is fitted along with γ.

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
        from sparsekit_builtin.solvers.joint.covariance.choice import choose
        from sparsekit_builtin.solvers.joint.covariance.model import Model

        start = fitting.starting_point(Model.of(problem, allows_single=self.tolerance >= 1e-5))
        if problem.noise_std is None:
            # Given the chance, weak sources mimic the noise. So it is what the support leaves.
            # Peaks would absorb the mimics, so they count only where k limits their number.
            counted = problem if problem.k else problem.replace(coordinates=None)
            rough = choose(counted, start, self.swaps, self.false_alarm)
            start = fitting.with_noise(start, rough.noise)
        minimize = descent.minimize if self.update == "exact" else multiplicative.minimize
        found = minimize(start, self.tolerance, self.max_iter)
        chosen = choose(problem, found.point, self.swaps, self.false_alarm)

        in_support = np.bincount(chosen.sources, minlength=problem.n_candidates)
        amplitudes = np.sqrt(found.point.powers)
        return sk.Estimate(
            support=per_column(problem, in_support).nonzero()[0],
            scores=per_column(problem, amplitudes + in_support * amplitudes.max()),
            powers=per_column(problem, found.point.powers),
            coef=fitting.posterior_mean(problem, chosen.fit),
            noise_std=fitting.noise_std(start.model, start.noise),
            status=status_of(found.converged),
            stats={
                "iterations": len(found.costs) - 1,
                "costs": found.costs,
                "k_rule": f"likelihood-ratio tests, false-alarm rate {self.false_alarm:g}",
            },
        )
