"""Prove that a support is the best of its size, or find the one that is."""

import math
from bisect import bisect
from functools import partial

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.budget import LARGEST_POOL, SLICE
from sparsekit_builtin.solvers.search.collinear import nearly_dependent
from sparsekit_builtin.solvers.search.state import SearchState

_LARGEST_STACK = 2**24  # Entries.
_NARROW = 22  # With more columns, a proof for each size takes longer than the other stages.
_TRIFLE = 1e5  # Work that nobody notices.


def _size(state: SearchState) -> int:
    return state.problem.k or tk.count_chosen(state.problem, state.best.support)


def _listing_work(state: SearchState) -> float:
    """Return about how much work it is to weigh every support of the size to be proven."""
    problem, k, d = state.problem, _size(state), state.problem.n_candidates
    if problem.groups is not None:
        return (3e5 + problem.matrix.cost(k)) * min(math.comb(d, k - 1), 10**18)
    sizes = range(1, min(k, 64) + 1) if problem.sign else [k]
    leaves = sum(min(math.comb(d + 1, size), 10**18) for size in sizes)
    return leaves * (2 + 20 * k / d)


def is_trivial(state: SearchState) -> bool:
    """Whether k is given, and the supports are so few that a proof costs next to nothing."""
    problem = state.problem
    if not problem.k or problem.alphabet is not None or problem.n_candidates > 64:
        return False
    return _listing_work(state) < _TRIFLE


def might_finish(state: SearchState) -> bool:
    """Whether bounds can prune, as on a tall X, or else all supports can be listed."""
    if not _size(state) or state.problem.alphabet is not None:
        return False
    return state.is_tall or _listing_work(state) < state.budget.left / 2


def branch_and_bound(state: SearchState, share: float) -> tk.Fit | None:
    """Return the best support of the size of the answer, if a share of the budget finds it."""
    k, allowance = _size(state), max(share * state.budget.left, 2 * _TRIFLE)
    if state.problem.groups is None and state.problem.n_features > LARGEST_POOL:
        return None
    # A Gram matrix cannot tell nearly dependent columns apart, so those need the slower search.
    if state.problem.groups is not None or len(nearly_dependent(state)):
        fit, is_complete = state.grouped.prove(k, allowance)
    else:
        fit, is_complete = _prove_columns(state, state.best, k, allowance)
    if is_complete and state.problem.k is not None:
        state.certainty = sk.Status.OPTIMAL
    return fit


def can_weigh_every_size(state: SearchState) -> bool:
    """Whether k is unknown, and X is so narrow and tall that proofs are quicker than searching."""
    problem = state.problem
    is_plain = problem.k is None and problem.groups is None and problem.alphabet is None
    is_narrow = state.is_tall and problem.n_features <= _NARROW
    return is_plain and is_narrow and not len(nearly_dependent(state))


def every_size(state: SearchState, share: float) -> tk.Fit:
    """Search each size for a fit more probable than the best, and return the most probable."""
    problem, criterion = state.problem, tk.Criterion(state.problem)
    every, best = np.arange(problem.n_features), state.best
    floor = sk.fit_support(problem.replace(amplitudes="any"), every).rss
    stop = state.budget.spent + share * state.budget.left
    for k in range(1, min(problem.n_features, tk.largest_k(problem)) + 1):
        cost, lowest = partial(criterion, every[:k]), criterion.of_fit(best)
        if cost(floor) < lowest:
            start = state.fit(state.swapping.grow(best.support, k))
            levels = np.linspace(floor, start.rss, 256).tolist()
            tie = levels[min(bisect(levels, lowest, key=cost), 255)]  # No worse fit can win.
            fit, is_complete = _prove_columns(state, start, k, stop - state.budget.spent, tie)
            best, rival = (fit, best) if state.incumbent.improves(fit, best) else (best, fit)
            state.incumbent.offer(rival, with_subsets=False)
            if not is_complete:
                return best
    state.certainty = sk.Status.CONVERGED
    return best


def _prove_columns(
    state: SearchState, best: tk.Fit, k: int, allowance: float, rss: float = math.inf
) -> tuple[tk.Fit, bool]:
    from sparsekit_builtin._kernels import branch

    problem, d = state.problem, state.problem.n_features
    if k == 1:
        return state.swapping.polish(tk.NO_COLUMNS) if problem.k else best, True
    gram = state.swapping.gram
    inverse = tk.gram_inverse(gram[:d, :d]) if state.is_tall else None
    if inverse is not None and inverse.diagonal().real.max() * tk.UNRESOLVED > 1:
        inverse = None  # Its bounds could not be trusted.
    if (k - 1) * d * d > _LARGEST_STACK or (inverse is None and _listing_work(state) > allowance):
        return best, False
    # The search's sums of squares are no more accurate than this.
    to_beat = min(best.rss, rss) - tk.DEPENDENT * problem.y_energy
    stack, found = branch.Stack.root(gram, inverse, k), np.zeros(k, np.intp)
    cursor, stop = branch.Cursor(0, True, to_beat, 0), state.budget.spent + allowance
    while cursor.depth >= 0 and state.budget.spent < stop and not state.budget.is_late:
        work = float(min(stop - state.budget.spent, SLICE))
        cursor, left = branch.branch_and_bound(stack, problem.sign > 0, cursor, found, work)
        state.budget.spend(work - left)
    return (state.swapping.polish(found[: cursor.size]) if cursor.size else best), cursor.depth < 0
