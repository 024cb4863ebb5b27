"""Least squares on a support that changes one column at a time, from a Gram matrix alone.

`gram` is [A y]ᴴ[A y] for m unit columns A: y rides along as column m. With S the members and P
the projection away from them, a tableau holds

    shares = (A_Sᴴ A_S)⁻¹ A_Sᴴ [A y]     inverse = (A_Sᴴ A_S)⁻¹
    slopes = [A y]ᴴ P y                  room = diag([A y]ᴴ P [A y])

so the coefficients are shares[:, m] and the residual sum of squares (RSS) is room[m]. Adding or
dropping a column takes O(km), and so does weighing every swap.
"""

import math
from typing import NamedTuple

import numpy as np

from sparsekit import kernel
from sparsekit import toolkit as tk

_DEPENDENT = 1e-11  # A unit column with less room than this lies in the members' span.
ROUNDING = 1e-14  # Of ‖y‖²: a smaller gain cannot be told from 0 through a Gram matrix.
_IMPROBABLE = 10.0  # Moves this many temperatures behind the best are not drawn.


class Tableau(NamedTuple):
    """The arrays above; the first `size[0]` members are in use."""

    gram: tk.Array
    positive: bool
    size: tk.Indices
    members: tk.Indices
    shares: tk.Array
    inverse: tk.Array
    slopes: tk.Array
    room: tk.Array
    gains: tk.Array

    @classmethod
    def empty(cls, gram: tk.Array, capacity: int, positive: bool) -> "Tableau":
        """Make room for `capacity` members, whose coefficients may have to be positive."""
        width = len(gram)
        return cls(
            gram,
            positive,
            size=np.zeros(1, np.intp),
            members=np.zeros(capacity, np.intp),
            shares=np.zeros((capacity, width), gram.dtype),
            inverse=np.zeros((capacity, capacity), gram.dtype),
            slopes=gram[:, -1].copy(),
            room=gram.diagonal().real.copy(),
            gains=np.zeros(width - 1),
        )


@kernel
def _add(t: Tableau, j: int) -> None:
    gram, shares, inverse, slopes, room = t.gram, t.shares, t.inverse, t.slopes, t.room
    k, width, pivot = t.size[0], len(room), room[j]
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
        room[c] -= (new[c] * new[c].conjugate()).real * pivot
        slopes[c] -= new[c].conjugate() * taken
    t.members[k] = j
    t.size[0] = k + 1


@kernel
def _drop(t: Tableau, i: int) -> None:
    shares, inverse, slopes, room = t.shares, t.inverse, t.slopes, t.room
    last, width, scale = t.size[0] - 1, len(room), 1 / inverse[i, i].real
    old = shares[i]
    freed = old[width - 1] * scale
    for c in range(width):
        room[c] += (old[c] * old[c].conjugate()).real * scale
        slopes[c] += old[c].conjugate() * freed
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
def _loss(t: Tableau, i: int) -> float:
    """Return the rise in RSS when member i is dropped."""
    return float(abs(t.shares[i, len(t.gains)]) ** 2 / t.inverse[i, i].real)


@kernel
def _weigh(t: Tableau, i: int, floor: float) -> int:
    """Fill `gains` with each column's fall in RSS once member i (none if -1) has left.

    Return the column that gains most among those that are allowed and gain over `floor`, or -1.
    """
    gains, slopes, room, m = t.gains, t.slopes, t.room, len(t.gains)
    row, positive = t.shares[max(i, 0)], t.positive
    scale = 1 / t.inverse[i, i].real if i >= 0 else 0.0
    freed = row[m] * scale
    for c in range(m):
        slope = slopes[c] + row[c].conjugate() * freed
        left = room[c] + (row[c] * row[c].conjugate()).real * scale
        usable = (left > _DEPENDENT) & ((slope.real > 0) | (not positive))
        gains[c] = (slope * slope.conjugate()).real / left if usable else 0.0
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
    value = (t.slopes[j].real + along * freed * scale) / (t.room[j] + along * along * scale)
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
        worth = -_loss(t, i) if wrong_sign else _loss(t, i)
        if worth < least:
            weakest, least = i, worth
    return weakest


@kernel
def load(t: Tableau, columns: tk.Indices) -> None:
    """Start afresh from `columns`, passing over those that depend on earlier ones."""
    t.size[0] = 0
    for c in range(len(t.room)):
        t.slopes[c], t.room[c] = t.gram[c, len(t.gains)], t.gram[c, c].real
    for j in columns:
        if t.room[j] > _DEPENDENT and t.size[0] < len(t.members):
            _add(t, j)


@kernel
def descend(t: Tableau, k: int, most_swaps: int) -> int:
    """Drop or add greedily to reach k members, then swap while that helps. Count the moves."""
    m = len(t.gains)
    rounding = ROUNDING * t.gram[m, m].real
    moves = swaps = 0
    while swaps <= most_swaps:
        moves += 1
        if t.size[0]:
            leaving = _weakest(t)
            if t.size[0] > k or (t.positive and t.shares[leaving, m].real <= 0):
                _drop(t, leaving)
                swaps += t.size[0] < k and moves > 4 * len(t.members)
                continue
        leaving, entering, profit = -1, -1, rounding
        for i in range(-1 if t.size[0] < k else 0, t.size[0] if swaps < most_swaps else 0):
            loss = _loss(t, i) * (1 + 1e-9) if i >= 0 else 0.0
            j = _weigh(t, i, loss + profit)
            if j >= 0 and (i < 0 or j != t.members[i]):
                leaving, entering, profit = i, j, t.gains[j] - loss
                if i < 0:
                    break
        if entering < 0:
            break
        if leaving >= 0:
            _drop(t, leaving)
            swaps += 1
        _add(t, entering)
    return moves


@kernel
def wander(t: Tableau, draws: tk.Array, hot: float, cold: float, best: tk.Indices) -> int:
    """Anneal: redraw each member in turn with odds exp(−RSS / temperature). Count the moves.

    The temperature falls from `hot` to `cold` times the current RSS, one step for each uniform
    number in `draws`. The best members seen are written to `best`.
    """
    gains, m, k = t.gains, len(t.gains), t.size[0]
    lowest, moves = math.inf, 0
    for step in range(len(draws)):
        if t.room[m] < lowest:
            lowest = t.room[m]
            for i in range(k):
                best[i] = t.members[i]
        temperature = t.room[m] * (hot + (cold - hot) * step / len(draws))
        # A new member takes the last place, so counting down meets each place once.
        i = k - 1 - step % k
        top = _weigh(t, i, 0.0)
        if top < 0 or temperature <= 0:
            continue
        peak, total = gains[top], 0.0
        for c in range(m):
            behind = (peak - gains[c]) / temperature
            likely = behind < _IMPROBABLE and gains[c] > 0
            if likely and (not t.positive or _keeps_signs(t, i, c)):
                total += math.exp(-behind)
            gains[c] = total
        j = 0
        while j < m - 1 and gains[j] <= draws[step] * total:
            j += 1
        if j != t.members[i]:
            _drop(t, i)
            _add(t, j)
            moves += 1
    return moves


@kernel
def dismantle(t: Tableau, order: tk.Indices, rss: tk.Array) -> None:
    """Drop every member, weakest first, so that the columns order[:k] leave rss[k]."""
    while True:
        k = t.size[0]
        rss[k] = t.room[len(t.gains)]
        if not k:
            return
        leaving = _weakest(t)
        order[k - 1] = t.members[leaving]
        _drop(t, leaving)
