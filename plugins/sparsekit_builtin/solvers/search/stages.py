"""The attempts that the search solvers are made of, and the conditions for making them.

Each returns a fit for the schedule to weigh. None loads numba or SciPy before it runs.
"""

from collections.abc import Callable

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.base import Shape
from sparsekit_builtin.solvers.search.rounding import polish_on_alphabet
from sparsekit_builtin.solvers.search.schedule import may_hide_more
from sparsekit_builtin.solvers.search.state import SearchState

_SMALL = 2**12  # Entries of X.
_DOMINANT = 10  # Entries that explain this many times all the rest hide that rest from propagation.
_SHAPES: tuple[Shape, ...] = ("heavy", "flat", "flat", "gaussian", "flat")  # Restarts take turns.
_SHAKE = 0.5  # In log-odds. Much more, and a run is no longer led by the data.
GLANCE = 3
"""Rounds of propagation that are enough for an easy problem."""


def is_in_doubt(state: SearchState) -> bool:
    """Whether the best fit is not decisive."""
    return not state.is_decisive(state.best)


def is_small(state: SearchState) -> bool:
    """Whether a pursuit costs so little that it may run even after a decisive fit."""
    return state.problem.matrix.n_entries <= _SMALL


def is_larger_and_in_doubt(state: SearchState) -> bool:
    """Whether the pursuits have yet to run, and the best fit is not decisive."""
    return not is_small(state) and is_in_doubt(state)


def has_groups(state: SearchState) -> bool:
    """Whether columns enter in groups."""
    return state.problem.groups is not None


def is_nonnegative(state: SearchState) -> bool:
    """Whether single columns have positive amplitudes."""
    return state.problem.sign > 0 and not has_groups(state)


def rest_explains_more(state: SearchState) -> bool:
    """Whether k is unknown, X is tall, and all other columns together add more than noise."""
    return not state.problem.k and not has_groups(state) and state.leaves_only_noise() is False


def can_propagate(state: SearchState) -> bool:
    """Whether the factorisations of expectation propagation fit in what is left of the budget."""
    from sparsekit_builtin.solvers.search.cavities import setup_work

    return "propagation" in vars(state) or setup_work(state.problem) < state.budget.left


def swap_search(state: SearchState) -> tk.Fit:
    """Add the best column k times, then swap."""
    if has_groups(state):
        return state.grouped.polish(tk.NO_COLUMNS)
    return state.swapping.from_nothing()


def from_nnls(state: SearchState) -> tk.Fit:
    """Swap from the support of non-negative least squares."""
    return state.swapping.polish(state.swapping.nonnegative_fit())


def backward_search(state: SearchState) -> tk.Fit:
    """Drop columns from all of X, then swap."""
    return state.swapping.polish(np.arange(state.problem.n_features))


def following(solver: sk.Solver) -> Callable[[SearchState], tk.Fit]:
    """Return the attempt that swaps from another solver's answer, and never ends on a worse one."""

    def attempt(state: SearchState) -> tk.Fit:
        theirs = tk.find_answer(solver, state.problem, state.rng).fit
        state.budget.spend(
            2 * max(len(theirs.support), tk.ALWAYS_TRIED) * state.problem.matrix.cost()
        )
        ours = state.local.polish(theirs.support)
        return theirs if state.incumbent.improves(theirs, ours) else ours

    return attempt


def random_restarts(state: SearchState) -> tk.Fit:
    """Swap from random columns."""
    return state.local.restart(state.rng)


def annealing(state: SearchState) -> tk.Fit:
    """Anneal from where the last attempt ended, or else at a size that it may have missed."""
    from sparsekit_builtin.solvers.search.annealing import anneal

    start = state.latest
    if has_groups(state):
        return state.grouped.anneal(start, state.rng)
    is_dense_guess = len(state.best.support) + 2 < len(start) < tk.largest_k(state.problem)
    if may_hide_more(state) and not is_dense_guess:
        start = state.swapping.grow(start, round(_dense_count(state)))
    return anneal(state, start)


def propagation(state: SearchState, rounds: int = 60) -> tk.Fit:
    """Run expectation propagation; only briefly if all it can do is confirm a decisive fit."""
    return _propagate(state, "gaussian", rounds if is_in_doubt(state) else min(rounds, GLANCE))


def shaken_propagation(state: SearchState, rounds: int = 30) -> tk.Fit:
    """Run it with another slab and shaken prior odds, so that each run can end somewhere else."""
    problem, shape = state.problem, _SHAPES[state.turns.get("ep", 0) % len(_SHAPES)]
    guesses = problem.k is None and problem.alphabet is None
    count = _dense_count(state) if guesses else None
    return _propagate(state, shape, rounds, shaken(state), count)


def shaken(state: SearchState) -> tk.Array:
    """Return random changes to the prior log-odds."""
    return _SHAKE * state.rng.standard_normal(state.problem.n_candidates)


def _propagate(
    state: SearchState,
    shape: Shape,
    rounds: int,
    bias: tk.Array | None = None,
    count: float | None = None,
) -> tk.Fit:
    """Swap from the likeliest columns of one run."""
    problem, (dominant, offset) = state.problem, _dominant(state)
    if problem.k:
        count = problem.k - len(dominant)
    beliefs = state.propagation.run(shape, rounds=rounds, bias=bias, count=count, offset=offset)
    k = round(beliefs.count)
    state.latest = beliefs.likeliest(k) if problem.groups is None else tk.NO_COLUMNS
    if problem.groups is not None:
        ranked = beliefs.likeliest(problem.n_features)
        firsts = np.sort(np.unique(problem.groups[ranked], return_index=True)[1])
        fit = state.grouped.polish(ranked[firsts[:k]])
    elif problem.alphabet is None:
        spare = max(0, min(k // 3 + 1, (problem.n_measurements - k) // 3))
        fit = state.swapping.polish(np.concatenate([dominant, beliefs.likeliest(k + spare)]))
    else:
        fit = polish_on_alphabet(state, state.latest, beliefs.values[state.latest])
    if state.beliefs is None or not state.incumbent.improves(state.best, fit):
        state.beliefs = beliefs
    return fit


def _dominant(state: SearchState) -> tuple[tk.Indices, tk.Array | None]:
    """Return the best fit's entries that dwarf all the rest, and a θ that holds only them."""
    problem, best = state.problem, state.best
    if best.drop_costs is None or problem.alphabet is not None or has_groups(state):
        return tk.NO_COLUMNS, None
    order = best.drop_costs.argsort()
    rising = best.drop_costs[order]
    is_gap = rising > _DOMINANT * (best.rss + rising.cumsum() - rising)
    is_gap[0] &= len(order) != problem.k
    if not is_gap.any():
        return tk.NO_COLUMNS, None
    places, offset = order[is_gap.argmax() :], np.zeros(problem.n_features, best.coef.dtype)
    offset[best.support[places]] = best.coef[places]
    return best.support[places], offset


def _dense_count(state: SearchState) -> float:
    """Guess a k at which greedy steps would find nothing."""
    return float(state.rng.uniform(0.2, 0.65) * tk.largest_k(state.problem))
