"""Minimum-norm solutions on many random subsets of rows, without a least-squares solve for each.

The solution on rows A is Xᵀw, where G = XXᵀ, (Gw)_A = y_A, and w is zero off A. Sweeping G on a
set P of rows exchanges the roles of w and Gw − y there, after which subset A needs only the
principal block of the swept table on the rows that are in just one of A and P. With P a basis of
the rows, that block is far smaller than A: it is the few dropped rows when X is wide.
"""

import numpy as np

from sparsekit import kernel
from sparsekit.toolkit import Array, interrupted

_WORTH_SWEEPING = 1e-3  # Smaller pivots would cost the whole table its accuracy.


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
def swept_table(
    gram: Array, inverse: Array, y: Array, drawn_are_dropped: bool
) -> tuple[Array, Array, Array]:
    """Return the table for rows of norm 1, the factor that takes each row there, and P as a mask.

    P is empty unless `drawn_are_dropped`. With an `inverse` of G that is not empty, P is every
    row and the table is [−G⁻¹ G⁻¹y].
    """
    n = len(y)
    scales, swept, table = np.empty(n), np.empty(n, np.bool_), np.empty((n, n + 1))
    for i in range(n):
        scales[i] = 1 / np.sqrt(gram[i, i]) if gram[i, i] > 0 else 0.0
        swept[i] = len(inverse) > 0
    for i in range(n):
        if swept[i]:
            solution = 0.0
            for j in range(n):
                table[i, j] = -inverse[i, j] / (scales[i] * scales[j])
                solution += inverse[i, j] * y[j]
            table[i, n] = solution / scales[i]
        else:
            for j in range(n):
                table[i, j] = gram[i, j] * scales[i] * scales[j]
            table[i, n] = y[i] * scales[i]
    if drawn_are_dropped and not len(inverse):
        _sweep(table, swept)
    return table, scales, swept


@kernel
def _sweep(table: Array, swept: Array) -> None:
    """Sweep [G y], of unit rows, in place on a well-conditioned basis, largest pivot first.

    A sweep on pivot p subtracts v·vᵀ/p, where v is the pivot's row with p − 1 in place of p,
    and then 2 from the pivot.
    """
    n, width = table.shape
    rows, factors, diagonal = np.zeros((4, width)), np.empty((4, n)), np.empty(n)
    for i in range(n):
        diagonal[i] = table[i, i]
    best = 0
    while best < n and not interrupted(n * n):
        for slot in range(4):  # Four pivots a pass over the table: the pass is bound by its stores.
            best, pivot = n, _WORTH_SWEEPING
            for i in range(n):
                best, pivot = i if diagonal[i] > pivot else best, max(pivot, diagonal[i])
            if best == n:
                for i in range(n):
                    factors[slot, i] = 0.0
                continue
            for j in range(width):
                rows[slot, j] = table[best, j]
            for earlier in range(slot):
                factor = factors[earlier, best]
                for j in range(width):
                    rows[slot, j] -= factor * rows[earlier, j]
            rows[slot, best] = pivot - 1
            for i in range(n):
                factors[slot, i] = rows[slot, i] / pivot
                diagonal[i] -= factors[slot, i] * rows[slot, i]
            table[best, best] -= 2
            swept[best], diagonal[best] = True, 0.0
        for i in range(n):
            a, b, c, d = factors[0, i], factors[1, i], factors[2, i], factors[3, i]
            for j in range(width):
                table[i, j] -= a * rows[0, j] + b * rows[1, j] + c * rows[2, j] + d * rows[3, j]


@kernel
def list_blocks(
    drawn: Array, counts: Array, swept: Array, drawn_are_dropped: bool
) -> tuple[Array, Array, int]:
    """Return the rows of each subset's block, their number, and the largest number.

    Dropped swept rows come first, then kept unswept ones. In that order the block is negative and
    then positive definite, so it needs no pivoting.
    """
    n, per_vote = len(swept), len(drawn) // len(counts)
    unswept, n_unswept = np.empty(n, np.uint32), 0
    for row in range(n if drawn_are_dropped else 0):
        unswept[n_unswept] = row
        n_unswept += not swept[row]
    sizes, largest = np.empty(len(drawn), np.int64), 0
    if not n_unswept:  # All rows are swept or none is: the blocks are the rows that were drawn.
        for vote in range(len(counts)):
            largest = max(largest, counts[vote])
            for subset in range(per_vote):
                sizes[vote * per_vote + subset] = counts[vote]
        return drawn, sizes, largest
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
            sizes[subset], largest = size, max(largest, size)
    return members, sizes, largest


@kernel
def mean_row_weights(
    table: Array, scales: Array, swept: Array, sums: Array, unsolved: Array
) -> Array:
    """Turn each vote's sum of block solutions into its mean of w. Unsolved subsets count as 0."""
    n, per_vote = len(table), len(unsolved) // len(sums)
    weights = np.empty((len(sums), n))
    for vote in range(len(sums)):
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
