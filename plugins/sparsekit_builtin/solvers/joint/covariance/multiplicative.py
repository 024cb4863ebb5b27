"""Multiplicative updates for the reweighted quadratic program, as in Ramesh (2017)."""

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance.descent import Descent, backtrack, moving_params
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.point import TINY

MOST_SOURCES = 5000
"""The update needs all of Q, which takes 200 MB at this size."""

_UPDATES = 500


def quadratic_program(point: Likelihood) -> tuple[tk.Array, tk.Array]:
    """Return Q = AᵀW⁻¹A and b = −AᵀW⁻¹r, with the noise taken out of r.

    W is the covariance of the sample covariance's distinct entries at `point`. Entrywise,
    Q = (L/2)·|XᴴΣ⁻¹X|² and b_j = −(L/2)·x_jᴴΣ⁻¹(R − s²I)Σ⁻¹x_j, so W is never formed. Noise
    variances that are free count as further powers, measured from their floor.
    """
    model = point.model
    sources = np.arange(model.n_sources)
    moving = moving_params(model, sources)
    information = next(point.curvatures(sources, exact=False))
    b = point.slopes[0][moving] - information @ (point.params - model.lower)[moving]
    return model.evidence / 2 * information, model.evidence / 2 * b


def minimize(point: Likelihood, tolerance: float, max_iter: int) -> Descent[Likelihood]:
    """Reweight and update in turn. The start has even powers, as the update never leaves 0."""
    model = point.model
    if model.n_sources > MOST_SOURCES:
        raise sk.InvalidOption(
            f"update=multiplicative takes at most {MOST_SOURCES} sources, not {model.n_sources}. "
            "The default update has no such limit."
        )
    point = point.at(model.even_spread())
    costs, moving = [point.cost], moving_params(model, np.arange(model.n_sources))
    lower = model.lower[moving]
    for _ in range(max_iter):
        Q, b = quadratic_program(point)
        # Q has no negative entries, so the update's Q⁻ vanishes and its root is |b|.
        gains, powers = np.maximum(-b, 0), point.params[moving] - lower
        powers = np.maximum(powers, 1e-9 * gains / (Q.diagonal() + TINY))
        for _ in range(_UPDATES):
            powers *= gains / (Q @ powers + TINY)
            if model.is_late:
                break
        goal = point.params.copy()
        goal[moving] = lower + np.where(powers > 1e-100, powers, 0)
        stepped = backtrack(point, goal)
        if stepped is None:
            return Descent(
                point, costs, sk.Status.TIME_LIMIT if model.is_late else sk.Status.CONVERGED
            )
        moved = np.abs(stepped.params - point.params) * point.slopes[1]
        point = stepped
        costs.append(point.cost)
        if np.minimum(point.violations, moved).max() <= tolerance:
            return Descent(point, costs, sk.Status.CONVERGED)
        if model.is_late:
            return Descent(point, costs, sk.Status.TIME_LIMIT)
    return Descent(point, costs, sk.Status.ITERATION_LIMIT)
