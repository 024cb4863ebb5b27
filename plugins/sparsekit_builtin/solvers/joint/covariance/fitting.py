"""Maximum-likelihood powers, on all sources or on a chosen few."""

from dataclasses import replace
from itertools import islice

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance.descent import minimize, steps
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.model import Model

_REFIT_STEPS = 50  # Only a safeguard: a refit starts near its optimum.
_ERRORS = 0.2  # How near a refit comes to its optimum, in standard errors.


def starting_point(model: Model) -> Likelihood:
    """Return a start whose Σ covers the data.

    With no sources and little noise the cost is astronomic, and its quadratic model useless. So
    the noise starts by explaining everything, and is fitted until it nears any declared level.
    """
    point = Likelihood(replace(model, free_noise=True), model.noise_alone())
    for point in islice(steps(point, tolerance=0.02), _REFIT_STEPS):  # noqa: B020
        if model.is_late or (not model.free_noise and (point.noise <= 2 * model.least_noise).all()):
            break
    return point if model.free_noise else with_noise(point, model.least_noise)


def noisiest(point: Likelihood, margin: float) -> Likelihood:
    """Return the fit that calls Σ's least eigenvalue noise, unless it costs `margin` more.

    On a grid of directions Σ_j x_j·x_jᴴ is a multiple of I, so the likelihood cannot tell noise
    from a floor of weak sources.
    """
    model = point.model
    fills_rows = model.sizes[point.active].sum() >= model.n_measurements
    if not (fills_rows and model.is_fine_grid(point.active)):
        return point
    noise = np.array([np.linalg.norm(whitener, 2) ** -2 for whitener in point.whiteners])
    other = _fitted(with_noise(point, noise))
    return point.at(other.params) if other.cost < point.cost + margin else point


def with_noise(point: Likelihood, noise: tk.Array) -> Likelihood:
    """Return the same powers, in a model whose noise variances are fixed at `noise`."""
    return point.at(np.concatenate([point.powers, noise]), point.model.with_noise(noise))


def refitted(point: Likelihood, sources: tk.Indices) -> Likelihood:
    """Return the best fit on `sources` alone, well within its standard errors."""
    return _fitted(point.narrowed(sources)).widened(point.model, sources)


def _fitted(point: Likelihood) -> Likelihood:
    return minimize(point, _ERRORS / np.sqrt(point.model.n_samples), _REFIT_STEPS).point
