"""Greedy pursuit on a real matrix, reading two bytes per entry at each step.

A step on a large X is bound by memory traffic. Correlations with a 16-bit copy have a known
largest error, so they rule out all but a few columns, and only those are examined exactly. The
columns chosen are the ones that exact arithmetic would choose.
"""

import numpy as np

from sparsekit import kernel
from sparsekit.toolkit import DEPENDENT, EXACT, Array, interrupted
from sparsekit_builtin._kernels.cholesky import backward

TOO_COHERENT = -1
"""Returned when the 16-bit copy rules out too few columns to be worth using."""

_HALF, _TOP, _SIZE, _SHIFT = map(np.uint32, (0x8000, 0xFFFF0000, 0x7FFFFFFF, 16))
_COARSE_ERROR = 2.0**-8 * 1.01  # Of each entry, and so of each unit column.
_SINGLE_PRECISION = 2.0**-24
_LANES = 16  # Rows are padded to whole vector registers.
_STALE = 0.003  # Recompute correlations when their rounding reaches this share of the residual.


@kernel
def pursue_screened(
    X: Array,
    scales: Array,
    coarse: Array,
    y: Array,
    enough: float,
    least_squares_rule: bool,
    sign: float,
    chosen: Array,
    values: Array,
    slopes: Array,
    overlaps: Array,
) -> tuple[int, float]:
    """Fill `chosen` and `values` as `pursue` does. Return their number and Gram determinant.

    On return `slopes` and `overlaps` are upper bounds on the sizes of the exact ones.
    """
    n, d = X.shape
    rounding = _SINGLE_PRECISION * (n / 8 + 10)
    bounds, along, inside = np.empty(d), np.empty(coarse.shape[1], np.float32), np.zeros(d)
    basis, column, residual = np.empty((len(chosen), n)), np.empty(n), y.copy()
    triangle, shares, determinant = np.empty((len(chosen), len(chosen))), np.empty(len(chosen)), 1.0
    floor, drift, examined = EXACT * np.sqrt(_dot(y, y)), np.inf, 0

    size, norm = 0, np.sqrt(_dot(y, y))
    while size < len(chosen) and norm * norm > max(floor**2, enough) and not interrupted(n * d):
        least_squares_rule &= size < n - 1
        if drift > max(_STALE, 4 * rounding) * norm:
            _correlate(coarse, residual, 1 / norm, size % 2 == 0, along)
            for j in range(d):
                slopes[j] = along[j] * norm
            drift = rounding * norm
        for j in range(d):
            slope = abs(slopes[j]) if sign == 0 else sign * slopes[j]
            bounds[j] = max(slope + _COARSE_ERROR * norm + drift, 0.0) ** 2
        if least_squares_rule:
            for j in range(d):
                bounds[j] /= max(1 - _overlap(inside[j], size, rounding) ** 2, DEPENDENT)
        for earlier in range(size):
            bounds[chosen[earlier]] = 0.0

        best, best_gain = -1, 0.0
        while True:
            j = _first_largest(bounds)
            if bounds[j] == 0 or bounds[j] < best_gain:
                break
            bounds[j], examined = 0.0, examined + 1
            if examined > (size + 4) * (8 + d // 200):
                return TOO_COHERENT, 0.0
            for i in range(n):
                column[i] = X[i, j] * scales[j]
            slope = _dot(column, residual)
            slope = abs(slope) if sign == 0 else sign * slope
            if slope <= floor or (not least_squares_rule and slope * slope < best_gain):
                continue
            room = _orthogonalize(column, basis[:size], shares)
            gain = slope * slope / (room if least_squares_rule else 1.0)
            if room > DEPENDENT and (gain > best_gain or (gain == best_gain and j < best)):
                best, best_gain, shares[size] = j, gain, np.sqrt(room)
                for i in range(size + 1):
                    triangle[i, size] = shares[i]
                for i in range(n):
                    basis[size, i] = column[i] / np.sqrt(room)
        if best < 0:
            break

        step = _dot(basis[size], residual)
        chosen[size], values[size], determinant = (
            best,
            step,
            determinant * triangle[size, size] ** 2,
        )
        for i in range(n):
            residual[i] -= step * basis[size, i]
        _correlate(coarse, basis[size], 1.0, size % 2 == 1, along)
        for j in range(d):
            component = np.float64(along[j])
            slopes[j] -= step * component
            inside[j] += component * component
        drift += rounding * abs(step)
        size, norm = size + 1, np.sqrt(_dot(residual, residual))

    for j in range(d):
        slopes[j] = abs(slopes[j]) + _COARSE_ERROR * norm + drift
        overlaps[j] = _overlap(inside[j], size, rounding)
    backward(triangle, values, values, size)
    return size, determinant


@kernel
def _overlap(inside: float, size: int, rounding: float) -> float:
    """Bound a column's length within `size` chosen ones, from the energy of its 16-bit copy."""
    length: float = np.sqrt(inside) + _COARSE_ERROR + rounding * np.sqrt(size)
    return length


@kernel
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _orthogonalize(column: Array, basis: Array, shares: Array) -> float:
    """Remove its `shares` of the basis from a unit column, and return the energy that is left."""
    for row in range(len(basis)):
        shares[row] = 0.0
    for _ in range(2):  # A second pass restores orthogonality when the first removed most.
        for row in range(len(basis)):
            share = _dot(basis[row], column)
            shares[row] += share
            for i in range(len(column)):
                column[i] -= share * basis[row, i]
        room = _dot(column, column)
        if room > 0.25:
            break
    return room


@kernel
def _first_largest(values: Array) -> int:
    """Return the argmax of non-negative floats. As integers they keep their order and vectorise."""
    largest = np.int64(0)
    for j in range(len(values)):
        largest = max(largest, np.float64(values[j]).view(np.int64))
    for j in range(len(values)):
        if np.float64(values[j]).view(np.int64) == largest:
            return j
    return 0


@kernel
def packed(X: Array, scales: Array) -> Array:
    """Return two rows of unit columns in each row of words, as the top halves of float32s.

    The first is rounded so that the whole word, read as a float, is as near to it as can be.
    """
    width = _LANES * ((len(scales) + _LANES - 1) // _LANES)
    words = np.empty((4 * ((len(X) + 7) // 8), width), np.uint32)
    for pair in range(len(words)):
        for j in range(len(scales), width):
            words[pair, j] = 0
        first, second = min(2 * pair, len(X) - 1), min(2 * pair + 1, len(X) - 1)
        for j in range(len(scales)):
            high = np.float32(X[first, j] * scales[j]).view(np.uint32)
            low = np.uint32(np.float32(X[second, j] * scales[j]).view(np.uint32) + _HALF) >> _SHIFT
            high = max(np.uint32(high & _SIZE), _HALF) | np.uint32(high & ~_SIZE)  # No borrow.
            words[pair, j] = np.uint32(high + _HALF - low) & _TOP | low
    return words


@kernel
def _correlate(words: Array, vector: Array, scale: float, upwards: bool, out: Array) -> None:
    """Set `out` to scale·vector·X in single precision, eight rows at a time.

    Passes alternate in direction, so that each starts on the rows that are still in cache.
    """
    w = np.zeros(2 * len(words), np.float32)
    for i in range(len(vector)):
        w[i] = scale * vector[i]
    for j in range(len(out)):
        out[j] = 0
    for block in range(0, len(words), 4):
        pair = len(words) - 4 - block if upwards else block
        i = 2 * pair
        a, b, c, d = w[i], w[i + 1], w[i + 2], w[i + 3]
        e, f, g, h = w[i + 4], w[i + 5], w[i + 6], w[i + 7]
        for j in range(len(out)):
            out[j] += (
                _weighted(words[pair, j], a, b)
                + _weighted(words[pair + 1, j], c, d)
                + _weighted(words[pair + 2, j], e, f)
                + _weighted(words[pair + 3, j], g, h)
            )


@kernel
def _weighted(word: np.uint32, first: np.float32, second: np.float32) -> np.float32:
    high, low = np.uint32(word).view(np.float32), np.uint32(word << _SHIFT).view(np.float32)
    return first * high + second * low
