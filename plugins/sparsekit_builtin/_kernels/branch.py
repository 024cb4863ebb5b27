"""Branch and bound for the k columns with the least residual sum of squares (RSS).

A node has chosen some columns and leaves others free. It first takes a free column, and then goes
on without it. Two bounds close a node:

- No support below it fits better than all of its chosen and free columns together. This needs
  more rows than columns.
- With Gram matrix G and correlations b, m further columns lower the RSS by more than Δ only if
  their part of M = G − bbᴴ/Δ has a negative eigenvalue. Scale M to a unit diagonal. By Gershgorin's
  theorem one of the m rows then holds m − 1 other entries whose sizes sum to more than 1, so their
  squares sum to more than 1/(m − 1). The node is closed once no free column has such a row.

Furnival and Wilson, "Regressions by leaps and bounds", Technometrics 16(4), 1974.
"""

from typing import NamedTuple

import numpy as np

from sparsekit import kernel
from sparsekit import toolkit as tk
from sparsekit_builtin._kernels.scalars import square

_FIRM = 1e-9  # A smaller diagonal entry of M is too near 0 to scale by.
_COMMON = 0.7  # Of 1/(m − 1)²: the part of each square that is granted without being counted.


class Cursor(NamedTuple):
    """Where a search stands, so that it can go on after a slice of work."""

    depth: int
    """Negative once the search is complete."""
    is_new: bool
    lowest: float
    """The RSS to beat."""
    size: int
    """How many columns reached it; 0 if none has beaten the first."""


