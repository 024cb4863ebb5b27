"""The attempts of a search on a matrix that is too large for a dense copy."""

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.schedule import Stage
from sparsekit_builtin.solvers.search.state import SAMPLED, SearchState

_MOST_SWAPPED = 100  # Weighing every swap takes a product for each chosen column.
_FEW = 2000  # A column with up to this many neighbours has few, however narrow X is.
_SLOW = 0.7  # Errors that fall no faster than this will not uncover further entries.


def needs_products(problem: sk.Problem) -> bool:
    """Whether a pool of columns, or the support itself, would outweigh X."""
    X = problem.matrix
    if not X.is_large or problem.groups is not None:
        return False
    return not (X.holds_columns and problem.alphabet is None and X.can_gather(problem.k or 1))


def is_large_and_in_doubt(state: SearchState) -> bool:
    """Whether X has no dense copy to propagate on, and the best fit is not decisive."""
    return state.problem.matrix.is_large and not state.is_decisive(state.best)


def has_neighbours(state: SearchState) -> bool:
    """Whether each column overlaps only a few others, unlike the common words of a text."""
    X = state.problem.matrix
    if state.problem.groups is not None or not X.is_local:
        return False
    return len(state.cosines) < SAMPLED * max(X.shape[1] // 8, _FEW)


def has_cheap_pool(state: SearchState) -> bool:
    """Whether X is sparse, but its columns overlap too widely for windows."""
    X = state.problem.matrix
    return X.is_local and X.can_gather(state.problem.k or 1) and not has_neighbours(state)


def can_swap(state: SearchState) -> bool:
    """Whether the best fit is in doubt, and has few enough columns to be held as a dense array."""
    size = state.problem.k or len(state.best.support)
    is_small = size <= _MOST_SWAPPED and state.problem.matrix.can_gather(size)
    return is_small and not state.is_decisive(state.best)


def may_be_well_mixed(state: SearchState) -> bool:
    """Whether message passing may find what is missing: it needs columns that are unlike."""
    if not has_neighbours(state):
        return not state.is_decisive(state.best)
    is_coherent = np.count_nonzero(np.abs(state.cosines) > 0.7) > 2 * SAMPLED
    return not is_coherent and not state.is_decisive(state.best)


def working_sets(state: SearchState) -> tk.Fit:
    """Add columns in batches, and swap within windows of neighbours."""
    from sparsekit_builtin.solvers.large.windows import Windows

    problem = state.problem
    fit = state.fit(tk.NO_COLUMNS)
    for latest in Windows(problem).fits():
        fit = latest
        tk.report(problem, fit.support, fit.coef / problem.column_norms[fit.support], fit.rss)
        if state.budget.is_late:
            break
    coef = np.zeros(problem.n_features, fit.coef.dtype)
    coef[fit.support] = fit.coef / problem.column_norms[fit.support]
    support = fit.support
    if problem.k and len(support) != problem.k and not (fit.exact and len(support) < problem.k):
        strengths = tk.Neighbourhood(problem, fit).strengths
        strengths[support] = strengths.max() + np.abs(fit.coef)
        support = np.sort(tk.ranking(problem, strengths)[: problem.k])
    return sk.fit_support(problem, support, coef[support])


def message_passing(state: SearchState, rounds: int = 100) -> tk.Fit:
    """Run vector approximate message passing until the entries that stand out stay the same."""
    from sparsekit_builtin.solvers.large import vamp
    from sparsekit_builtin.solvers.large.denoising import SPARSE

    problem, support, error = state.problem, tk.NO_COLUMNS, np.inf
    for latest in vamp.rounds(problem, SPARSE, state.rng, rounds):
        sizes = np.maximum(latest.seen.real, 0) if problem.sign > 0 else np.abs(latest.seen)
        before, support = support, _outstanding(problem, sizes, latest.error)
        tk.report(problem, support, latest.means[support])
        is_still = len(support) and np.array_equal(support, before)
        if (is_still and error > latest.error > _SLOW * error) or state.budget.is_late:
            break
        error = latest.error
    state.budget.spend(latest.n_products * problem.matrix.cost())
    if problem.k:
        support = np.sort(np.argpartition(-sizes, problem.k - 1)[: problem.k])
    if problem.groups is not None:
        chosen = tk.ranking(problem, sizes)[: problem.k or tk.count_chosen(problem, support)]
        support = tk.columns_of(problem, chosen)
    return sk.fit_support(problem, support, latest.means[support])


def swaps_from_best(state: SearchState) -> tk.Fit:
    """Weigh every single swap."""
    return state.local.polish(state.best.support)


def _outstanding(problem: sk.Problem, sizes: tk.Array, error: float) -> tk.Indices:
    """Return the columns that pay for their place, when each is seen with this error variance."""
    variance = error / (2 if problem.is_complex else 1)
    pool = (sizes > 2 * variance**0.5).nonzero()[0]
    strengths, bar, count = sizes[pool] ** 2 / variance, tk.luck(len(sizes)), -1
    for _ in range(10):
        if len(passed := strengths[strengths > bar]) in (0, count):
            break
        count = len(passed)
        bar = tk.entry_cost(count, len(sizes), passed.mean())
    return np.asarray(pool[strengths > bar])


BY_PRODUCTS = (
    Stage("swap search", swaps_from_best, has_cheap_pool, confirms=False),
    Stage("working sets", working_sets, has_neighbours, confirms=False),
    Stage("vamp", message_passing, may_be_well_mixed, confirms=False),
    Stage("swap search", swaps_from_best, can_swap, confirms=False),
)
