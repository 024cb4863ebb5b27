"""Parallel tempering: hot replicas cross between supports that no single swap connects."""

from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from sparsekit.analysis.posterior.gibbs import EMPTY, Sweep
from sparsekit.core.arrays import Array, Indices
from sparsekit.core.jit import kernel
from sparsekit.core.parallel import cores_for_one_call, thread_team

HEATS = 0.85 ** np.arange(6)
"""The power to which each replica raises the likelihood."""

_FRESH_EVERY = 100  # Sweeps.
_MOST_KEPT = 2000
_REPAYS_THREAD = 4e4  # Choices weighed in a sweep, which take longer than waking a thread.


class Sampler(Protocol):
    """A Gibbs sampler over slots. Choice c stands for candidate c modulo their number."""

    n_choices: int
    cost_per_candidate: float
    is_compiled: bool
    """Whether `sweep` runs without the GIL, so that threads can share the replicas."""

    def choices(self, support: Array, coef: Array) -> Array:
        """Return the slot contents that describe a solver's answer."""

    def learn(self, supports: Array) -> None:
        """Fit what is unknown of the prior to these supports."""

    def start(self, slots: Array) -> None:
        """Build each replica afresh, which clears the rounding that updates pile up."""

    def sweep(self, sweep: Sweep, replicas: Indices) -> None:
        """Redraw every slot of these replicas, and set their log likelihoods."""


@dataclass(frozen=True)
class Sample:
    """What the replica at the true posterior saw."""

    supports: Array
    """One row of candidates per draw, padded with EMPTY."""
    inclusion: Array
    """The probability of each candidate."""
    choices: Array
    """`supports` as the sampler's own choices."""

    @classmethod
    def of_nothing(cls, n_candidates: int) -> "Sample":
        """Return the sample in which the support is always empty."""
        return cls(np.full((1, 1), EMPTY), np.zeros(n_candidates), np.full((1, 1), EMPTY))


class Ladder:
    """Replicas that all start from one support, and trade their heats.

    They are swept on several cores if that pays. All random numbers are drawn here, so the sample
    does not depend on how they are shared out.
    """

    def __init__(
        self,
        sampler: Sampler,
        start: Array,
        n_slots: int,
        n_candidates: int,
        rng: np.random.Generator,
        heats: Array = HEATS,
    ) -> None:
        self._heats = heats
        self._sampler, self._n_candidates, self._rng = sampler, n_candidates, rng
        self._slots = np.full((len(heats), n_slots), EMPTY)
        self._slots[:, : len(start)] = start
        self._by_heat = np.arange(len(heats))
        self.sweep_cost = self._slots.size * sampler.n_choices * sampler.cost_per_candidate

    @property
    def hottest(self) -> Array:
        """The candidates that the hottest replica holds now."""
        return self._candidates(self._slots[self._by_heat[-1]])

    def _candidates(self, slots: Array) -> Array:
        return np.where(slots == EMPTY, EMPTY, slots % self._n_candidates)

    def run(self, n_sweeps: int) -> Sample:
        """Go on for `n_sweeps`."""
        sampler, slots, order, rng = self._sampler, self._slots, self._by_heat, self._rng
        heats, fits, tally = np.empty(len(order)), np.empty(len(order)), np.zeros(sampler.n_choices)
        sweep = Sweep(slots, heats, np.empty(slots.shape), tally, fits)
        repaid = int(self.sweep_cost / _REPAYS_THREAD) if sampler.is_compiled else 1
        n_threads, kept = max(1, min(repaid, len(order), cores_for_one_call())), []
        # Hot replicas move more and take longer, so each thread gets a spread of heats.
        shares, redraw = (
            [order[i::n_threads] for i in range(n_threads)],
            partial(sampler.sweep, sweep),
        )
        with thread_team(n_threads) as call_on_each:
            for done in range(n_sweeps):
                if done % _FRESH_EVERY == 0:
                    sampler.start(slots)
                heats[order] = self._heats
                rng.random(out=sweep.uniforms)
                call_on_each(redraw, shares)
                if done % (n_sweeps // _MOST_KEPT + 1) == 0:
                    kept.append(slots[order[0]].copy())
                allowances = rng.standard_exponential(len(order) - 1)
                _trade_heats(order, self._heats, fits, allowances, done % 2)
        inclusion = tally.reshape(-1, self._n_candidates).sum(axis=0) / n_sweeps
        return Sample(self._candidates(np.array(kept)), inclusion, np.array(kept))


@kernel
def _trade_heats(order: Indices, heats: Array, fits: Array, allowances: Array, first: int) -> None:
    """Let every other pair of neighbours on the ladder swap places, by Metropolis's rule."""
    for rung in range(first, len(order) - 1, 2):
        cold, hot = order[rung], order[rung + 1]
        if (heats[rung] - heats[rung + 1]) * (fits[cold] - fits[hot]) < allowances[rung]:
            order[rung], order[rung + 1] = hot, cold
