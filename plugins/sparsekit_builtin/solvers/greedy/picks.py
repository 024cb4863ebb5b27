"""Choose columns one at a time for one vector, by the quickest route that X allows."""

from typing import NamedTuple

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk

FIRST_STEPS = 24
"""How many steps are planned for when k is not given."""

SCREENED_SPEED = 10
"""About how many passes over the 16-bit copy of X take the work of one `Matrix.cost`."""

_SCREEN_FROM = 10_000  # Entries of X. Below this an exact pass is as quick.
_SCREEN_STEPS = 3  # The 16-bit copy costs about as much as two exact passes.


class Picks(NamedTuple):
    """The columns that a pursuit chose, in turn, and what it saw on the way."""

    order: tk.Indices
    values: tk.Array
    """Their least-squares coefficients at unit norm."""
    determinant: float
    """The determinant of their Gram matrix, or 0 if the values were not worked out."""
    slopes: tk.Array
    overlaps: tk.Array
    """With the sizes of `slopes`, the bounds of a `Neighbourhood`."""


def pick(problem: sk.StandardProblem, k: int, least_squares_rule: bool) -> Picks:
    """Choose up to k columns."""
    unit, y, sign = problem.matrix.unit(), problem.y, problem.sign
    if (stored := unit.stored) is None:
        return _pursue_by_products(problem, k, least_squares_rule)
    (X, scales), (n, d) = stored, unit.shape
    k, overlaps, rules = min(k, n, d), np.empty(d), (target_rss(problem), least_squares_rule, sign)
    columns, values = np.empty((1, k), np.intp), np.empty((1, k), X.dtype)
    # Screening orthogonalises whole columns, which outweighs its passes as k nears d.
    is_worth_screening = n * d >= _SCREEN_FROM and _SCREEN_STEPS <= k <= d / 3
    is_worth_screening &= X.dtype.kind != "c"
    passes = k if problem.max_residual is None else min(k, FIRST_STEPS)
    gram = unit.gram_if_repaid(passes / SCREENED_SPEED if is_worth_screening else passes)
    if is_worth_screening and gram is None:
        from sparsekit_builtin._kernels import screened_pursuit as screened

        slopes = np.empty(d)
        coarse = unit.remember("16 bits", lambda: screened.packed(X, scales))
        found = columns[0], values[0], slopes, overlaps
        size, determinant = screened.pursue_screened(X, scales, coarse, y, *rules, *found)
        if size != screened.TOO_COHERENT:
            return Picks(columns[0, :size], values[0, :size], determinant, slopes, overlaps)

    from sparsekit_builtin._kernels.pursuit import pursue

    slopes, sizes = unit.correlate(y), np.empty(1, np.intp)
    start = gram_by_rows(gram, X), slopes[None], np.array([problem.y_energy])
    determinant = pursue(X, scales, *start, *rules, columns, values, sizes, overlaps)
    return Picks(columns[0, : sizes[0]], values[0, : sizes[0]], determinant, slopes, overlaps)


def target_rss(problem: sk.StandardProblem) -> float:
    """Return the RSS at which a pursuit stops."""
    return -np.inf if problem.max_residual is None else min(problem.max_residual, 1e150) ** 2


def gram_by_rows(gram: tk.Array | None, X: tk.Array) -> tk.Array:
    """Return the Gram matrix with Xᴴx_j in row j, or an empty one if rows are to be computed."""
    # Read-only like the cached one, so that the kernel compiles once.
    return tk.frozen(np.empty((0, 0), X.dtype) if gram is None else gram.conj())


def _pursue_by_products(problem: sk.StandardProblem, k: int, least_squares_rule: bool) -> Picks:
    """Do what `pursue` does, on a matrix that compiled code cannot read: one product a step."""
    unit, order = problem.matrix.unit(), []
    shape = min(k if problem.max_residual is None else FIRST_STEPS, *unit.shape), unit.shape[0]
    tk.check_size("The basis of the chosen columns", shape)
    basis, residual = np.empty(shape, unit.dtype), problem.y.copy()
    correlations, outside = unit.correlate(problem.y), np.ones(problem.n_features)
    for size in range(min(k, *unit.shape)):
        strengths = problem.sign * correlations.real if problem.sign else np.abs(correlations)
        strengths[(outside <= tk.DEPENDENT) | (strengths <= tk.EXACT * problem.y_energy**0.5)] = 0
        if not strengths.any() or tk.energy(residual) <= target_rss(problem):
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
    return Picks(np.array(order, np.intp), np.zeros(len(order)), 0.0, correlations, overlaps)
