"""Gibbs sweeps with Gaussian coefficients integrated out.

With A the chosen columns and C = (AᴴA + ridge·I)⁻¹, a replica keeps C·[AᴴX AᴴY I]. Adding or
removing a column changes that, and each candidate's room and correlation, by rank one. All
candidates have the same number of columns, and column a of candidate g is at a·candidates + g.
"""

import math
from typing import NamedTuple

import numpy as np

from sparsekit.analysis.posterior.gibbs import (
    EMPTY,
    Likelihood,
    Sweep,
    draw,
    log_likelihood,
    odds_of_empty,
)
from sparsekit.core.arrays import Array, Indices
from sparsekit.core.jit import kernel


class Model(NamedTuple):
    """The constants of the posterior."""

    likelihood: Likelihood
    ridge: float
    """Noise variance over prior variance."""
    volume_weight: float
    empty_odds: Array


class Replicas(NamedTuple):
    """Each array has one entry per replica and band."""

    table: Array
    """C·[AᴴX AᴴY I], with a row for each column of each slot."""
    room: Array
    """Shape (width, width, candidates): the Gram matrix of what A does not explain of each."""
    slopes: Array
    """Shape (snapshots, columns): the correlations with the residuals."""
    totals: Array
    """The misfit (RSS plus the prior's penalty) and log det(I + AᴴA / ridge)."""


@kernel
def fill(model: Model, gram: Array, state: Replicas, slots: Array) -> None:
    """Put the slots' contents into replicas that are empty."""
    for r in range(len(slots)):
        for slot in range(slots.shape[1]):
            _insert(model, gram, state, r, slots[r], slot)


@kernel
def sweep(
    model: Model,
    gram: Array,
    state: Replicas,
    trial: Replicas,
    sweep: Sweep,
    replicas: Indices,
) -> None:
    """Redraw every slot of these replicas, and set their log likelihoods.

    Most draws change nothing, so a slot is first emptied in `trial`, which has only its rows.
    """
    width, n_candidates = state.room.shape[3:]
    slots, heats, uniforms, tally, fits = sweep
    scores, misfits = np.empty(n_candidates + 1), np.empty(n_candidates + 1)
    zero = len(trial.table) - 1  # A literal would have `_remove` compiled once for each use.
    for r in replicas:
        for slot in range(slots.shape[1]):
            held = slots[r, slot]
            for band in range(state.table.shape[1]):
                _copy(state.table[r, band, slot * width :], trial.table[0, band])
            _copy(state.room[r], trial.room[0])
            _copy(state.slopes[r], trial.slopes[0])
            _copy(state.totals[r], trial.totals[0])
            if held != EMPTY:
                _remove(model, trial, zero, slot, slot * width)
            _score(model, trial, heats[r], misfits, scores)
            for other in range(slots.shape[1]):
                if other != slot and slots[r, other] != EMPTY:
                    scores[slots[r, other]] = -np.inf
            scores[-1] += odds_of_empty(model.empty_odds, slots[r], slot)
            slots[r, slot] = draw(scores, uniforms[r, slot], tally, heats[r] == 1)
            if slots[r, slot] != held:
                if held != EMPTY:
                    _remove(model, state, r, slot, zero)
                _insert(model, gram, state, r, slots[r], slot)
        fits[r] = log_likelihood(model.likelihood, state.totals[r, 0])
        fits[r] -= model.volume_weight * state.totals[r, 1]


@kernel
def _copy(source: Array, target: Array) -> None:
    flat_source, flat_target = source.reshape(source.size), target.reshape(target.size)
    for j in range(len(flat_target)):
        flat_target[j] = flat_source[j]


