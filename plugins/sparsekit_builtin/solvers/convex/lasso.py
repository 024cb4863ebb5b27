"""The LASSO."""

from dataclasses import replace

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.penalised import PenalisedSolver
from sparsekit_builtin.solvers.convex.subproblem import Subproblem
from sparsekit_builtin.solvers.outcomes import FAMILIES
from sparsekit_builtin.solvers.outcomes.lasso import lasso_outcome


class Lasso(PenalisedSolver):
    """The LASSO: least squares with an ℓ1 penalty; basis pursuit when there is no noise.

    Minimises ½‖y − Xθ‖² + λ‖θ‖₁, or ‖θ‖₁ subject to Xθ = y. Without a penalty it walks the path
    and keeps the point whose largest entries fit best. On snapshots and groups it is the multi-task
    and group LASSO: the penalty is Σ_g √(columns in g)·‖θ_g‖, over whole rows or groups of rows.
    Under the binomial or Poisson family, half the deviance takes the place of the squares.

    Tibshirani, "Regression shrinkage and selection via the lasso", JRSS B 58(1), 1996. Yuan and
    Lin, "Model selection and estimation in regression with grouped variables", JRSS B 68(1), 2006.
    """

    name = "lasso"
    capabilities = replace(
        PenalisedSolver.capabilities, snapshots=True, groups=True, families=FAMILIES
    )
    noise_multiples = (4.0, 0.1)

    def objection(self, problem: sk.Problem) -> str | None:
        if not problem.is_linear and (self.penalty == 0 or self.engine == "cvxpy"):
            return f"takes family={problem.family!r} only with a penalty above 0 and its own engine"
        return super().objection(problem)

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        if problem.outcome:
            return lasso_outcome(problem.outcome, self.penalty, self.max_iterations)
        return super().run(problem, rng)

    def refine(
        self, program: Subproblem, penalty: float, coef: tk.Array, k: int | None
    ) -> tk.Array:
        return coef
