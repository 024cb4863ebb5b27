"""Settle easy problems by greedy pursuit, which needs no n×n matrix."""

import math
from time import perf_counter

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance.dense import gram
from sparsekit_builtin.solvers.joint.covariance.descent import Descent, minimize
from sparsekit_builtin.solvers.joint.covariance.estimate import Choice
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.model import Model, data_level
from sparsekit_builtin.solvers.joint.covariance.pruning import hurdle
from sparsekit_builtin.solvers.joint.pursuit import Residuals, pursue
from sparsekit_builtin.solvers.joint.shared import column_scales

_SAFETY = 2.0  # No swap may help, even if the residuals pulled this many times as hard.
_ENOUGH_EVIDENCE = 20  # With fewer snapshots, weak sources can pass for white noise.
_NOT_WHITE = 8.0  # For white residuals John's statistic has mean 1 and deviation 2, at most.


def decisive_fit(
    problem: sk.Problem, false_alarm: float, deadline: float = math.inf
) -> tk.Fit | None:
    """Return the least-squares fit on the greedy support, if the data leave no doubt about it.

    Every chosen column must be significant, no other may come close to replacing one, and what
    is left must look like noise.
    """
    limit = min(problem.n_measurements // 2, problem.n_features)
    is_plain = problem.groups is None and problem.coordinates is None and problem.n_bands == 1
    if not is_plain or (problem.k or 1) > limit:
        return None
    width, floor = problem.snapshots.shape[1], tk.EXACT**2 * tk.energy(problem.y)
    residuals = Residuals(problem, problem.X, problem.snapshots, problem.k or limit)

    def is_significant(gain: float, size: int, n_left: int) -> bool:
        """Apply the likelihood-ratio test to a column that lowers the RSS by `gain`."""
        noise = residuals.rss / (problem.n_measurements - size)
        ratio = gain / max(width * (problem.noise_std or 0) ** 2 or noise, floor)
        bar = hurdle(false_alarm, n_left, problem.n_snapshots * (1 + problem.is_complex))
        return bool(ratio > 1 and ratio - 1 - math.log(ratio) > bar)

    chosen = np.empty(0, np.intp)
    for chosen in pursue(problem, [residuals], problem.k or limit):
        if perf_counter() > deadline:
            return None
        if problem.k is None and (n_left := problem.n_features - len(chosen)):
            gains = residuals.energies / np.maximum(1 - residuals.inside(), tk.EXACT)
            if not is_significant(gains.max(), len(chosen), n_left):
                break
    fit = sk.fit_support(problem.replace(amplitudes="any"), np.sort(chosen))
    size, losses = len(fit.support), fit.drop_costs
    if losses is None or size < (problem.k or 1):
        return None
    if problem.amplitudes == "nonnegative" and fit.coef.real.reshape(size, -1).mean(1).min() < 0:
        return None
    slopes = _SAFETY * np.sqrt(residuals.energies + floor)
    if len(sk.possible_rivals(problem, fit, slopes, np.sqrt(residuals.inside()), margin=0)):
        return None
    is_clear = is_significant(losses.min(), size, problem.n_features - size + 1)
    return fit if is_clear and _leaves_noise(problem, fit) else None


def _leaves_noise(problem: sk.Problem, fit: tk.Fit) -> bool:
    if fit.exact:
        return True
    if problem.noise_std is not None:
        return tk.is_noise(problem.replace(amplitudes="any"), len(fit.support), fit.rss)
    if problem.k:
        return True
    if problem.n_snapshots < _ENOUGH_EVIDENCE:
        return False
    residual, spare = fit.residual / fit.rss**0.5, problem.n_measurements - len(fit.support)
    unevenness = spare * tk.energy(gram(min(residual, residual.T, key=len))) - 1
    return problem.n_snapshots * unevenness - spare < _NOT_WHITE


def powers_on(
    problem: sk.Problem, fit: tk.Fit, tolerance: float, max_iter: int
) -> tuple[Choice, Descent[Likelihood]]:
    """Maximise the likelihood on the support of `fit` alone, starting from its mean squares."""
    support, unit = fit.support, problem.snapshots.shape[1] * data_level(problem)
    model = Model.of(problem, columns=support)
    sizes = tk.column_norms(fit.coef.reshape(len(support), -1).T) / column_scales(problem)[support]
    noise = model.free_noise * fit.rss / unit / (problem.n_measurements - len(support))
    start = np.append(sizes**2 / unit, np.maximum(noise, model.least_noise))
    found = minimize(Likelihood(model, start), tolerance, max_iter)
    powers = np.bincount(support, found.point.powers, problem.n_features)
    return Choice(support, powers, found.point.noise), found
