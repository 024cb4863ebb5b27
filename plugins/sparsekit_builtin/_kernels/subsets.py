"""Minimum-norm solutions on many random subsets of rows, without a least-squares solve for each.

The solution on rows A is Xᵀw, where G = XXᵀ, (Gw)_A = y_A, and w is zero off A. Sweeping G on a
set P of rows exchanges the roles of w and Gw − y there, after which subset A needs only the
principal block of the swept table on the rows that are in just one of A and P. With P a basis of
the rows, that block is far smaller than A: it is the few dropped rows when X is wide.
"""

import numpy as np

from sparsekit import Array, kernel

DEPENDENT = 1e-6
"""Rows closer than this (squared, relative) to the span of the others need a pseudo-inverse."""

_WORTH_SWEEPING = 1e-3  # Smaller pivots would cost the whole table its accuracy.
_LANES = 104  # Systems solved together, one to each SIMD lane.


@kernel
def shuffle_rows(drawn: Array, n_rows: int) -> None:
    """Turn each row of random 32-bit words into distinct row indices, by a partial shuffle."""
    order = np.empty(n_rows, np.uint32)
    for row in range(n_rows):
        order[row] = row
    for subset in range(len(drawn)):
        for slot in range(drawn.shape[1]):
            other = np.uint32(slot + (np.int64(drawn[subset, slot]) * (n_rows - slot) >> 32))
            row = order[other]
            order[other] = order[slot]
            order[slot] = drawn[subset, slot] = row


