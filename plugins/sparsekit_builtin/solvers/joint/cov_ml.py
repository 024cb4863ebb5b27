"""Maximum-likelihood covariance estimation."""

from typing import Annotated, Literal

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.joint.shared import Iterative


class CovML(Iterative):
    """Maximum-likelihood covariance fitting: finds more sources than there are rows.

    Gives coefficient j the variance γ_j, so that the snapshots have covariance
    Σ = X diag(γ) Xᴴ + s²I, and minimises log|Σ| + tr(Σ⁻¹R) over γ ≥ 0, where R is the sample
    covariance. Each step solves a non-negative quadratic program, reweighted by the current Σ.
    An unknown noise level is estimated from a first pass, in which it is fitted along with γ.

    With k known, the k largest powers are refined by single swaps. With k unknown, a source is
    kept if it passes a likelihood-ratio test, corrected for the number of candidates.
    When greedy pursuit leaves no doubt about the support, the descent starts from that. Given atoms
    or a fine grid, the sources move off it. If the fit misses the data, correlated sources and
    noise that is not white are tried.

    Ramesh, Sparse Support Recovery via Covariance Estimation (2017).
    """

    name = "cov-ml"

    swaps: Annotated[
        bool, sk.Option("Search beyond the largest powers: swaps, rivals, other models.")
    ] = True
    early_stop: Annotated[
        bool, sk.Option("If the greedy support is beyond doubt, fit no powers outside it.")
    ] = False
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

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        from sparsekit_builtin.solvers.joint.covariance.stages import run_stages

        return run_stages(problem, self)
