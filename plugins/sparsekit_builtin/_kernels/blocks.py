"""Solve hundreds of symmetric systems by LDLᵀ without pivoting, and sum their solutions.

Each system belongs to one subset of rows, and equal runs of subsets belong to one vote, which has a
row of `sums`. A system with dependent rows adds nothing, and is marked in `unsolved`.
"""

import numpy as np

from sparsekit import kernel
from sparsekit.toolkit import Array, interrupted

_DEPENDENT = 1e-6  # A row this close (squared, relative) to the span of others needs more care.
_LANES = 64  # Small systems solved together, one to each SIMD lane. Shorter loops do not vectorise.


@kernel
def solve_small_blocks(
    table: Array, members: Array, sizes: Array, sums: Array, unsolved: Array
) -> None:
    """Solve the principal blocks of [G y] on `members`, those of like size together."""
    n, per_vote = len(table), len(sizes) // len(sums)
    smallest, largest = n, 0
    for size in sizes:
        smallest, largest = min(smallest, size), max(largest, size)
    order, count = np.empty(len(sizes) + 1, np.uint32), 0
    for size in range(largest, max(smallest, 1) - 1, -1):
        for subset in range(len(sizes)):
            order[count] = subset
            count += sizes[subset] == size
    packed = np.empty(((largest + 1) * (largest + 2) // 2, _LANES))
    work, rows = np.empty((2 * largest + 4, _LANES)), np.zeros((largest, _LANES), np.uint32)
    for first in range(0, count, _LANES):
        size, lanes = sizes[order[first]], min(_LANES, count - first)
        right_side = size * (size + 1) // 2
        for lane in range(lanes):
            for i in range(sizes[order[first + lane]]):
                rows[i, lane] = members[order[first + lane], i]
        for i in range(size):
            entry = i * (i + 1) // 2
            for lane in range(_LANES):
                row = rows[i, lane]
                packed[right_side + i, lane] = table[row, n]
                for j in range(i + 1):
                    packed[entry + j, lane] = table[row, rows[j, lane]]
        for lane in range(lanes):  # Rows of the identity fill up the smaller blocks.
            for i in range(sizes[order[first + lane]], size):
                for j in range(i + 1):
                    packed[i * (i + 1) // 2 + j, lane] = i == j
        _solve_lanes(packed, work, size)
        for lane in range(lanes):
            subset = order[first + lane]
            unsolved[subset] = work[-1, lane] < _DEPENDENT
            vote = subset // np.uint32(per_vote)
            for i in range(0 if unsolved[subset] else sizes[subset]):
                sums[vote, rows[i, lane]] += packed[right_side + i, lane]


@kernel
def _solve_lanes(packed: Array, work: Array, size: int) -> None:
    """Solve symmetric systems by LDLᵀ, with one system on each position of the last axis.

    `packed` holds the lower triangles row by row, then the right sides, which become the
    solutions. The last row of `work` receives the smallest pivot in size.
    """
    inverses, scaled, smallest = work[:size], work[size:], work[-1]
    for lane in range(_LANES):
        smallest[lane] = np.inf
    for j in range(size):
        row_j = j * (j + 1) // 2
        for p in range(j + -j % 4):
            source, weight = p * (p < j), 1.0 * (p < j)  # Terms past the end count as 0.
            for lane in range(_LANES):
                scaled[p, lane] = packed[row_j + source, lane] * inverses[source, lane] * weight
        for i in range(j, size + 1):
            row = i * (i + 1) // 2
            for p in range(0, j, 4):  # Four terms a pass: the loop is bound by its stores.
                a, b = row + min(p + 1, j - 1), row + min(p + 2, j - 1)
                c = row + min(p + 3, j - 1)
                for lane in range(_LANES):
                    packed[row + j, lane] -= (
                        packed[row + p, lane] * scaled[p, lane]
                        + packed[a, lane] * scaled[p + 1, lane]
                        + packed[b, lane] * scaled[p + 2, lane]
                        + packed[c, lane] * scaled[p + 3, lane]
                    )
        for lane in range(_LANES):
            pivot = packed[row_j + j, lane]
            inverses[j, lane] = 1 / pivot
            smallest[lane] = abs(pivot) if abs(pivot) < smallest[lane] else smallest[lane]
    solution = size * (size + 1) // 2
    for i in range(size - 1, -1, -1):
        for lane in range(_LANES):
            packed[solution + i, lane] *= inverses[i, lane]
        for j in range(i):
            entry = i * (i + 1) // 2 + j
            for lane in range(_LANES):
                packed[solution + j, lane] -= packed[entry, lane] * packed[solution + i, lane]


@kernel
def solve_large_blocks(
    table: Array, members: Array, sizes: Array, sums: Array, unsolved: Array
) -> None:
    """Solve the same blocks one at a time, so that each stays in cache.

    A tall table is [X y]: of G = XXᵀ, only the blocks are then formed.
    """
    last, per_vote, height = table.shape[1] - 1, len(sizes) // len(sums), members.shape[1] + 8
    holds_rows = last < len(table)
    system, scaled = np.zeros((height, height // 4 * 4)), np.zeros((height, height // 4 * 4))
    kept = np.zeros((height, (last + 3) // 4 * 4 if holds_rows else 0))
    for subset in range(len(sizes)):
        size, rows = sizes[subset], members[subset]
        if interrupted(size**3):
            return
        for i in range(size):
            if holds_rows:
                for j in range(last):
                    kept[i, j] = table[rows[i], j]
            else:
                for j in range(i + 1):
                    system[i, j] = table[rows[i], rows[j]]
        for j in range(0, size if holds_rows else 0, 4):
            for i in range(j, size, 2):
                a, b = _products(kept, kept, i, j, kept.shape[1])
                for column in range(4):
                    system[i, j + column], system[i + 1, j + column] = a[column], b[column]
        for i in range(size):
            system[size, i] = table[rows[i], last]
        unsolved[subset] = not _solve_alone(system, scaled, size)
        for i in range(0 if unsolved[subset] else size):
            sums[subset // per_vote, rows[i]] += system[size, i]


@kernel
def _solve_alone(system: Array, scaled: Array, size: int) -> bool:
    """Solve the system in a lower triangle, whose next row is the right side and gets the solution.

    Four columns are eliminated at a time. `system` becomes L·D and `scaled` L; both need a margin
    of a few rows and columns, whose contents do not matter.
    """
    for j in range(0, size, 4):
        for i in range(j, j + 4, 2):  # First the 4×4 block on the diagonal.
            a, b = _products(system, scaled, i, j, j)
            for column in range(4):
                system[i, j + column] -= a[column]
                system[i + 1, j + column] -= b[column]
        for column in range(j, min(j + 4, size)):
            if not abs(system[column, column]) >= _DEPENDENT:
                return False
            for i in range(column + 1, j + 4):
                scaled[i, column] = system[i, column] / system[column, column]
                for later in range(column + 1, i + 1):
                    system[i, later] -= system[i, column] * scaled[later, column]
        l10, l20, l30 = scaled[j + 1, j], scaled[j + 2, j], scaled[j + 3, j]
        l21, l31, l32 = scaled[j + 2, j + 1], scaled[j + 3, j + 1], scaled[j + 3, j + 2]
        r0, r1 = 1 / system[j, j], 1 / system[j + 1, j + 1]
        r2, r3 = 1 / system[j + 2, j + 2], 1 / system[j + 3, j + 3]
        for i in range(j + 4, size + 1, 2):  # Then the rows below it, in registers.
            a, b = _products(system, scaled, i, j, j)
            for row in range(2):
                p0, p1, p2, p3 = b if row else a
                w, out = system[i + row, j:], scaled[i + row, j:]
                w0 = w[0] - p0
                w1 = w[1] - p1 - w0 * l10
                w2 = w[2] - p2 - w0 * l20 - w1 * l21
                w3 = w[3] - p3 - w0 * l30 - w1 * l31 - w2 * l32
                w[0], w[1], w[2], w[3] = w0, w1, w2, w3
                out[0], out[1], out[2], out[3] = w0 * r0, w1 * r1, w2 * r2, w3 * r3
    solution = system[size]
    for i in range(size):
        solution[i] = scaled[size, i]
    for i in range(size - 1, 0, -1):
        value = solution[i]
        for j in range(i):
            solution[j] -= scaled[i, j] * value
    return True


@kernel
def _products(A: Array, B: Array, i: int, j: int, length: int) -> tuple[tuple[float, ...], ...]:
    """Return A[i : i + 2, :length] @ B[j : j + 4, :length].T, summed in registers."""
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = 0.0
    for p in range(length):
        a, b = A[i, p], A[i + 1, p]
        a0, b0 = a0 + a * B[j, p], b0 + b * B[j, p]
        a1, b1 = a1 + a * B[j + 1, p], b1 + b * B[j + 1, p]
        a2, b2 = a2 + a * B[j + 2, p], b2 + b * B[j + 2, p]
        a3, b3 = a3 + a * B[j + 3, p], b3 + b * B[j + 3, p]
    return (a0, a1, a2, a3), (b0, b1, b2, b3)
