"""Branch and bound for the k columns with the least residual sum of squares (RSS).

A node has chosen some columns and leaves others free. It first takes a free column, and then goes
on without it. No support below a node fits better than all of its chosen and free columns
together, which bounds the node once those are fewer than the rows.

Furnival and Wilson, "Regressions by leaps and bounds", Technometrics 16(4), 1974.
"""

from typing import NamedTuple

import numpy as np

import sparsekit as sk
from sparsekit import kernel

_DEPENDENT = 1e-11  # A unit column with less room than this lies in the chosen ones' span.


class Stack(NamedTuple):
    """One node for each depth. Its arrays are over its `n_free` columns, in the order `free`.

    `gram`, `slopes` and `rss` are what is left after projecting out the chosen columns. `inverse`,
    `coef` and `bound` describe the fit on all chosen and free columns.
    """

    n_free: sk.Indices
    free: sk.Array
    gram: sk.Array
    slopes: sk.Array
    rss: sk.Array
    inverse: sk.Array
    coef: sk.Array
    bound: sk.Array
    chosen: sk.Indices
    links: sk.Array
    """With `leads`, the triangular system that gives the chosen columns' coefficients."""
    leads: sk.Array
    values: sk.Array

    @classmethod
    def root(cls, gram: sk.Array, inverse: sk.Array | None, k: int) -> "Stack":
        """Start from [A y]ᴴ[A y] for unit columns A, and (AᴴA)⁻¹ if it exists."""
        d, depth, dtype = len(gram) - 1, k - 1, gram.dtype
        known = 0 if inverse is None else d
        stack = cls(
            n_free=np.full(depth, d),
            free=np.tile(np.arange(d), (depth, 1)),
            gram=np.empty((depth, d, d), dtype),
            slopes=np.tile(gram[:d, d], (depth, 1)),
            rss=np.full(depth, gram[d, d].real),
            inverse=np.empty((depth, known, known), dtype),
            coef=np.zeros((depth, d), dtype),
            bound=np.full(depth, -np.inf),
            chosen=np.zeros(k, np.intp),
            links=np.zeros((depth, d)),
            leads=np.zeros(depth),
            values=np.zeros(k),
        )
        stack.gram[0] = gram[:d, :d]
        if inverse is not None:
            stack.inverse[0], stack.coef[0] = inverse, inverse @ gram[:d, d]
            stack.bound[0] = stack.rss[0] - np.vdot(gram[:d, d], stack.coef[0]).real
        return stack


@kernel
def _exchange(matrix: sk.Array, vector: sk.Array, a: int, b: int) -> None:
    """Swap free columns a ≤ b, where b is the last."""
    vector[a], vector[b] = vector[b], vector[a]
    for c in range(b + 1):
        matrix[a, c], matrix[b, c] = matrix[b, c], matrix[a, c]
    for c in range(b + 1):
        matrix[c, a], matrix[c, b] = matrix[c, b], matrix[c, a]


@kernel
def _sweep(matrix: sk.Array, vector: sk.Array, out: sk.Array, vector_out: sk.Array, e: int) -> None:
    """Eliminate the last entry, e, of a Hermitian system."""
    last = matrix[e]
    for j in range(e):
        link, row, new = matrix[j, e] / last[e].real, matrix[j], out[j]
        for c in range(e):
            new[c] = row[c] - link * last[c]
        vector_out[j] = vector[j] - link * vector[e]


@kernel
def _keeps_sign(s: Stack, last: int, value: float) -> bool:
    """Say whether chosen[:last + 1] have positive coefficients, the last being `value`."""
    s.values[last] = value
    for depth in range(last - 1, -1, -1):
        if value <= 0:
            return False
        value = s.leads[depth]
        for later in range(depth + 1, last + 1):
            value -= s.links[depth, s.chosen[later]] * s.values[later]
        s.values[depth] = value
    return value > 0


@kernel
def branch_and_bound(
    s: Stack, positive: bool, lowest: float, best: sk.Indices, budget: float
) -> tuple[int, float]:
    """Look for at most k ≥ 2 columns with an RSS below `lowest`, and write them to `best`.

    Return how many were written (0 if none is better) and the budget left, which is negative if
    the search is incomplete. Under a sign constraint the optimum is a least-squares fit with
    positive coefficients on k columns or fewer, so smaller supports are weighed too.
    """
    k, bounded, depth, size = len(s.chosen), s.inverse.shape[1] > 0, 0, 0
    while depth >= 0 and budget >= 0:
        e = s.n_free[depth] - 1
        if e < (0 if positive else k - depth - 1) or s.bound[depth] >= lowest:
            depth -= 1
            continue
        gram, slopes, free = s.gram[depth], s.slopes[depth], s.free[depth]
        inverse, coef, next_to_last = s.inverse[depth], s.coef[depth], depth == k - 2
        s.n_free[depth] = e
        budget -= 40 + 2 * e

        # Take the column that is missed most: going on without it then raises the bound fastest.
        most, pick = 0.0, e
        if bounded:
            for j in range(e + 1):
                loss = (coef[j] * coef[j].conjugate()).real / inverse[j, j].real
                if loss > most:
                    most, pick = loss, j
            free[pick], free[e] = free[e], free[pick]
            _exchange(gram, slopes, pick, e)
            _exchange(inverse, coef, pick, e)
            budget -= 6 * e

        pivot, parent = gram[e, e].real, depth
        if pivot > _DEPENDENT:
            lead, last = slopes[e] / pivot, gram[e]
            rss = s.rss[depth] - (lead * slopes[e].conjugate()).real
            s.chosen[depth], s.leads[depth] = free[e], lead.real
            for j in range(e if positive else 0):
                s.links[depth, free[j]] = last[j].real / pivot
            if rss < lowest and (not positive or _keeps_sign(s, depth, lead.real)):
                lowest, size = rss, depth + 1
                for j in range(size):
                    best[j] = s.chosen[j]
            for j in range(e if next_to_last else 0):
                room = gram[j, j].real - (last[j] * last[j].conjugate()).real / pivot
                slope = slopes[j] - last[j].conjugate() * lead
                squared = (slope * slope.conjugate()).real
                if squared > (rss - lowest) * room and room > _DEPENDENT:
                    s.chosen[k - 1] = free[j]
                    if not positive or _keeps_sign(s, k - 1, slope.real / room):
                        lowest, size = rss - squared / room, k
                        for c in range(k):
                            best[c] = s.chosen[c]
            if not next_to_last:
                depth += 1
                s.n_free[depth], s.rss[depth], s.bound[depth] = e, rss, s.bound[parent]
                _sweep(gram, slopes, s.gram[depth], s.slopes[depth], e)
                for j in range(e):
                    s.free[depth, j], s.coef[depth, j] = free[j], coef[j]
                    for c in range(e if bounded else 0):
                        s.inverse[depth, j, c] = inverse[j, c]
                budget -= e * e * (1.5 if bounded else 0.5)

        if bounded and not next_to_last:
            s.bound[parent] += most
            if s.bound[parent] < lowest:
                _sweep(inverse, coef, inverse, coef, e)
        elif s.bound[parent] + most >= lowest:  # Here an update would cost more than it prunes.
            s.n_free[parent] = 0
    return size, budget if depth < 0 else -1.0
