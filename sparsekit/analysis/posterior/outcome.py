"""Gibbs sampling under the binomial or Poisson family, by Laplace's approximation."""

import math
from functools import lru_cache

import numpy as np

from sparsekit.analysis.posterior.gibbs import EMPTY, FAINTEST, Sweep, draw, odds_of_empty
from sparsekit.core.arrays import Array, Indices, energy
from sparsekit.core.model.criterion import candidates_of
from sparsekit.core.outcomes.moves import Moves
from sparsekit.core.outcomes.outcome import Outcome, OutcomeFit
from sparsekit.core.solving.selection import columns_of

_REFITTED = 4  # The score test understates a large gain, so this many of the best get a fit.
_REMEMBERED = 2**24  # Numbers in each cache.


class OutcomeSampler:
    """A slot holds a column or a group. Its best candidates are refitted, and the rest scored."""

    is_compiled = False

    def __init__(self, outcome: Outcome, best: OutcomeFit, empty_odds: Array) -> None:
        self._outcome, self._best, self._empty_odds = outcome, best, empty_odds
        problem, (n, size) = outcome.problem, best.design.shape
        self._labels = candidates_of(problem)
        self.n_choices = problem.n_candidates
        self.cost_per_candidate = (5e4 + n * (size + 4) * 4) / self.n_choices + n / 10
        room = _REMEMBERED // (n * (size + 8) + self.n_choices) + 1
        self.fit, self._odds = lru_cache(room)(self._fit), lru_cache(20 * room)(self._weighed)
        self._variance = best.variance

    def choices(self, support: Array, coef: Array) -> Array:
        """Return the slot contents that describe a solver's answer, and fit the prior to it."""
        chosen = np.unique(self._labels[support])
        self.learn(chosen[None])
        return chosen

    def learn(self, supports: Array) -> None:
        """Set the prior variance to what these supports imply (MacKay's fixed-point step)."""
        fits = [self.fit(_key(slots)) for slots in supports]
        power = sum(energy(fit.coef) for fit in fits)
        variance = power / max(sum(fit.determined for fit in fits), 1e-9)
        floor = (FAINTEST if self._outcome.problem.k is None else 1) * self._best.least_variance
        self._variance = min(max(variance, floor), max(self._best.variance * 2, floor))
        self.fit.cache_clear()
        self._odds.cache_clear()

    def start(self, slots: Array) -> None:
        """Every fit starts from the solver's, so no replica has a state."""

    def sweep(self, sweep: Sweep, replicas: Indices) -> None:
        slots, heats, uniforms, tally, fits = sweep
        for r in replicas:
            held, heat = slots[r], heats[r]
            for slot in range(len(held)):
                held[slot] = EMPTY
                odds = self._odds(_key(held))
                scores = heat * odds
                scores[-1] += odds_of_empty(self._empty_odds, held, slot)
                held[slot] = draw(scores, uniforms[r, slot], tally, heat == 1)
                fits[r] = odds[held[slot]]

    def _fit(self, chosen: tuple[int, ...]) -> OutcomeFit:
        support = columns_of(self._outcome.problem, np.array(chosen, np.intp))
        return self._outcome.like(self._best, support, self._variance)

    def _weighed(self, others: tuple[int, ...]) -> Array:
        """Return the log evidence with each candidate added, and last with none."""
        base = self.fit(others)
        gains = Moves(self._outcome, base).evidence_gains() / 2
        gains[list(others)] = -math.inf
        odds = np.append(gains, 0) - self._outcome.evidence(base) / 2
        for j in np.argsort(-gains)[:_REFITTED].tolist():
            if gains[j] > max(gains.max() / 3, 0):
                odds[j] = -self._outcome.evidence(self.fit(tuple(sorted((*others, j))))) / 2
        return np.asarray(odds)


def _key(slots: Array) -> tuple[int, ...]:
    return tuple(sorted(each for each in slots.tolist() if each != EMPTY))