class Stack(NamedTuple):
    """One node for each depth. Its arrays are over its `n_free` columns, in the order `free`.

    `gram`, `correlations` and `rss` are what is left after projecting out the chosen columns.
    `inverse`, `coef` and `bound` describe the fit on all chosen and free columns.
    """

    n_free: tk.Indices
    free: tk.Array
    gram: tk.Array
    correlations: tk.Array
    rss: tk.Array
    inverse: tk.Array
    coef: tk.Array
    bound: tk.Array
    reciprocal: tk.Array
    """1/Δ."""
    scales: tk.Array
    """The reciprocal of the diagonal of M, or 0 where that is not firmly positive."""
    excess: tk.Array
    """For each row of M, the sum of what its squares have beyond the common part."""
    chosen: tk.Indices
    links: tk.Array
    """With `leads`, the triangular system that gives the chosen columns' coefficients."""
    leads: tk.Array
    values: tk.Array

    @classmethod
    def root(cls, gram: tk.Array, inverse: tk.Array | None, k: int) -> "Stack":
        """Start from [A y]ᴴ[A y] for unit columns A, and (AᴴA)⁻¹ if it exists."""
        d, depth, dtype = len(gram) - 1, k - 1, gram.dtype
        known = 0 if inverse is None else d
        stack = cls(
            n_free=np.full(depth, d),
            free=np.tile(np.arange(d), (depth, 1)),
            gram=np.empty((depth, d, d), dtype),
            correlations=np.tile(gram[:d, d], (depth, 1)),
            rss=np.full(depth, gram[d, d].real),
            inverse=np.empty((depth, known, known), dtype),
            coef=np.zeros((depth, d), dtype),
            bound=np.full(depth, -np.inf),
            reciprocal=np.zeros(depth),
            scales=np.zeros((depth, d)),
            excess=np.zeros((depth, d)),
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
def _exchange(matrix: tk.Array, vector: tk.Array, a: int, b: int) -> None:
    """Swap free columns a ≤ b, where b is the last."""
    vector[a], vector[b] = vector[b], vector[a]
    for c in range(b + 1):
        matrix[a, c], matrix[b, c] = matrix[b, c], matrix[a, c]
    for c in range(b + 1):
        matrix[c, a], matrix[c, b] = matrix[c, b], matrix[c, a]


@kernel
def _sweep(matrix: tk.Array, vector: tk.Array, out: tk.Array, vector_out: tk.Array, e: int) -> None:
    """Eliminate the last entry, e, of a Hermitian system."""
    last = matrix[e]
    for j in range(e):
        link, row, new = matrix[j, e] / last[e].real, matrix[j], out[j]
        for c in range(e):
            new[c] = row[c] - link * last[c]
        vector_out[j] = vector[j] - link * vector[e]


@kernel
def _tally(s: Stack, depth: int, row: int, count: int, sign: float) -> None:
    """Add to, or with a `sign` of −1 take from, the excess of `count` columns what `row` gives."""
    entries, correlations = s.gram[depth, row], s.correlations[depth]
    scales, excess = s.scales[depth], s.excess[depth]
    link, scale = correlations[row] * s.reciprocal[depth], scales[row]
    common = _COMMON / (len(s.chosen) - depth - 1) ** 2
    for j in range(count):
        beyond = (
            square(entries[j] - link * correlations[j].conjugate()) * scale * scales[j] - common
        )
        beyond = beyond if beyond > 0 else 0.0
        excess[j] += sign * (beyond if beyond < 0.5 else 0.5)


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
    s: Stack, positive: bool, cursor: Cursor, best: tk.Indices, budget: float
) -> tuple[Cursor, float]:
    """Look for at most k ≥ 2 columns with an RSS below the cursor's, and write them to `best`.

    Return where the search stands, and the budget left. Under a sign constraint the optimum is a
    least-squares fit with positive coefficients on k columns or fewer, so those are weighed too.
    """
    k, bounded = len(s.chosen), s.inverse.shape[1] > 0
    depth, is_new, lowest, size = cursor
    while depth >= 0 and budget >= 0:
        e = s.n_free[depth] - 1
        if e < (0 if positive else k - depth - 1) or s.bound[depth] >= lowest:
            depth, is_new = depth - 1, False
            continue
        gram, correlations, free = s.gram[depth], s.correlations[depth], s.free[depth]
        inverse, coef, next_to_last = s.inverse[depth], s.coef[depth], depth == k - 2
        scales, excess, n_others = s.scales[depth], s.excess[depth], k - depth - 1
        if is_new:
            s.reciprocal[depth] = 1 / max(s.rss[depth] - lowest, _FIRM**3)
            for j in range(e + 1):
                diagonal = gram[j, j].real - square(correlations[j]) * s.reciprocal[depth]
                scales[j] = 1 / diagonal if diagonal > _FIRM else 0.0
                own = min(1 - _COMMON / n_others**2, 0.5)
                excess[j] = -own if diagonal > _FIRM else np.inf
            for j in range(e + 1):
                _tally(s, depth, j, e + 1, 1.0)
            budget, is_new = budget - 0.5 * e * e, False
        pick = e
        for j in range(e):
            pick = j if excess[j] > excess[pick] else pick
        if excess[pick] < (0.999 - _COMMON) / n_others:
            depth -= 1
            continue

        # With rows to spare, take the column that is missed most. That raises `bound` fastest.
        most = 0.0
        for j in range(e + 1 if bounded else 0):
            loss = square(coef[j]) / inverse[j, j].real
            if loss > most:
                most, pick = loss, j
        free[pick], free[e] = free[e], free[pick]
        scales[pick], scales[e] = scales[e], scales[pick]
        excess[pick] = excess[e]
        _exchange(gram, correlations, pick, e)
        if bounded:
            _exchange(inverse, coef, pick, e)
        _tally(s, depth, e, e, -1.0)
        s.n_free[depth] = e
        budget -= 40 + 8 * e

        pivot, parent = gram[e, e].real, depth
        if pivot > tk.DEPENDENT:
            lead, last = correlations[e] / pivot, gram[e]
            rss = s.rss[depth] - (lead * correlations[e].conjugate()).real
            s.chosen[depth], s.leads[depth] = free[e], lead.real
            for j in range(e if positive else 0):
                s.links[depth, free[j]] = last[j].real / pivot
            if rss < lowest and (not positive or _keeps_sign(s, depth, lead.real)):
                lowest, size = rss, depth + 1
                for j in range(size):
                    best[j] = s.chosen[j]
            for j in range(e if next_to_last else 0):
                outside = gram[j, j].real - square(last[j]) / pivot
                slope = correlations[j] - last[j].conjugate() * lead
                squared = square(slope)
                if squared > (rss - lowest) * outside and outside > tk.DEPENDENT:
                    s.chosen[k - 1] = free[j]
                    if not positive or _keeps_sign(s, k - 1, slope.real / outside):
                        lowest, size = rss - squared / outside, k
                        for c in range(k):
                            best[c] = s.chosen[c]
            if not next_to_last:
                depth, is_new = depth + 1, True
                s.n_free[depth], s.rss[depth], s.bound[depth] = e, rss, s.bound[parent]
                _sweep(gram, correlations, s.gram[depth], s.correlations[depth], e)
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
    return Cursor(depth, is_new, lowest, size), budget
