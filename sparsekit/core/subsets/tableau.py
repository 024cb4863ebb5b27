"""Least squares on a support that changes one column at a time, from a Gram matrix alone.

`gram` is [A y]ᴴ[A y] for m unit columns A: y rides along as column m. With S the members and P
the projection away from them, a tableau holds

    shares = (A_Sᴴ A_S)⁻¹ A_Sᴴ [A y]     inverse = (A_Sᴴ A_S)⁻¹
    correlations = [A y]ᴴ P y                  outside = diag([A y]ᴴ P [A y])

so the coefficients are shares[:, m] and the residual sum of squares (RSS) is outside[m]. Adding or
dropping a column takes O(km), and so does weighing every swap.
"""

import math
from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, Indices, energy
from sparsekit.core.jit import kernel
from sparsekit.core.matrix.base import Matrix
from sparsekit.core.subsets.factors import DEPENDENT

ROUNDING = 1e-14  # Of ‖y‖²: a smaller gain cannot be told from 0 through a Gram matrix.


def augmented_gram(unit: Matrix, pool: Indices, y: Array) -> Array:
    """Return [A y]ᴴ[A y] for the columns A at `pool` of a matrix of unit columns."""
    gram = np.empty((len(pool) + 1, len(pool) + 1), unit.dtype)
    if len(pool) == unit.shape[1]:
        gram[:-1, :-1], gram[:-1, -1] = unit.gram(), unit.correlate(y)
    else:
        gram[:-1, :-1], gram[:-1, -1] = unit.normal_equations(pool, y)
    gram[-1, :-1], gram[-1, -1] = gram[:-1, -1].conj(), energy(y)
    return gram


class Tableau(NamedTuple):
    """The arrays above; the first `size[0]` members are in use."""

    gram: Array
    positive: bool
    size: Indices
    members: Indices
    shares: Array
    inverse: Array
    correlations: Array
    outside: Array
    gains: Array

    @classmethod
    def empty(cls, gram: Array, capacity: int, positive: bool) -> "Tableau":
        """Make room for `capacity` members, whose coefficients may have to be positive."""
        width = len(gram)
        return cls(
            gram,
            positive,
            size=np.zeros(1, np.intp),
            members=np.zeros(capacity, np.intp),
            shares=np.zeros((capacity, width), gram.dtype),
            inverse=np.zeros((capacity, capacity), gram.dtype),
            correlations=gram[:, -1].copy(),
            outside=gram.diagonal().real.copy(),
            gains=np.zeros(width - 1),
        )


@kernel
def add(t: Tableau, j: int) -> None:
    """Make column j the last member."""
    gram, shares, inverse = t.gram, t.shares, t.inverse
    correlations, outside = t.correlations, t.outside
    k, width, pivot = t.size[0], len(outside), outside[j]
    new = shares[k]
    for c in range(width):
        new[c] = gram[j, c] / pivot
    for i in range(k):
        row, link = shares[i], gram[j, t.members[i]] / pivot
        for c in range(width):
            new[c] -= link * row[c]
    for i in range(k):
        link = shares[i, j] / pivot
        for other in range(k):
            inverse[i, other] += link * shares[other, j].conjugate()
        inverse[i, k], inverse[k, i] = -link, -link.conjugate()
    inverse[k, k] = 1 / pivot
    for i in range(k):
        row, link = shares[i], shares[i, j]
        for c in range(width):
            row[c] -= link * new[c]
    taken = new[width - 1] * pivot
    for c in range(width):
        outside[c] -= (new[c] * new[c].conjugate()).real * pivot
        correlations[c] -= new[c].conjugate() * taken
    t.members[k] = j
    t.size[0] = k + 1


@kernel
def drop(t: Tableau, i: int) -> None:
    """Remove member i. The last member takes its place."""
    shares, inverse, correlations, outside = t.shares, t.inverse, t.correlations, t.outside
    last, width, scale = t.size[0] - 1, len(outside), 1 / inverse[i, i].real
    old = shares[i]
    freed = old[width - 1] * scale
    for c in range(width):
        outside[c] += (old[c] * old[c].conjugate()).real * scale
        correlations[c] += old[c].conjugate() * freed
    for other in range(last + 1):
        if other != i:
            row, link = shares[other], inverse[other, i] * scale
            for c in range(width):
                row[c] -= link * old[c]
            for c in range(last + 1):
                inverse[other, c] -= link * inverse[i, c]
    for c in range(width):
        old[c] = shares[last, c]
    for c in range(last + 1):
        inverse[i, c] = inverse[last, c]
    for c in range(last + 1):
        inverse[c, i] = inverse[c, last]
    t.members[i] = t.members[last]
    t.size[0] = last


