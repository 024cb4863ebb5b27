"""Walk among supports at a temperature, and descend from the best of each stretch."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin._kernels.walk import Walker, walk
from sparsekit_builtin.solvers.search.budget import SLICE
from sparsekit_builtin.solvers.search.state import SearchState


class _Prior(NamedTuple):
    ridge: float
    """How tightly coefficients of unit columns are held to their centres."""
    gap: float
    """The distance of the centres from 0, over the coefficients' median size."""
    stretches: int
    """The length of the first walk."""


# Tuned near the recovery threshold, on Gaussian amplitudes and on uniform ones.
_ANY_SIZE, _ALIKE = _Prior(0.001, 0.0, 1), _Prior(0.065, 1.0, 3)
_PACE = 0.2  # The share of steps that move. A slower walk sticks, and a faster leaves the truth.
_SWEEPS = 300  # In a stretch, which then costs several times the descent that follows it.
_GROWTH = 4  # Of the walks' length from turn to turn, so that a hard problem spends most here.
_VISITS = 4  # A walk that has led to its best support this often has nowhere else to go.


def anneal(state: SearchState, start: tk.Indices) -> tk.Fit:
    """Walk under each prior, for longer than the last time unless the size is only a guess."""
    problem, swapping = state.problem, state.swapping
    first = state.fit(swapping.grow(start, max(len(start), 1)))
    if first.exact or not len(first.support):
        return swapping.polish(first.support)
    length = _GROWTH ** state.turns.get("annealing", 0) if problem.k else 1
    # Once wrong supports leave no more than the noise, only the sizes can point to the right one.
    fits_noise = tk.is_noise(problem, len(state.best.support), state.best.rss)
    best = _best_of_walk(state, first, _ANY_SIZE, 1 if fits_noise else length)
    if not _settles(state, best):
        best = min(best, _best_of_walk(state, first, _ALIKE, length), key=lambda fit: fit.rss)
    return swapping.polish(best.support)


def _best_of_walk(state: SearchState, start: tk.Fit, prior: _Prior, length: int) -> tk.Fit:
    """Descend after each stretch. The start does not count, or any walk would confirm it."""
    best, visits = start, 0
    for found in _stretches(state, start, prior, length):
        fit = state.fit(state.swapping.grow(found, len(found)))
        if visits and np.array_equal(fit.support, best.support):
            visits += 1
        elif not visits or fit.rss < best.rss:
            best, visits = fit, 1
        if visits == _VISITS or (best is fit and _settles(state, fit)):
            break
    return best


def _settles(state: SearchState, fit: tk.Fit) -> bool:
    return fit.exact or (state.incumbent.improves(fit, state.best) and state.is_decisive(fit))


def _stretches(
    state: SearchState, start: tk.Fit, prior: _Prior, length: int
) -> Iterator[tk.Indices]:
    """Yield the most probable support of each stretch of one walk."""
    problem, budget, pool, k = state.problem, state.budget, state.swapping.pool, len(start.support)
    members, gram = pool.searchsorted(start.support), state.swapping.gram
    walker = Walker.at(gram, members, prior.ridge, prior.gap, problem.sign > 0)
    budget.spend(gram.size)
    # A step reads a few rows, and a move all of them. Both run at about 40 bytes a nanosecond.
    step_work = (_PACE * k + 3) * walker.shares[0].nbytes / 40
    temperature = (start.rss + prior.ridge * problem.y_energy) / problem.n_measurements
    for _ in range(length * prior.stretches):
        if (steps := int(min(_SWEEPS * k, min(SLICE, budget.left) / step_work))) <= 0:
            return
        temperature = walk(walker, state.rng.random(steps), temperature, _PACE, members)
        budget.spend(steps * step_work)
        yield pool[members]
