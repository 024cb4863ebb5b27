"""Parallel tempering: hot replicas cross between supports that no single swap connects."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sparsekit.analysis.posterior.gibbs import EMPTY
from sparsekit.core.arrays import Array

HEATS = 0.85 ** np.arange(6)
"""The power to which each replica raises the likelihood."""

_FRESH_EVERY = 100  # Sweeps.
_MOST_KEPT = 2000


class Sampler(Protocol):
    """A Gibbs sampler over slots. Choice c stands for candidate c modulo their number."""

    n_choices: int
    cost_per_candidate: float

    def choices(self, support: Array, coef: Array) -> Array: ...
    def learn(self, supports: Array) -> None: ...
    def start(self, slots: Array) -> None: ...
    def sweep(self, slots: Array, heats: Array, uniforms: Array, tally: Array) -> Array: ...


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
    """Replicas that all start from one support, and trade their heats."""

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
        self._by_heat = list(range(len(heats)))

    @property
    def hottest(self) -> Array:
        """The candidates that the hottest replica holds now."""
        return self._candidates(self._slots[self._by_heat[-1]])

    def _candidates(self, slots: Array) -> Array:
        return np.where(slots == EMPTY, EMPTY, slots % self._n_candidates)

    def run(self, n_sweeps: int) -> Sample:
        """Go on for `n_sweeps`."""
        sampler, slots, order = self._sampler, self._slots, self._by_heat
        tally, heats, kept = np.zeros(sampler.n_choices), np.empty(len(order)), []
        gaps = (-np.diff(self._heats)).tolist()
        for sweep in range(n_sweeps):
            if sweep % _FRESH_EVERY == 0:
                sampler.start(slots)
            heats[order] = self._heats
            fits = sampler.sweep(slots, heats, self._rng.random(slots.shape), tally).tolist()
            if sweep % (n_sweeps // _MOST_KEPT + 1) == 0:
                kept.append(slots[order[0]].copy())
            allowances = self._rng.standard_exponential(len(gaps)).tolist()
            for rung in range(sweep % 2, len(gaps), 2):
                if gaps[rung] * (fits[order[rung]] - fits[order[rung + 1]]) < allowances[rung]:
                    order[rung], order[rung + 1] = order[rung + 1], order[rung]
        inclusion = tally.reshape(-1, self._n_candidates).sum(axis=0) / n_sweeps
        return Sample(self._candidates(np.array(kept)), inclusion, np.array(kept))
