"""Maximum-likelihood powers, on all sources or on a chosen few."""

from dataclasses import replace
from itertools import islice

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance.descent import minimize, steps
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.model import Model

_REFIT_STEPS = 50
_NOISE_REWARD = 4.0  # About the deviance that is given up for the most noise that Σ has room for.


def starting_point(model: Model) -> Likelihood:
    """Return a start whose Σ covers the data.

    With no sources and little noise the cost is astronomic, and its quadratic model useless. So
    the noise starts by explaining everything, and is fitted until it nears any declared level.
    """
    point = Likelihood(replace(model, free_noise=True), model.noise_alone())
    for point in islice(steps(point, tolerance=0.02), _REFIT_STEPS):  # noqa: B020
        if not model.free_noise and (point.noise <= 2 * model.least_noise).all():
            break
    return point if model.free_noise else with_noise(point, model.least_noise)


def noisiest(point: Likelihood) -> Likelihood:
    """Among the fits that are about as good, return the one that calls the most noise.

    On a grid of directions Σ_j x_j·x_jᴴ is a multiple of I, so the likelihood cannot tell noise
    from a floor of weak sources. A slight reward for noise breaks that tie.
    """
    model, n = point.model, point.model.n_measurements
    if model.sizes[point.active].sum() < n or not model.is_fine_grid(point.active):
        return point
    weight = min(_NOISE_REWARD / model.evidence, n / 4)  # From n on, noise would grow for ever.
    levels = n / point.moments[0, model.n_sources :]  # The harmonic mean of Σ's eigenvalues.
    tilted = point.at(point.params, replace(model, noise_reward=(weight, levels)))
    return point.at(minimize(tilted, weight / np.sqrt(n) / 10, _REFIT_STEPS).point.params)


def with_noise(point: Likelihood, noise: tk.Array) -> Likelihood:
    """Return the same powers, in a model whose noise variances are fixed at `noise`."""
    return point.at(np.concatenate([point.powers, noise]), point.model.with_noise(noise))


def refitted(point: Likelihood, sources: tk.Indices, errors: float = 0.2) -> Likelihood:
    """Return the best fit on `sources` alone, to within `errors` standard errors."""
    tolerance = errors / np.sqrt(point.model.evidence)
    best = minimize(point.narrowed(sources), tolerance, _REFIT_STEPS).point
    return best.widened(point.model, sources)


def confined(point: Likelihood, sources: tk.Indices) -> Likelihood:
    """Return `refitted`, in which a chosen source that the fit would silence keeps its power."""
    fit = refitted(point, sources)
    silenced = sources[fit.powers[sources] == 0]
    if not len(silenced):
        return fit
    params = fit.params.copy()
    params[silenced] = point.powers[silenced]
    return fit.at(params)
