"""Multiplicative updates for the reweighted quadratic program, as in Ramesh (2017)."""

from collections.abc import Iterator

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance.descent import (
    Descent,
    backtrack,
    followed,
    moving_params,
)
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.point import TINY

MOST_SOURCES = 5000
"""The update needs all of Q, which takes 200 MB at this size."""

_UPDATES = 500  # For each reweighting.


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
    return model.n_samples / 2 * information, model.n_samples / 2 * b


def minimize(point: Likelihood, tolerance: float, max_iter: int) -> Descent[Likelihood]:
    """Reweight and update in turn. The start has even powers, as the update never leaves 0."""
    model = point.model
    if model.n_sources > MOST_SOURCES:
        raise sk.InvalidOption(
            f"update=multiplicative takes at most {MOST_SOURCES} sources, not {model.n_sources}. "
            "The default update has no such limit."
        )
    point = point.at(model.even_spread())
    return followed(point, _steps(point, tolerance), max_iter)


def _steps(point: Likelihood, tolerance: float) -> Iterator[Likelihood]:
    model, error = point.model, np.inf
    moving = moving_params(model, np.arange(model.n_sources))
    lower = model.lower[moving]
    while error > tolerance:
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
        if (stepped := backtrack(point, goal)) is None:
            return
        moved = np.abs(stepped.params - point.params) * point.slopes[1]
        yield (point := stepped)
        error = np.minimum(point.violations, moved).max()
