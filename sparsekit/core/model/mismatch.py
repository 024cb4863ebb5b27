"""How far z-scores disagree with a correlation matrix R that is rounded or from other samples.

The model is z ~ N(Rλ + u, s²R + εI), with s ≥ 1. The effects λ and the faults u are both sparse.
An effect shows in every variant that is correlated with it, and a fault, such as a flipped allele,
in one alone. Forward selection finds both, and s and ε are fitted to what is left.
"""

import math
from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, Indices, column_energies
from sparsekit.core.model.prior import luck
from sparsekit.core.subsets.factors import UNRESOLVED, orthonormal_basis
from sparsekit.core.subsets.least_squares import least_squares

_RIDGES = np.geomspace(1e-8, 10, 55)  # The values of ε/s² that are tried.
_MOST_STEPS = 60
_PATIENCE = 3  # Steps that fail to lower the cost, before forward selection ends.
_FAULT_COST = 2 * math.log(3)  # Where both fit alike, an effect is the likelier.


class Mismatch(NamedTuple):
    """The fitted model."""

    inflation: float
    """s²."""
    floor: float
    """ε."""
    faults: Indices
    expected: Array
    """What R and the other variants predict for the z-score of each of `faults`."""


def fit_mismatch(z: Array, spectrum: Array, basis: Array) -> Mismatch:
    """Fit the model for R = basis·diag(spectrum)·basisᵀ, with no negative eigenvalue."""
    d, rotated, squares = len(z), basis.T @ z, basis**2
    chosen: list[int] = []  # An effect at j is j, and a fault at j is d + j.
    A, residual, price = np.empty((d, 0)), rotated, 0.0
    best, lowest, idle = Mismatch(1.0, 0.0, np.empty(0, np.intp), z[:0]), math.inf, 0
    while idle < _PATIENCE and len(chosen) <= min(_MOST_STEPS, d // 2):
        for _ in range(2):
            deviance, inflation, floor = _variances(residual, spectrum)
            roots = (inflation * spectrum + floor) ** -0.5
            coef = least_squares(A * roots[:, None], rotated * roots)
            residual = rotated - A @ coef
        idle += 1
        if deviance + price < lowest:
            picks, lowest, idle = np.array(chosen, np.intp), deviance + price, 0
            faults = picks[picks >= d] - d
            best = Mismatch(inflation, floor, faults, z[faults] - coef[picks >= d])
        span = orthonormal_basis(A * roots[:, None]) if chosen else A
        gains = []
        for scales in spectrum * roots, roots:
            energies = squares @ scales**2
            outside = energies - column_energies((span.T * scales) @ basis.T)
            slopes = basis @ (scales * roots * residual)
            gains.append(slopes**2 / np.where(outside > UNRESOLVED * energies, outside, np.inf))
        kind, j = divmod(int(np.argmax([gains[0], gains[1] - _FAULT_COST])), d)
        chosen.append(kind * d + j)
        A = np.column_stack([A, basis[j] if kind else basis[j] * spectrum])
        residual = rotated - A @ least_squares(A * roots[:, None], rotated * roots)
        price += luck(d) + kind * _FAULT_COST
    return best


def _variances(residual: Array, spectrum: Array) -> tuple[float, float, float]:
    """Return the least deviance of a rotated residual, with its s² and ε."""
    shapes = spectrum + _RIDGES[:, None]
    misfits = (residual**2 / shapes).mean(axis=1)
    inflations = np.maximum(misfits, 1)
    deviances = np.log(shapes).sum(axis=1) + len(spectrum) * (
        np.log(inflations) + misfits / inflations
    )
    best = deviances.argmin()
    return float(deviances[best]), float(inflations[best]), float(inflations[best] * _RIDGES[best])
