"""A rejection-free Gibbs sampler over supports."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sparsekit.analysis.neighbours import AlphabetModel, SlabModel
from sparsekit.core.arrays import Array
from sparsekit.core.criterion import largest_k
from sparsekit.core.problem import Problem

State = tuple[int, ...]

_CACHED_ENTRIES = 4_000_000
_NEVER = 1e-200  # The chance of leaving a state that nothing can follow.


@dataclass(frozen=True)
class Sample:
    """The supports visited, and the time that an ordinary sampler would have spent in each."""

    states: list[State]
    weights: Array
    inclusion: Array
    """The posterior probability of each candidate (a column, or a group)."""
    last: State


@dataclass(frozen=True)
class _Moves:
    cumulative: Array
    """Over the flattened table: the rates of moving to each other state."""
    inclusion: Array
    """Each candidate's chance of being in, with one member at a time redrawn."""


def sample_supports(
    model: AlphabetModel | SlabModel,
    problem: Problem,
    start: State,
    n_steps: int,
    rng: np.random.Generator,
) -> Sample:
    """Walk `n_steps` from `start`.

    A Gibbs step redraws one member, or one more, given the others. Most such steps change
    nothing, so this walk always moves and weights each state by how long it would have lasted.
    """
    n_choices = problem.n_candidates * model.choices_each
    cached = _CACHED_ENTRIES // ((len(start) + 2) * n_choices) + 1
    moves_from = lru_cache(cached)(lambda state: _moves(model, problem, state))
    waits: dict[State, float] = defaultdict(float)
    inclusion, state = np.zeros(problem.n_candidates), start
    for draw in rng.random(n_steps):
        moves = moves_from(state)
        rate = moves.cumulative[-1]
        wait = 1 / max(rate, _NEVER)
        waits[state] += wait
        inclusion += wait * moves.inclusion
        if rate <= _NEVER:
            break
        move = int(moves.cumulative.searchsorted(draw * rate, side="right"))
        leaving, entering = divmod(move, n_choices + 1)
        kept = state[:leaving] + state[leaving + 1 :]
        state = kept if entering == n_choices else tuple(sorted((*kept, entering)))
    weights = np.array(list(waits.values()))
    return Sample(list(waits), weights / weights.sum(), inclusion / weights.sum(), state)


def _moves(model: AlphabetModel | SlabModel, problem: Problem, state: State) -> _Moves:
    table, k, each = model.table(state), len(state), model.choices_each
    members, taken = np.arange(k), np.array(state, np.intp) // each
    # A row may take back its own member's candidate, but no other member's.
    places = taken[:, None] * each + np.arange(each)
    own = table[members[:, None], places]
    table[:, places.ravel()] = -np.inf
    table[members[:, None], places] = own

    if problem.k is None:
        table[:k, -1] -= _log_odds_of_growing(problem, max(k - 1, 0))
        may_grow = problem.is_joint or k < largest_k(problem)
        table[k, :-1] += _log_odds_of_growing(problem, k) if may_grow else -np.inf
    else:
        table[:k, -1] = table[k, :-1] = -np.inf
    swaps = np.exp(table[:k, :-1] - table[:k, :-1].max(axis=1, keepdims=True))
    inclusion = (swaps / swaps.sum(axis=1, keepdims=True)).sum(axis=0)

    rates = np.exp(table - table.max(axis=1, keepdims=True))
    rates /= rates.sum(axis=1, keepdims=True)
    rates[members, list(state)] = rates[k, -1] = 0  # These stay put.
    return _Moves(rates.cumsum(), inclusion.reshape(-1, each).sum(axis=1))


def _log_odds_of_growing(problem: Problem, k: int) -> float:
    """Return the log prior odds of a support of size k + 1 against one of size k.

    Size k has probability ∝ 1/(k + 1)², shared equally among the supports of that size.
    """
    return math.log((k + 1) / max(problem.n_candidates - k, 1) * ((k + 1) / (k + 2)) ** 2)