@kernel
def mean_row_weights(
    gram: Array, y: Array, drawn: Array, counts: Array, drawn_are_dropped: bool, unsolved: Array
) -> Array:
    """Return the mean of w over the subsets of each vote, shape (votes, n).

    The subsets of vote v are a block of `drawn`, of which the first `counts[v]` columns are used.
    Those with dependent rows count as 0, and are marked in `unsolved`.
    """
    n, per_vote = len(y), len(drawn) // len(counts)
    scales, table = np.empty(n), np.zeros((n, (n + 4) // 4 * 4))  # Rows of whole SIMD vectors.
    for i in range(n):
        scales[i] = 1 / np.sqrt(gram[i, i]) if gram[i, i] > 0 else 0.0
    for i in range(n):
        for j in range(n):
            table[i, j] = gram[i, j] * scales[i] * scales[j]
        table[i, n] = y[i] * scales[i]
    swept = np.zeros(n, np.bool_)
    if drawn_are_dropped:
        _sweep(table, swept)
    members, sizes = _blocks(drawn, counts, swept, drawn_are_dropped)
    sums = np.zeros((len(counts), n))
    _solve_blocks(table, members, sizes, sums, unsolved)

    weights = np.empty((len(counts), n))
    for vote in range(len(counts)):
        solved = per_vote
        for subset in range(per_vote):
            solved -= unsolved[vote * per_vote + subset]
        for i in range(n):
            weight = sums[vote, i]
            if swept[i]:
                weight = solved * table[i, n]
                for j in range(n):
                    weight -= table[i, j] * sums[vote, j]
            weights[vote, i] = weight * scales[i] / per_vote
    return weights


@kernel
def _sweep(table: Array, swept: Array) -> None:
    """Sweep [G y] in place on a well-conditioned basis of rows, largest pivot first."""
    n, width = table.shape
    pivot_row = np.empty(width)
    for _ in range(n):
        best, pivot = n, _WORTH_SWEEPING
        for i in range(n):
            if not swept[i] and table[i, i] > pivot:
                best, pivot = i, table[i, i]
        if best == n:
            return
        swept[best] = True
        for j in range(width):
            pivot_row[j] = table[best, j] / pivot
        for i in range(n):
            factor = table[i, best]
            for j in range(width):
                table[i, j] -= factor * pivot_row[j]
        for j in range(width):
            table[best, j] = pivot_row[j]
        for i in range(n):
            table[i, best] = pivot_row[i]
        table[best, best] = -1 / pivot


@kernel
def _blocks(
    drawn: Array, counts: Array, swept: Array, drawn_are_dropped: bool
) -> tuple[Array, Array]:
    """List each subset's block: dropped swept rows, then kept unswept ones.

    In that order the block is negative and then positive definite, so it needs no pivoting.
    """
    n, per_vote = len(swept), len(drawn) // len(counts)
    unswept, n_unswept = np.empty(n, np.uint32), 0
    for row in range(n if drawn_are_dropped else 0):
        unswept[n_unswept] = row
        n_unswept += not swept[row]
    sizes = np.empty(len(drawn), np.int64)
    if not n_unswept:  # All rows are swept or none is: the blocks are the rows that were drawn.
        for vote in range(len(counts)):
            for subset in range(per_vote):
                sizes[vote * per_vote + subset] = counts[vote]
        return drawn, sizes
    members = np.empty((len(drawn), drawn.shape[1] + n_unswept + 1), np.uint32)
    dropped_by = np.zeros(n, np.int64)
    for vote in range(len(counts)):
        for subset in range(vote * per_vote, (vote + 1) * per_vote):
            size = 0
            for slot in range(counts[vote]):
                row = drawn[subset, slot]
                dropped_by[row] = subset + 1
                members[subset, size] = row
                size += swept[row]
            for slot in range(n_unswept):
                members[subset, size] = unswept[slot]
                size += dropped_by[unswept[slot]] != subset + 1
            sizes[subset] = size
    return members, sizes


@kernel
def _solve_blocks(table: Array, members: Array, sizes: Array, sums: Array, unsolved: Array) -> None:
    """Solve every block, those of one size together, and add the solutions to their vote's sum."""
    n, per_vote = len(table), len(sizes) // len(sums)
    smallest, largest = n, 0
    for size in sizes:
        smallest, largest = min(smallest, size), max(largest, size)
    packed = np.empty(((largest + 1) * (largest + 2) // 2, _LANES))
    work = np.empty((2 * largest + 2, _LANES))
    rows, subsets = np.empty((largest, _LANES), np.uint32), np.empty(_LANES, np.uint32)
    for size in range(max(smallest, 1), largest + 1):
        right_side, waiting = size * (size + 1) // 2, 0
        while waiting < len(sizes):
            lanes = 0
            while waiting < len(sizes) and lanes < _LANES:
                subsets[lanes] = waiting
                lanes += sizes[waiting] == size
                waiting += 1
            for i in range(size if lanes else 0):
                for lane in range(lanes):
                    rows[i, lane] = members[subsets[lane], i]
                    packed[right_side + i, lane] = table[rows[i, lane], n]
                for j in range(i + 1):
                    entry = i * (i + 1) // 2 + j
                    for lane in range(lanes):
                        packed[entry, lane] = table[rows[i, lane], rows[j, lane]]
            if lanes:
                _solve_lanes(packed, work, size, lanes)
            for lane in range(lanes):
                if work[-1, lane] < DEPENDENT:
                    unsolved[subsets[lane]] = True
                    continue
                vote = np.uint32(subsets[lane]) // np.uint32(per_vote)
                for i in range(size):
                    sums[vote, rows[i, lane]] += packed[right_side + i, lane]


@kernel
def _solve_lanes(packed: Array, work: Array, size: int, lanes: int) -> None:
    """Solve symmetric systems by LDLᵀ, with one system on each position of the last axis.

    `packed` holds the lower triangles row by row, then the right sides, which become the
    solutions. The last row of `work` receives the smallest pivot in size.
    """
    inverses, scaled, smallest = work[:size], work[size:], work[-1]
    for lane in range(lanes):
        smallest[lane] = np.inf
    for j in range(size):
        row_j = j * (j + 1) // 2
        for p in range(j):
            for lane in range(lanes):
                scaled[p, lane] = packed[row_j + p, lane] * inverses[p, lane]
        for i in range(j, size + 1):
            row = i * (i + 1) // 2
            for p in range(0, j - 3, 4):  # Four terms a pass: the loop is bound by its stores.
                for lane in range(lanes):
                    packed[row + j, lane] -= (
                        packed[row + p, lane] * scaled[p, lane]
                        + packed[row + p + 1, lane] * scaled[p + 1, lane]
                        + packed[row + p + 2, lane] * scaled[p + 2, lane]
                        + packed[row + p + 3, lane] * scaled[p + 3, lane]
                    )
            for p in range(j - j % 4, j):
                for lane in range(lanes):
                    packed[row + j, lane] -= packed[row + p, lane] * scaled[p, lane]
        for lane in range(lanes):
            pivot = packed[row_j + j, lane]
            inverses[j, lane] = 1 / pivot
            smallest[lane] = abs(pivot) if abs(pivot) < smallest[lane] else smallest[lane]
    solution = size * (size + 1) // 2
    for i in range(size - 1, -1, -1):
        for lane in range(lanes):
            packed[solution + i, lane] *= inverses[i, lane]
        for j in range(i):
            entry = i * (i + 1) // 2 + j
            for lane in range(lanes):
                packed[solution + j, lane] -= packed[entry, lane] * packed[solution + i, lane]
