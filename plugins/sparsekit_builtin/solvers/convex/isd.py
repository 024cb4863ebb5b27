"""Iterative support detection."""

from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.penalised import PenalisedSolver
from sparsekit_builtin.solvers.convex.subproblem import Subproblem


class ISD(PenalisedSolver):
    """Iterative support detection: lift the ℓ1 penalty from entries that are clearly present.

    Each round sorts |θ| upwards and finds the first gap above jump·max|θ| / (n·min(round, 6)).
    Entries past it get weight 0. The set is rebuilt every round, so mistakes can leave it.

    Wang and Yin, "Sparse signal reconstruction via iterative support detection", SIAM Journal on
    Imaging Sciences 3(3), 2010.
    """

    name = "isd"
    rounds: Annotated[int, sk.Option("Most truncated solves after the LASSO.", ge=1)] = 9
    jump: Annotated[float, sk.Option("How large the first significant gap is.", gt=0)] = 7.0

    def refine(
        self, program: Subproblem, penalty: float, coef: tk.Array, k: int | None
    ) -> tk.Array:
        detected = np.zeros(len(coef), bool)
        for turn in range(1, self.rounds + 1):
            sizes = np.abs(coef)
            gap = self.jump * sizes.max() / (program.n_rows * min(turn, 6))
            previous, detected = detected, _past_first_jump(sizes, gap)
            if not np.array_equal(detected, previous):
                coef = program.solve(penalty, np.where(detected, 0.0, 1.0))
        return coef


def _past_first_jump(sizes: tk.Array, gap: float) -> tk.Array:
    ordered = np.sort(sizes)
    jumps = np.flatnonzero(np.diff(ordered) > gap)
    return np.asarray(sizes > ordered[jumps[0] if len(jumps) else -1])
