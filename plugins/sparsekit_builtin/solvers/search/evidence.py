"""When a fit is so clearly right that further search would be wasted."""

import math
from collections.abc import Callable

import numpy as np

import sparsekit as sk

_MARGIN = 4.0  # The log of the odds by which each test must be passed.
_ALL_BUT = 0.02
_RIDGE = 1e-12


def is_decisive(
    problem: sk.Problem, fit: sk.Fit, rivals_of: Callable[[sk.Fit], tuple[sk.Indices, float]]
) -> bool:
    """Say whether every part of the support is needed, and nothing is missing or in doubt.

    `rivals_of` gives the likeliest replacements, and the least rise in RSS from any swap.
    """
    from scipy.linalg import solve_triangular

    size, groups = len(fit.support), problem.groups
    labels = fit.support if groups is None else groups[fit.support]
    k, spare = len(set(labels.tolist())), problem.n_measurements - size
    if not k or spare < 2 or k < (problem.k or 0):
        return False
    if problem.noise_std and not sk.is_noise(problem, size, fit.rss):
        return False

    A = fit.columns / problem.column_norms[fit.support]
    gram, slopes = A.conj().T @ A + _RIDGE * np.eye(size), sk.correlate(A, problem.y)
    inverse = np.linalg.inv(gram)
    coef = inverse @ slopes
    rss = max(sk.energy(problem.y - A @ coef), sk.EXACT**2 * sk.energy(problem.y))
    weight = spare * (1.0 if problem.is_complex else 0.5)

    # For each m, the m weakest members must explain more than the luckiest m absent ones would.
    members = np.unique(labels, return_inverse=True)[1]
    strengths = np.bincount(members, np.abs(coef) ** 2 / np.abs(inverse.diagonal()))
    order = np.lexsort((members, -strengths[members]))
    try:
        factor = np.linalg.cholesky(gram[np.ix_(order, order)])
    except np.linalg.LinAlgError:
        return False
    parts = np.abs(solve_triangular(factor, slopes[order], lower=True, check_finite=False)) ** 2
    starts = np.flatnonzero(np.diff(members[order], prepend=-1))[::-1]
    explained = np.cumsum(parts[::-1])[size - 1 - starts]
    m = np.arange(1, k + 1)
    # A group also gains by chance from each further column.
    luck = np.cumsum(np.log1p((problem.n_candidates - k) / m)) + 2 * (size - starts - m)
    if (weight * np.log1p(explained / rss) < luck + _MARGIN).any():
        return False
    if groups is not None:  # No group is missing if what is left is small beside the weakest.
        return bool(problem.noise_std) or rss < _ALL_BUT * explained[0]

    rivals, least_loss = rivals_of(fit)
    if weight * least_loss / rss < _MARGIN:
        return False
    B = problem.X.take(rivals, axis=1) / problem.column_norms[rivals]
    B -= A @ (inverse @ sk.correlate(A, B))
    pulls = sk.correlate(B, problem.y)
    if problem.amplitude_kind == "nonnegative":
        pulls = np.maximum(pulls, 0)
    gain = (np.abs(pulls) ** 2 / (sk.column_norms(B) ** 2 + _RIDGE)).max(initial=0)
    return bool(weight * gain / rss < math.log(problem.n_features) + _MARGIN)
