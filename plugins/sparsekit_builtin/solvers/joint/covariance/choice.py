"""Choose the support from the maximum-likelihood powers."""

from dataclasses import replace

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance.estimate import Choice
from sparsekit_builtin.solvers.joint.covariance.fitting import noisiest, refitted
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.pruning import hurdles_at, pruned
from sparsekit_builtin.solvers.joint.covariance.swaps import swapped


def choose(problem: sk.Problem, best: Likelihood, swaps: bool, false_alarm: float) -> Choice:
    """Take the k strongest sources or peaks; with k unknown, all the significant ones."""
    if problem.coordinates is not None and len(best.active):
        return _peaks(problem, best, swaps, false_alarm)
    if problem.k is None:
        fit = pruned(best, hurdles_at(best, false_alarm, problem.n_candidates))
    else:
        fit = _strongest(best, problem.k, swaps)
    return Choice(fit.active, fit.powers, fit.noise)


def noise_left(problem: sk.Problem, best: Likelihood, swaps: bool, false_alarm: float) -> tk.Array:
    """Return the noise variances that the support leaves, from a fit in which they are free.

    That fit's own are too low: given the chance, weak sources mimic the noise.
    """
    if problem.k and problem.coordinates is None:
        return choose(problem, best, swaps, false_alarm).noise
    # One broad peak can hide several mimics, so a known k does not replace the tests.
    best = noisiest(best, hurdles_at(best, false_alarm, problem.n_candidates)[0])
    counts = {None, problem.k}
    left = [choose(problem.replace(k=k), best, swaps, false_alarm).noise for k in counts]
    return np.asarray(np.max(left, axis=0))


def _peaks(problem: sk.Problem, fit: Likelihood, swaps: bool, false_alarm: float) -> Choice:
    from sparsekit_builtin.solvers.joint.covariance.clusters import clustered, unsplit

    if problem.k is None:
        hurdles = hurdles_at(fit, false_alarm, problem.n_candidates)
        # An estimated noise level may rise to take the place of a mimic.
        fit = fit.at(fit.params, replace(fit.model, free_noise=problem.noise_std is None))
        fit = unsplit(problem, pruned(fit, hurdles), hurdles)
        if not len(fit.active):
            return Choice(fit.active, fit.powers, fit.noise)
    merged, centres = clustered(problem, fit)
    peaks = pruned(merged, hurdles) if problem.k is None else _strongest(merged, problem.k, swaps)
    sources = np.sort(centres[peaks.active])
    return Choice(sources, _confined(fit, sources).powers, peaks.noise)


def _strongest(best: Likelihood, k: int, swaps: bool) -> Likelihood:
    if len(best.active) <= k:
        return best
    sources = np.sort(np.argsort(-best.powers, kind="stable")[:k])
    return swapped(best, sources) if swaps else _confined(best, sources)


def _confined(point: Likelihood, sources: tk.Indices) -> Likelihood:
    """Refit `sources` alone. One that the fit would silence keeps its power."""
    params = refitted(point, sources).params.copy()
    params[sources] = np.where(params[sources] > 0, params[sources], point.powers[sources])
    return point.at(params)
