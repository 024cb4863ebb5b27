"""Coefficients on given columns that must be non-negative, or come from an alphabet."""

import numpy as np

from sparsekit.core.arrays import Array, correlate
from sparsekit.core.matrix.rows import RealRows
from sparsekit.core.subsets.factors import column_units

_ROUNDING = 1e-10  # A change must gain this share of its cost, so that ties cannot cycle.


def nonnegative_coef(A: Array, y: Array) -> Array:
    """Return the real θ ≥ 0 of the least residual, for one vector or for each of several."""
    shape = (A.shape[1], *y.shape[1:])
    if not A.size:
        return np.zeros(shape)
    from scipy.optimize import nnls

    if "c" in (A.dtype.kind, y.dtype.kind):
        A, y = map(RealRows(len(y)), (A, y))
    norms = column_units(A)
    most_steps = 100 * A.shape[1]
    solutions = [nnls(A / norms, each, maxiter=most_steps)[0] for each in y.reshape(len(y), -1).T]
    return np.reshape((np.array(solutions) / norms).T, shape)


def improved_on_alphabet(A: Array, y: Array, alphabet: Array, coef: Array) -> Array:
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
            gains = 2 * (steps.conj() * slope[:, None]).real - costs * (1 + _ROUNDING)
            entry, choice = divmod(int(gains.argmax()), len(alphabet))
            if gains[entry, choice] <= 0:
                break
            slope -= gram[:, entry] * steps[entry, choice]
            values[entry] = alphabet[choice]
    return coef


def nearest(values: Array, coef: Array) -> Array:
    """Round each coefficient to one of `values`."""
    return np.asarray(values[np.abs(coef[..., None] - values).argmin(axis=-1)])
