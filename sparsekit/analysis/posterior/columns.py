"""Gibbs sampling for one vector with continuous amplitudes, under the cost of `solve`."""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from sparsekit.analysis.posterior.gibbs import (
    EMPTY,
    NEGLIGIBLE,
    SHARPEST,
    Sweep,
    from_logs,
    odds_of_empty,
    pick,
)
from sparsekit.core.arrays import Array, Indices
from sparsekit.core.jit import kernel
from sparsekit.core.model import prior
from sparsekit.core.problem import Problem
from sparsekit.core.subsets import tableau
from sparsekit.core.subsets.tableau import Tableau

register_jitable(prior.amplitude_cost)
_evidence_cost = kernel(prior.evidence_cost)

_KNOTS = 96  # Odds are interpolated between this many gains, to about 0.1%,
_STEEPEST = 0.2  # unless their log rises by more than this from one to the next.


class _Model(NamedTuple):
    n_rows: int
    total: float
    variance: float
    """As declared, or 0."""
    weight: float
    """Turns a cost into a log likelihood."""
    sign: float
    empty_odds: Array
    n_held: int
    held_energy: float
    """What the columns that are in every support explain. They share the prior with the rest."""


class ColumnSampler:
    """A slot holds a column, whose coefficient is integrated out. Each replica is a tableau."""

    cost_per_candidate, is_compiled = 4.0, True

    def __init__(
        self, problem: Problem, empty_odds: Array, n_held: int = 0, held_energy: float = 0.0
    ) -> None:
        self.n_choices, n, total = problem.n_features, problem.n_measurements, problem.y_energy
        columns = np.arange(problem.n_features)
        self._gram = tableau.augmented_gram(problem.matrix.unit(), columns, problem.y)
        variance = max(problem.noise_std**2, total / SHARPEST / n) if problem.noise_std else 0.0
        weight = -1.0 if problem.is_complex else -0.5
        self._model = _Model(
            n, total, variance, weight, problem.sign, empty_odds, n_held, held_energy
        )

    def choices(self, support: Array, coef: Array) -> Array:
        return support

    def learn(self, supports: Array) -> None:
        """Every support has its own best g, which leaves nothing to estimate."""

    def start(self, slots: Array) -> None:
        tables = [Tableau.empty(self._gram, len(each), False) for each in slots]
        for table, held in zip(tables, slots, strict=True):
            tableau.load(table, held[held != EMPTY], True)
            held[~np.isin(held, table.members[: table.size[0]])] = EMPTY
        own = zip(*(each[2:] for each in tables), strict=True)
        self._tables = Tableau(self._gram, False, *map(np.stack, own))

    def sweep(self, sweep: Sweep, replicas: Indices) -> None:
        _sweep(self._model, self._tables, sweep, replicas)


@kernel
def _sweep(model: _Model, stacked: Tableau, sweep: Sweep, replicas: Indices) -> None:
    """`stacked` has the replicas along the first axis of all arrays but the Gram matrix."""
    gram, positive, size, members, shares, inverse, correlations, outside, gains = stacked
    slots, heats, uniforms, tally, fits = sweep
    for r in replicas:
        own = size[r], members[r], shares[r], inverse[r], correlations[r], outside[r], gains[r]
        t = Tableau(gram, positive, *own)
        fits[r] = _redraw(model, t, slots[r], heats[r], uniforms[r], tally)


@kernel
def _log_likelihood(model: _Model, size: int, rss: float) -> float:
    n, size = model.n_rows + model.n_held, size + model.n_held
    total, floored = model.total + model.held_energy, max(rss, model.total / SHARPEST)
    return model.weight * _evidence_cost(n, size, n - size, total, floored, model.variance)


