"""One step of a pursuit on several snapshots: take a direction out of all the residuals."""

import numpy as np

from sparsekit import kernel
from sparsekit.toolkit import Array
from sparsekit_builtin._kernels.scalars import square


@kernel
def from_gram_row(
    row: Array, atom: int, size: int, overlaps: Array, correlations: Array, taken: Array
) -> float:
    """Fill row `size` of `overlaps` and `taken` for the atom's direction outside the span.

    `row` has its products with all atoms. Returns the share of its energy that is outside.
    """
    for j in range(len(row)):
        overlaps[size, j] = row[j]
    for earlier in range(size):
        share = np.conj(overlaps[earlier, atom])
        for j in range(len(row)):
            overlaps[size, j] -= share * overlaps[earlier, j]
    outside: float = overlaps[size, atom].real
    shrink = 1 / np.sqrt(outside)
    for j in range(len(row)):
        overlaps[size, j] *= shrink
    for snapshot in range(len(correlations)):
        taken[size, snapshot] = correlations[snapshot, atom] * shrink
    return outside


@kernel
def deflate(
    size: int, overlaps: Array, correlations: Array, taken: Array, energies: Array
) -> float:
    """Update the correlations and their `energies` for direction `size`. Return the fall in RSS."""
    fall = 0.0
    for j in range(len(energies)):
        energies[j] = 0.0
    for snapshot in range(len(correlations)):
        step = taken[size, snapshot]
        fall += square(step)
        for j in range(len(energies)):
            correlations[snapshot, j] = left = correlations[snapshot, j] - step * overlaps[size, j]
            energies[j] += square(left)
    return fall
