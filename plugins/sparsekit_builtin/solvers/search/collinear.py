"""Columns that are nearly dependent, such as two timestamps or the powers of one variable.

A Gram matrix has lost what tells them apart, and often none of them helps without the others. So
the swap search misses them, and this search on the columns themselves takes over.
"""

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.budget import LARGEST_POOL
from sparsekit_builtin.solvers.search.schedule import Stage
from sparsekit_builtin.solvers.search.state import SearchState

_LOST = 1e-10  # The share of a column's energy that a Gram matrix knows to only five digits.
_ALIKE = 0.9  # A wide X is searched only if two columns correlate this much.


def nearly_dependent(state: SearchState) -> tk.Indices:
    """Return the columns that take part in a dependence that is almost, but not quite, exact."""
    state.swapping.widen()
    unit = state.problem.matrix.unit()
    return unit.remember("nearly dependent", lambda: _find(unit, state.problem.n_measurements))


def may_be_collinear(state: SearchState) -> bool:
    """Whether some are, where the Gram matrix is at hand or cheap."""
    problem, d = state.problem, state.problem.n_features
    if problem.groups is not None or problem.alphabet is not None or d > LARGEST_POOL:
        return False
    if tk.is_noise(problem, len(state.best.support), state.best.rss):
        return False
    is_cheap = not problem.k and problem.matrix.cost(d) < state.budget.total / 100
    return (state.swapping.is_complete or is_cheap) and len(nearly_dependent(state)) > 0


def collinear_search(state: SearchState) -> tk.Fit:
    """Add such columns to the best fit, eliminate backwards, and swap."""
    problem, best = state.problem, state.best.support
    spare = max(min(len(problem.y), problem.n_measurements - 1) - len(best), 0)
    fit = state.fit(np.union1d(best, state.rng.permutation(nearly_dependent(state))[:spare]))
    if problem.k is None:
        return state.grouped.polish(state.incumbent.offer(fit).support)
    steps = (step.support for step in tk.eliminate(problem, fit) if len(step.support) <= problem.k)
    return state.grouped.polish(next(steps, best))


STAGE = Stage("collinear search", collinear_search, may_be_collinear, confirms=False, always=True)


def _find(unit: tk.Matrix, n_measurements: int) -> tk.Indices:
    gram, (n, d) = unit.gram(), unit.shape
    sizes = np.abs(gram) - np.eye(d) if n < d else np.zeros((1, d))
    if n < d and sizes.max() < _ALIKE:
        return tk.NO_COLUMNS
    is_parallel = sizes.max(axis=0) > 1 - _LOST
    upper, order = tk.pivoted_cholesky(gram, _LOST)
    suspects, rank = [is_parallel.nonzero()[0]], len(upper)
    if rank < min(n, n_measurements, d):
        spanning, rest = unit.columns(order[:rank]), unit.columns(order[rank:])
        shares = tk.least_squares(spanning, rest)
        is_apart = tk.column_norms(rest - spanning @ shares) > 100 * tk.DEPENDENT
        is_leant_on = (np.abs(shares[:, is_apart]) > _LOST**0.25).any(axis=1)
        suspects += [order[rank:][is_apart], order[:rank][is_leant_on]]
    return np.unique(np.concatenate(suspects))
