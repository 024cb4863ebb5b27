"""Greedy pursuit on correlations alone: each step costs one row of the Gram matrix."""

import numpy as np

from sparsekit import EXACT, Array
from sparsekit_builtin._kernels.jit import kernel

IN_SPAN = 1e-13
"""A unit column with less than this energy outside the chosen ones adds nothing."""


@kernel
def pursue(
    X: Array,
    scales: Array,
    gram: Array,
    correlations: Array,
    y_norms: Array,
    least_squares_rule: bool,
    sign: float,
    columns: Array,
    values: Array,
    outside: Array,
) -> None:
    """Choose `columns` (padded with -1) and fit `values`, one row of each for every vector.

    `scales` holds 1/‖x_j‖; `correlations` (one row per vector) and `gram` are those of the unit
    columns. An empty `gram` has its rows computed as they are needed. A `sign` of ±1 admits only
    correlations of that sign. On return `correlations` belong to the residuals, and `outside` is
    each column's energy outside the last vector's support.
    """
    k, d = columns.shape[1], len(scales)
    along = np.empty((k, d), X.dtype)  # Each column's components along the orthonormal basis.
    column, gains = np.empty(len(X), X.dtype), np.empty(d)
    for vector in range(len(correlations)):
        slopes, chosen, coef = correlations[vector], columns[vector], values[vector]
        rounding = (EXACT * y_norms[vector]) ** 2
        for j in range(d):
            outside[j] = 1.0
        size = 0
        while size < k:
            for j in range(d):
                slope = slopes[j] if sign == 0 else max(sign * slopes[j].real, 0.0)
                gain = slope.real * slope.real + slope.imag * slope.imag
                gains[j] = gain if outside[j] > IN_SPAN and gain > rounding else 0.0
            if least_squares_rule:
                for j in range(d):
                    gains[j] /= max(outside[j], IN_SPAN)
            best = first_largest(gains)
            if gains[best] == 0:
                break

            new = along[size]
            if len(gram):
                for j in range(d):
                    new[j] = gram[best, j]
            else:
                for i in range(len(X)):
                    column[i] = np.conj(X[i, best]) * scales[best]
                np.dot(column, X, new)
                for j in range(d):
                    new[j] = np.conj(new[j]) * scales[j]
            for earlier in range(size):
                shared = np.conj(along[earlier, best])
                for j in range(d):
                    new[j] -= shared * along[earlier, j]
            shrink = 1 / np.sqrt(outside[best])
            chosen[size], coef[size] = best, slopes[best] * shrink
            step = coef[size]
            for j in range(d):
                component = new[j] * shrink
                new[j] = component
                slopes[j] -= step * component
                outside[j] -= component.real * component.real + component.imag * component.imag
            outside[best] = 0.0
            size += 1

        for i in range(size - 1, -1, -1):
            for later in range(i + 1, size):
                coef[i] -= np.conj(along[i, chosen[later]]) * coef[later]
            coef[i] /= along[i, chosen[i]].real
        for i in range(size):
            coef[i] *= scales[chosen[i]]


@kernel
def first_largest(values: Array) -> int:
    """Return the argmax of non-negative floats. As integers they keep their order and vectorise."""
    bits = values.view(np.int64)
    largest = 0
    for j in range(len(bits)):
        largest = max(largest, bits[j])
    for j in range(len(bits)):
        if bits[j] == largest:
            return j
    return 0
