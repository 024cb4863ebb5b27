"""The best coefficients on a given support, under the declared amplitudes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices, column_norms, correlate, energy, row_sizes
from sparsekit.core.problem import Problem

EXACT = 1e-10
"""A residual below this share of ‖y‖ is rounding error."""

_WELL_POSED = 1e-6  # The least energy outside earlier columns at which 10 digits survive.


@dataclass(frozen=True)
class Fit:
    """Coefficients on a support, and what they leave unexplained."""

    support: Indices
    coef: Array
    """One row per entry of `support`. With bands, each row has shape (B, L)."""
    columns: Array
    """X[:, support]."""
    residual: Array
    rss: float
    exact: bool
    """Whether the residual is rounding error."""
    free_rss: float | None = None
    """Under an alphabet, the RSS that the same columns reach with any values."""


def least_squares(A: Array, y: Array) -> Array:
    """Return the minimum-norm least-squares solution, whatever the units of A's columns."""
    if not A.size:
        return np.zeros((A.shape[1], *y.shape[1:]), np.result_type(A, y))
    is_wide = A.shape[1] > len(A)
    if not is_wide and (coef := _by_normal_equations(A, y, is_wide)) is not None:
        return coef
    norms = _units(A)
    coef = _by_normal_equations(A / norms, y, is_wide) if is_wide else None
    if coef is None:
        coef = np.linalg.lstsq(A / norms, y)[0]
    return np.asarray((coef.T / norms).T)


def _units(A: Array) -> Array:
    """Return the column norms, with 1 for a column that is zero, as it can be in one band."""
    norms = column_norms(A)
    norms[norms == 0] = 1
    return norms


def _by_normal_equations(A: Array, y: Array, is_wide: bool) -> Array | None:
    """Solve through the smaller Gram matrix, or return None when that would lose accuracy."""
    from scipy.linalg import lapack

    factorize, substitute = lapack.dpotrf, lapack.dpotrs
    if "c" in (A.dtype.kind, y.dtype.kind):
        factorize, substitute = lapack.zpotrf, lapack.zpotrs
    adjoint = A.conj().T
    gram = A @ adjoint if is_wide else adjoint @ A
    factor, failed = factorize(gram)
    if failed or np.count_nonzero(factor.diagonal().real ** 2 < _WELL_POSED * gram.diagonal().real):
        return None

    def solve(target: Array) -> Any:
        if is_wide:
            return adjoint @ substitute(factor, target)[0]
        return substitute(factor, adjoint @ target)[0]

    coef: Array = solve(y)
    coef += solve(y - A @ coef)  # One refinement wins back the digits that squaring loses.
    return coef


def fit_support(problem: Problem, support: Indices, start: Array | None = None) -> Fit:
    """Fit `problem.y` on the columns in `support`, leaving out those that it does not use.

    `start` holds a solver's own coefficients on the support. An alphabet fit is a local search
    that does no worse than them.
    """
    if problem.n_bands > 1:
        return _fit_bands(problem, support)
    A, y, alphabet = problem.X.take(support, axis=1), problem.y, problem.alphabet
    if problem.amplitude_kind == "nonnegative":
        fit = _fit_with(A, y, support, _nonnegative(A, y))
    else:
        fit = _fit_with(A, y, support, least_squares(A, y))
    determined = len(support) <= len(A)
    if (fit.exact and determined) or problem.amplitude_kind == "nonnegative":
        used = row_sizes(fit.coef) * problem.column_norms[support] > EXACT * energy(y) ** 0.5
        used = _with_their_groups(problem, support, used)
        if not used.all():
            return fit_support(problem, support[used], None if start is None else start[used])
    if alphabet is None:
        return fit
    full = _rounded(fit, y, alphabet, start)
    if not A.size or (y.ndim == 1 and problem.groups is None):
        return full
    # A chosen column may be 0 in some snapshots, and so may part of a chosen group. The extra
    # value must gain more in likelihood than it costs to describe.
    gapped = _rounded(fit, y, np.append(alphabet, 0), start)
    per_row = len(support) / len(y) * (1 if problem.is_complex else 2)
    if gapped.rss >= full.rss * (1 + 1 / len(alphabet)) ** -per_row:
        return full
    used = _with_their_groups(problem, support, row_sizes(gapped.coef) > 0)
    return gapped if used.all() else fit_support(problem, support[used], gapped.coef[used])


