"""OMP and OLS for many vectors at once, in blocks that share the Gram matrix."""

from collections.abc import Iterator

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.greedy.picks import (
    FIRST_STEPS,
    SCREENED_SPEED,
    gram_by_rows,
    target_rss,
)

_LOOP_FROM = 200_000  # Entries of X. Above this, screening repays the cost of a loop over `run`.
_CHUNK = 2**19  # Correlations in a block: few enough for the cache, and long work for a thread.

# At its goal, short of it, short of it with an exact fit, and with nothing to do.
_ENDS_WITH_K = np.array(
    [sk.Status.FINISHED, sk.Status.STALLED, sk.Status.EXACT_FIT, sk.Status.NOTHING_TO_FIT], object
)
_ENDS_WITH_TARGET = np.array(
    [sk.Status.CONVERGED, sk.Status.TARGET_MISSED, sk.Status.CONVERGED, sk.Status.NOTHING_TO_FIT],
    object,
)


def pursue_each(
    problem: sk.StandardProblem, least_squares_rule: bool
) -> Iterator[sk.BatchEstimate]:
    """Yield the blocks of `Solver.run_each`, or none if one vector at a time is as good."""
    unit, Y, d = problem.matrix.unit(), problem.y, problem.n_features
    has_end = problem.k is not None or problem.max_residual is not None
    if not has_end or problem.amplitudes != "any" or unit.stored is None:
        return
    (X, scales), k = unit.stored, min(problem.k or d, *unit.shape)
    is_large, passes = X.size >= _LOOP_FROM, (problem.k or FIRST_STEPS) * Y.shape[1]
    would_screen = is_large and not problem.is_complex
    shared = unit.gram_if_repaid(passes / SCREENED_SPEED if would_screen else passes)
    if is_large and shared is None:
        return
    from sparsekit_builtin._kernels.pursuit import pursue

    gram = gram_by_rows(shared, X)
    conjugates, rule = unit.dense().conj(), least_squares_rule
    enough, step = target_rss(problem), max(64, _CHUNK // d)

    def solve_block(start: int) -> sk.BatchEstimate:
        vectors = Y[:, start : start + step]
        rss = tk.column_norms(vectors) ** 2
        is_busy, sizes = rss > max(enough, 0), np.zeros(len(rss), np.intp)
        busy = slice(None) if is_busy.all() else is_busy.nonzero()[0]
        slopes, left, counts = vectors.T[busy] @ conjugates, rss[busy], sizes[busy]
        chosen, fitted = np.empty((len(left), k), np.intp), np.empty((len(left), k), X.dtype)
        found = chosen, fitted, counts, np.empty(0)
        pursue(X, scales, gram, slopes, left, enough, rule, 0.0, *found)

        shape, sizes[busy], rss[busy] = (len(rss), counts.max(initial=0)), counts, left
        columns, values = np.full(shape, -1), np.zeros(shape, X.dtype)
        columns[busy], values[busy] = chosen[:, : shape[1]], fitted[:, : shape[1]]
        values /= problem.column_norms[columns]
        statuses = _statuses(problem, vectors, columns, values, sizes, rss)
        return sk.BatchEstimate(columns=columns, values=values, statuses=statuses)

    yield from tk.in_threads(solve_block, range(0, Y.shape[1], step))


def _statuses(
    problem: sk.StandardProblem,
    vectors: tk.Array,
    columns: tk.Array,
    values: tk.Array,
    sizes: tk.Array,
    rss: tk.Array,
) -> list[sk.Status]:
    """Say why each vector stopped."""
    if problem.max_residual is None:
        is_short = sizes < min(problem.k or 0, *problem.matrix.shape)
        is_idle, words = sizes == 0, _ENDS_WITH_K
    else:
        is_short = rss > target_rss(problem)
        is_idle, words = (sizes == 0) & ~is_short, _ENDS_WITH_TARGET
    ends = is_short.astype(int)
    if len(short := np.flatnonzero(is_short)):  # `rss` has too few digits to show an exact fit.
        coef, Y = np.zeros((problem.n_features + 1, len(short)), values.dtype), vectors[:, short]
        coef[columns[short], np.arange(len(short))[:, None]] = values[short]
        left = tk.column_norms(Y - problem.matrix.times(coef[:-1]))
        ends[short] += left <= np.maximum(tk.EXACT * tk.column_norms(Y), problem.max_residual or 0)
    ends[is_idle] = 3
    statuses: list[sk.Status] = words[ends].tolist()
    return statuses
