"""The LASSO."""

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.penalised import PenalisedSolver
from sparsekit_builtin.solvers.convex.subproblem import Subproblem


class Lasso(PenalisedSolver):
    """The LASSO: least squares with an ℓ1 penalty; basis pursuit when there is no noise.

    Minimises ½‖y − Xθ‖² + λ‖θ‖₁, or ‖θ‖₁ subject to Xθ = y. Without a penalty it walks the path
    and keeps the point whose largest entries fit best.

    Tibshirani, "Regression shrinkage and selection via the lasso", JRSS B 58(1), 1996.
    """

    name = "lasso"
    noise_multiples = (4.0, 0.1)

    def refine(
        self, program: Subproblem, penalty: float, coef: tk.Array, k: int | None
    ) -> tk.Array:
        return coef
