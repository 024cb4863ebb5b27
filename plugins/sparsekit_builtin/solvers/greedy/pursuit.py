"""What OMP and OLS share: they differ only in how the next column is scored."""

from typing import ClassVar

import numpy as np

import sparsekit as sk

_SCREEN_FROM = 200_000  # Entries of X. Below this, X stays in cache and an exact pass is as quick.
_SCREEN_STEPS = 6  # The 16-bit copy costs about as much as three exact passes.
_LARGEST_GRAM = 2**26  # Entries.
_CHUNK = 2**17  # Correlations held at once: they stay in cache between the product and the loop.
_ALWAYS_RIVALS = 16


class Pursuit(sk.Solver):
    """Add one column at a time, and refit on all that are chosen."""

    capabilities = sk.Capabilities(complex=True, raw_columns=True)
    least_squares_rule: ClassVar[bool]

    def run(self, problem: sk.Problem, rng: np.random.Generator) -> sk.Estimate:
        assert problem.k is not None
        X, rule, sign = problem.X, self.least_squares_rule, problem.sign
        scales, outside = 1 / problem.column_norms, np.empty(problem.n_features)
        columns = np.full((1, min(problem.k, len(X))), -1)
        if X.size >= _SCREEN_FROM and problem.k >= _SCREEN_STEPS and not problem.is_complex:
            from sparsekit_builtin._kernels.screened_pursuit import TOO_COHERENT, pursue_screened

            slopes = np.empty(problem.n_features)
            size = pursue_screened(X, scales, problem.y, rule, sign, columns[0], slopes, outside)
            if size != TOO_COHERENT:
                support = columns[0, :size]
                return sk.Estimate(support=support, rivals=_rivals(slopes, outside, size))
            columns[:] = -1

        from sparsekit_builtin._kernels.pursuit import pursue

        slopes = (sk.correlate(X, problem.y) * scales)[None]
        y_norms, values = np.array([sk.energy(problem.y) ** 0.5]), np.zeros(columns.shape, X.dtype)
        no_gram = np.empty((0, 0), X.dtype)
        pursue(X, scales, no_gram, slopes, y_norms, rule, sign, columns, values, outside)
        support = columns[columns >= 0]
        return sk.Estimate(support=support, rivals=_rivals(slopes[0], outside, len(support)))

    def run_each(
        self, problem: sk.Problem, rng: np.random.Generator, refit: bool
    ) -> sk.BatchEstimate | None:
        from sparsekit_builtin._kernels.pursuit import pursue

        X, Y, d = problem.X, problem.y, problem.n_features
        if problem.k is None or problem.amplitudes != "any":
            return None
        # All of the Gram matrix, at BLAS speed, costs as much as d/16 of its rows one by one.
        shares_gram = d * d <= _LARGEST_GRAM and 16 * problem.k * Y.shape[1] >= d
        if not shares_gram and X.size >= _SCREEN_FROM:
            return None
        scales, outside = 1 / problem.column_norms, np.empty(d)
        unit = (X * scales).conj()
        gram = unit.conj().T @ unit if shares_gram else np.empty((0, 0), X.dtype)
        columns = np.full((Y.shape[1], min(problem.k, len(X))), -1)
        values, y_norms = np.zeros(columns.shape, X.dtype), sk.column_norms(Y)
        rule, step = self.least_squares_rule, max(64, _CHUNK // d)
        for start in range(0, len(columns), step):
            part = slice(start, start + step)
            slopes, found = Y[:, part].T @ unit, (columns[part], values[part])
            pursue(X, scales, gram, slopes, y_norms[part], rule, 0.0, *found, outside)
        return _without_padding(problem, columns, values, y_norms)


def _rivals(slopes: sk.Array, outside: sk.Array, k: int) -> sk.Indices | None:
    """Shortlist substitutes: columns that are near the chosen span, or near the residual."""
    if len(slopes) <= 4 * (k + _ALWAYS_RIVALS):
        return None
    gains = np.abs(slopes) ** 2 / np.maximum(outside, sk.EXACT)
    near_span = outside.argpartition(4 * k)[: 4 * k]
    near_span = near_span[outside[near_span] < outside.sum() / (2 * len(outside))]
    return np.concatenate([near_span, gains.argpartition(-_ALWAYS_RIVALS)[-_ALWAYS_RIVALS:]])


def _without_padding(
    problem: sk.Problem, columns: sk.Array, values: sk.Array, y_norms: sk.Array
) -> sk.BatchEstimate:
    """Drop early picks that an exact fit does not need, and say why each vector stopped."""
    unused = np.abs(values) * problem.column_norms[columns] <= sk.EXACT * y_norms[:, None]
    columns[unused], values[unused] = -1, 0
    statuses = [sk.Status.FINISHED] * len(columns)
    for vector in np.flatnonzero(unused.any(axis=1)):
        residual = problem.y[:, vector] - problem.X[:, columns[vector]] @ values[vector]
        exact = sk.energy(residual) <= (sk.EXACT * y_norms[vector]) ** 2
        statuses[vector] = sk.Status.EXACT_FIT if exact else sk.Status.STALLED
        if unused[vector].all():
            statuses[vector] = sk.Status.NOTHING_TO_FIT
    return sk.BatchEstimate(columns=columns, values=values, statuses=statuses)
