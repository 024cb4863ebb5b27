"""Choose the support from the maximum-likelihood powers."""

from dataclasses import dataclass

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.joint.covariance.fitting import confined
from sparsekit_builtin.solvers.joint.covariance.objectives import Likelihood
from sparsekit_builtin.solvers.joint.covariance.pruning import pruned
from sparsekit_builtin.solvers.joint.covariance.swaps import swapped


@dataclass(frozen=True)
class Choice:
    """The chosen sources, a fit on them alone, and the noise that they leave in each band."""

    sources: sk.Indices
    fit: Likelihood
    noise: sk.Array


def choose(problem: sk.Problem, best: Likelihood, swaps: bool, false_alarm: float) -> Choice:
    """Take the k strongest sources or peaks; with k unknown, all the significant ones."""
    if problem.coordinates is None or not len(best.active):
        fit = _strongest(problem, best, swaps, false_alarm)
        return Choice(fit.active, fit, fit.noise)
    from sparsekit_builtin.solvers.joint.covariance.clusters import clustered

    merged, centres = clustered(problem, best)
    peaks = _strongest(problem, merged, swaps, false_alarm)
    sources = np.sort(centres[peaks.active])
    return Choice(sources, confined(best, sources), peaks.noise)


def _strongest(
    problem: sk.Problem, best: Likelihood, swaps: bool, false_alarm: float
) -> Likelihood:
    if problem.k is None:
        return pruned(best, false_alarm, problem.n_candidates)
    if len(best.active) <= problem.k:
        return best
    sources = np.sort(np.argsort(-best.powers, kind="stable")[: problem.k])
    return swapped(best, sources) if swaps else confined(best, sources)
