"""Gibbs sweeps with Gaussian coefficients integrated out.

With A the chosen columns and C = (AᴴA + ridge·I)⁻¹, a replica keeps C·[AᴴX AᴴY I]. Adding or
removing a column changes that, and each candidate's room and correlation, by rank one.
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


class Layers(NamedTuple):
    """An order of the columns in which a loop can run over all candidates, whatever their widths.

    Candidates are ranked by width. Layer a holds column a of those that have one, so that of the
    candidate of rank g is at `starts[a] + g`. Offsets are unsigned, which lets loops vectorise.
    """

    ranks: Indices
    counts: Indices
    """How many columns each layer has."""
    starts: Array
    pairs: Array
    """Entry (a, b ≤ a) of the Gram matrix of rank g is at `pairs[a, b] + g` of `Replica.room`."""

    @classmethod
    def of(cls, widths: Indices) -> "Layers":
        """Return those of candidates with so many columns each."""
        counts = np.bincount(widths)[:0:-1].cumsum()[::-1].copy()
        entries = np.tril(np.tile(counts, (len(counts), 1)).T)
        starts, pairs = (each.cumsum().reshape(each.shape) - each for each in (counts, entries))
        ranks = np.argsort(-widths, kind="stable").argsort()
        return cls(ranks, counts, starts.astype(np.uint32), pairs.astype(np.uint32))


class Model(NamedTuple):
    """The constants of the posterior."""

    gram: Array
    """Xᴴ[X Y] for each band."""
    layers: Layers
    likelihood: Likelihood
    ridge: float
    """Noise variance over prior variance."""
    volume_weight: float
    empty_odds: Array


class Replica(NamedTuple):
    """The first three have an entry for each band. Stacked, all have one for each replica too."""

    table: Array
    """C·[AᴴX AᴴY I], with a row for each column in use."""
    room: Array
    """For each candidate, the Gram matrix of what A does not explain of it."""
    slopes: Array
    """Shape (snapshots, columns): the correlations with the residuals."""
    totals: Array
    """The misfit (RSS plus the prior's penalty) and log det(I + AᴴA / ridge)."""
    owners: Indices
    """The slot that each row of `table` belongs to, or EMPTY."""
    columns: Indices
    """The column of each such row."""


@kernel
def _replica(stacked: Replica, r: int) -> Replica:
    table, room, slopes, totals, owners, columns = stacked
    return Replica(table[r], room[r], slopes[r], totals[r], owners[r], columns[r])


@kernel
def fill(model: Model, stacked: Replica, slots: Array) -> None:
    """Put the slots' contents into replicas that are empty."""
    for r in range(len(slots)):
        for slot in range(slots.shape[1]):
            _insert(model, _replica(stacked, r), slot, slots[r, slot])


@kernel
def sweep(model: Model, stacked: Replica, trials: Replica, sweep: Sweep, replicas: Indices) -> None:
    """Redraw every slot of these replicas, and set their log likelihoods.

    Most draws change nothing, so a slot is first emptied in a trial, which has only its rows.
    """
    slots, heats, uniforms, tally, fits = sweep
    ranks, likelihood, weight = model.layers.ranks, model.likelihood, model.volume_weight
    trial, scores = _replica(trials, replicas[0]), np.empty(len(ranks) + 1)
    misfits, volumes = np.empty(len(scores)), np.empty(len(scores))
    for r in replicas:
        state = _replica(stacked, r)
        for slot in range(slots.shape[1]):
            held = slots[r, slot]
            _copy_slot(state, slot, trial)
            if held != EMPTY:
                _remove(model, trial, slot, trial.columns)
            _weigh_candidates(model, trial, misfits, volumes)
            for c in range(len(scores)):
                g = ranks[c] if c < len(ranks) else c
                scores[c] = heats[r] * (
                    log_likelihood(likelihood, misfits[g]) - weight * volumes[g]
                )
            for other in range(slots.shape[1]):
                if other != slot and slots[r, other] != EMPTY:
                    scores[slots[r, other]] = -np.inf
            scores[-1] += odds_of_empty(model.empty_odds, slots[r], slot)
            slots[r, slot] = draw(scores, uniforms[r, slot], tally, heats[r] == 1)
            if slots[r, slot] != held:
                _remove(model, state, slot, np.arange(len(state.owners)))
                _insert(model, state, slot, slots[r, slot])
        fits[r] = log_likelihood(likelihood, state.totals[0]) - weight * state.totals[1]


@kernel
def _copy_slot(state: Replica, slot: int, trial: Replica) -> None:
    """Copy a replica with only one slot's rows. `trial.columns` gets the numbers of those rows."""
    count = 0
    for row in range(len(state.owners)):
        if state.owners[row] == slot:
            trial.owners[count], trial.columns[count] = slot, row
            for band in range(len(state.table)):
                _copy(state.table[band, row], trial.table[band, count])
            count += 1
    _copy(state.room.ravel(), trial.room.ravel())
    _copy(state.slopes.ravel(), trial.slopes.ravel())
    trial.totals[0], trial.totals[1] = state.totals[0], state.totals[1]


@kernel
def _copy(source: Array, target: Array) -> None:
    for j in range(len(target)):
        target[j] = source[j]


@kernel
def _weigh_candidates(model: Model, trial: Replica, misfits: Array, volumes: Array) -> None:
    """Set the misfit and the rise in log det from adding each rank, and last none.

    This is Gaussian elimination for all candidates at once, and uses `trial` up.
    """
    _, counts, starts, pairs = model.layers
    for g in range(len(misfits)):
        misfits[g], volumes[g] = trial.totals[0], 0.0
    for band in range(len(trial.room)):
        room, slopes = trial.room[band], trial.slopes[band]
        for a in range(len(counts)):
            own, inverses = starts[a], pairs[a, a]
            for g in range(counts[a]):
                pivot = max(room[inverses + g].real, 0.0) + model.ridge
                volumes[g] += math.log(pivot / model.ridge)
                room[inverses + g] = 1 / pivot
            for s in range(len(slopes)):
                for g in range(counts[a]):
                    slope = slopes[s, own + g]
                    misfits[g] -= (slope.real**2 + slope.imag**2) * room[inverses + g].real
            for b in range(a + 1, len(counts)):
                later, link = starts[b], pairs[b, a]
                for s in range(len(slopes)):
                    for g in range(counts[b]):
                        share = room[link + g] * room[inverses + g].real
                        slopes[s, later + g] -= share * slopes[s, own + g]
                for c in range(a + 1, b + 1):
                    entry, other = pairs[b, c], pairs[c, a]
                    for g in range(counts[b]):
                        share = room[link + g] * room[inverses + g].real
                        room[entry + g] -= share * np.conj(room[other + g])


@kernel
def _insert(model: Model, state: Replica, slot: int, candidate: int) -> None:
    (ranks, counts, starts, _), n_data, place = model.layers, model.gram.shape[2], 0
    for a in range(len(counts)):
        if candidate == EMPTY or ranks[candidate] >= counts[a]:
            return
        while state.owners[place] != EMPTY:
            place += 1
        column = starts[a] + ranks[candidate]
        state.owners[place], state.columns[place] = slot, column
        for band in range(len(state.table)):
            table, products = state.table[band], model.gram[band, column]
            new = table[place]
            for j in range(len(new)):
                new[j] = products[j] if j < n_data else j - n_data == place
            for row in range(len(table)):
                if row != place and state.owners[row] != EMPTY:
                    overlap = products[state.columns[row]]
                    for j in range(len(new)):
                        new[j] -= overlap * table[row, j]
            pivot = max(new[column].real, 0.0) + model.ridge
            _eliminate(model.layers, state, band, place, column, pivot, -1.0)
            state.totals[1] += math.log(pivot / model.ridge)


@kernel
def _remove(model: Model, state: Replica, slot: int, places: Indices) -> None:
    """Empty a slot. `places` holds each row's column of the I in C·[AᴴX AᴴY I]."""
    for row in range(len(state.owners)):
        if state.owners[row] == slot:
            state.owners[row], column = EMPTY, model.gram.shape[2] + places[row]
            for band in range(len(state.table)):
                pivot = state.table[band, row, column].real
                _eliminate(model.layers, state, band, row, column, pivot, 1.0)
                state.totals[1] += math.log(pivot * model.ridge)


@kernel
def _eliminate(
    layers: Layers, state: Replica, band: int, place: int, column: int, pivot: float, sign: float
) -> None:
    """Clear `column` from the other rows with row `place`: a column leaves (+1) or enters (−1)."""
    table, room, slopes = state.table[band], state.room[band], state.slopes[band]
    (_, counts, starts, pairs), row, scale = layers, table[place], sign / pivot
    for s in range(len(slopes)):
        value = row[slopes.shape[1] + s]
        state.totals[0] += scale * abs(value) ** 2
        for j in range(slopes.shape[1]):
            slopes[s, j] += scale * value * np.conj(row[j])
    for a in range(len(counts)):
        for b in range(a + 1):
            entry, left, right = pairs[a, b], starts[a], starts[b]
            for g in range(counts[a]):
                room[entry + g] += scale * np.conj(row[left + g]) * row[right + g]
    for j in range(len(row)):
        row[j] /= pivot
    for other in range(len(table)):
        if other != place and state.owners[other] != EMPTY:
            link = table[other, column]
            for j in range(len(row)):
                table[other, j] -= link * row[j]
