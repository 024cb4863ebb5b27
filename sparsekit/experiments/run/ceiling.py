"""Tell a failed search from a hopeless instance: does a wrong answer fit better than the truth?"""

import math

import numpy as np

from sparsekit.core.arrays import Indices, energy
from sparsekit.core.generators import Instance
from sparsekit.core.model.criterion import Criterion
from sparsekit.core.solving.result import Result
from sparsekit.core.subsets.fit import EXACT, fit_support

_TIE = 1e-9  # Fits this close, as a share of the data's energy or of a log-likelihood, are equal.
_NOISE_FLOOR = 1e-8  # As a share of the data's variance: keeps a noiseless covariance invertible.


def beats_truth(instance: Instance, result: Result, exact: bool, refitted: bool) -> bool | None:
    """Say whether maximum likelihood would prefer the result's support to the true one.

    Both are fitted under the declared amplitudes and compared by residual, or by their cost
    when k is hidden, since a larger support always leaves less. Snapshots with free amplitudes
    are compared by Gaussian likelihood, since any n columns fit them exactly; that has no rule
    for a hidden k, and the answer is then None.
    """
    problem = instance.problem
    by_covariance = problem.is_joint and problem.amplitude_kind == "any"
    if by_covariance and problem.k is None:
        return None
    if exact:
        return False
    if by_covariance:
        if len(result.support) != len(instance.support):
            return False
        truth = _covariance_cost(instance, instance.support)
        return _covariance_cost(instance, result.support) < truth - _TIE * (1 + abs(truth))

    support, values = result.support, result.values
    if not refitted:
        support, values = fit_support(problem, support, values)[:2]
    if problem.alphabet is not None and np.count_nonzero(values) < values.size:
        return False  # A refit may leave zeros in a chosen row, which no planted signal has.

    total = energy(problem.y)
    rss = (
        energy(problem.y - problem.matrix.combine(support, values)) * (1 + _TIE) + EXACT**2 * total
    )
    if problem.k is not None and rss >= energy(problem.y - problem.matrix.times(instance.coef)):
        return False  # Even the planted coefficients do as well, which spares most fits.
    fit = fit_support(problem, instance.support, instance.coef[instance.support])
    if problem.k is not None or len(support) == len(instance.support):
        return rss < fit.rss
    found = fit_support(problem, support, values)._replace(rss=rss)
    cost = Criterion(problem).of_fit
    return cost(found) < cost(fit)


def _covariance_cost(instance: Instance, support: Indices) -> float:
    """Return log|Σ| + tr(Σ⁻¹R) for Σ = p·X_S·X_Sᴴ + s²I, with the planted power p and noise s."""
    Y, A = instance.problem.y, instance.problem.matrix.columns(support)
    power = energy(instance.coef) / (len(support) * Y.shape[1])
    noise = max(instance.noise_std**2, _NOISE_FLOOR * energy(Y) / Y.size)
    basis, singular_values, _ = np.linalg.svd(A, full_matrices=False)
    variances = power * singular_values**2 + noise
    inside = basis.conj().T @ Y
    misfit = energy(inside.T / np.sqrt(variances)) + energy(Y - basis @ inside) / noise
    log_det = np.log(variances).sum() + (len(Y) - len(variances)) * math.log(noise)
    return float(log_det + misfit / Y.shape[1])
