"""The LASSO."""

from dataclasses import replace

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.penalised import PenalisedSolver
from sparsekit_builtin.solvers.convex.subproblem import Subproblem


class Lasso(PenalisedSolver):
    """The LASSO: least squares with an ℓ1 penalty; basis pursuit when there is no noise.

    Minimises ½‖y − Xθ‖² + λ‖θ‖₁, or ‖θ‖₁ subject to Xθ = y. Without a penalty it walks the path
    and keeps the point whose largest entries fit best. On snapshots and groups it is the multi-task
    and group LASSO: the penalty is Σ_g √(columns in g)·‖θ_g‖, over whole rows or groups of rows.

    Tibshirani, "Regression shrinkage and selection via the lasso", JRSS B 58(1), 1996. Yuan and
    Lin, "Model selection and estimation in regression with grouped variables", JRSS B 68(1), 2006.
    """

    name = "lasso"
    capabilities = replace(PenalisedSolver.capabilities, snapshots=True, groups=True)
    noise_multiples = (4.0, 0.1)

    def refine(
        self, program: Subproblem, penalty: float, coef: tk.Array, k: int | None
    ) -> tk.Array:
        return coef
