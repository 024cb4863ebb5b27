"""Breadth-first search over a finite alphabet, keeping the cheapest paths."""

import math
from typing import NamedTuple

from sparsekit import kernel
from sparsekit import toolkit as tk

BINS = 1024  # Of the histogram of costs, which finds the cut-off.
_SPAN = 32.0  # Paths that are less likely than the best by e to this power are dropped.


class Tree(NamedTuple):
    """Level j decides entry j. Giving it `values[v]`, where `values[0]` is 0, costs

    |target[j] − Σ_(i≤j) factor[j, i]·a_i|² + own[j, v] + the change in ahead[level, non-zeros].
    """

    factor: tk.Array
    target: tk.Array
    values: tk.Array
    own: tk.Array
    ahead: tk.Array


class Paths(NamedTuple):
    """Two generations of paths, and scratch space.

    A path is the list of its non-zero entries, each coded as level·len(values) + v and padded
    with 0. Its cost at a level then takes k table look-ups, not d products.
    """

    codes: tk.Array
    counts: tk.Array
    costs: tk.Array
    children: tk.Array
    table: tk.Array
    histogram: tk.Array


@kernel
def order_by_certainty(covariance: tk.Array, order: tk.Indices, factor: tk.Array) -> None:
    """Cholesky with the least conditional variance first: row j of `factor` is its column j."""
    d = len(order)
    for level in range(d):
        best = level
        for i in range(level, d):
            if covariance[order[i], order[i]].real < covariance[order[best], order[best]].real:
                best = i
        order[level], order[best] = order[best], order[level]
        pivot, new = order[level], factor[level]
        for c in range(d):
            new[c] = covariance[pivot, c]
        for earlier in range(level):
            row = factor[earlier]
            link = row[pivot].conjugate()
            for c in range(d):
                new[c] -= link * row[c]
        new[pivot] = covariance[pivot, pivot]  # The diagonal is kept conditional as we go.
        scale = 1 / math.sqrt(new[pivot].real)
        for c in range(d):
            new[c] *= scale
            covariance[c, c] -= new[c] * new[c].conjugate()


@kernel
def search(tree: Tree, paths: Paths) -> tuple[int, float]:
    """Return how many paths end in generation `levels % 2`, and −log of the weight dropped."""
    factor, target, values, own, ahead = tree
    codes, counts, costs, children, table, histogram = paths
    n_values, width, longest = len(values), codes.shape[1], codes.shape[2]
    alive, used, dropped = 1, 0, math.inf
    counts[0, 0], costs[0, 0] = 0, ahead[0, 0]
    for level in range(len(target)):
        old, new = level % 2, 1 - level % 2
        for i in range(level + 1):
            for v in range(n_values):
                table[i * n_values + v] = factor[level, i] * values[v]

        cheapest = math.inf
        for path in range(alive):
            miss, count = target[level], counts[old, path]
            for slot in range(used):
                miss -= table[codes[old, path, slot]]
            so_far = costs[old, path] - ahead[level, count]
            for v in range(n_values):
                left = miss - table[level * n_values + v]
                cost = so_far + (left * left.conjugate()).real + own[level, v]
                cost += ahead[level + 1, count + (v > 0)]
                children[path * n_values + v] = cost
                cheapest = cost if cost < cheapest else cheapest

        # A histogram finds the cut-off in one pass, where sorting would dominate the search.
        for b in range(BINS + 1):
            histogram[b] = 0
        for child in range(alive * n_values):
            behind = (children[child] - cheapest) * (BINS / _SPAN)
            histogram[int(behind) if behind < BINS else BINS] += 1
        last, spare = 0, width
        while last < BINS - 1 and histogram[last] < spare:
            spare -= histogram[last]
            last += 1
        weight = 0.0
        for b in range(BINS, last, -1):
            weight = (weight + histogram[b]) * math.exp(-_SPAN / BINS)
        weight += max(histogram[last] - spare, 0)
        if weight > 0:
            lost = cheapest + (last + 0.5) * (_SPAN / BINS) - math.log(weight)
            dropped = min(dropped, lost) - math.log1p(math.exp(-abs(dropped - lost)))

        kept, reach = 0, min(used + 1, longest)
        for path in range(alive):
            for v in range(n_values):
                cost = children[path * n_values + v]
                behind = (cost - cheapest) * (BINS / _SPAN)
                if not behind < last:
                    if not behind < last + 1 or spare == 0:
                        continue
                    spare -= 1
                count = counts[old, path]
                for slot in range(reach):
                    codes[new, kept, slot] = codes[old, path, slot]
                if v > 0:
                    codes[new, kept, count] = level * n_values + v
                    count += 1
                    used = max(used, count)
                counts[new, kept], costs[new, kept] = count, cost
                kept += 1
        alive = kept
    return alive, dropped
