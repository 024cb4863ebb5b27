"""An exact active-set method for ℓ1-penalised and non-negative quadratic programs.

It minimises ½θᵀGθ − bᵀθ + Σ_j (upper_j·θ_j if θ_j > 0, else lower_j·θ_j), so at the optimum each
slope b_j − (Gθ)_j lies in [lower_j, upper_j]. Bounds ±λ give the LASSO, and (−∞, 0] gives NNLS.
This is the method of Lawson and Hanson (Solving Least Squares Problems, ch. 23) with signs, with
several columns entering at once, and with an exchange step for a column that depends on the
active ones. No step raises the objective, so a capped run ends on its best point.

G has a diagonal of about 1. `factor`, `order`, `size` and `half` are as in `cholesky`, with
b − bound as the right-hand side. `side` holds the sign of each active column.
"""

import numpy as np

from sparsekit import kernel
from sparsekit.toolkit import DEPENDENT, Array, frozen, interrupted
from sparsekit_builtin._kernels.cholesky import append, backward, forward, remove

ROUNDING = 1e-13
"""Slopes are trusted to this share of ‖θ‖₁ + max|b|."""

_CROWDED = 1e-5  # Only the steepest column of a batch may come closer to the span than this.
_LARGEST_BATCH = 64  # Columns that enter at once.


def step_limit(asked: int | None, n_columns: int) -> int:
    """Return how many times a column may enter: as asked, or far more than any problem needs."""
    return 100 + 100 * n_columns if asked is None else min(asked, 2**62)


def nonnegative_qp(
    gram: Array, target: Array, start: Array | None = None, max_steps: int | None = None
) -> tuple[Array, bool]:
    """Minimise ½θᵀ·gram·θ − targetᵀθ over θ ≥ 0; return θ, and whether it is optimal.

    `gram` is positive semi-definite, in any units. For NNLS pass XᵀX and Xᵀy.
    """
    count = len(target)
    units = np.sqrt(gram.diagonal())
    units[units == 0] = 1
    coef = np.zeros(count) if start is None else np.maximum(start, 0) * units
    _, steps_left = descend(
        frozen(np.ascontiguousarray(gram / units / units[:, None])),
        target / units,
        np.full(count, -np.inf),
        np.zeros(count),
        coef,
        np.empty(count, np.intp),
        np.empty((count, count)),
        0,
        step_limit(max_steps, count),
    )
    return coef / units, steps_left >= 0


@kernel
def descend(
    gram: Array,
    target: Array,
    lower: Array,
    upper: Array,
    coef: Array,
    order: Array,
    factor: Array,
    size: int,
    max_steps: int,
) -> tuple[int, int]:
    """Move `coef` to the optimum; return the active count, and the steps left (−1 if too few).

    `order`, `factor` and `size` are those left by an earlier call, or `size` is 0. `gram` may have
    spare rows and columns. At most `len(factor)` columns become active: pass a bound on the rank.
    Pass `gram` read-only, as a cached one is, so that this compiles once.
    """
    count = len(target)
    side = np.zeros(count)  # ±1 for an active column, 0 for one that may enter, 2 for a barred one.
    half, work = np.empty(len(factor)), np.empty(len(factor))
    slope, violators = np.empty(count), np.empty(count, np.intp)
    for i in range(size):
        j = order[i]
        side[j] = -1.0 if coef[j] < 0 else 1.0
        half[i] = target[j] - (lower[j] if coef[j] < 0 else upper[j])
    forward(factor, half, size)
    scale, found = 0.0, 0
    for j in range(count):
        scale = max(scale, abs(target[j]))
        if coef[j] != 0 and side[j] == 0:
            violators[found] = j
            found += 1
    for turn in range(found):  # Small entries go last in the factor, where leaving is cheap.
        if interrupted(size * size):
            return size, -1
        j = _steepest_first(violators, coef, turn, found)
        rhs = target[j] - (lower[j] if coef[j] < 0 else upper[j])
        if append(gram, factor, order, half, work, size, j, rhs, _CROWDED):
            side[j] = -1.0 if coef[j] < 0 else 1.0
            size += 1
        else:
            coef[j] = 0.0
    size = _minimise_on_face(lower, upper, coef, side, order, factor, half, work, size)

    batch, steps_left = 4, max_steps
    while True:
        tolerance = ROUNDING * (scale + _slopes(gram, target, coef, order, size, slope))
        found = 0
        for j in range(count):
            excess = max(slope[j] - upper[j], lower[j] - slope[j])
            if excess > tolerance and side[j] == 0:
                slope[j] = excess if slope[j] > upper[j] else -excess
                violators[found] = j
                found += 1
        if found == 0 or steps_left == 0 or interrupted(count * size):
            return size, -1 if found else steps_left

        tried = min(batch, found, steps_left)
        steps_left -= tried
        for turn in range(tried):
            j = _steepest_first(violators, slope, turn, found)
            sign = 1.0 if slope[j] > 0 else -1.0
            rhs = target[j] - (upper[j] if sign > 0 else lower[j])
            nearest = _CROWDED if turn else DEPENDENT
            if append(gram, factor, order, half, work, size, j, rhs, nearest):
                side[j] = sign
                size += 1
            elif turn == 0:
                side[j], tried = sign, 1
                size = _exchange(
                    gram, lower, upper, coef, side, order, factor, half, work, size, j, rhs
                )
                break
        size = _minimise_on_face(lower, upper, coef, side, order, factor, half, work, size)

        stayed = 0
        for turn in range(tried):
            stayed += side[violators[turn]] != 0
        if tried == 1 and stayed == 0:  # Only rounding can expel a column that entered alone.
            side[violators[0]] = 2.0
        batch = min(2 * batch, _LARGEST_BATCH) if 4 * stayed >= 3 * tried else max(1, stayed)