@kernel
def drop_cost(t: Tableau, i: int) -> float:
    """Return the rise in RSS when member i is dropped."""
    return float(abs(t.shares[i, len(t.gains)]) ** 2 / t.inverse[i, i].real)


@kernel
def weigh(t: Tableau, i: int, floor: float) -> int:
    """Fill `gains` with each column's fall in RSS once member i (none if -1) has left.

    Return the column that gains most among those that are allowed and gain over `floor`, or -1.
    """
    gains, correlations, outside, m = t.gains, t.correlations, t.outside, len(t.gains)
    row, positive = t.shares[max(i, 0)], t.positive
    scale = 1 / t.inverse[i, i].real if i >= 0 else 0.0
    freed = row[m] * scale
    for c in range(m):
        correlation = correlations[c] + row[c].conjugate() * freed
        left = outside[c] + (row[c] * row[c].conjugate()).real * scale
        usable = (left > DEPENDENT) & ((correlation.real > 0) | (not positive))
        gains[c] = (correlation * correlation.conjugate()).real / left if usable else 0.0
    best = -1
    for c in range(m):
        if gains[c] > floor and (not positive or _keeps_signs(t, i, c)):
            best, floor = c, gains[c]
    return best


@kernel
def _keeps_signs(t: Tableau, i: int, j: int) -> bool:
    """Say whether the other coefficients keep their sign when j comes in for member i."""
    shares, m, row = t.shares, len(t.gains), max(i, 0)
    scale = 1 / t.inverse[i, i].real if i >= 0 else 0.0
    along, freed = shares[row, j].real, shares[row, m].real
    value = (t.correlations[j].real + along * freed * scale) / (
        t.outside[j] + along * along * scale
    )
    shift = (freed - along * value) * scale
    for other in range(t.size[0]):
        coef = shares[other, m].real - shares[other, j].real * value
        if other != i and coef - t.inverse[other, row].real * shift <= 0:
            return False
    return True


@kernel
def _weakest(t: Tableau) -> int:
    """Return the member to drop next: the most negative if signs matter, else the least useful."""
    weakest, least = 0, math.inf
    for i in range(t.size[0]):
        wrong_sign = t.positive and t.shares[i, len(t.gains)].real <= 0
        worth = -drop_cost(t, i) if wrong_sign else drop_cost(t, i)
        if worth < least:
            weakest, least = i, worth
    return weakest


@kernel
def load(t: Tableau, columns: Indices, afresh: bool) -> None:
    """Add `columns`, passing over those that depend on earlier ones; `afresh`, to no members."""
    for c in range(len(t.outside) if afresh else 0):
        t.size[0], t.correlations[c], t.outside[c] = 0, t.gram[c, len(t.gains)], t.gram[c, c].real
    for j in columns:
        if t.outside[j] > DEPENDENT and t.size[0] < len(t.members):
            add(t, j)


@kernel
def descend(t: Tableau, k: int, may_swap: bool, most_moves: int) -> int:
    """Drop or add greedily to reach k members, then swap while that helps. Count the moves."""
    m = len(t.gains)
    rounding = ROUNDING * t.gram[m, m].real
    for moves in range(most_moves):
        if t.size[0]:
            leaving = _weakest(t)
            if t.size[0] > k or (t.positive and t.shares[leaving, m].real <= 0):
                drop(t, leaving)
                continue
        leaving, entering, profit = -1, -1, rounding
        for i in range(-1 if t.size[0] < k else 0, t.size[0] if may_swap else 0):
            loss = drop_cost(t, i) * (1 + 1e-9) if i >= 0 else 0.0
            j = weigh(t, i, loss + profit)
            if j >= 0 and (i < 0 or j != t.members[i]):
                leaving, entering, profit = i, j, t.gains[j] - loss
                if i < 0:
                    break
        if entering < 0:
            return moves
        if leaving >= 0:
            drop(t, leaving)
        add(t, entering)
    return most_moves


@kernel
def eliminate(t: Tableau, order: Indices, rss: Array) -> None:
    """Drop every member, weakest first, so that the columns order[:k] leave rss[k]."""
    while True:
        k = t.size[0]
        rss[k] = t.outside[len(t.gains)]
        if not k:
            return
        leaving = _weakest(t)
        order[k - 1] = t.members[leaving]
        drop(t, leaving)
