"""The smoothly clipped absolute deviation penalty."""

from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.penalised import PenalisedSolver, has_settled
from sparsekit_builtin.solvers.convex.subproblem import Subproblem
from sparsekit_builtin.solvers.tuning import typical_size


class SCAD(PenalisedSolver):
    """SCAD: an ℓ1 penalty that levels off, so that large entries are not shrunk.

    The penalty's slope is λ up to |θ| = λ, then (aλ − |θ|)₊ / (a − 1). Each round solves a LASSO
    weighted by that slope (the local linear approximation). Under Xθ = y, where λ is free, the
    penalty levels off at the typical non-zero size.

    Fan and Li, "Variable selection via nonconcave penalized likelihood and its oracle
    properties", JASA 96(456), 2001. Zou and Li, "One-step sparse estimates in nonconcave
    penalized likelihood models", Annals of Statistics 36(4), 2008.
    """

    name = "scad"
    noise_multiples = (64.0, 0.1)  # The penalty also says which entries count as large.
    rounds: Annotated[int, sk.Option("Most reweighted solves after the LASSO.", ge=1)] = 10
    a: Annotated[float, sk.Option("The penalty is flat beyond a·λ.", gt=2, le=1e6)] = 3.7

    def refine(
        self, program: Subproblem, penalty: float, coef: tk.Array, k: int | None
    ) -> tk.Array:
        knot = penalty or typical_size(coef) / self.a
        weights = np.ones(len(coef))
        for _ in range(self.rounds):
            used, weights = weights, np.clip((self.a - np.abs(coef) / knot) / (self.a - 1), 0, 1)
            if np.array_equal(weights, used):
                break
            previous, coef = coef, program.solve(penalty, weights)
            if has_settled(previous, coef):
                break
        return coef