@kernel
def _slopes(gram: Array, target: Array, coef: Array, order: Array, size: int, out: Array) -> float:
    """Write b − Gθ into `out` and return ‖θ‖₁. Four rows at a time spare loads and stores."""
    for j in range(len(out)):
        out[j] = target[j]
    whole, total = size - size % 4, 0.0
    for i in range(0, whole, 4):
        p, q, r, s = order[i], order[i + 1], order[i + 2], order[i + 3]
        a, b, c, d = coef[p], coef[q], coef[r], coef[s]
        total += abs(a) + abs(b) + abs(c) + abs(d)
        for j in range(len(out)):
            out[j] -= a * gram[p, j] + b * gram[q, j] + c * gram[r, j] + d * gram[s, j]
    for i in range(whole, size):
        p = order[i]
        a = coef[p]
        total += abs(a)
        for j in range(len(out)):
            out[j] -= a * gram[p, j]
    return total


@kernel
def _steepest_first(violators: Array, slope: Array, first: int, stop: int) -> int:
    """Swap the steepest of `violators[first:stop]` to the front of that range, and return it."""
    best, steepest = first, 0.0
    for i in range(first, stop):
        if abs(slope[violators[i]]) > steepest:
            best, steepest = i, abs(slope[violators[i]])
    violators[first], violators[best] = violators[best], violators[first]
    return int(violators[first])


@kernel
def _minimise_on_face(
    lower: Array,
    upper: Array,
    coef: Array,
    side: Array,
    order: Array,
    factor: Array,
    half: Array,
    goal: Array,
    size: int,
) -> int:
    """Take Newton steps with the signs held, dropping each column that reaches zero."""
    while not interrupted(size * size):
        backward(factor, half, goal, size)
        step, blocker = 1.0, -1
        for i in range(size):
            j = order[i]
            if goal[i] * side[j] <= 0 and lower[j] < upper[j]:
                reach = coef[j] / (coef[j] - goal[i]) if coef[j] * side[j] > 0 else 0.0
                if reach <= step:
                    step, blocker = reach, i
        if blocker < 0:
            for i in range(size):
                coef[order[i]] = goal[i]
            return size
        for i in range(size - 1, -1, -1):
            j = order[i]
            coef[j] += step * (goal[i] - coef[j])
            spent = goal[i] * side[j] <= 0 and coef[j] * side[j] <= 0 and lower[j] < upper[j]
            if i == blocker or spent:
                coef[j] = side[j] = 0.0
                remove(factor, order, half, size, i)
                size -= 1
    return size


@kernel
def _exchange(
    gram: Array,
    lower: Array,
    upper: Array,
    coef: Array,
    side: Array,
    order: Array,
    factor: Array,
    half: Array,
    shares: Array,
    size: int,
    entering: int,
    rhs: float,
) -> int:
    """Bring in a column from the active span: trade it, at an unchanged fit, until one runs out."""
    while True:
        backward(factor, shares, shares, size)  # The failed `append` left R⁻ᵀg there.
        step, blocker = np.inf, -1
        for i in range(size):
            j = order[i]
            rate = side[entering] * side[j] * shares[i]
            if rate > 1e-9 and lower[j] < upper[j] and abs(coef[j]) < step * rate:
                step, blocker = abs(coef[j]) / rate, i
        if blocker < 0:
            coef[entering] = side[entering] = 0.0
            return size
        coef[entering] += side[entering] * step
        for i in range(size):
            coef[order[i]] -= side[entering] * step * shares[i]
        coef[order[blocker]] = side[order[blocker]] = 0.0
        remove(factor, order, half, size, blocker)
        size -= 1
        if append(gram, factor, order, half, shares, size, entering, rhs, DEPENDENT):
            return size + 1
