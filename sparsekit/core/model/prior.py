"""The one prior, shared by the choice of k, the searches and `uncertainty`.

Costs are −2 log of a probability. Each candidate is in the support with a chance π that is
unknown but at most ½, so that a further column never gains prior weight. Size k is also weighted
by 1/(k + 1)². Continuous amplitudes have Zellner's g-prior with the best g, and the values of an
alphabet are equally likely.
"""

import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

import numpy as np

from sparsekit.core.arrays import Array, frozen

ABOUT_AS_LIKELY = 2 * math.log(20)
"""Odds within 20 to 1, as a difference in cost."""

CHANCE = 0.01
"""How often noise may pass a test of being beyond chance."""

DECISIVE = -2 * math.log(CHANCE)
"""Odds of 100 to 1, as a difference in cost."""

_FAVOUR_NOTHING = 5  # Extra prior odds on the empty support: pure noise beats it 1 time in 500.
_FAINT = 1 / 8  # Of the strength of the support's average column.


@lru_cache(maxsize=8)
def _log_binomials(count: int) -> Array:
    """Return log C(count, k) for k = 0 … count."""
    return frozen(np.append(0, np.log(np.arange(count, 0, -1) / np.arange(1, count + 1)).cumsum()))


@lru_cache(maxsize=8)
def size_costs(n_candidates: int) -> Array:
    """Return the cost of one given support of each size k = 0 … d, up to a constant.

    ∫ π^k (1 − π)^(d − k) dπ over (0, ½) is in proportion to Σ_{j > k} C(d + 1, j) / C(d, k).
    """
    tails = np.logaddexp.accumulate(_log_binomials(n_candidates + 1)[:0:-1])[::-1]
    costs = 2 * (_log_binomials(n_candidates) - tails + tails[0])
    costs += 4 * np.log1p(np.arange(n_candidates + 1))
    costs[0] -= 2 * math.log(_FAVOUR_NOTHING)
    return frozen(costs)


def size_cost(k: int, n_candidates: int) -> float:
    """Return the cost of one given support of k candidates."""
    return float(size_costs(n_candidates)[k])


def amplitude_cost(size: float, strength: float) -> float:
    """Return what `size` Gaussian amplitudes cost when they explain `strength` noise variances.

    If that is less than noise would give, the best g is 0 and the support earns nothing.
    """
    return size * (1 + math.log(strength / size)) if strength > size else strength


def evidence_cost(
    n_rows: int, size: int, spare: int, total: float, rss: float, variance: float
) -> float:
    """Return the Gaussian deviance of a fit that leaves `rss` of `total`, plus `amplitude_cost`.

    A `variance` of 0 stands for an unknown one, which is estimated from the `spare` rows.
    """
    noise = variance if variance else rss / spare if spare > 0 else math.inf
    if not size or total - rss <= size * noise:  # The support explains no more than any would.
        noise = variance if variance else total / n_rows
        return n_rows * math.log(noise) + total / noise
    return n_rows * math.log(noise) + rss / noise + amplitude_cost(size, (total - rss) / noise)


def luck(n_absent: int) -> float:
    """Return the likelihood-ratio statistic that the best of the absent passes by `CHANCE`.

    This is a Bonferroni bound, and the one bar for "beyond chance". One χ² variable passes a high t
    with a probability of about exp(−t/2)/4, and there are absent + 1 ways to choose.
    """
    return 2 * math.log((n_absent + 1) / 4 / CHANCE)


@lru_cache(maxsize=64)
def joint_luck(n_candidates: int, k: int) -> Array:
    """Return `luck` for 1, 2, … k columns together, beside the rest of a support of k."""
    log_ways = np.log1p((n_candidates - k) / np.arange(1, k + 1)).cumsum()
    return frozen(luck(0) + 2 * log_ways)


def faint_below(average: float, n_absent: int) -> float:
    """Return the likelihood-ratio statistic under which a column is faint beside `average`."""
    return float(min(luck(n_absent), _FAINT * average))


def entry_cost(k: int, n_candidates: int, average: float) -> float:
    """Return the likelihood-ratio statistic that a column needs to join k others of that average.

    It is about what one more column adds to the costs here, for a support too large to be weighed
    column by column.
    """
    k = min(k, n_candidates - 1)
    price = size_cost(k + 1, n_candidates) - size_cost(k, n_candidates) + math.log(max(average, 1))
    return max(price, faint_below(average, n_candidates - k))


def faint_credit(strengths: Iterable[float], average: float, n_absent: int) -> float:
    """Sum the likelihood-ratio statistics, lowest first, within chance and far below `average`.

    Adding this to a cost takes back what such columns explain. A Gaussian prior is densest at 0,
    so on its own it takes the best absent column for a tiny true one in one problem in five.
    """
    bar = faint_below(average, n_absent)
    return sum(takewhile(lambda strength: strength < bar, strengths))
