"""What the data say against an answer: substitutes for its columns, and misfit amplitudes."""

import math
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.core.arrays import Array, column_norms, correlate, energy
from sparsekit.core.fit import EXACT, Fit, least_squares
from sparsekit.core.problem import Problem

ABOUT_AS_LIKELY = 2 * math.log(20)
"""Odds within 20 to 1, as a difference in cost or in noise variances of RSS."""

_MOST_SUBSTITUTES = 5
_MOST_FREED = 12


def noise_level(problem: Problem, fit: Fit) -> float | None:
    """Return the declared noise level, or else the residual's; None if no rows are spare."""
    if problem.noise_std is not None:
        return problem.noise_std
    fitted = 0 if problem.amplitude_kind == "alphabet" else len(fit.support) * problem.n_bands
    spare = (problem.n_measurements - fitted) * problem.snapshots.shape[1]
    return math.sqrt(fit.rss / spare) if spare > 0 else None


def find_substitutes(problem: Problem, fit: Fit, rivals: ArrayLike | None) -> dict[int, list[int]]:
    """Map each chosen column to those that fit about as well in its place, best first."""
    noise = noise_level(problem, fit)
    support = fit.support
    if noise is None or not len(support) or problem.is_joint or problem.groups is not None:
        return {}
    if rivals is None:
        unchosen = np.ones(problem.n_features, bool)
        unchosen[support] = False
        others = unchosen.nonzero()[0]
        losses = swap_losses(problem, fit).take(others, axis=1)
    else:
        others = np.array(sorted(set(np.asarray(rivals).tolist()) - set(support.tolist())), np.intp)
        losses = swap_losses(problem, fit, others)
    margin = ABOUT_AS_LIKELY * noise**2 / (2 if problem.is_complex else 1)
    near = losses <= max(margin, 1e-13 * energy(problem.y))
    if not np.count_nonzero(near):
        return {}
    counts = np.minimum(near.sum(axis=1), _MOST_SUBSTITUTES)
    return {
        int(support[row]): others[losses[row].argsort()[: counts[row]]].tolist()
        for row in counts.nonzero()[0]
    }


def swap_losses(problem: Problem, fit: Fit, rivals: ArrayLike | None = None) -> Array:
    """Return the rise in RSS when chosen column i gives way to rival j (by default, any column).

    This is for one vector. Entries for rivals that are themselves chosen have no meaning.
    """
    B, norms = problem.X, problem.column_norms
    if rivals is not None:
        others = np.asarray(rivals, np.intp)
        B, norms = B.take(others, axis=1), norms[others]
    swap = _swaps_free if problem.alphabet is None else _swaps_on_alphabet
    return swap(problem, fit, B, norms**2)


def _swaps_free(problem: Problem, fit: Fit, B: Array, energies: Array) -> Array:
    """Return the rise in RSS when chosen column i gives way to column j of B, with a refit."""
    from scipy.linalg import lapack

    A, adjoint = fit.columns, fit.columns.conj().T
    factorize, invert = lapack.dpotrf, lapack.dtrtri
    if A.dtype.kind == "c":
        factorize, invert = lapack.zpotrf, lapack.ztrtri
    triangle, singular = factorize(adjoint @ A, lower=True)
    if singular:
        return np.full((A.shape[1], B.shape[1]), np.inf)
    inverse = invert(triangle, lower=True)[0]
    inside = inverse @ (adjoint @ B)
    # Dropping column i frees one direction: y has `freed` along it, and column j has `along`.
    lengths = column_norms(inverse)
    along, freed = (inverse / lengths).conj().T @ inside, (fit.coef / lengths)[:, None]
    slopes = along.conj() * freed + correlate(B, fit.residual)
    if problem.amplitude_kind == "nonnegative":
        slopes = np.maximum(slopes.real, 0)
    outside = np.maximum(energies - _squares(inside).sum(axis=0), EXACT * energies)
    return np.asarray(_squares(freed) - _squares(slopes) / (outside + _squares(along)))


def _squares(values: Array) -> Array:
    return np.asarray((values * values.conj()).real)


def _swaps_on_alphabet(problem: Problem, fit: Fit, B: Array, energies: Array) -> Array:
    """Return the rise in RSS when chosen column i gives way to column j of B at its best value."""
    assert problem.alphabet is not None
    without = fit.residual[:, None] + fit.columns * fit.coef
    slopes = without.conj().T @ B
    changes = (
        abs(value) ** 2 * energies - (2 * value * slopes).real
        for value in problem.alphabet.tolist()
    )
    return np.asarray(reduce(np.minimum, changes) + (column_norms(without) ** 2 - fit.rss)[:, None])


def chance_of_misfit(problem: Problem, fit: Fit) -> float:
    """Return the p-value (F-test) of the gain in fit from lifting the amplitude constraint."""
    if problem.amplitude_kind == "any" or fit.exact or problem.n_bands > 1:
        return 1.0
    size = len(fit.support)
    if size and fit.free_rss is not None:
        return _chance_of_gain(problem, fit.rss, fit.free_rss, size, size)
    # The column that the residual points to most shows a sign or size that was ruled out. An empty
    # support may leave several such columns, each of which hides the others, so more are freed.
    free, residual, chance = fit.support, fit.residual, 1.0
    for n_freed in range(1, 2 if size else _MOST_FREED + 1):
        slopes = correlate(problem.X, residual).reshape(problem.n_features, -1)
        if problem.amplitude_kind == "nonnegative" and n_freed == 1:
            slopes = np.minimum(slopes.real, 0)
        pulls = column_norms(slopes.T) / problem.column_norms
        if not pulls.any():
            break
        free = np.union1d(free, [pulls.argmax()])
        A = problem.X[:, free]
        residual = problem.y - A @ least_squares(A, problem.y)
        n_looks = max(1, math.comb(problem.n_features, n_freed))
        gain = _chance_of_gain(problem, fit.rss, energy(residual), n_freed, len(free))
        chance = min(chance, gain * n_looks)
    return chance


def _chance_of_gain(
    problem: Problem, rss: float, free_rss: float, n_freed: int, size: int
) -> float:
    """Return the chance that noise gains as much when `n_freed` of `size` columns are set free."""
    from scipy.special import fdtrc

    spare = problem.n_measurements - size
    if spare < 1:
        return 1.0
    ratio = (rss - free_rss) / n_freed / max(free_rss / spare, EXACT**2 * rss)
    copies = problem.snapshots.shape[1] * (2 if problem.is_complex else 1)
    return float(fdtrc(n_freed * copies, spare * copies, max(ratio, 0)))
