"""What OMP and OLS share: they differ only in how the next column is scored."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin import _kernels
from sparsekit_builtin.solvers.greedy.fitted import solved_by_pursuit

_SCREEN_FROM = 10_000  # Entries of X. Below this an exact pass is as quick.
_SCREEN_STEPS = 3  # The 16-bit copy costs about as much as two exact passes.
_LOOP_FROM = 200_000  # Entries of X. Above this, screening repays the cost of a loop over `run`.
_CHUNK = 2**17  # Correlations held at once: they stay in cache between the product and the loop.
_FIRST_STEPS = 24


class _Picks(NamedTuple):
    """The columns that a pursuit chose, in turn, and what it saw on the way."""

    order: tk.Indices
    values: tk.Array
    """Their least-squares coefficients at unit norm."""
    volume: float
    """The determinant of their Gram matrix, or 0 if the values were not worked out."""
    slopes: tk.Array
    overlaps: tk.Array
    """With the sizes of `slopes`, the bounds of a `Neighbourhood`."""


class Pursuit(sk.Solver):
    """Add one column at a time, and refit on all that are chosen."""

    capabilities = sk.Capabilities(complex=True, unknown_k=True, any_matrix=True)
    least_squares_rule: ClassVar[bool]

    def capabilities_for(self, problem: sk.Problem) -> sk.Capabilities:
        # The residual that a pursuit follows is that of free amplitudes on single columns.
        is_free = problem.amplitudes == "any" and problem.groups is None
        if problem.max_residual is None or not is_free:
            return self.capabilities
        return replace(self.capabilities, max_residual=True)

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        if problem.k is None and problem.max_residual is None:
            return sk.Estimate(steps=self._growing_supports(problem))
        picks = self._pursue(problem, problem.k or problem.n_features)
        slopes, overlaps = picks.slopes, picks.overlaps
        return sk.Estimate(
            support=picks.order,
            solved=solved_by_pursuit(problem, picks.order, picks.values, picks.volume),
            rivals=lambda fit: sk.possible_rivals(problem, fit, np.abs(slopes), overlaps),
        )

    def neighbourhood(self, problem: sk.StandardProblem) -> tk.Neighbourhood:
        """Take k steps, and return the fit with what they showed of the other columns."""
        picks = self._pursue(problem, problem.k or problem.n_features)
        fit = sk.fit_support(problem, np.sort(picks.order))
        # The refit may drop a column, and the slopes are then those of another residual.
        bounds = np.abs(picks.slopes), picks.overlaps
        return tk.Neighbourhood(
            problem, fit, bounds if len(fit.support) == len(picks.order) else None
        )

    def _growing_supports(self, problem: sk.StandardProblem) -> Iterator[tk.Indices]:
        """Yield the support after each step, taking few more steps than are asked for."""
        done, steps = 0, _FIRST_STEPS
        while done < tk.largest_k(problem):
            order = self._pursue(problem, steps).order
            yield from (order[:size] for size in range(done + 1, len(order) + 1))
            if len(order) < steps:
                return
            done, steps = steps, 3 * steps

    def _pursue(self, problem: sk.StandardProblem, k: int) -> _Picks:
        """Choose up to k columns."""
        unit, y = problem.matrix.unit(), problem.y
        rule, sign, stored = self.least_squares_rule, problem.sign, unit.stored
        if stored is None:
            return _pursue_by_products(problem, k, rule)
        (X, scales), (n, d), enough = stored, unit.shape, _enough(problem)
        k, overlaps = min(k, n, d), np.empty(d)
        columns, values = np.empty((1, k), np.intp), np.empty((1, k), X.dtype)
        # Screening orthogonalises whole columns, which outweighs its passes as k nears d.
        is_worth_screening = n * d >= _SCREEN_FROM and _SCREEN_STEPS <= k <= d / 3
        is_worth_screening &= X.dtype.kind != "c"
        passes = k if problem.max_residual is None else min(k, _FIRST_STEPS)
        gram = unit.gram_if_repaid(passes / 3 if is_worth_screening else passes)
        if is_worth_screening and gram is None:
            screened, slopes = _kernels.screened_pursuit, np.empty(d)
            coarse = unit.remember("16 bits", lambda: screened.packed(X, scales))
            found = columns[0], values[0], slopes, overlaps
            size, volume = screened.pursue_screened(
                X, scales, coarse, y, enough, rule, sign, *found
            )
            if size != screened.TOO_COHERENT:
                return _Picks(columns[0, :size], values[0, :size], volume, slopes, overlaps)

        slopes, sizes = unit.correlate(y), np.empty(1, np.intp)
        start = _by_rows(gram, X), slopes[None], np.array([problem.y_energy])
        volume = _kernels.pursuit.pursue(
            X, scales, *start, enough, rule, sign, columns, values, sizes, overlaps
        )
        return _Picks(columns[0, : sizes[0]], values[0, : sizes[0]], volume, slopes, overlaps)

    def run_each(
        self, problem: sk.StandardProblem, rng: np.random.Generator, refit: bool
    ) -> Iterator[sk.BatchEstimate]:
        unit, Y, d = problem.matrix.unit(), problem.y, problem.n_features
        has_end = problem.k is not None or problem.max_residual is not None
        if not has_end or problem.amplitudes != "any" or unit.stored is None:
            return
        (X, scales), k = unit.stored, min(problem.k or d, *unit.shape)
        is_large, passes = X.size >= _LOOP_FROM, (problem.k or _FIRST_STEPS) * Y.shape[1]
        shared = unit.gram_if_repaid(passes / 3 if is_large and not problem.is_complex else passes)
        if is_large and shared is None:
            return
        gram = _by_rows(shared, X)
        conjugates, rule = unit.dense().conj(), self.least_squares_rule
        enough, step = _enough(problem), max(64, _CHUNK // d)

        def solve_block(start: int) -> sk.BatchEstimate:
            vectors = Y[:, start : start + step]
            rss = tk.column_norms(vectors) ** 2
            is_busy, sizes = rss > max(enough, 0), np.zeros(len(rss), np.intp)
            busy = slice(None) if is_busy.all() else is_busy.nonzero()[0]
            slopes, left, counts = vectors.T[busy] @ conjugates, rss[busy], sizes[busy]
            chosen, fitted = np.empty((len(left), k), np.intp), np.empty((len(left), k), X.dtype)
            found = chosen, fitted, counts, np.empty(0)
            _kernels.pursuit.pursue(X, scales, gram, slopes, left, enough, rule, 0.0, *found)

            shape, sizes[busy], rss[busy] = (len(rss), counts.max(initial=0)), counts, left
            columns, values = np.full(shape, -1), np.zeros(shape, X.dtype)
            columns[busy], values[busy] = chosen[:, : shape[1]], fitted[:, : shape[1]]
            values /= problem.column_norms[columns]
            statuses = _statuses(problem, vectors, columns, values, sizes, rss)
            return sk.BatchEstimate(columns=columns, values=values, statuses=statuses)

        yield from tk.in_threads(solve_block, range(0, Y.shape[1], step))


# At its goal, short of it, short of it with an exact fit, and with nothing to do.
_ENDS_WITH_K = np.array(
    [sk.Status.FINISHED, sk.Status.STALLED, sk.Status.EXACT_FIT, sk.Status.NOTHING_TO_FIT], object
)
_ENDS_WITH_TARGET = np.array(
    [sk.Status.CONVERGED, sk.Status.TARGET_MISSED, sk.Status.CONVERGED, sk.Status.NOTHING_TO_FIT],
    object,
)


def _enough(problem: sk.StandardProblem) -> float:
    """Return the RSS at which a pursuit stops."""
    return -np.inf if problem.max_residual is None else min(problem.max_residual, 1e150) ** 2


def _by_rows(gram: tk.Array | None, X: tk.Array) -> tk.Array:
    """Return the Gram matrix with Xᴴx_j in row j, or an empty one if rows are to be computed."""
    # Read-only like the cached one, so that the kernel compiles once.
    return tk.frozen(np.empty((0, 0), X.dtype) if gram is None else gram.conj())


def _pursue_by_products(problem: sk.StandardProblem, k: int, least_squares_rule: bool) -> _Picks:
    """Do what `pursue` does, on a matrix that compiled code cannot read: one product a step."""
    unit, order = problem.matrix.unit(), []
    shape = min(k if problem.max_residual is None else _FIRST_STEPS, *unit.shape), unit.shape[0]
    tk.check_size("The basis of the chosen columns", shape)
    basis, residual = np.empty(shape, unit.dtype), problem.y.copy()
    correlations, outside = unit.correlate(problem.y), np.ones(problem.n_features)
    for size in range(min(k, *unit.shape)):
        strengths = problem.sign * correlations.real if problem.sign else np.abs(correlations)
        strengths[(outside <= tk.DEPENDENT) | (strengths <= tk.EXACT * problem.y_energy**0.5)] = 0
        if not strengths.any() or tk.energy(residual) <= _enough(problem):
            break
        if size == len(basis):
            tk.check_size("The basis of the chosen columns", (2 * size, unit.shape[0]))
            basis = np.concatenate([basis, basis])
        if least_squares_rule and size < len(residual) - 1:
            strengths /= np.sqrt(np.maximum(outside, tk.DEPENDENT))
        order.append(strengths.argmax())
        new = unit.columns(np.array(order[-1:]))[:, 0]
        for _ in range(2):  # The second pass restores orthogonality when the first removed most.
            new -= (basis[:size] @ new.conj()).conj() @ basis[:size]
        basis[size] = new / tk.energy(new) ** 0.5
        along = unit.correlate(basis[size])
        step = np.vdot(basis[size], residual)
        residual -= step * basis[size]
        correlations -= step * along
        outside -= np.abs(along) ** 2
        outside[order[-1]] = 0
        tk.report(problem, np.sort(order), rss=tk.energy(residual))
    overlaps = np.sqrt((1 - outside).clip(0, 1))
    return _Picks(np.array(order, np.intp), np.zeros(len(order)), 0.0, correlations, overlaps)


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
        is_short = rss > _enough(problem)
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
