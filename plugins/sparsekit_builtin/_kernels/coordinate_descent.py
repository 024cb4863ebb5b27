"""Coordinate descent for the weighted ℓ1 problem on unit columns."""

from sparsekit import kernel
from sparsekit.toolkit import Array

_STRIDE = 1.4  # Over-relaxation. Anything below 2 still descends.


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
def sweep_until_still(
    gram: Array, slopes: Array, weights: Array, coef: Array, tolerance: float, max_sweeps: int
) -> bool:
    """Descend on complex entries; say whether a sweep moved none by more than `tolerance`.

    `gram[j]` is Aᴴa_j for unit columns. `slopes` is Aᴴ(y − Aθ) + g, and is kept up to date.
    """
    for _ in range(max_sweeps):
        largest = 0.0
        for j in range(len(coef)):
            free = coef[j] + _STRIDE * slopes[j]
            size, bar = (free.real**2 + free.imag**2) ** 0.5, _STRIDE * weights[j]
            new = free * (1 - bar / size) if size > bar else 0j
            step = new - coef[j]
            if step != 0:
                coef[j] = new
                largest = max(largest, step.real**2 + step.imag**2)
                for i in range(len(coef)):
                    slopes[i] -= step * gram[j, i]
        if largest <= tolerance**2:
            return True
    return False
