"""Choose columns for snapshots whose amplitudes cannot be negative.

Such sources have a mean, so they are correlated, and the covariance does not show their signs. The
measure of a support is what its non-negative fit leaves.
"""

from time import perf_counter

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk


def improved(problem: sk.Problem, support: tk.Indices, size: int, deadline: float) -> tk.Indices:
    """Return the best of `support` and of greedy selection, after single swaps."""
    starts = (sk.fit_support(problem, each) for each in (support, support[:0]))
    best = min((_filled(problem, fit, size, deadline) for fit in starts), key=lambda fit: fit.rss)
    place = 0
    while place < len(best.support) and perf_counter() < deadline:
        rest = sk.fit_support(problem, np.delete(best.support, place))
        swapped = _with_best_column(problem, rest, best.rss)
        best, place = (swapped, 0) if swapped else (best, place + 1)
    return best.support


def _filled(problem: sk.Problem, fit: tk.Fit, size: int, deadline: float) -> tk.Fit:
    while len(fit.support) < size and perf_counter() < deadline:
        if not (larger := _with_best_column(problem, fit, fit.rss)):
            break
        fit = larger
    return fit


def _with_best_column(problem: sk.Problem, fit: tk.Fit, to_beat: float) -> tk.Fit | None:
    """Return the best fit with one more column, if its RSS is below `to_beat`.

    By duality a column gains at most its positive correlations squared, over its energy outside the
    support's span. Columns are tried in the order of that bound, so few need a fit.
    """
    X, best = problem.X, None
    pulls = np.maximum(tk.correlate(X, fit.residual).real, 0).reshape(problem.n_features, -1)
    inside = np.abs(tk.correlate(X, np.linalg.qr(X[:, fit.support])[0])) ** 2
    energies = problem.column_norms**2
    bounds = np.sum(pulls**2, axis=1) / np.maximum(
        energies - inside.sum(axis=1), tk.EXACT * energies
    )
    bounds[fit.support], margin = 0, tk.EXACT * tk.energy(problem.y)
    for column in np.argsort(-bounds)[: len(X)]:
        if fit.rss - bounds[column] > to_beat - margin:
            break
        trial = sk.fit_support(problem, np.sort(np.append(fit.support, column)))
        if trial.rss < to_beat - margin:
            best, to_beat = trial, trial.rss
    return best
