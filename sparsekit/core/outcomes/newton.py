"""Minimise deviance(A·c) + Σ precision_j·c_j² by Newton's method."""

from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.outcomes.family import Family
from sparsekit.core.subsets.factors import lapack

STEP_LENGTHS = (0.5 ** np.arange(40)).tolist()
"""Those that a line search tries in turn."""

_MOST_STEPS = 60
_ADRIFT = 0.01  # If η can still change this much at no gain, there is no minimum.
_JITTER = 1e-12  # Keeps dependent columns solvable.


class Observed(NamedTuple):
    """Outcomes, the weight of each, and their distribution."""

    family: Family
    y: Array
    weights: Array

    def deviance(self, eta: Array) -> float:
        """Return −2 log of the likelihood, up to a constant."""
        return float(self.weights @ self.family.deviances(self.y, eta))

    def derivatives(self, eta: Array) -> tuple[Array, Array]:
        """Return the family's, times the weights."""
        slopes, curvatures = self.family.derivatives(self.y, eta)
        return slopes * self.weights, curvatures * self.weights


class Mode(NamedTuple):
    """The minimum, and the quadratic approximation around it."""

    coef: Array
    eta: Array
    objective: float
    slopes: Array
    curvatures: Array
    triangle: Array
    """An upper triangle R such that RᵀR = Aᵀ·diag(curvatures)·A + diag(precisions)."""
    step: Array
    """The Newton step that was too slight in gain to take."""


def minimise(
    observed: Observed,
    A: Array,
    precisions: Array,
    start: Array,
    *,
    n_signed: int = 0,
    offset: Array | float = 0.0,
    tolerance: float = 1e-3,
    target: float = np.inf,
) -> Mode:
    """Descend from `start` until a step promises less than `tolerance`.

    The last `n_signed` coefficients stay non-negative. It gives up once it is clear that the
    objective will stay above `target`.
    """
    coef, eta = start, A @ start + offset
    objective = observed.deviance(eta) + precisions @ coef**2
    for steps_left in range(_MOST_STEPS, -1, -1):
        slopes, curvatures = observed.derivatives(eta)
        gradient, triangle = slopes @ A - precisions * coef, _triangle(A, curvatures, precisions)
        step = lapack("potrs", "d")(triangle, gradient)[0] if len(coef) else coef
        if n_signed and (coef + step)[-n_signed:].min() < 0:
            step = _nearest_allowed(triangle, coef + step, n_signed) - coef
        promise = gradient @ step
        if promise < tolerance or objective - 3 * promise > target or not steps_left:
            break
        change = A @ step
        for length in STEP_LENGTHS:
            moved, shifted = coef + length * step, eta + length * change
            if (lower := observed.deviance(shifted) + precisions @ moved**2) < objective:
                coef, eta, objective = moved, shifted, lower
                break
        else:
            break
    return Mode(coef, eta, float(objective), slopes, curvatures, triangle, step)


def finished(mode: Mode, A: Array) -> Mode | None:
    """Take the last step, which doubles the correct digits. Return None if it leads far away."""
    if np.abs(change := A @ mode.step).max() > _ADRIFT:
        return None
    return mode._replace(coef=mode.coef + mode.step, eta=mode.eta + change)


def _triangle(A: Array, curvatures: Array, precisions: Array) -> Array:
    weighted = A * np.sqrt(curvatures)[:, None]
    hessian = weighted.T @ weighted
    if not hessian.size:
        return np.asarray(hessian)
    diagonal = hessian.reshape(-1)[:: len(hessian) + 1]
    diagonal += precisions + _JITTER * diagonal + 1e-200
    return np.asarray(lapack("potrf", "d")(hessian)[0])


def _nearest_allowed(triangle: Array, coef: Array, n_signed: int) -> Array:
    """Return the minimum of the quadratic, centred on `coef`, under the signs."""
    from scipy.optimize import nnls

    free = len(coef) - n_signed
    corner = triangle[free:, free:]
    signed = nnls(corner, corner @ coef[free:], maxiter=100 * n_signed)[0]
    shift = np.linalg.solve(triangle[:free, :free], triangle[:free, free:] @ (signed - coef[free:]))
    return np.append(coef[:free] - shift, signed)
