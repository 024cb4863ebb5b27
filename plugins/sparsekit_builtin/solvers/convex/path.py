"""The LASSO path, for library users."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.lasso import Lasso
from sparsekit_builtin.solvers.convex.subproblem import EngineName


@dataclass(frozen=True, kw_only=True, eq=False)
class LassoPath:
    """LASSO solutions at m penalties, in the user's columns and units."""

    penalties: tk.Array
    """Shape (m,): fractions of the smallest penalty that gives θ = 0."""
    coef: tk.Array
    """Shape (m, d): one row per penalty. For snapshots, (m, d, L)."""
    intercept: tk.Array
    """Shape (m,), or (m, L): 0 unless the problem has one."""
    status: sk.Status
    engine: str | None
    """The engine that ran; None when there was nothing to fit."""

    @property
    def supports(self) -> list[tk.Indices]:
        """The sorted, 0-based support at each penalty."""
        return [np.flatnonzero(row.reshape(len(row), -1).any(axis=1)) for row in self.coef]


def lasso_path(
    problem: sk.Problem, penalties: ArrayLike | None = None, *, engine: EngineName = "auto"
) -> LassoPath:
    """Solve the LASSO at many penalties, each from the solution before it.

    Row i is what `solve(problem, Lasso(penalty=penalties[i]), refit=False)` gives with k unknown.

    Args:
        problem: One vector or snapshots. Its weights, intercept, groups, `normalize` and
            non-negativity apply; its k and noise level play no part.
        penalties: Fractions in (0, 1] of the smallest penalty that gives θ = 0, in any order. By
            default 100 of them, from 1 to 0.01 in equal ratios.
        engine: As for the `lasso` solver.
    """
    lasso, fractions = Lasso(engine=engine), _checked(penalties)
    if objection := lasso.objection(tk.checked_problem(problem)):
        raise sk.IncompatibleSolver(f"The LASSO path {objection}.")
    if problem.is_covariance or problem.max_residual is not None:
        raise sk.IncompatibleSolver("The LASSO path needs the vectors, and takes no max_residual.")
    standard = tk.Standardized(problem)
    work = standard.problem
    coef = np.zeros((len(fractions), problem.n_features, *work.y.shape[1:]), work.y.dtype)
    status, ran = sk.Status.NOTHING_TO_FIT, None
    program = lasso.subproblem(work) if 0 not in work.matrix.shape and work.y.any() else None
    if program is not None and program.largest_penalty > tk.EXACT:
        falling = np.argsort(-fractions, kind="stable")[np.count_nonzero(fractions == 1) :]
        if len(falling):
            rows = program.path(fractions[falling] * program.largest_penalty)
            points, columns, *vectors = entries = rows.nonzero()
            units = (program.units * standard.coef_units)[columns]
            coef[falling[points], standard.columns[columns], *vectors] = rows[entries] * units
        status, ran = program.status, program.stats["engine"]
    offsets = []
    for row in coef:
        offset, row[problem.keep] = standard.covariates(None, row)
        offsets.append(offset + np.zeros(work.y.shape[1:]))
    return LassoPath(
        penalties=fractions, coef=coef, intercept=np.array(offsets), status=status, engine=ran
    )


def _checked(penalties: ArrayLike | None) -> tk.Array:
    if penalties is None:
        return np.geomspace(1, 0.01, 100)
    fractions = np.atleast_1d(penalties)
    if fractions.ndim != 1 or fractions.dtype.kind not in "iuf" or not fractions.size:
        raise sk.InvalidOption("penalties must be a flat, non-empty list of real numbers.")
    outside = fractions[~((fractions > 0) & (fractions <= 1))]
    if len(outside):
        raise sk.InvalidOption(
            f"penalties holds {outside[0]}; each must be a fraction, above 0 and at most 1, of the "
            "smallest penalty that gives θ = 0."
        )
    return fractions.astype(float)
