"""The correlation-aware LASSO."""

from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.joint.cov_nnls import match_covariance
from sparsekit_builtin.solvers.joint.shared import Iterative


class CoLasso(Iterative):
    """Covariance matching with an ℓ1 penalty: minimise ½‖R − X diag(γ) Xᴴ − s²I‖² + λΣγ, γ ≥ 0.

    R is the sample covariance, and λ is `alpha` times the sampling error of xᴴRx for a typical
    column x.

    Pal and Vaidyanathan, Pushing the Limits of Sparse Support Recovery Using Correlation
    Information (2015).
    """

    name = "co-lasso"

    alpha: Annotated[float, sk.Option("The penalty, in standard errors.", ge=0, le=1e6)] = 0.1
    max_iter: Annotated[int, sk.Option("The most descent steps.", ge=1)] = 500

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        return match_covariance(problem, self.alpha, self.max_iter, self.deadline(problem))
