"""What the Gibbs samplers share.

A support is held in slots, each of which is empty or holds a candidate (a column, or a group).
A sweep redraws every slot in turn, given the others, for each of several replicas.
"""

import math
from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.jit import kernel
from sparsekit.core.model.prior import size_costs
from sparsekit.core.problem import Problem

EMPTY = -1
SHARPEST = 1e10
"""The largest prior variance, in noise variances. Beyond it, rounding decides."""
FAINTEST = 9.0
"""The least, with k unknown. A fainter prior would let any column in for free."""

NEGLIGIBLE = -16.0
"""Log odds against the best choice below which a choice is never drawn."""


class Sweep(NamedTuple):
    """What a sweep reads and writes. All but `tally` have an entry for each replica."""

    slots: Array
    heats: Array
    uniforms: Array
    """One random number for each slot."""
    tally: Array
    """The summed chances of each choice, in the replica whose heat is 1."""
    log_likelihoods: Array


class Likelihood(NamedTuple):
    """Turns a misfit into a log likelihood: linearly, or by its log when the noise is unknown."""

    slope: float
    is_log: bool
    floor: float

    @classmethod
    def of(cls, problem: Problem, noise_variance: float | None) -> "Likelihood":
        """Return the Gaussian likelihood, with an unknown noise level integrated out."""
        half_count = problem.n_snapshots * (1.0 if problem.is_complex else 0.5)
        if noise_variance is None:
            return cls(-half_count * problem.n_measurements, True, SHARPEST**-1.5)
        return cls(-half_count / problem.snapshots.shape[1] / noise_variance, False, -math.inf)


@kernel
def log_likelihood(likelihood: Likelihood, misfit: float) -> float:
    """Return the log likelihood of a misfit, up to a constant."""
    misfit = max(misfit, likelihood.floor)
    return likelihood.slope * (math.log(misfit) if likelihood.is_log else misfit)


def empty_odds(n_slots: int, n_candidates: int, n_held: int = 0) -> Array:
    """Return the prior log odds of an empty slot against one given candidate, by slots in use.

    The prior of a support is shared equally among the ways to put it into the slots. `n_held`
    more candidates are in every support.
    """
    costs = size_costs(n_candidates + n_held)[n_held : n_held + n_slots + 1]
    return np.asarray(np.diff(costs) / 2 + np.log(n_slots - np.arange(n_slots)))


@kernel
def odds_of_empty(odds: Array, slots: Array, slot: int) -> float:
    """Look up `empty_odds` for one slot."""
    in_use = 0
    for other in range(len(slots)):
        in_use += other != slot and slots[other] != EMPTY
    return float(odds[in_use])


@kernel
def draw(scores: Array, uniform: float, tally: Array, is_counted: bool) -> int:
    """Draw an index with these log odds; the last stands for EMPTY. Add the chances to `tally`."""
    return pick(scores, from_logs(scores), uniform, tally, is_counted)


@kernel
def from_logs(scores: Array) -> float:
    """Turn log odds into odds, in place, and return their sum."""
    top, total = -math.inf, 0.0
    for score in scores:
        top = max(top, score)
    if top == -math.inf:
        return 0.0
    for j in range(len(scores)):
        scores[j] = math.exp(scores[j] - top) if scores[j] - top > NEGLIGIBLE else 0.0
        total += scores[j]
    return total


@kernel
def pick(odds: Array, total: float, uniform: float, tally: Array, is_counted: bool) -> int:
    """Do what `draw` does, for odds that add up to `total`."""
    if not total:
        return EMPTY
    for j in range(len(tally) if is_counted else 0):
        tally[j] += odds[j] / total
    if odds[-1] > (1 - uniform) * total:
        return EMPTY
    left, last = uniform * total, 0
    for j in range(len(odds)):
        if odds[j] > 0:
            left, last = left - odds[j], j
            if left < 0:
                break
    return EMPTY if last == len(odds) - 1 else last
