"""Gibbs sampling under the binomial or Poisson family, by Laplace's approximation."""

import math
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from sparsekit.analysis.posterior.gibbs import EMPTY, FAINTEST, Sweep, draw, odds_of_empty
from sparsekit.core.arrays import Array, Indices, energy
from sparsekit.core.model.criterion import candidates_of
from sparsekit.core.outcomes.moves import Moves
from sparsekit.core.outcomes.outcome import Outcome, OutcomeFit
from sparsekit.core.solving.selection import columns_of

_REFITTED = 4  # The score test understates a large gain, so this many of the best get a fit.
_REMEMBERED = 2**24  # Numbers in each cache.

_Support = tuple[int, ...]


class OutcomeSampler:
    """A slot holds a column or a group. Its best candidates are refitted, and the rest scored."""

    is_compiled = False

    def __init__(self, outcome: Outcome, best: OutcomeFit, empty_odds: Array) -> None:
        self._outcome, self._best, self._empty_odds = outcome, best, empty_odds
        problem, (n, size) = outcome.problem, best.design.shape
        self._labels = candidates_of(problem)
        self.n_choices = problem.n_candidates
        self.cost_per_candidate = (5e4 + n * (size + 4) * 4) / self.n_choices + n / 10
        self._room = _REMEMBERED // (n * (size + 8) + self.n_choices) + 1
        self._set_prior(best.variance)

    def _set_prior(self, variance: float) -> None:
        self.fit = lru_cache(self._room)(partial(_fit, self._outcome, self._best, variance))
        self._odds = lru_cache(20 * self._room)(partial(_log_evidence, self._outcome, self.fit))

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
        self._set_prior(min(max(variance, floor), max(self._best.variance * 2, floor)))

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


def _fit(outcome: Outcome, best: OutcomeFit, variance: float, chosen: _Support) -> OutcomeFit:
    return outcome.like(best, columns_of(outcome.problem, np.array(chosen, np.intp)), variance)


def _log_evidence(
    outcome: Outcome, fit: Callable[[_Support], OutcomeFit], others: _Support
) -> Array:
    """Return the log evidence with each candidate added, and last with none."""
    base = fit(others)
    gains = Moves(outcome, base).evidence_gains() / 2
    gains[list(others)] = -math.inf
    odds = np.append(gains, 0) - outcome.evidence(base) / 2
    for j in np.argsort(-gains)[:_REFITTED].tolist():
        if gains[j] > max(gains.max() / 3, 0):
            odds[j] = -outcome.evidence(fit(tuple(sorted((*others, j))))) / 2
    return np.asarray(odds)


def _key(slots: Array) -> _Support:
    return tuple(sorted(each for each in slots.tolist() if each != EMPTY))
