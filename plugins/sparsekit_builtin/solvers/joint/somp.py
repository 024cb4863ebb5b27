"""Simultaneous orthogonal matching pursuit."""

from dataclasses import replace
from functools import partial

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.greedy.fitted import solved_by_pursuit
from sparsekit_builtin.solvers.joint.shared import EVERY_KIND

_MOST_OVERLAPS = 2**28


class SOMP(sk.Solver):
    """Simultaneous OMP: add the column that correlates most with all the residuals, and refit.

    The score of column x is ‖xᴴ·residuals‖₂ / ‖x‖, summed in squares over any bands. A group is
    scored by the residuals' energy within its span. It cannot choose more columns than rows.

    Cotter, Rao, Engan and Kreutz-Delgado, Sparse Solutions to Linear Inverse Problems with
    Multiple Measurement Vectors (2005).
    """

    name = "somp"
    capabilities = EVERY_KIND

    def capabilities_for(self, problem: sk.Problem) -> sk.Capabilities:
        return replace(EVERY_KIND, any_matrix=True) if _by_products(problem) else EVERY_KIND

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        from sparsekit_builtin.solvers.joint.pursuit import Residuals, pursue

        columns = partial(tk.columns_of, problem)
        k = problem.k or tk.largest_k(problem)
        if _by_products(problem):
            k = problem.k or min(k, _MOST_OVERLAPS // problem.n_features)
            tk.check_size("The overlaps of the chosen columns", (k, problem.n_features))
        is_plain = problem.n_bands == 1 and problem.groups is None
        parts = [(None, problem.snapshots)] if is_plain else problem.bands
        bands = [Residuals(problem, X, Y, k) for X, Y in parts]
        # More snapshots than rows are condensed, and the coefficients are then not those of y.
        is_condensed = problem.snapshots.shape[1] > len(problem.y)
        finds_values = is_plain and problem.k is not None and not is_condensed
        steps = pursue(problem, bands, k, removes_last=finds_values)
        if problem.k is None:
            return sk.Estimate(steps=map(columns, steps))
        chosen = max(steps, key=len, default=tk.NO_COLUMNS)
        if not finds_values or bands[0].n_removed < max(len(chosen), 1):
            return sk.Estimate(support=columns(chosen))
        values = bands[0].values().reshape(len(chosen), *problem.y.shape[1:])
        solved = solved_by_pursuit(problem, chosen, values, bands[0].determinant)
        return sk.Estimate(support=chosen, solved=solved)


def _by_products(problem: sk.Problem) -> bool:
    """Say whether X is read in its own form. The bases of groups take a dense copy."""
    return problem.matrix.is_large and problem.groups is None
