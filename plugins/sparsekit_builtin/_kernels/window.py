"""Minimise RSS + price·k over a few overlapping columns, by moves of up to three at a time."""

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit.toolkit import tableau

_MOST_MOVES = 50
_MOST_REPLACED = 3


@sk.kernel
def improve(t: tableau.Tableau, coef: tk.Array, slopes: tk.Array, seed: int, price: float) -> bool:
    """Search from the non-zeros of `coef`. If others do better, write them there and say so.

    `t.gram` holds AᴴA, and gets its last row and column here; `slopes` is Aᴴ·residual.
    """
    gram, m, start = t.gram, len(coef), np.nonzero(coef)[0]
    gram[m, m] = price
    for c in range(m):
        target = slopes[c]
        for j in start:
            target += gram[c, j] * coef[j]
        gram[c, m], gram[m, c] = target, target.conjugate()
        gram[m, m] += (coef[c].conjugate() * target).real
    tableau.load(t, start, True)
    before = t.outside[m] + price * len(start)
    lowest = _descend(t, price)
    best = t.members[: t.size[0]].copy()
    # Two columns that overlap are easily mistaken for one, or for two or three others.
    for count in range(1, min(_MOST_REPLACED, len(best)) + 1):
        kept = best.copy()
        for size in range(len(kept), max(len(kept) - count, 0), -1):
            closest = 0
            for i in range(size):
                if abs(gram[seed, kept[i]]) > abs(gram[seed, kept[closest]]):
                    closest = i
            kept[closest] = kept[size - 1]
        tableau.load(t, kept[: max(len(kept) - count, 0)], True)
        _add_best_pair(t)
        cost = _descend(t, price)
        if cost < lowest:
            lowest, best = cost, t.members[: t.size[0]].copy()
    if lowest > before - 1e-3 * price:
        return False
    tableau.load(t, best, True)
    coef[:] = 0
    for i in range(t.size[0]):
        coef[t.members[i]] = t.shares[i, m]
    return True


@sk.kernel
def _descend(t: tableau.Tableau, price: float) -> float:
    """Swap, drop and add while that pays, and return the cost."""
    for _ in range(_MOST_MOVES):
        tableau.descend(t, t.size[0], True, _MOST_MOVES)
        weakest, least = -1, price
        for i in range(t.size[0]):
            if tableau.drop_cost(t, i) < least:
                weakest, least = i, tableau.drop_cost(t, i)
        if weakest >= 0:
            tableau.drop(t, weakest)
            continue
        entering = tableau.weigh(t, -1, price)
        if entering < 0 or t.size[0] == len(t.members):
            break
        tableau.add(t, entering)
    return float(t.outside[len(t.gains)] + price * t.size[0])


@sk.kernel
def _add_best_pair(t: tableau.Tableau) -> None:
    """Add the two columns that together lower the RSS most."""
    m, first, second, most = len(t.gains), -1, -1, 0.0
    links, outside, correlations = np.empty(m, t.gram.dtype), t.outside, t.correlations
    for j in range(m if t.size[0] + 2 <= len(t.members) else 0):
        if outside[j] <= tk.UNRESOLVED:
            continue
        own, scale = t.gram[j], 1 / outside[j]
        for c in range(j):
            links[c] = own[c]
        for i in range(t.size[0]):
            row, link = t.shares[i], own[t.members[i]]
            for c in range(j):
                links[c] -= link * row[c]
        value = correlations[j] * scale
        alone = (value * correlations[j].conjugate()).real
        for c in range(j):
            slope = correlations[c] - links[c].conjugate() * value
            left = outside[c] - (links[c] * links[c].conjugate()).real * scale
            square = (slope * slope.conjugate()).real
            if square > (most - alone) * left and left > tk.UNRESOLVED:
                is_positive = slope.real > 0 and (value - links[c] * scale * slope / left).real > 0
                if is_positive or not t.positive:
                    first, second, most = j, c, alone + square / left
    if first >= 0:
        tableau.add(t, first)
        tableau.add(t, second)
