"""One cost that compares supports of different sizes, also when d > n."""

import math

from sparsekit.core.arrays import Indices, energy
from sparsekit.core.fit import EXACT
from sparsekit.core.problem import Problem

RULE = "shortest description (g-prior evidence with a multiplicity penalty)"


def count_chosen(problem: Problem, support: Indices) -> int:
    """Return the k of a support: its groups, or else its columns."""
    return len(support) if problem.groups is None else len(set(problem.groups[support].tolist()))


def support_cost(problem: Problem, support: Indices, rss: float) -> float:
    """Return −2 log of the posterior probability of a support, up to a constant.

    Continuous coefficients get Zellner's g-prior with the best g, which stays finite as the
    support nears n columns, where BIC tends to −∞. Alphabet values are coded directly. Every
    support of one size is equally likely, and size k has probability ∝ 1/(k + 1)².
    """
    n, size = problem.n_measurements, len(support) * problem.n_bands
    k, candidates = count_chosen(problem, support), problem.n_candidates
    choices = math.lgamma(candidates + 1) - math.lgamma(k + 1) - math.lgamma(candidates - k + 1)
    prior = 2 * choices + 4 * math.log(k + 1)

    total = energy(problem.y)
    rss = max(rss, EXACT**2 * total)
    copies = problem.n_snapshots * (2 if problem.is_complex else 1)
    variance = None
    if problem.noise_std is not None:  # As a sum over the columns of y, like `rss`.
        variance = max(problem.noise_std**2 * problem.snapshots.shape[1], EXACT**2 * total)

    alphabet = problem.alphabet
    if alphabet is not None:
        values = 2 * size * problem.n_snapshots * math.log(len(alphabet))
        return prior + values + copies * (n * math.log(rss) if variance is None else rss / variance)

    signal = (total - rss) / size if size else 0.0
    if variance is not None:
        if signal <= variance:
            return prior + copies * total / variance
        return prior + copies * (rss / variance + size * (1 + math.log(signal / variance)))
    if size >= n or signal <= rss / (n - size):
        return prior + copies * n * math.log(total / n)
    return prior + copies * (size * math.log(signal) + (n - size) * math.log(rss / (n - size)))
