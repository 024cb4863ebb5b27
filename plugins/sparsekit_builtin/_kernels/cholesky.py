"""The Cholesky factor of part of a Gram matrix G, kept up to date as columns come and go.

`factor` holds the upper triangular R with RᵀR = G on the columns `order[:size]`. `half` holds R⁻ᵀ
times a right-hand side, in which `rhs` is a new column's entry: the first half of a solve.
"""

import numpy as np

from sparsekit import kernel
from sparsekit.toolkit import Array

# Unsigned indices spare numba's check for negative ones, which blocks vectorisation.
_ONE = np.uint64(1)


def solve_factored(factor: Array, vector: Array) -> Array:
    """Overwrite `vector`, which has an entry for each factored column, with G⁻¹·vector."""
    forward(factor, vector, len(vector))
    backward(factor, vector, vector, len(vector))
    return vector


@kernel
def append(
    gram: Array,
    factor: Array,
    order: Array,
    half: Array,
    work: Array,
    size: int,
    column: int,
    rhs: float,
    nearest: float,
) -> bool:
    """Extend the factor by `column`, unless it is within √`nearest` of the span of the others."""
    for i in range(size):
        work[i] = gram[column, order[i]]
    forward(factor, work, size)
    pivot = gram[column, column]
    for i in range(size):
        pivot -= work[i] * work[i]
        rhs -= work[i] * half[i]
    if pivot <= nearest * gram[column, column] or size == len(factor):
        return False
    for i in range(size):
        factor[i, size] = work[i]
    factor[size, size] = np.sqrt(pivot)
    half[size] = rhs / factor[size, size]
    order[size] = column
    return True


@kernel
def remove(factor: Array, order: Array, half: Array, size: int, position: int) -> None:
    """Delete a column of the factor, and restore its triangle by Givens rotations."""
    last = np.uint64(size - 1)
    for i in range(position + 1):
        for j in range(np.uint64(position), last):
            factor[i, j] = factor[i, j + _ONE]
    for i in range(position, size - 1):
        order[i] = order[i + 1]
        top, bottom = factor[i, i:], factor[i + 1, i + 1 :]
        length = np.sqrt(top[0] ** 2 + bottom[0] ** 2)
        cos, sin = top[0] / length, bottom[0] / length
        top[0] = length
        half[i], half[i + 1] = cos * half[i] + sin * half[i + 1], cos * half[i + 1] - sin * half[i]
        for j in range(_ONE, last - np.uint64(i)):
            above, below = top[j], bottom[j]
            top[j] = cos * above + sin * below
            bottom[j - _ONE] = cos * below - sin * above


@kernel
def forward(factor: Array, vector: Array, size: int) -> None:
    """Overwrite `vector` with R⁻ᵀ·vector, four rows at a time."""
    whole = size - size % 4
    for i in range(0, size, 4):
        stop = min(i + 4, size)
        for row in range(i, stop):
            vector[row] /= factor[row, row]
            for j in range(row + 1, stop):
                vector[j] -= vector[row] * factor[row, j]
        if i < whole:
            a, b, c, d = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
            for j in range(np.uint64(stop), np.uint64(size)):
                vector[j] -= (
                    a * factor[i, j]
                    + b * factor[i + 1, j]
                    + c * factor[i + 2, j]
                    + d * factor[i + 3, j]
                )


@kernel
def backward(factor: Array, vector: Array, out: Array, size: int) -> None:
    """Write R⁻¹·vector into `out`, which may be `vector` itself."""
    for i in range(size - 1, -1, -1):
        total = vector[i]
        for j in range(np.uint64(i + 1), np.uint64(size)):
            total -= factor[i, j] * out[j]
        out[i] = total / factor[i, i]
