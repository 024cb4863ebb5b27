"""Simultaneous orthogonal matching pursuit."""

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.shared import EVERY_KIND


class SOMP(sk.Solver):
    """Simultaneous OMP: add the column that correlates most with all the residuals, and refit.

    The score of column x is ‖xᴴ·residuals‖₂ / ‖x‖, summed in squares over any bands. A group is
    scored by the residuals' energy within its span. It cannot choose more columns than rows.

    Cotter, Rao, Engan and Kreutz-Delgado, Sparse Solutions to Linear Inverse Problems with
    Multiple Measurement Vectors (2005).
    """

    name = "somp"
    capabilities = EVERY_KIND

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        from sparsekit_builtin.solvers.joint.pursuit import Residuals, pursue

        def columns(sources: tk.Indices) -> tk.Indices:
            groups = problem.groups
            return sources if groups is None else np.isin(groups, sources).nonzero()[0]

        k = problem.k or tk.largest_k(problem)
        steps = pursue(problem, [Residuals(problem, X, Y, k) for X, Y in problem.bands], k)
        if problem.k is None:
            return sk.Estimate(steps=map(columns, steps))
        return sk.Estimate(support=columns(max(steps, key=len, default=np.empty(0, np.intp))))
