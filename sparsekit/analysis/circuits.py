"""Circuits: the kernel vectors of minimal support.

Every kernel vector is a sum of circuits that agree with it in sign. So if any kernel vector has
too few positive or negative entries, some circuit has too. `A` has independent rows throughout.
"""

import math
from collections.abc import Iterator
from itertools import combinations, count, islice
from time import perf_counter

import numpy as np

from sparsekit.analysis.columns import ROUNDING, unit_columns
from sparsekit.core.arrays import Array, Indices, column_norms
from sparsekit.core.matrix.dense import Dense
from sparsekit.core.matrix.twins import find_twins

_BATCH = 2**18  # Entries in a batch's arrays, which keeps a turn to some milliseconds.
_REWEIGHTINGS = 4  # For each entry that is fixed.
_PROGRAM_IN_SUBSETS = 10  # One cone test costs about as much as this many subsets' circuits.


def _cleaned(vectors: Array) -> Array:
    """Return each row with its rounding errors set to zero."""
    sizes = np.abs(vectors)
    return np.where(sizes > ROUNDING / 10 * sizes.max(axis=-1, keepdims=True), vectors, 0)


def _is_in_kernel(A: Array, vector: Array) -> bool:
    """Say whether a vector that is not zero has A·vector = 0, to rounding."""
    return bool(np.linalg.norm(A @ vector) < 10 * ROUNDING * np.linalg.norm(vector))


def _sign_counts(vectors: Array, kind: str) -> Array:
    """Return for each row the smallest k at which it breaks the condition."""
    counts = (vectors > 0).sum(axis=-1), (vectors < 0).sum(axis=-1)
    return np.asarray(np.maximum(*counts) if kind == "or" else np.minimum(*counts))


def checked_witness(A: Array, vectors: Array, k: int, kind: str) -> Array | None:
    """Return the first row that breaks the condition and is indeed in the kernel."""
    if not len(vectors):
        return None
    vectors = _cleaned(vectors)
    breaking = vectors[_sign_counts(vectors, kind) <= k]
    return next((vector for vector in breaking if _is_in_kernel(A, vector)), None)


def _enumerate_circuits(A: Array, size: int) -> Iterator[Array]:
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


class Borderline(Exception):
    """Rounding error hides the answer."""


def exhaustive(A: Array, k: int, kind: str) -> Iterator[Array]:
    """Yield batches of kernel vectors, among which is a witness if there is any."""
    rank, d = A.shape
    yield _obvious(A)
    size = min(2 * k - 1, rank) if kind == "or" else rank
    if rank and _PROGRAM_IN_SUBSETS * math.comb(d, min(k, d)) < math.comb(d, size):
        for support in combinations(range(d), min(k, d)):
            unique, direction = escape(A, np.array(support, np.intp))
            if unique:
                yield np.empty((0, d))
                continue
            if direction is not None:
                yield direction[None]
            if kind == "and":
                raise Borderline
            break  # Condition II implies condition I, but its failure says nothing.
        else:
            return
    yield from _enumerate_circuits(A, size)


def _obvious(A: Array) -> Array:
    """Return the kernel vectors of a zero column, and of a pair of multiples of either sign."""
    norms = column_norms(A)
    vectors = np.zeros((3, len(norms)))
    vectors[0, norms.argmin()] = 1
    for column, (first, factor) in find_twins(Dense(A.view())).items() if len(A) else ():
        row = vectors[1 + (factor.real > 0)]
        if not row.any():
            row[column], row[first] = 1, -factor.real
    return vectors


def escape(A: Array, support: Indices) -> tuple[bool, Array | None]:
    """Look for a kernel vector that is not negative off `support`.

    Return whether there is provably none, and else the vector if it can be trusted. By Gordan's
    theorem, either 0 is a mixture of the other columns once the support is projected out, or the
    nearest mixture separates them all from 0. One non-negative least-squares fit finds whichever.
    """
    from scipy.optimize import nnls

    vector, others = np.zeros(A.shape[1]), np.delete(np.arange(A.shape[1]), support)
    support = support[: len(A) + 1]  # So many are dependent already.
    basis, lengths, mixtures = np.linalg.svd(A[:, support])
    if len(support) > np.count_nonzero(lengths > ROUNDING):
        vector[support] = mixtures[-1] if len(A) else 1
        return False, _cleaned(vector)
    if not len(others):
        return True, None
    outside = basis[:, len(support) :].T @ A[:, others]
    reach = column_norms(outside)
    if reach.min() <= ROUNDING:
        vector[others[reach.argmin()]] = 1
    else:
        outside = unit_columns(outside)[0]
        system = np.vstack([outside, np.ones(len(others))])
        weights = nnls(system, np.eye(len(system))[-1], maxiter=30 * len(others) + 100)[0]
        nearest = outside @ weights
        if (nearest @ outside).min() > ROUNDING * np.linalg.norm(nearest):
            return True, None
        vector[others] = weights / reach
    vector[support] = -mixtures.T @ (basis[:, : len(support)].T @ (A @ vector) / lengths)
    vector = _cleaned(vector)
    return False, vector if _is_in_kernel(A, vector) else None
