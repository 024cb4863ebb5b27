"""Solve hundreds of symmetric systems by LDLᵀ without pivoting, and sum their solutions.

Each system belongs to one subset of rows, and equal runs of subsets belong to one vote, which has a
row of `sums`. A system with dependent rows adds nothing, and is marked in `unsolved`.
"""

import numpy as np

from sparsekit import kernel
from sparsekit.toolkit import Array, interrupted
from sparsekit_builtin._kernels.lanes import LANES, entry, room_for, solve_lanes

_DEPENDENT = 1e-6  # A row this close (squared, relative) to the span of others needs more care.


@kernel
def solve_small_blocks(
    table: Array, members: Array, sizes: Array, sums: Array, unsolved: Array
) -> None:
    """Solve the principal blocks of [G y] on `members`, those of like size together."""
    per_vote, (order, largest) = len(sizes) // len(sums), _largest_first(sizes)
    packed, rows = room_for(largest), np.zeros((largest + 1, LANES), np.uint32)
    for first in range(0, len(order), LANES):
        subsets = order[first : first + LANES]
        size = sizes[subsets[0]]
        for lane, subset in enumerate(subsets):
            for i in range(sizes[subset]):
                rows[i, lane] = members[subset, i]
        for lane in range(LANES):
            rows[size, lane] = len(table)  # The column of y.
        for i in range(size + 1):
            for j in range(min(i + 1, size)):
                at = entry(i, j)
                for lane in range(LANES):
                    packed[at, lane] = table[rows[j, lane], rows[i, lane]]
        for lane, subset in enumerate(subsets):  # Rows of the identity fill up the smaller blocks.
            for i in range(sizes[subset], size):
                for j in range(i + 1):
                    packed[entry(i, j), lane] = i == j
        is_sound = solve_lanes(packed, size, _DEPENDENT)
        for lane, subset in enumerate(subsets):
            unsolved[subset], vote = not is_sound[lane], subset // np.uint32(per_vote)
            for i in range(sizes[subset] if is_sound[lane] else 0):
                sums[vote, rows[i, lane]] += packed[entry(size, i), lane]


@kernel
def _largest_first(sizes: Array) -> tuple[Array, int]:
    """Return the blocks that are not empty in that order, and the largest size."""
    smallest, largest = sizes[0], 0
    for size in sizes:
        smallest, largest = min(smallest, size), max(largest, size)
    order, count = np.empty(len(sizes) + 1, np.uint32), 0
    for size in range(largest, max(smallest, 1) - 1, -1):
        for subset in range(len(sizes)):
            order[count] = subset
            count += sizes[subset] == size
    return order[:count], largest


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