@kernel
def _redraw(
    model: _Model, t: Tableau, slots: Array, heat: float, uniforms: Array, tally: Array
) -> float:
    d = len(t.gains)
    # Until the support changes, all empty slots have the same odds.
    odds, odds_if_empty, total_if_empty = np.empty(d + 1), np.empty(d + 1), -1.0
    for slot in range(len(slots)):
        held, place = slots[slot], -1
        for i in range(t.size[0]):
            place = i if t.members[i] == held else place
        vacancy = odds_of_empty(model.empty_odds, slots, slot)
        if place >= 0:
            total = _fill_odds(model, t, place, heat, vacancy, odds)
            slots[slot] = pick(odds, total, uniforms[slot], tally, heat == 1)
        else:
            if total_if_empty < 0:
                total_if_empty = _fill_odds(model, t, place, heat, vacancy, odds_if_empty)
            slots[slot] = pick(odds_if_empty, total_if_empty, uniforms[slot], tally, heat == 1)
        if slots[slot] != held:
            total_if_empty = -1.0
            if place >= 0:
                tableau.drop(t, place)
            if slots[slot] != EMPTY:
                tableau.add(t, slots[slot])
    return _log_likelihood(model, t.size[0], t.outside[d])


@kernel
def _fill_odds(
    model: _Model, t: Tableau, place: int, heat: float, vacancy: float, odds: Array
) -> float:
    """Write the odds of each column, and last of none, in a member's place. Return their sum."""
    d, gains = len(t.gains), t.gains
    others, rss = t.size[0], t.outside[d]
    if place >= 0:
        others, rss = others - 1, rss + tableau.drop_cost(t, place)
    tableau.weigh(t, place, math.inf)
    for i in range(t.size[0]):
        gains[t.members[i]] *= i == place
    most = 0.0
    for c in range(d):
        most = max(most, gains[c])
    top = heat * _log_likelihood(model, others + 1, rss - most)
    none = heat * _log_likelihood(model, others, rss) + vacancy
    # The log likelihood is convex in the gain, so its chord shows what stands no chance.
    span = top - heat * _log_likelihood(model, others + 1, rss)
    least = max(most * (1 + NEGLIGIBLE / span), 0.0) if span > 0 and not model.sign else 0.0
    step, count = (most - least) / _KNOTS, 0
    for c in range(d):
        count += gains[c] > least
    last_rise = top - heat * _log_likelihood(model, others + 1, rss - most + step)
    if count > 2 * _KNOTS and last_rise < _STEEPEST and step > 0 and not model.sign:
        top, knots = max(top, none), np.empty(_KNOTS + 2)
        for i in range(len(knots)):
            left = rss - least - i * step
            knots[i] = math.exp(heat * _log_likelihood(model, others + 1, left) - top)
        odds[d] = math.exp(none - top)
        return _interpolate(knots, least, step, gains, odds) + float(odds[d])
    for c in range(d):
        odds[c] = -np.inf
        if gains[c] > least:
            odds[c] = heat * _log_likelihood(model, others + 1, rss - gains[c])
    if model.sign:
        _weigh_signs(model, t, place, others, rss, odds)
    odds[d] = none
    return from_logs(odds)


@kernel
def _interpolate(knots: Array, least: float, step: float, gains: Array, odds: Array) -> float:
    """Write the odds of each gain from those at `least` and every `step` on. Return their sum."""
    total = 0.0
    for c in range(len(gains)):
        at = max(gains[c] - least, 0.0) / step
        i = np.uint32(at)
        odds[c] = (knots[i] + (at - i) * (knots[i + np.uint32(1)] - knots[i])) * (gains[c] > least)
        total += odds[c]
    return total


@kernel
def _weigh_signs(
    model: _Model, t: Tableau, place: int, others: int, rss: float, log_odds: Array
) -> None:
    """Rule out half of each column's prior. The signs of the other members count as settled."""
    d, row = len(t.gains), t.shares[max(place, 0)]
    scale = 1 / t.inverse[place, place].real if place >= 0 else 0.0
    for c in range(d):
        gain = t.gains[c]
        if gain > 0:
            left = max(rss - gain, model.total / SHARPEST) / max(model.n_rows - others - 1, 1)
            correlation = t.correlations[c] + row[c].conjugate() * row[d] * scale
            z = math.sqrt(-model.weight * gain / (model.variance or left))
            log_odds[c] += math.log(math.erfc(-math.copysign(z, correlation.real)) + 1e-300)
