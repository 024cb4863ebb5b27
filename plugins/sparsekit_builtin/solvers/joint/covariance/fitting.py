"""Maximum-likelihood powers, on all sources or on a chosen few, and what follows from them."""

from dataclasses import replace
from itertools import islice

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.joint.covariance.descent import minimize, steps
from sparsekit_builtin.solvers.joint.covariance.model import Model, band_gains
from sparsekit_builtin.solvers.joint.covariance.objectives import Likelihood
from sparsekit_builtin.solvers.joint.shared import per_column

_REFIT_STEPS = 50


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


def with_noise(point: Likelihood, noise: sk.Array) -> Likelihood:
    """Return the same powers, in a model whose noise variances are fixed at `noise`."""
    model = replace(point.model, least_noise=noise, free_noise=False)
    return point.at(np.concatenate([point.powers, noise]), model)


def refitted(point: Likelihood, sources: sk.Indices, errors: float = 0.2) -> Likelihood:
    """Return the best fit on `sources` alone, to within `errors` standard errors."""
    tolerance = errors / np.sqrt(point.model.evidence)
    best = minimize(point.narrowed(sources), tolerance, _REFIT_STEPS).point
    return best.widened(point.model, sources)


def confined(point: Likelihood, sources: sk.Indices) -> Likelihood:
    """Return `refitted`, in which a chosen source that the fit would silence keeps its power."""
    fit = refitted(point, sources)
    silenced = sources[fit.powers[sources] == 0]
    if not len(silenced):
        return fit
    params = fit.params.copy()
    params[silenced] = point.powers[silenced]
    return fit.at(params)


def posterior_mean(problem: sk.Problem, point: Likelihood) -> sk.Array:
    """Return E[θ | y] = ΓXᴴΣ⁻¹y, in the shape that `Estimate.coef` takes."""
    powers = per_column(problem, point.powers)
    used = powers.nonzero()[0]
    shape = (problem.n_bands, problem.n_features, problem.snapshots.shape[1])
    coef, whiteners = (
        np.zeros(shape, problem.X.dtype),
        zip(point.model.bands, point.whiteners, strict=True),
    )
    for index in band_gains(problem).nonzero()[0]:
        (X, Y), (band, whitener) = problem.bands[index], next(whiteners)
        if band.basis is not None:
            whitener = whitener @ band.basis.conj().T
        coef[index, used] = powers[used, None] * sk.correlate(whitener @ X[:, used], whitener @ Y)
    return coef if problem.n_bands > 1 else coef.reshape(-1, *problem.y.shape[1:])


def noise_std(model: Model, noise: sk.Array) -> float:
    """Return the root mean square, over the bands, of the noise in the problem's units."""
    return float(np.sqrt(np.mean(noise * [band.gain for band in model.bands])))