@kernel
def _score(model: Model, trial: Replicas, heat: float, misfits: Array, scores: Array) -> None:
    """Set the log odds of adding each candidate, or none. This uses `trial` up."""
    _, n_bands, width, _, count = trial.room.shape
    room, slopes = trial.room[0], trial.slopes[0]
    for g in range(count + 1):
        misfits[g], scores[g] = trial.totals[0, 0], 0.0
    for band in range(n_bands):
        for a in range(width):  # Gaussian elimination, for all candidates at once.
            pivots = room[band, a, a]
            for g in range(count):
                pivots[g] = max(pivots[g].real, 0.0) + model.ridge
                scores[g] -= model.volume_weight * math.log(pivots[g].real / model.ridge)
            for snapshot in range(slopes.shape[1]):
                own = slopes[band, snapshot, a * count :]
                for g in range(count):
                    misfits[g] -= (own[g].real ** 2 + own[g].imag ** 2) / pivots[g].real
                for b in range(a + 1, width):
                    later = slopes[band, snapshot, b * count :]
                    for g in range(count):
                        later[g] -= room[band, b, a, g] * own[g] / pivots[g].real
            for b in range(a + 1, width):
                for c in range(a + 1, width):
                    for g in range(count):
                        shared = room[band, b, a, g] * room[band, a, c, g]
                        room[band, b, c, g] -= shared / pivots[g].real
    for g in range(count + 1):
        scores[g] = heat * (scores[g] + log_likelihood(model.likelihood, misfits[g]))


@kernel
def _insert(model: Model, gram: Array, state: Replicas, r: int, slots: Array, slot: int) -> None:
    _, n_bands, width, _, count = state.room.shape
    n_data = gram.shape[2]
    for a in range(width if slots[slot] != EMPTY else 0):
        column, place = a * count + slots[slot], slot * width + a
        products = gram[:, column]
        for band in range(n_bands):
            table = state.table[r, band]
            new = table[place]
            for j in range(len(new)):
                new[j] = products[band, j] if j < n_data else j - n_data == place
            for row in range(len(table)):
                if row != place and slots[row // width] != EMPTY:
                    overlap = products[band, row % width * count + slots[row // width]]
                    for j in range(len(new)):
                        new[j] -= overlap * table[row, j]
            pivot = max(new[column].real, 0.0) + model.ridge
            _eliminate(state, r, band, place, column, pivot, -1.0)
            state.totals[r, 1] += math.log(pivot / model.ridge)


@kernel
def _remove(model: Model, state: Replicas, r: int, slot: int, first_row: int) -> None:
    """Empty a slot of a table whose rows start at `first_row`."""
    _, n_bands, width, _, count = state.room.shape
    for place in range(slot * width, (slot + 1) * width):
        column = width * count + state.slopes.shape[2] + place
        for band in range(n_bands):
            row = state.table[r, band, place - first_row]
            pivot = row[column].real
            _eliminate(state, r, band, place - first_row, column, pivot, 1.0)
            state.totals[r, 1] += math.log(pivot * model.ridge)
            for j in range(len(row)):
                row[j] = 0


@kernel
def _eliminate(
    state: Replicas, r: int, band: int, place: int, column: int, pivot: float, sign: float
) -> None:
    """Clear `column` from the other rows with row `place`: a column leaves (+1) or enters (−1)."""
    table, room, slopes = state.table[r, band], state.room[r, band], state.slopes[r, band]
    (width, _, count), row, scale = room.shape, table[place], sign / pivot
    for snapshot in range(len(slopes)):
        value = row[width * count + snapshot]
        state.totals[r, 0] += scale * abs(value) ** 2
        for j in range(width * count):
            slopes[snapshot, j] += scale * value * np.conj(row[j])
    for a in range(width):
        for b in range(width):
            left, right = row[a * count :], row[b * count :]
            for g in range(count):
                room[a, b, g] += scale * np.conj(left[g]) * right[g]
    for j in range(len(row)):
        row[j] /= pivot
    for other in range(len(table)):
        link = table[other, column]
        if other != place and link != 0:
            for j in range(len(row)):
                table[other, j] -= link * row[j]
