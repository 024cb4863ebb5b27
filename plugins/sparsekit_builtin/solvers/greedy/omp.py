"""Orthogonal matching pursuit."""

from dataclasses import replace

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.greedy.pursuit import Pursuit
from sparsekit_builtin.solvers.outcomes import FAMILIES
from sparsekit_builtin.solvers.outcomes.pursuit import pursue_outcome


class OMP(Pursuit):
    """Orthogonal matching pursuit: add the column most correlated with the residual.

    Each step takes the largest |x_jᴴr| / ‖x_j‖ and refits y on the chosen columns. Under the
    binomial or Poisson family, r is the slope of the likelihood and the refit maximises it.

    Tropp and Gilbert, "Signal recovery from random measurements via orthogonal matching
    pursuit", IEEE Transactions on Information Theory 53(12), 2007.
    """

    name = "omp"
    capabilities = replace(Pursuit.capabilities, families=FAMILIES)
    least_squares_rule = False

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        return pursue_outcome(problem.outcome) if problem.outcome else super().run(problem, rng)
