"""Circuits: the kernel vectors of minimal support.

Every kernel vector is a sum of circuits that agree with it in sign. So if any kernel vector has
too few positive or negative entries, some circuit has too. `A` has independent rows throughout.
"""

from collections.abc import Iterator
from itertools import combinations, count, islice
from time import perf_counter

import numpy as np

from sparsekit.analysis.columns import ROUNDING
from sparsekit.core.arrays import Array

_BATCH = 2**18  # Entries in a batch's arrays, which keeps a turn to some milliseconds.
_REWEIGHTINGS = 4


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


def likely_circuits(A: Array, kind: str, deadline: float) -> Iterator[Array]:
    """Yield, without end, circuits that reweighted linear programs steer towards few entries.

    Each program fixes one entry at −1, and penalises the other negative ones. For "or" it
    penalises the positive ones too.
    """
    from scipy.optimize import linprog

    d, rng = A.shape[1], np.random.default_rng(0)
    parts = np.hstack([A, -A])  # v is its positive part less its negative part.
    for attempt in count():
        fixed, weights = attempt % d, rng.uniform(0.5 if attempt >= d else 1, 1, 2 * d)
        bounds = np.tile([0, np.inf], (2 * d, 1))
        bounds[fixed], bounds[d + fixed] = 0, 1
        for _ in range(_REWEIGHTINGS):
            weights[:d] *= kind == "or"
            limit = {"time_limit": max(deadline - perf_counter(), 1e-3), "presolve": False}
            sizes = linprog(
                weights, A_eq=parts, b_eq=np.zeros(len(A)), bounds=bounds, options=limit
            ).x
            if sizes is None:
                yield np.empty((0, d))
                break
            yield (sizes[:d] - sizes[d:])[None]
            weights = 1 / (sizes + 0.1)
