"""One cost that compares supports of different sizes, also when d > n."""

import math
from collections.abc import Iterable
from itertools import takewhile

from sparsekit.core.arrays import Array, Indices, energy
from sparsekit.core.problem import Problem
from sparsekit.core.subsets.fit import EXACT

RULE = "most probable size (g-prior evidence with a multiplicity penalty)"

_FAVOUR_NOTHING = 5  # Extra prior odds on the empty support: pure noise beats it 1 time in 500.
_NOISE_UNDERSTATED = 1e-4  # The prior chance of it.
_FAINT = 1 / 8  # Of the strength of the support's average column.


def count_chosen(problem: Problem, support: Indices) -> int:
    """Return the k of a support: its groups, or else its columns."""
    return len(support) if problem.groups is None else len(set(problem.groups[support].tolist()))


def largest_k(problem: Problem) -> int:
    """Return the largest size worth trying: beyond it, fits say nothing about the support."""
    rows, candidates = problem.n_measurements // problem.n_bands, problem.n_candidates
    if problem.amplitude_kind == "alphabet":
        return min(candidates, 2 * rows)
    if problem.n_features <= rows:
        return candidates
    return min(candidates, max(1, int(0.75 * rows * candidates / problem.n_features)))


def is_noise(problem: Problem, size: int, rss: float) -> bool:
    """Say whether the declared noise alone could leave this RSS after fitting `size` columns."""
    if not problem.noise_std:
        return False
    fitted = 0 if problem.amplitude_kind == "alphabet" else size * problem.n_bands
    spare = max(problem.n_measurements - fitted, 1)
    spread = 4 * math.sqrt(2 / spare / problem.n_snapshots)
    expected: float = problem.noise_std**2 * spare * problem.snapshots.shape[1]
    return rss <= expected * (1 + spread)


def beyond_chance(problem: Problem, size: int) -> float:
    """Return a relative change in RSS that no one column makes by chance, beside `size` others."""
    # Twice the log-likelihood ratio that the best of d columns reaches by chance, and then some.
    statistic = 4 * math.log(problem.n_features) + 6
    return math.expm1(min(statistic / max(problem.n_measurements - size, 1), 100))


def support_cost(
    problem: Problem,
    support: Indices,
    rss: float,
    losses: Array | None = None,
    *,
    trust_noise: bool = False,
) -> float:
    """Return −2 log of the posterior probability of a support, up to a constant.

    Continuous coefficients get Zellner's g-prior with the best g, which stays finite as the
    support nears n columns, where BIC tends to −∞. Alphabet values are coded directly. Every
    support of one size is equally likely, and size k has probability ∝ 1/(k + 1)², apart from
    a larger share for k = 0.

    `losses` holds the rise in RSS from dropping each column. With it, faint columns earn no
    credit for what they explain.

    A declared noise level has a small chance of being too low. Otherwise such a level would be
    met by adding columns until they interpolate. `trust_noise` rules that chance out, which suits
    a search that is under way: the columns not yet found would pass for more noise.
    """
    cost = _cost_as_declared(problem, support, rss, losses)
    if trust_noise or not problem.noise_std or is_noise(problem, len(support), rss):
        return cost
    n, unknown = problem.n_measurements, problem.replace(noise_std=None)
    # The constant by which the costs with a known and an unknown level differ.
    unit = _variance(problem) * (n if problem.amplitude_kind == "alphabet" else 1)
    chance, d = _NOISE_UNDERSTATED, problem.n_features
    if d <= n:  # A dense square system looks just like noise, and must be the likelier.
        chance = min(chance, 0.01 / (d + 1) ** 2)
    offset = _copies(problem) * n * (1 - math.log(unit)) - 2 * math.log(chance)
    return min(cost, _cost_as_declared(unknown, support, rss, losses) + offset)


def _copies(problem: Problem) -> int:
    return problem.n_snapshots * (2 if problem.is_complex else 1)


def _variance(problem: Problem) -> float:
    """Return the declared variance as a sum over the columns of y, like an RSS."""
    declared: float = (problem.noise_std or 0) ** 2 * problem.snapshots.shape[1]
    return max(declared, EXACT**2 * energy(problem.y))


def _cost_as_declared(
    problem: Problem, support: Indices, rss: float, losses: Array | None
) -> float:
    n, size = problem.n_measurements, len(support) * problem.n_bands
    k, candidates = count_chosen(problem, support), problem.n_candidates
    choices = math.lgamma(candidates + 1) - math.lgamma(k + 1) - math.lgamma(candidates - k + 1)
    prior = 2 * choices + 4 * math.log(k + 1) - (0 if k else 2 * math.log(_FAVOUR_NOTHING))

    total = energy(problem.y)
    rss, copies = max(rss, EXACT**2 * total), _copies(problem)
    # A declared 0 is left to the residual, since such data are still rounded, often to float32.
    variance = _variance(problem) if problem.noise_std else None

    alphabet = problem.alphabet
    if alphabet is not None:
        values = 2 * size * problem.n_snapshots * math.log(len(alphabet))
        return prior + values + copies * (n * math.log(rss) if variance is None else rss / variance)

    spare = n - size
    if problem.noise_std == 0 and not spare and len(support) == problem.n_features:
        spare = 1  # A square system with no noise has one solution, however dense.
    noise = variance or (rss / spare if spare > 0 else math.inf)
    signal = (total - rss) / size if size else 0.0
    if signal <= noise:  # The best g is 0: the support explains no more than any other would.
        return prior + copies * (total / variance if variance else n * math.log(total / n))
    if variance:
        misfit = rss / variance + size * (1 + math.log(signal / variance))
    else:
        misfit = (n - spare) * math.log(signal) + spare * math.log(noise)
    if losses is not None and not problem.is_joint:
        drops = losses.tolist()
        strengths = (
            copies * (drop / variance if variance else spare * math.log1p(drop / rss))
            for drop in sorted(drops)
        )
        prior += _faint_credit(strengths, copies * sum(drops) / size / noise, candidates - k)
    return prior + copies * misfit


def _faint_credit(strengths: Iterable[float], average: float, n_left_out: int) -> float:
    """Sum the likelihood-ratio statistics, lowest first, within chance and far below `average`.

    A Gaussian prior is densest at 0, so on its own it takes the best of the columns left out for
    a tiny true one in about one problem in five. Chance passes the bar here one time in a hundred.
    """
    bar = min(2 * math.log(25 * (n_left_out + 1)), _FAINT * average)
    return sum(takewhile(lambda strength: strength < bar, strengths))
