"""Circuits: the kernel vectors of minimal support.

Every kernel vector is a sum of circuits that agree with it in sign. So if any kernel vector has
too few positive or negative entries, some circuit has too. `A` has independent rows throughout.
"""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from sparsekit.analysis.columns import ROUNDING
from sparsekit.core.arrays import Array

_BATCH = 2**18  # Entries in a batch's arrays, which keeps a turn to some milliseconds.
_RESTART = 30


def cleaned(vectors: Array) -> Array:
    """Return each row with its rounding errors set to zero."""
    sizes = np.abs(vectors)
    return np.where(sizes > ROUNDING / 10 * sizes.max(axis=-1, keepdims=True), vectors, 0)


def is_in_kernel(A: Array, vector: Array) -> bool:
    """Say whether a vector that is not zero has A·vector = 0, to rounding."""
    return bool(np.linalg.norm(A @ vector) < 10 * ROUNDING * np.linalg.norm(vector))


def sign_counts(vectors: Array, kind: str) -> Array:
    """Return for each row the smallest k at which it breaks the condition."""
    counts = (vectors > 0).sum(axis=-1), (vectors < 0).sum(axis=-1)
    return np.asarray(np.maximum(*counts) if kind == "or" else np.minimum(*counts))


def checked_witness(A: Array, vectors: Array, k: int, kind: str) -> Array | None:
    """Return the first row that breaks the condition and is indeed in the kernel."""
    if not len(vectors):
        return None
    vectors = cleaned(vectors)
    breaking = vectors[sign_counts(vectors, kind) <= k]
    return next((vector for vector in breaking if is_in_kernel(A, vector)), None)


def enumerate_circuits(A: Array, size: int) -> Iterator[Array]:
    """Yield, in batches, every circuit of at most `size` + 1 entries.

    Each writes one column in terms of `size` independent others.
    """
    rank, d = A.shape
    if not size:
        return
    subsets = combinations(range(d), size)
    while batch := list(islice(subsets, max(1, _BATCH // (d * max(rank, d - size))))):
        columns = np.array(batch)
        bases, triangles = np.linalg.qr(A.T[columns].mT)
        independent = np.abs(triangles.diagonal(axis1=1, axis2=2)).min(axis=1) > ROUNDING
        columns, bases, triangles = (each[independent] for each in (columns, bases, triangles))
        inside = bases.mT @ A
        spanned = np.linalg.norm(A - bases @ inside, axis=1) <= ROUNDING
        np.put_along_axis(spanned, columns, False, axis=1)
        some = spanned.any(axis=1)
        shares = np.linalg.solve(triangles[some], inside[some])
        subset, column = spanned[some].nonzero()
        vectors = np.zeros((len(subset), d))
        np.put_along_axis(vectors, columns[some][subset], shares[subset, :, column], axis=1)
        vectors[np.arange(len(subset)), column] = -1
        yield vectors


def walk(A: Array, kind: str) -> Iterator[Array]:
    """Yield circuits without end, each the most lopsided (or even) one exchange from the last."""
    from scipy.linalg import qr

    (rank, d), rng = A.shape, np.random.default_rng(0)
    while not rank:
        yield np.eye(1, d)
    while True:
        # Pivoting on randomly weighted columns gives a random basis that is well conditioned.
        order = qr(A * rng.random(d), mode="r", pivoting=True)[1]
        basis, extra = order[:rank], order[rank]
        for _ in range(_RESTART):
            idle = np.delete(np.arange(d), [*basis, extra])
            entering = rng.permutation(idle)[: max(1, _BATCH // (rank + 1) ** 2)]
            shares = np.linalg.solve(A[:, basis], A[:, [extra, *entering]])
            circuit = np.zeros((1, d))
            circuit[0, basis], circuit[0, extra] = shares[:, 0], -1
            yield circuit
            current = cleaned(shares[:, 0])
            (movable,) = (np.abs(current) > 1e-6 * max(np.abs(current).max(), 1)).nonzero()
            if not len(entering) or not len(movable):
                break
            # Add to each entering column's circuit the multiple of this one that clears an entry.
            ratios = shares[movable, 1:].T / current[movable]
            on_basis = shares[:, 1:].T[:, None] - ratios[..., None] * current
            neighbours = np.dstack([on_basis, ratios, np.full_like(ratios, -1)])
            counts = sign_counts(cleaned(neighbours), kind) + rng.random(ratios.shape)
            newcomer, leaving = np.unravel_index(counts.argmin(), counts.shape)
            basis[movable[leaving]], extra = extra, entering[newcomer]
