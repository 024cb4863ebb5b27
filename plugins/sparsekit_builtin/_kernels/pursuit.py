"""Greedy pursuit on correlations alone: each step costs one row of the Gram matrix."""

import numpy as np

from sparsekit import kernel
from sparsekit.toolkit import DEPENDENT, EXACT, Array, interrupted
from sparsekit_builtin._kernels.scalars import square

_NEAR_TIE = 8  # In last places of a float32.
_ROUNDING = 1e-14  # Of a fall in RSS, for a column that lies wholly outside the span.


@kernel
def pursue(
    X: Array,
    scales: Array,
    gram: Array,
    slopes: Array,
    rss: Array,
    enough: float,
    least_squares_rule: bool,
    sign: float,
    columns: Array,
    values: Array,
    sizes: Array,
    overlaps: Array,
) -> float:
    """For each vector, fill the first `sizes` of a row of `columns`, and of their `values`.

    `scales` holds 1/‖x_j‖. `slopes` (the correlations, one row per vector), `gram` and `values`
    are those of the unit columns. An empty `gram` has its rows computed as they are needed. A
    `sign` of ±1 admits only correlations of that sign. `rss` starts as each ‖y‖², and is kept up to
    date, on the safe side of rounding; a pursuit stops when it is `enough`. If `overlaps` is not
    empty, there is one vector: `slopes` ends up as its residual's, `overlaps` as each column's
    length within the support, and every pick is listed in turn. The determinant of the Gram matrix
    of its picks is returned.
    """
    k, d = columns.shape[1], len(scales)
    along = np.empty((k, d), X.dtype)  # Each column's components along the orthonormal basis.
    column, fetched = np.empty(len(X), X.dtype), np.empty((1, d), X.dtype)
    new, gains, positions = np.empty(d, X.dtype), np.empty(d, np.float32), np.empty(d, np.int32)
    keys, outside = gains.view(np.int32), np.empty(d)
    for j in range(d):
        positions[j], along[0, j] = j, 0
    rows, determinant = gram if len(gram) else fetched, 1.0
    for v in range(len(slopes)):
        unit = 1 / rss[v] if rss[v] > 0 else 0.0
        for j in range(d):
            outside[j] = 1.0
            # Rough gains, compared as integers, vectorise. They only narrow the exact search.
            gains[j] = square(slopes[v, j]) * unit
        size = 0
        while size < k and rss[v] > enough and not interrupted(d * (size if len(gram) else len(X))):
            first, last = _near_top(keys, positions)
            # Any column would use up the last row. The most correlated is the best conditioned.
            divides = least_squares_rule and size < len(X) - 1
            best, best_gain = 0, 0.0
            for start, stop in ((first, last + 1), (0, d)):
                for j in range(start, stop):
                    gain = (
                        square(slopes[v, j]) if sign == 0 else max(sign * slopes[v, j].real, 0) ** 2
                    )
                    if gain * unit > EXACT**2 and outside[j] > DEPENDENT:
                        gain *= unit / (outside[j] + DEPENDENT if divides else 1.0)
                        if gain > best_gain:
                            best, best_gain = j, gain
                if best_gain >= gains[first] * (1 - 1e-6):  # Otherwise the top was not allowed.
                    break
            if best_gain == 0:
                break

            length, determinant = np.sqrt(outside[best]), determinant * outside[best]
            step = slopes[v, best] / length
            columns[v, size], values[v, size] = best, step
            rss[v] -= square(step) * (1 - _ROUNDING / outside[best])
            if (size == k - 1 or rss[v] <= enough) and not len(overlaps):
                along[size, best] = length
                size += 1
                break
            if not len(gram):
                for i in range(len(X)):
                    column[i] = np.conj(X[i, best]) * scales[best]
                np.dot(column, X, new)
                for j in range(d):
                    fetched[0, j] = np.conj(new[j]) * scales[j]
            _project(rows, best if len(gram) else 0, along, size, best, new)
            shrink, divides = 1 / length, least_squares_rule and size < len(X) - 2
            for j in range(d):
                component = new[j] * shrink
                along[size, j] = component
                slope, room = slopes[v, j] - step * component, outside[j] - square(component)
                slopes[v, j], outside[j] = slope, room
                room = abs(room) + DEPENDENT if divides else 1.0
                gains[j] = np.float32(square(slope) * unit) / np.float32(room)
            outside[best] = 0.0
            size += 1

        for i in range(size - 1, -1, -1):
            for later in range(i + 1, size):
                values[v, i] -= np.conj(along[i, columns[v, later]]) * values[v, later]
            values[v, i] /= along[i, columns[v, i]].real
        sizes[v] = size if len(overlaps) else _tidy(columns[v], values[v], size, EXACT**2 / unit)
    for j in range(len(overlaps)):
        overlaps[j] = np.sqrt(1 - outside[j])
    return determinant


@kernel
def _tidy(columns: Array, values: Array, size: int, negligible: float) -> int:
    """Sort by column, leave out the early picks that an exact fit does not need, and count.

    The rest is padded as in a `BatchEstimate`.
    """
    kept = 0
    for i in range(size):
        column, value, place = columns[i], values[i], kept
        if square(value) > negligible:
            while place and columns[place - 1] > column:
                columns[place], values[place] = columns[place - 1], values[place - 1]
                place -= 1
            columns[place], values[place], kept = column, value, kept + 1
    for i in range(kept, len(columns)):
        columns[i], values[i] = -1, 0
    return kept


@kernel
def _near_top(keys: Array, positions: Array) -> tuple[np.int64, np.int64]:
    """Return the first and last position of the keys that are within rounding of the largest."""
    top = np.int32(0)
    for j in range(len(keys)):
        top = max(top, keys[j])
    end, near = np.int32(len(keys)), np.int32(top - _NEAR_TIE)
    first, last = end, np.int32(0)
    for j in range(len(keys)):
        position, is_near = positions[j], keys[j] >= near
        first = min(first, position if is_near else end)
        last = max(last, position if is_near else np.int32(0))
    return np.int64(first), np.int64(last)


@kernel
def _project(rows: Array, row: int, along: Array, size: int, best: int, new: Array) -> None:
    """Set `new` to the correlations with what column `best` has outside the basis."""
    for first in range(0, max(size, 1), 4):  # Four rows a pass: the loop is bound by its stores.
        # Rows past the end stand in for the first, at a weight of 0.
        p, q = (first + 1) * (first + 1 < size), (first + 2) * (first + 2 < size)
        r = (first + 3) * (first + 3 < size)
        a, b = np.conj(along[first, best]) * (size > 0), np.conj(along[p, best]) * (p > 0)
        c, e = np.conj(along[q, best]) * (q > 0), np.conj(along[r, best]) * (r > 0)
        if first:
            for j in range(len(new)):
                new[j] -= a * along[first, j] + b * along[p, j] + c * along[q, j] + e * along[r, j]
        else:
            for j in range(len(new)):
                inside = a * along[0, j] + b * along[p, j] + c * along[q, j] + e * along[r, j]
                new[j] = rows[row, j] - inside
