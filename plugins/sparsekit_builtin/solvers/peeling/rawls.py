"""Randomly aggregated unweighted least squares."""

from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.peeling.rls import RLS, SubsetCount


class RAWLS(sk.Solver):
    """The forerunner of RLS: one subset size, no vote and no final correlation step.

    Lindenbaum and Steinerberger, "Randomly aggregated least squares for support recovery",
    Signal Processing 180, 2021, as described in section 2.1 of the RLS paper.
    """

    name = "rawls"
    capabilities = RLS.capabilities

    n_subsets: SubsetCount = 100
    fraction: Annotated[
        float, sk.Option("Subset size, as a share of min(rows, columns left).", gt=0, le=1)
    ] = 0.6

    def objection(self, problem: sk.Problem) -> str | None:
        return RLS().objection(problem)

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        return RLS(
            n_subsets=self.n_subsets,
            n_votes=1,
            min_fraction=self.fraction,
            max_fraction=self.fraction,
            omp_flip=False,
        ).run(problem, rng)
