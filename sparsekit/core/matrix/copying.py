"""Copy an array and sum its squares in the time of the copy. Importing this loads numba."""

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.jit import kernel


@kernel
def copy_with_energies(X: Array, copy: Array, energies: Array) -> None:
    """Fill `copy`, and add each column's squares to `energies`."""
    for i in range(len(X)):
        for j in range(len(energies)):
            copy[i, j] = entry = np.float64(X[i, j])
            energies[j] += entry * entry
