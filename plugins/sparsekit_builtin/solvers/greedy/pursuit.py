"""What OMP and OLS share: they differ only in how the next column is scored."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk

_SCREEN_FROM = 10_000  # Entries of X. Below this an exact pass is as quick.
_SCREEN_STEPS = 3  # The 16-bit copy costs about as much as two exact passes.
_LOOP_FROM = 200_000  # Entries of X. Above this, screening repays the cost of a loop over `run`.
_LARGEST_GRAM = 2**26  # Entries.
_CHUNK = 2**17  # Correlations held at once: they stay in cache between the product and the loop.
_FIRST_STEPS = 24


class Pursuit(sk.Solver):
    """Add one column at a time, and refit on all that are chosen."""

    capabilities = sk.Capabilities(complex=True, unknown_k=True, any_matrix=True)
    least_squares_rule: ClassVar[bool]

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        if problem.k is None:
            return sk.Estimate(steps=self._growing_supports(problem))
        order, slopes, overlaps = self._pursue(problem, problem.k)
        fit = sk.fit_support(problem, np.sort(order))
        # The refit may drop a column, and the slopes are then those of another residual.
        is_whole = len(fit.support) == len(order)
        rivals = sk.possible_rivals(problem, fit, slopes, overlaps) if is_whole else None
        return sk.Estimate(support=fit.support, fit=fit, rivals=rivals)

    def _growing_supports(self, problem: sk.StandardProblem) -> Iterator[tk.Indices]:
        """Yield the support after each step, taking few more steps than are asked for."""
        done, steps = 0, _FIRST_STEPS
        while done < tk.largest_k(problem):
            order = self._pursue(problem, steps)[0]
            yield from (order[:size] for size in range(done + 1, len(order) + 1))
            if len(order) < steps:
                return
            done, steps = steps, 3 * steps

    def _pursue(self, problem: sk.StandardProblem, k: int) -> tuple[tk.Indices, tk.Array, tk.Array]:
        """Return up to k columns in the order chosen, and what `sk.possible_rivals` needs."""
        unit, y, rule, sign = (
            problem.matrix.unit(),
            problem.y,
            self.least_squares_rule,
            problem.sign,
        )
        if unit.stored is None:
            return _pursue_by_products(problem, k, rule)
        (X, scales), overlaps = unit.stored, np.empty(problem.n_features)
        columns = np.empty((1, min(k, *X.shape)), np.intp)
        # Screening orthogonalises whole columns, which outweighs its passes as k nears d.
        is_worth_screening = X.size >= _SCREEN_FROM and _SCREEN_STEPS <= k <= X.shape[1] / 3
        if is_worth_screening and not problem.is_complex and unit.known_gram is None:
            from sparsekit_builtin._kernels import screened_pursuit as screened

            coarse, slopes = (
                unit.remember("16 bits", lambda: screened.packed(X, scales)),
                np.empty(X.shape[1]),
            )
            size = screened.pursue_screened(
                X, scales, coarse, y, rule, sign, columns[0], slopes, overlaps
            )
            if size != screened.TOO_COHERENT:
                return columns[0, :size], slopes, overlaps

        from sparsekit_builtin._kernels.pursuit import pursue

        slopes, values = unit.correlate(y)[None], np.empty(columns.shape, X.dtype)
        gram, y_norms = _by_rows(unit.known_gram, X), np.array([problem.y_energy**0.5])
        size = pursue(X, scales, gram, slopes, y_norms, rule, sign, columns, values, overlaps)
        return columns[0, :size], np.abs(slopes[0]), overlaps

    def run_each(
        self, problem: sk.StandardProblem, rng: np.random.Generator, refit: bool
    ) -> Iterator[sk.BatchEstimate]:
        from sparsekit_builtin._kernels.pursuit import pursue

        unit, Y, d = problem.matrix.unit(), problem.y, problem.n_features
        if problem.k is None or problem.amplitudes != "any" or unit.stored is None:
            return
        X, scales = unit.stored
        # All of the Gram matrix, at BLAS speed, costs as much as d/16 of its rows one by one, or
        # d/3 screened steps.
        is_large = X.size >= _LOOP_FROM
        share = 3 if is_large and not problem.is_complex else 16
        shares_gram = d * d <= _LARGEST_GRAM and share * problem.k * Y.shape[1] >= d
        if is_large and not shares_gram:
            return
        gram, overlaps = _by_rows(unit.gram() if shares_gram else None, X), np.empty(d)
        conjugates = unit.dense().conj()
        columns = np.full((Y.shape[1], min(problem.k, len(X))), -1)
        values, y_norms = np.zeros(columns.shape, X.dtype), tk.column_norms(Y)
        rule, step = self.least_squares_rule, max(64, _CHUNK // d)
        for start in range(0, len(columns), step):
            part = slice(start, start + step)
            slopes, found = Y[:, part].T @ conjugates, (columns[part], values[part])
            pursue(X, scales, gram, slopes, y_norms[part], rule, 0.0, *found, overlaps)
            values[part] /= (scales * problem.column_norms)[columns[part]]
            yield _without_padding(problem.replace(y=Y[:, part]), *found, y_norms[part])


def _by_rows(gram: tk.Array | None, X: tk.Array) -> tk.Array:
    """Return the Gram matrix with Xᴴx_j in row j, or an empty one if rows are to be computed."""
    rows = np.empty((0, 0), X.dtype) if gram is None else gram.conj()
    rows.setflags(write=False)  # Like the cached one, so that the kernel compiles once.
    return rows


def _pursue_by_products(
    problem: sk.StandardProblem, k: int, least_squares_rule: bool
) -> tuple[tk.Indices, tk.Array, tk.Array]:
    """Do what `pursue` does, on a matrix that compiled code cannot read: one product a step."""
    unit, order = problem.matrix.unit(), []
    tk.check_size("The basis of the chosen columns", (k, unit.shape[0]))
    basis = np.empty((min(k, *unit.shape), unit.shape[0]), unit.dtype)
    correlations, outside = unit.correlate(problem.y), np.ones(problem.n_features)
    for size in range(len(basis)):
        strengths = problem.sign * correlations.real if problem.sign else np.abs(correlations)
        strengths[(outside <= tk.DEPENDENT) | (strengths <= tk.EXACT * problem.y_energy**0.5)] = 0
        if not strengths.any():
            break
        if least_squares_rule:
            strengths /= np.sqrt(np.maximum(outside, tk.DEPENDENT))
        order.append(strengths.argmax())
        new = unit.columns(np.array(order[-1:]))[:, 0]
        for _ in range(2):  # The second pass restores orthogonality when the first removed most.
            new -= (basis[:size] @ new.conj()).conj() @ basis[:size]
        basis[size] = new / tk.energy(new) ** 0.5
        along = unit.correlate(basis[size])
        correlations -= along * np.vdot(basis[size], problem.y)
        outside -= np.abs(along) ** 2
        outside[order[-1]] = 0
    return np.array(order, np.intp), np.abs(correlations), np.sqrt((1 - outside).clip(0, 1))


def _without_padding(
    problem: sk.StandardProblem, columns: tk.Array, values: tk.Array, y_norms: tk.Array
) -> sk.BatchEstimate:
    """Drop early picks that an exact fit does not need, and say why each vector stopped."""
    unused = np.abs(values) * problem.column_norms[columns] <= tk.EXACT * y_norms[:, None]
    columns[unused], values[unused] = -1, 0
    statuses = [sk.Status.FINISHED] * len(columns)
    for vector in np.flatnonzero(unused.any(axis=1)):
        residual = problem.y[:, vector] - problem.matrix.columns(columns[vector]) @ values[vector]
        exact = tk.energy(residual) <= (tk.EXACT * y_norms[vector]) ** 2
        statuses[vector] = sk.Status.EXACT_FIT if exact else sk.Status.STALLED
        if unused[vector].all():
            statuses[vector] = sk.Status.NOTHING_TO_FIT
    return sk.BatchEstimate(columns=columns, values=values, statuses=statuses)
