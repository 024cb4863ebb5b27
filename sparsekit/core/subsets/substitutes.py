"""Find the columns that fit about as well as a chosen one in its place."""

import math
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.core.arrays import Array, Indices, column_norms, correlate, energy
from sparsekit.core.problem import Problem
from sparsekit.core.subsets.fit import EXACT, Fit

ABOUT_AS_LIKELY = 2 * math.log(20)
"""Odds within 20 to 1, as a difference in cost or in noise variances of RSS."""

_MOST_SUBSTITUTES = 5
_ROUNDING = 1e-13  # Of the energy of y.


def noise_level(problem: Problem, fit: Fit) -> float | None:
    """Return the declared noise level, or else the residual's; None if no rows are spare."""
    if problem.noise_std is not None:
        return problem.noise_std
    fitted = 0 if problem.amplitude_kind == "alphabet" else len(fit.support) * problem.n_bands
    spare = (problem.n_measurements - fitted) * problem.snapshots.shape[1]
    return math.sqrt(fit.rss / spare) if spare > 0 else None


def _margin(problem: Problem, fit: Fit) -> float | None:
    """Return the largest rise in RSS that leaves a fit about as likely."""
    noise = noise_level(problem, fit)
    if noise is None:
        return None
    margin = ABOUT_AS_LIKELY * noise**2 / (2 if problem.is_complex else 1)
    return max(margin, _ROUNDING * energy(problem.y))


def find_substitutes(problem: Problem, fit: Fit, rivals: ArrayLike | None) -> dict[int, list[int]]:
    """Map each chosen column to those that fit about as well in its place, best first."""
    if not len(fit.support) or problem.is_joint or problem.groups is not None:
        return {}
    if rivals is None:
        rivals = possible_rivals(problem, fit)
    if not np.size(rivals) or (margin := _margin(problem, fit)) is None:
        return {}
    is_rival = np.zeros(problem.n_features, bool)
    is_rival[np.asarray(rivals)], is_rival[fit.support] = True, False
    others = is_rival.nonzero()[0]
    losses = swap_losses(problem, fit, others)
    counts = np.minimum((losses <= margin).sum(axis=1), _MOST_SUBSTITUTES)
    return {
        int(fit.support[row]): others[losses[row].argsort()[: counts[row]]].tolist()
        for row in counts.nonzero()[0]
    }


def possible_rivals(
    problem: Problem,
    fit: Fit,
    slopes: Array | None = None,
    overlaps: Array | None = None,
    margin: float | None = None,
) -> Indices:
    """Return every other column that might replace a chosen one and raise the RSS by ≤ `margin`.

    Let dropping the weakest chosen column cost f² in RSS. A unit column whose correlation with
    the least-squares residual is s, and whose projection on the chosen ones has length c, wins
    back at most (f·c + s)². For a clear answer that rules out every column.

    Args:
        problem: A problem with one vector.
        fit: From `fit_support`.
        slopes: s for each column, or upper bounds.
        overlaps: c likewise. Giving both saves a product with all of X.
        margin: By default, the margin within which `solve()` reports substitutes.
    """
    free, losses = fit.free or fit, fit.losses
    margin = _margin(problem, fit) if margin is None else margin
    weakest = 0.0 if losses is None else min(losses.tolist())
    needed = 0.0 if margin is None else weakest - margin - (fit.rss - free.rss)
    if fit.inverse is None or needed <= 0:
        possible = np.ones(problem.n_features, bool)
    else:
        if slopes is None or overlaps is None:
            directions = np.column_stack([free.residual, fit.columns @ fit.inverse.root])
            along = directions.conj().T @ problem.X
            slopes = np.abs(along[0]) / problem.column_norms
            overlaps = column_norms(along[1:]) / problem.column_norms
        possible = weakest**0.5 * overlaps + slopes >= needed**0.5 * (1 - 1e-6)
    possible[fit.support] = False
    return possible.nonzero()[0]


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
    if fit.inverse is None:
        return np.full((len(fit.support), B.shape[1]), np.inf)
    root, lengths, _ = fit.inverse
    inside = root.conj().T @ (fit.columns.conj().T @ B)
    # Dropping column i frees one direction: y has `freed` along it, and column j has `along`.
    along, freed = (root / lengths[:, None]) @ inside, (fit.coef / lengths)[:, None]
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
