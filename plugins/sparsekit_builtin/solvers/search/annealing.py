"""Walk among supports at a temperature, and descend from the best of each stretch."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.budget import SLICE
from sparsekit_builtin.solvers.search.state import SearchState
from sparsekit_builtin.solvers.search.walk import Walker, walk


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
_GROWTH = 4


def anneal(state: SearchState, start: tk.Indices) -> tk.Fit:
    """Return the best support that walks from `start` lead to."""
    swapping = state.swapping
    best = state.fit(swapping.grow(start, max(len(start), 1)))
    lowest = np.inf  # The start does not count, or a walk that found nothing would confirm it.
    for found in _walks(state, best):
        fit = state.fit(swapping.grow(found, len(found)))
        if lowest > fit.rss:
            best, lowest = fit, fit.rss
            if fit.exact or (state.incumbent.improves(fit, state.best) and state.is_decisive(fit)):
                break
    return swapping.polish(best.support)


def _walks(state: SearchState, start: tk.Fit) -> Iterator[tk.Indices]:
    """Walk under each prior, for longer than the last time unless the size is only a guess."""
    problem = state.problem
    if start.exact or not len(start.support):
        return
    length = _GROWTH ** state.turns.get("annealing", 0) if problem.k else 1
    # Once wrong supports leave no more than the noise, only the sizes can point to the right one.
    is_spent = tk.is_noise(problem, len(state.best.support), state.best.rss)
    yield from _stretches(state, start, _ANY_SIZE, 1 if is_spent else length)
    yield from _stretches(state, start, _ALIKE, length)


def _stretches(
    state: SearchState, start: tk.Fit, prior: _Prior, length: int
) -> Iterator[tk.Indices]:
    """Yield the most probable support of each stretch of one walk."""
    problem, budget, pool, k = state.problem, state.budget, state.swapping.pool, len(start.support)
    members, gram = pool.searchsorted(start.support), state.swapping.gram
    walker = Walker.at(gram, members, prior.ridge, prior.gap, problem.sign > 0)
    budget.spend(gram.size)
    step_work = walker.shares.nbytes * (1 + 12 / k) / 200 + 30
    temperature = (start.rss + prior.ridge * problem.y_energy) / problem.n_measurements
    for _ in range(length * prior.stretches):
        if (steps := int(min(_SWEEPS * k, min(SLICE, budget.left) / step_work))) <= 0:
            return
        temperature = walk(walker, state.rng.random(steps), temperature, _PACE, members)
        budget.spend(steps * step_work)
        yield pool[members]
