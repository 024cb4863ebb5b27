"""Least squares on more columns than can be held: conjugate gradients on the normal equations."""

from collections.abc import Callable

import numpy as np

from sparsekit.core.arrays import Array, Indices, energy
from sparsekit.core.matrix.base import BLOCK, Matrix, in_blocks
from sparsekit.core.subsets.factors import DEPENDENT, lapack
from sparsekit.core.subsets.least_squares import least_squares

_SETTLED = 1e-3  # Of the noise variance: a step that gains less changes no conclusion.
_MOST_STEPS = 500
_RIDGE = 1e-10  # Keeps the band positive definite when columns are dependent.


def least_squares_on(
    matrix: Matrix, support: Indices, y: Array, start: Array | None = None
) -> Array:
    """Return the least-squares coefficients of y on the sorted columns `support`."""
    if matrix.can_gather(len(support)):
        return least_squares(matrix.columns(support), y)
    A, precondition = matrix.select(support), _preconditioner(matrix, support)
    starts = np.zeros((len(support), *y.shape[1:])) if start is None else start
    starts = starts.astype(np.result_type(starts, y, A.dtype))
    if y.ndim == 1:
        return _descend(A, y, starts, precondition)
    each = zip(y.T, starts.T, strict=True)
    return np.stack([_descend(A, *pair, precondition) for pair in each], axis=1)


def _descend(A: Matrix, y: Array, coef: Array, precondition: Callable[[Array], Array]) -> Array:
    residual = y - A.times(coef) if coef.any() else y.astype(coef.dtype)
    direction, before, floor = np.zeros_like(coef), 1.0, DEPENDENT**2 * energy(y)
    for _ in range(_MOST_STEPS):
        slopes = A.correlate(residual)
        guess = precondition(slopes)
        decrement = float(np.vdot(slopes, guess).real)
        if decrement <= max(_SETTLED * energy(residual) / len(y), floor):
            break
        direction, before = guess + decrement / before * direction, decrement
        image = A.times(direction)
        step = decrement / energy(image)
        coef += step * direction
        residual -= step * image
    return coef


def _preconditioner(matrix: Matrix, support: Indices) -> Callable[[Array], Array]:
    """Return a rough solver for the Gram matrix: by its band if that is narrow, or its diagonal."""
    energies = matrix.norms[support] ** 2
    if matrix.is_local and (band := _band(matrix, support)) is not None:
        band[-1] *= 1 + _RIDGE
        factor, failed = lapack("pbtrf", band.dtype.char)(band)
        solve = lapack("pbtrs", np.result_type(band, matrix.dtype).char)
        if not failed:
            return lambda slopes: np.asarray(solve(factor, slopes)[0])
    return lambda slopes: slopes / energies


def _band(matrix: Matrix, support: Indices) -> Array | None:
    """Return the upper band of the Gram matrix in LAPACK's layout, or None if it is wide."""
    widest = BLOCK // len(support)
    middle = matrix.neighbours(support[[len(support) // 2]]).indices
    # One row often shows that the band is wide, and spares the others.
    if np.ptp(support.searchsorted(middle)) > min(widest, len(support) // 2):
        return None
    blocks = (matrix.neighbours(part)[:, support] for part in in_blocks(support, len(middle)))
    from scipy.sparse import triu, vstack

    gram = triu(vstack(list(blocks)), format="coo")
    lags = gram.col - gram.row
    if (width := int(lags.max()) + 1) > widest:
        return None
    band = np.zeros((width, len(support)), gram.dtype)
    band[width - 1 - lags, gram.col] = gram.data
    return band
