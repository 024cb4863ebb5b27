"""Loops over atoms: unit columns of X, copied into rows so that each is contiguous."""

import numpy as np

from sparsekit import kernel
from sparsekit.toolkit import Array


@kernel
def gather(X: Array, columns: Array, scales: Array, atoms: Array) -> None:
    """Write columns of X, times their scales, into `atoms`, one cache line of each at a time."""
    for first in range(0, len(X), 8):
        for place in range(len(columns)):
            column = np.uint64(columns[place])
            factor = scales[column]
            for i in range(np.uint64(first), np.uint64(min(first + 8, len(X)))):
                atoms[place, i] = X[i, column] * factor


@kernel
def compact(atoms: Array, gram: Array, kept: Array, n_known: int) -> None:
    """Move the atoms at the rising places `kept` to the front, and `n_known` of them in `gram`."""
    for new in range(len(kept)):
        old = kept[new]
        if old != new:
            for i in range(atoms.shape[1]):
                atoms[new, i] = atoms[old, i]
        if new < n_known:
            for j in range(n_known):
                gram[new, j] = gram[old, np.uint64(kept[j])]