def _with_their_groups(problem: Problem, support: Indices, used: Array) -> Array:
    """Extend a mask over `support` to the whole of each group that it touches."""
    if problem.groups is None:
        return used
    return np.isin(problem.groups[support], problem.groups[support[used]])


def _rounded(free: Fit, y: Array, values: Array, start: Array | None) -> Fit:
    """Return the better of the local searches over `values` from `start` and from a free fit."""
    starts = [_nearest(values, free.coef if start is None else start)]
    # A start that needs no rounding comes from a search over the values, and is trusted alone.
    if start is not None and np.count_nonzero(starts[0] != start):
        other = _nearest(values, free.coef)
        if np.count_nonzero(other != starts[0]):
            starts.append(other)
    A = free.columns
    fits = [
        _fit_with(A, y, free.support, _on_alphabet(A, y, values, each), free.rss) for each in starts
    ]
    return min(fits, key=lambda each: each.rss)


def _nearest(values: Array, coef: Array) -> Array:
    return np.asarray(values[np.abs(coef[..., None] - values).argmin(axis=-1)])


def _fit_with(
    A: Array, y: Array, support: Indices, coef: Array, free_rss: float | None = None
) -> Fit:
    residual = y - A @ coef
    rss = energy(residual)
    return Fit(support, coef, A, residual, rss, rss <= EXACT**2 * energy(y), free_rss)


def _fit_bands(problem: Problem, support: Indices) -> Fit:
    fits = [fit_support(problem.replace(X=X, y=y, n_bands=1), support) for X, y in problem.bands]
    coef = np.zeros((problem.n_features, len(fits), fits[0].coef.shape[1]), fits[0].coef.dtype)
    for band, fit in enumerate(fits):
        coef[fit.support, band] = fit.coef
    residual = np.concatenate([fit.residual for fit in fits])
    exact = all(fit.exact for fit in fits)
    return Fit(support, coef[support], problem.X[:, support], residual, energy(residual), exact)


def _nonnegative(A: Array, y: Array) -> Array:
    coef = least_squares(A, y)
    if coef.dtype.kind != "c" and (coef >= 0).all():
        return coef
    if not A.size:
        return np.zeros(coef.shape)
    from scipy.optimize import nnls

    if coef.dtype.kind == "c":
        A, y = np.concatenate([A.real, A.imag]), np.concatenate([y.real, y.imag])
    norms = _units(A)
    patience = 100 * A.shape[1]
    solutions = [nnls(A / norms, each, maxiter=patience)[0] for each in y.reshape(len(y), -1).T]
    return np.reshape((np.array(solutions) / norms).T, coef.shape)


def _on_alphabet(A: Array, y: Array, alphabet: Array, coef: Array) -> Array:
    """Make the best single change of a value in `coef` while one lowers the residual."""
    if not coef.size:
        return coef
    gram = A.conj().T @ A
    curvature = gram.diagonal().real[:, None]
    slopes = correlate(A, y - A @ coef).reshape(len(coef), -1)
    for values, slope in zip(coef.reshape(len(coef), -1).T, slopes.T, strict=True):
        while True:
            steps = alphabet - values[:, None]
            costs = curvature * np.abs(steps) ** 2
            gains = 2 * (steps.conj() * slope[:, None]).real - costs * (1 + EXACT)
            entry, choice = divmod(int(gains.argmax()), len(alphabet))
            if gains[entry, choice] <= 0:
                break
            slope -= gram[:, entry] * steps[entry, choice]
            values[entry] = alphabet[choice]
    return coef
