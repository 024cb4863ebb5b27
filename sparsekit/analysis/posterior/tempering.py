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

UNSETTLED = 0.3
"""A change in a probability between two stages that shows sampling to be far from done."""

_SETTLED = 0.03
_WORK = 4e8  # Choices weighed at effort 1, in about a second; up to four times that if unsettled.
_FEWEST_SWEEPS, _MOST_SWEEPS = 160, 20_000
_FEWEST_DRAWS = 8000  # Of a slot, which allows a long support fewer sweeps.
_FRESH_EVERY = 100  # Sweeps, after which replicas are rebuilt.
_MOST_KEPT = 2000  # Supports of one stage.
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
    change: float = 0.0
    """The most that a probability moved between the last two stages."""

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
        self._heats, self._start = heats, start
        self._sampler, self._n_candidates, self._rng = sampler, n_candidates, rng
        self._slots = np.full((len(heats), n_slots), EMPTY)
        self._slots[:, : len(start)] = start
        self._by_heat = np.arange(len(heats))
        self._sweep_cost = self._slots.size * sampler.n_choices * sampler.cost_per_candidate

    def settled(self, effort: float) -> Sample:
        """Sample in stages of doubling length, until the last two agree or the work is done."""
        fewest = min(_FEWEST_SWEEPS, _FEWEST_DRAWS / self._slots.shape[1])
        n_sweeps = int(effort * np.clip(_WORK / self._sweep_cost, fewest, _MOST_SWEEPS)) // 16 + 1
        for _ in range(4):  # This also lets the replicas forget where they started.
            supports = self.run(n_sweeps // 4 + 1).supports
            self._sampler.learn(supports[:: len(supports) // 10 + 1])
        later = self.run(n_sweeps)
        for doubling in (2, 4, 8, 16, 32):
            earlier, later = later, self.run(doubling * n_sweeps)
            change = float(np.abs(later.inclusion - earlier.inclusion).max())
            is_clear = change < _SETTLED and not self._is_melted()
            if is_clear or (doubling >= 8 and change < UNSETTLED / 2):
                break
        return Sample(
            np.concatenate([earlier.supports, later.supports]),
            (earlier.inclusion + 2 * later.inclusion) / 3,
            np.concatenate([earlier.choices, later.choices]),
            change,
        )

    def _is_melted(self) -> bool:
        """Say whether the hottest replica has left the start. It may yet find a rival support."""
        start, hottest = map(self._candidates, (self._start, self._slots[self._by_heat[-1]]))
        return bool(np.isin(start, hottest).sum() < 0.8 * len(start))

    def _candidates(self, slots: Array) -> Array:
        return np.where(slots == EMPTY, EMPTY, slots % self._n_candidates)

    def run(self, n_sweeps: int) -> Sample:
        """Go on for `n_sweeps`."""
        sampler, slots, order, rng = self._sampler, self._slots, self._by_heat, self._rng
        heats, fits, tally = np.empty(len(order)), np.empty(len(order)), np.zeros(sampler.n_choices)
        sweep = Sweep(slots, heats, np.empty(slots.shape), tally, fits)
        repaid = int(self._sweep_cost / _REPAYS_THREAD) if sampler.is_compiled else 1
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
