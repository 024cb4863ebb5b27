"""Weigh the columns of a fit that is too large for backward elimination."""

from sparsekit.core.arrays import row_sizes
from sparsekit.core.model.prior import entry_cost
from sparsekit.core.problem import Problem
from sparsekit.core.subsets.fit import Fit, fit_support

_MOST_ROUNDS = 10


def pruned(problem: Problem, fit: Fit) -> Fit:
    """Drop the columns that gain less than they cost, refit, and repeat while the fit is large.

    Each column is taken to have the share of its energy outside the others that a random one has.
    """
    for _ in range(_MOST_ROUNDS):
        n, k = problem.n_measurements, len(fit.support)
        if not fit.is_large or fit.exact or k >= n or problem.groups is not None:
            break
        variance = fit.rss / (n - k) / problem.snapshots.shape[1] / (1 + problem.is_complex)
        sizes = row_sizes(fit.coef) * problem.column_norms[fit.support]
        strengths = sizes**2 * (1 - k / n) / variance
        pays = strengths > entry_cost(k, problem.n_features, float(strengths.mean()))
        if pays.all():
            break
        fit = fit_support(problem, fit.support[pays], fit.coef[pays])
    return fit
