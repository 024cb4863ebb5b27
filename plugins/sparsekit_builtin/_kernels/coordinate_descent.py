"""Coordinate descent for the weighted ℓ1 problem on unit columns."""

import numpy as np

from sparsekit import kernel
from sparsekit.toolkit import Array, interrupted
from sparsekit_builtin._kernels.scalars import square

_STRIDE = 1.4  # Over-relaxation. Anything below 2 still descends.
_BLOCK_STRIDE = 1.2  # The same for blocks.


@kernel
def relax(
    atoms: Array, lower: Array, upper: Array, coef: Array, residual: Array, n_sweeps: int
) -> None:
    """Run coordinate descent on the program of `active_set`, keeping `residual` up to date."""
    for _ in range(n_sweeps):
        for j in range(len(coef)):
            slope = 0.0
            for i in range(len(residual)):
                slope += atoms[j, i] * residual[i]
            positive = max(coef[j] + _STRIDE * (slope - upper[j]), 0.0)
            negative = min(coef[j] + _STRIDE * (slope - lower[j]), 0.0)
            step, coef[j] = positive + negative - coef[j], positive + negative
            if step != 0:
                for i in range(len(residual)):
                    residual[i] -= step * atoms[j, i]


@kernel
def sweep_blocks(
    gram: Array,
    slopes: Array,
    starts: Array,
    steps: Array,
    bounds: Array,
    nonnegative: bool,
    coef: Array,
    tolerance: float,
    max_sweeps: int,
) -> bool:
    """Descend on Σ bounds_g·‖θ_g‖, by one proximal gradient step for each block in turn.

    Block g is the rows of `coef` from `starts[g]`, and `steps[g]` is one over its curvature.
    `gram[j]` is Aᴴa_j. `slopes` has a row Aᴴ(y − Aθ) + g for each snapshot, and is kept up to
    date. Returns whether a sweep found no block's slope more than `tolerance` from optimal.
    """
    count, width = coef.shape
    free = np.empty_like(coef)
    for _ in range(max_sweeps):
        largest = 0.0
        for g in range(len(bounds)):
            stride, size, moved = _BLOCK_STRIDE * steps[g], 0.0, 0.0
            for j in range(starts[g], starts[g + 1]):
                for t in range(width):
                    value = coef[j, t] + stride * slopes[t, j]
                    free[j, t] = value = value * (value.real > 0 or not nonnegative)
                    size += square(value)
            kept = 1 - stride * bounds[g] / size**0.5 if size > (stride * bounds[g]) ** 2 else 0.0
            for j in range(starts[g], starts[g + 1]):
                for t in range(width):
                    step, coef[j, t] = kept * free[j, t] - coef[j, t], kept * free[j, t]
                    if step != 0:
                        moved += square(step)
                        for i in range(count):
                            slopes[t, i] -= step * gram[j, i]
            largest = max(largest, moved / stride**2)
        if largest <= tolerance**2:
            return True
        if interrupted(count * count * width):
            break
    return False
