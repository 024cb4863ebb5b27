"""Coordinate descent for the weighted ℓ1 problem with complex coefficients."""

from sparsekit import Array, kernel


@kernel
def sweep_until_still(
    gram: Array, slopes: Array, weights: Array, coef: Array, tolerance: float, max_sweeps: int
) -> bool:
    """Soft-threshold each entry in turn; say whether a sweep moved none by more than `tolerance`.

    `gram[j]` is Aᴴa_j for unit columns. `slopes` is Aᴴ(y − Aθ) + g, and is kept up to date.
    """
    for _ in range(max_sweeps):
        largest = 0.0
        for j in range(len(coef)):
            free = coef[j] + slopes[j]
            size = (free.real**2 + free.imag**2) ** 0.5
            new = free * (1 - weights[j] / size) if size > weights[j] else 0j
            step = new - coef[j]
            if step != 0:
                coef[j] = new
                largest = max(largest, step.real**2 + step.imag**2)
                for i in range(len(coef)):
                    slopes[i] -= step * gram[j, i]
        if largest <= tolerance**2:
            return True
    return False
