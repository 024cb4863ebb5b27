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
_ENOUGH_SNAPSHOTS = 20  # With fewer, weak sources can pass for white noise.
_NOT_WHITE = 8.0  # For white residuals John's statistic has mean 1 and deviation 2, at most.


def decisive_fit(
    problem: sk.Problem, false_alarm: float, deadline: float = math.inf
) -> tk.Fit | None:
    """Return the least-squares fit on the greedy support, if the data leave no doubt about it."""
    if not applies(problem):
        return None
    steps = problem.k or tk.largest_k(problem)
    residuals, chosen = Residuals(problem, None, problem.snapshots, steps), tk.NO_COLUMNS
    for chosen in pursue(problem, [residuals], steps, removes_last=True):
        if perf_counter() > deadline:
            return None
        if problem.k is None:
            gain = np.max(residuals.energies / np.maximum(1 - residuals.inside(), tk.EXACT))
            if not _is_significant(problem, gain, residuals.rss, len(chosen), false_alarm):
                break
    fit = sk.fit_support(problem.replace(amplitudes="any"), np.sort(chosen))
    pulls = np.sqrt(residuals.energies), np.sqrt(residuals.inside())
    return fit if is_beyond_doubt(problem, fit, false_alarm, pulls) else None


def applies(problem: sk.Problem) -> bool:
    """Say whether least squares on single columns can settle this problem."""
    is_plain = problem.groups is None and problem.coordinates is None and problem.n_bands == 1
    return is_plain and (problem.k or 1) < problem.n_measurements


def is_beyond_doubt(
    problem: sk.Problem,
    fit: tk.Fit,
    false_alarm: float,
    pulls: tuple[tk.Array, tk.Array] | None = None,
) -> bool:
    """Say whether each chosen column is significant, no other comes close, and noise is left.

    `pulls` holds each unit column's correlation with the residual and its overlap with the support.
    """
    size, losses = len(fit.support), fit.drop_costs
    if losses is None or not (problem.k or 1) <= size < problem.n_measurements:
        return False
    if problem.amplitudes == "nonnegative" and fit.coef.real.reshape(size, -1).mean(1).min() < 0:
        return False
    if not _is_significant(problem, losses.min(), fit.rss, size, false_alarm):
        return False
    near = tk.Neighbourhood(problem.replace(amplitudes="any"), fit)
    strengths, overlaps = pulls or (near.strengths, near.overlaps)
    strengths = _SAFETY * (strengths + tk.EXACT * problem.y_energy**0.5)
    near.bounds = strengths, overlaps
    if len(rivals := near.rivals(0)):
        # Dropping column i frees one direction, and a rival has `along` of its length there.
        assert fit.inverse
        freed = fit.inverse.root / fit.inverse.lengths[:, None] @ near.basis.conj().T
        along, drops = np.abs(freed @ problem.matrix.unit().columns(rivals)), losses[:, None]
        lengths = 1 - overlaps[rivals] ** 2 + along**2
        if ((along * drops**0.5 + strengths[rivals]) ** 2 >= drops * lengths).any():
            return False
    return _leaves_noise(problem, fit)


def _is_significant(
    problem: sk.Problem, gain: float, rss: float, size: int, false_alarm: float
) -> bool:
    """Apply the likelihood-ratio test to a column that lowers the RSS by `gain`."""
    noise = problem.snapshots.shape[1] * (problem.noise_std or 0) ** 2
    noise = noise or rss / max(problem.n_measurements - size, 1)
    ratio = gain / max(noise, tk.EXACT**2 * problem.y_energy)
    n_samples = problem.n_snapshots * (1 + problem.is_complex)
    bar = hurdle(false_alarm, problem.n_features - size + 1, n_samples)
    return bool(ratio > 1 and ratio - 1 - math.log(ratio) > bar)


def _leaves_noise(problem: sk.Problem, fit: tk.Fit) -> bool:
    if fit.exact:
        return True
    if problem.noise_std is not None:
        return tk.is_noise(problem.replace(amplitudes="any"), len(fit.support), fit.rss)
    if problem.k:
        return True
    # Few snapshots cannot tell many weak sources from noise, but need spare rows to find them.
    if problem.n_snapshots < _ENOUGH_SNAPSHOTS and 3 * len(fit.support) < problem.n_measurements:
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
