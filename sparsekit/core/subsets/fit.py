"""The best coefficients on a given support, under the declared amplitudes."""

from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, Indices, energy, row_sizes
from sparsekit.core.matrix.dense import Dense
from sparsekit.core.matrix.rows import RealRows
from sparsekit.core.problem import Problem
from sparsekit.core.subsets.constrained import improved_on_alphabet, nearest, nonnegative_coef
from sparsekit.core.subsets.iterative import least_squares_on
from sparsekit.core.subsets.least_squares import (
    InverseGram,
    inverse_gram,
    least_squares_given,
)

EXACT = 1e-10
"""A residual below this share of ‖y‖ is rounding error."""


class Fit(NamedTuple):
    """Coefficients on a support, and what they leave unexplained."""

    support: Indices
    coef: Array
    """One row per entry of `support`. With bands, each row has shape (B, L)."""
    columns: Array
    """X[:, support], or no columns at all if `is_large`."""
    residual: Array
    rss: float
    exact: bool
    """Whether the residual is rounding error."""
    inverse: InverseGram | None
    """None when there are no columns, more columns than rows, or bands, or if `is_large`."""
    free: "Fit | None" = None
    """The least-squares fit on the same columns, if the amplitudes rule it out."""

    @property
    def is_large(self) -> bool:
        """Whether the columns are too many to hold, so that the fit was found by products."""
        return bool(self.columns.shape[1] < len(self.support))

    @property
    def drop_costs(self) -> Array | None:
        """The rise in the RSS of the least-squares fit from dropping each column, if defined."""
        if self.inverse is None:
            return None
        return np.square(row_sizes((self.free or self).coef) / self.inverse.lengths)


def fit_support(problem: Problem, support: Indices, start: Array | None = None) -> Fit:
    """Fit `problem.y` on the columns in `support`, leaving out those that it does not use.

    `start` holds a solver's own coefficients on the support. An alphabet fit is a local search
    that does no worse than them.
    """
    if problem.n_bands > 1:
        return _fit_bands(problem, support)
    if not problem.matrix.can_gather(len(support)):
        return _fit_by_products(problem, support, start)
    fit, is_nonnegative = free_fit(problem, support), problem.amplitudes == "nonnegative"
    A, y, alphabet = fit.columns, problem.y, problem.alphabet
    if is_nonnegative and (fit.coef.dtype.kind == "c" or np.count_nonzero(fit.coef < 0)):
        fit = _constrained(fit, problem, nonnegative_coef(A, y))
    if is_nonnegative or (fit.exact and len(support) <= problem.n_measurements):
        used = row_sizes(fit.coef) * problem.column_norms[support] > EXACT * problem.y_energy**0.5
        used = _with_their_groups(problem, support, used)
        if not used.all():
            return fit_support(problem, support[used], None if start is None else start[used])
    return fit if alphabet is None else _fit_alphabet(fit, problem, alphabet, start)


def _fit_alphabet(fit: Fit, problem: Problem, alphabet: Array, start: Array | None) -> Fit:
    support, full = fit.support, _rounded(fit, problem, alphabet, start)
    if not fit.columns.size or (problem.y.ndim == 1 and problem.groups is None):
        return full
    # A chosen column may be 0 in some snapshots, and so may part of a chosen group. The extra
    # value must gain more in likelihood than it costs to describe.
    gapped = _rounded(fit, problem, np.append(alphabet, 0), start)
    per_row = len(support) / problem.n_measurements * (1 if problem.is_complex else 2)
    if gapped.rss >= full.rss * (1 + 1 / len(alphabet)) ** -per_row:
        return full
    used = _with_their_groups(problem, support, row_sizes(gapped.coef) > 0)
    return gapped if used.all() else fit_support(problem, support[used], gapped.coef[used])


def free_fit(problem: Problem, support: Indices) -> Fit:
    """Fit all of `support` by least squares, whatever the amplitudes."""
    y = problem.y
    if not len(support):
        A, coef = np.empty((len(y), 0), problem.matrix.dtype), np.zeros((0, *y.shape[1:]), y.dtype)
        return Fit(support, coef, A, y, problem.y_energy, not problem.y_energy, None)
    A = problem.matrix.columns(support)
    inverse = inverse_gram(A)
    return _fit_with(A, problem, support, least_squares_given(inverse, A, y), inverse)


def _with_their_groups(problem: Problem, support: Indices, used: Array) -> Array:
    """Extend a mask over `support` to the whole of each group that it touches."""
    if problem.groups is None:
        return used
    return np.isin(problem.groups[support], problem.groups[support[used]])


def _rounded(free: Fit, problem: Problem, values: Array, start: Array | None) -> Fit:
    """Return the better of the local searches over `values` from `start` and from a free fit."""
    starts = [nearest(values, free.coef if start is None else start)]
    # A start that needs no rounding comes from a search over the values, and is trusted alone.
    if start is not None and np.count_nonzero(starts[0] != start):
        other = nearest(values, free.coef)
        if np.count_nonzero(other != starts[0]):
            starts.append(other)
    ends = (improved_on_alphabet(free.columns, problem.y, values, each) for each in starts)
    fits = [_constrained(free, problem, each) for each in ends]
    return min(fits, key=lambda each: each.rss)


def _fit_with(
    A: Array,
    problem: Problem,
    support: Indices,
    coef: Array,
    inverse: InverseGram | None,
    free: Fit | None = None,
) -> Fit:
    residual = problem.y - A.dot(coef)
    rss = energy(residual)
    return Fit(support, coef, A, residual, rss, rss <= EXACT**2 * problem.y_energy, inverse, free)


def _constrained(free: Fit, problem: Problem, coef: Array) -> Fit:
    return _fit_with(free.columns, problem, free.support, coef, free.inverse, free)


def _fit_by_products(problem: Problem, support: Indices, start: Array | None) -> Fit:
    """Fit with no n × k or k × k array. Constraints are met by dropping, or by rounding."""
    matrix, y, alphabet = problem.matrix, problem.y, problem.alphabet
    if problem.amplitudes == "nonnegative" and problem.is_complex:
        rows = RealRows(len(y))
        coef = least_squares_on(matrix.transformed(rows), support, rows(y), start)
    elif alphabet is None or start is None or np.count_nonzero(nearest(alphabet, start) != start):
        coef = least_squares_on(matrix, support, y, start)
    else:
        coef = start
    if alphabet is not None:
        coef = nearest(alphabet, coef)
    elif problem.amplitudes == "nonnegative":
        coef = np.maximum(coef, 0)
    residual = y - matrix.combine(support, coef)
    rss, floor = energy(residual), EXACT * problem.y_energy**0.5
    used = row_sizes(coef) * problem.column_norms[support] > floor
    if not (used := _with_their_groups(problem, support, used)).all():
        return fit_support(problem, support[used], coef[used])
    return Fit(support, coef, np.empty((len(y), 0), y.dtype), residual, rss, rss <= floor**2, None)


def _fit_bands(problem: Problem, support: Indices) -> Fit:
    bands = (problem.derive(matrix=Dense(X), y=y, n_bands=1) for X, y in problem.bands)
    fits = [fit_support(band, support) for band in bands]
    coef = np.zeros((problem.n_features, len(fits), fits[0].coef.shape[1]), fits[0].coef.dtype)
    for band, fit in enumerate(fits):
        coef[fit.support, band] = fit.coef
    residual = np.concatenate([fit.residual for fit in fits])
    exact = all(fit.exact for fit in fits)
    A = problem.matrix.columns(support)
    return Fit(support, coef[support], A, residual, energy(residual), exact, None)
