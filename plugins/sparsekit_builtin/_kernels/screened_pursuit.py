"""Greedy pursuit on a large real matrix, reading one byte per entry at each step.

A step on a large X is bound by memory traffic. Correlations with an 8-bit copy have a known
largest error, so they rule out all but a few columns, and only those are examined exactly. The
columns chosen are the ones that exact arithmetic would choose.
"""

import numpy as np

from sparsekit import EXACT, Array
from sparsekit_builtin._kernels.jit import kernel
from sparsekit_builtin._kernels.pursuit import IN_SPAN, first_largest

TOO_COHERENT = -1
"""Returned when the 8-bit copy rules out too few columns to be worth using."""

_SINGLE_PRECISION = 2.0**-24
_STALE = 0.003  # Recompute correlations when their rounding reaches this share of the residual.


@kernel
def pursue_screened(
    X: Array,
    scales: Array,
    y: Array,
    least_squares_rule: bool,
    sign: float,
    chosen: Array,
    slopes: Array,
    outside: Array,
) -> int:
    """Fill `chosen` and return how many there are. The arguments are those of `pursue`.

    On return `slopes` and `outside` are approximate.
    """
    n, d = X.shape
    coarse, steps = np.empty((n, d), np.int8), np.empty(d)
    _quantize(X, coarse, steps)
    rounding = _SINGLE_PRECISION * (n / 4 + 8)
    errors, bounds, along = np.empty(d), np.empty(d), np.empty(d, np.float32)
    for j in range(d):
        steps[j] *= scales[j]
        errors[j], outside[j] = steps[j] * np.sqrt(n) / 2, 1.0
    basis, column, residual = np.empty((len(chosen), n)), np.empty(n), y.copy()
    floor, drift, examined = EXACT * np.sqrt(_dot(y, y)), np.inf, 0

    for size in range(len(chosen)):
        norm = np.sqrt(_dot(residual, residual))
        if norm <= floor:
            return size
        if drift > max(_STALE, 4 * rounding) * norm:
            _correlate(coarse, residual, 1 / norm, along)
            for j in range(d):
                slopes[j] = along[j] * steps[j] * norm
            drift = rounding * norm
        for j in range(d):
            slope = abs(slopes[j]) if sign == 0 else sign * slopes[j]
            bounds[j] = max(slope + errors[j] * norm + drift, 0.0) ** 2
        if least_squares_rule:
            for j in range(d):
                inside = np.sqrt(1 - outside[j]) + errors[j] + rounding * np.sqrt(size)
                bounds[j] /= max(1 - inside * inside, IN_SPAN)
        for earlier in range(size):
            bounds[chosen[earlier]] = 0.0

        best, best_gain = -1, 0.0
        while True:
            j = first_largest(bounds)
            if bounds[j] == 0 or bounds[j] < best_gain:
                break
            bounds[j], examined = 0.0, examined + 1
            if examined > (size + 4) * (8 + d // 200):
                return TOO_COHERENT
            for i in range(n):
                column[i] = X[i, j] * scales[j]
            slope = _dot(column, residual)
            slope = abs(slope) if sign == 0 else sign * slope
            if slope <= floor or (not least_squares_rule and slope * slope < best_gain):
                continue
            room = _orthogonalize(column, basis[:size])
            gain = slope * slope / (room if least_squares_rule else 1.0)
            if room > IN_SPAN and (gain > best_gain or (gain == best_gain and j < best)):
                best, best_gain = j, gain
                for i in range(n):
                    basis[size, i] = column[i] / np.sqrt(room)
        if best < 0:
            return size

        chosen[size], step = best, _dot(basis[size], residual)
        for i in range(n):
            residual[i] -= step * basis[size, i]
        _correlate(coarse, basis[size], 1.0, along)
        for j in range(d):
            component = along[j] * steps[j]
            slopes[j] -= step * component
            outside[j] -= component * component
        drift += rounding * abs(step)
    return len(chosen)


@kernel
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _orthogonalize(column: Array, basis: Array) -> float:
    """Remove the basis from a unit column, and return the energy that is left."""
    for _ in range(2):  # A second pass restores orthogonality when the first removed most.
        for row in range(len(basis)):
            share = _dot(basis[row], column)
            for i in range(len(column)):
                column[i] -= share * basis[row, i]
        room = _dot(column, column)
        if room > 0.25:
            break
    return room


@kernel
def _quantize(X: Array, coarse: Array, steps: Array) -> None:
    """Round each column to a multiple of its own step, from -127 to 127."""
    n, d = X.shape
    reach = np.zeros(d)
    for i in range(n):
        for j in range(d):
            reach[j] = max(reach[j], abs(X[i, j]))
    for j in range(d):
        steps[j], reach[j] = reach[j] / 127, 127 / reach[j]
    for i in range(n):
        for j in range(d):
            coarse[i, j] = np.int32(np.rint(X[i, j] * reach[j]))


@kernel
def _correlate(coarse: Array, vector: Array, scale: float, out: Array) -> None:
    """Set `out` to scale·vector·coarse in single precision, four rows at a time."""
    n, d = coarse.shape
    for j in range(d):
        out[j] = 0
    for i in range(0, n - 3, 4):
        a, b = np.float32(scale * vector[i]), np.float32(scale * vector[i + 1])
        c, e = np.float32(scale * vector[i + 2]), np.float32(scale * vector[i + 3])
        for j in range(d):
            out[j] += (
                a * np.float32(coarse[i, j])
                + b * np.float32(coarse[i + 1, j])
                + c * np.float32(coarse[i + 2, j])
                + e * np.float32(coarse[i + 3, j])
            )
    for i in range(n - n % 4, n):
        for j in range(d):
            out[j] += np.float32(scale * vector[i]) * np.float32(coarse[i, j])
