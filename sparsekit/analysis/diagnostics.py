"""What a design allows, before there are any measurements."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparsekit.analysis.columns import ROUNDING, balanced, unit_columns
from sparsekit.analysis.diagnosis import Diagnosis
from sparsekit.core.arrays import Array, check_size, column_norms
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.matrix.dense import Dense
from sparsekit.core.matrix.forms import prepare
from sparsekit.core.matrix.twins import find_twins

WORK = 2e11
"""The multiplications spent on the coherence. Past this, a lower bound is reported."""

_RANK_WORK = 1e10  # The same for the Khatri-Rao rank.
_BLOCK = 2**22  # Entries of the Gram matrix held at a time.


def diagnose(X: Any, *, names: Sequence[Any] | None = None) -> Diagnosis:
    """Report a design's rank, coherence, duplicate and zero columns, and Khatri-Rao rank.

    Nothing depends on the unit of a column, and the ranks do not depend on the unit of a row.

    Args:
        X: The (n, d) design, real or complex.
        names: One name per column. Taken from a DataFrame when not given.
    """
    if hasattr(X, "iloc") and X.ndim == 2 and names is not None and len(names) == X.shape[1]:
        X, names = X.set_axis(names, axis=1), None  # A column of text may become several.
    check_size("X", getattr(X, "shape", ()))
    design = prepare(X)
    X, names = design.matrix.dense(), design.names if names is None else names
    if names is not None and len(names) != X.shape[1]:
        raise InvalidProblem(f"names has {len(names)} entries, but X has {X.shape[1]} columns.")
    norms = column_norms(X)
    duplicates = _duplicates(X)
    used = norms.nonzero()[0]
    if duplicates:
        coherence, pair, exact = 1.0, (duplicates[0][0], duplicates[0][1]), True
    elif len(used) > 1:
        coherence, (i, j), exact = _coherence(unit_columns(X[:, used])[0])
        pair = int(used[i]), int(used[j])
    else:
        coherence, pair, exact = 0.0, None, True

    even = balanced(X)[0]
    rank = _rank(even)
    distinct = np.setdiff1d(used, [column for each in duplicates for column in each[1:]])
    khatri_rao_rank, is_exact = _khatri_rao_rank(even[:, distinct.astype(np.intp)], rank)
    return Diagnosis(
        n_measurements=len(X),
        n_features=X.shape[1],
        rank=rank,
        coherence=coherence,
        coherence_is_exact=exact,
        closest_pair=pair,
        duplicate_columns=duplicates,
        zero_columns=np.flatnonzero(norms == 0).tolist(),
        khatri_rao_rank=khatri_rao_rank,
        khatri_rao_rank_is_exact=is_exact,
        feature_names=None if names is None else [str(name) for name in names],
    )


def _duplicates(X: Array) -> list[list[int]]:
    """Return the sets of columns that are multiples of each other."""
    copies: dict[int, list[int]] = {}
    for column, (first, _) in sorted(find_twins(Dense(X.view())).items()):
        copies.setdefault(first, [first]).append(column)
    return sorted(copies.values())


def _rank(A: Array) -> int:
    lengths = np.linalg.svd(A.T if len(A) < A.shape[1] else A, compute_uv=False)
    return int((lengths > ROUNDING * lengths[0]).sum())


def _coherence(unit: Array) -> tuple[float, tuple[int, int], bool]:
    """Return the largest cosine, its pair, and whether all pairs were examined."""
    (n, d), best, pair, spent = unit.shape, -1.0, (0, 1), 0.0
    width = max(1, _BLOCK // d)
    for start in range(0, d - 1, width):
        if spent > WORK:
            return best, pair, False
        cosines = np.abs(unit[:, start : start + width].conj().T @ unit[:, start:])
        np.fill_diagonal(cosines, -1)
        i, j = sorted(divmod(int(cosines.argmax()), d - start))
        if cosines[i, j] > best:
            best, pair = min(float(cosines[i, j]), 1.0), (start + i, start + j)
        spent += cosines.size * (n + 50)  # An entry's memory traffic costs about 50 products.
    return best, pair, True


def _khatri_rao_rank(A: Array, rank: int) -> tuple[int, bool]:
    """Return the rank of the matrices x·xᴴ, and whether it is more than a lower bound.

    Random probes g measure gᴴ(x·xᴴ)g = |gᴴx|². Enough of them keep the rank, with probability 1,
    and no matrix of n² rows is needed.
    """
    (n, d), is_complex = A.shape, A.dtype.kind == "c"
    most = min(d, rank**2 if is_complex else rank * (rank + 1) // 2)
    if most == rank:
        return rank, True
    rng = np.random.default_rng(0)
    sought = min(most, max(int(math.sqrt(_RANK_WORK / d)), 1))
    probes = rng.standard_normal((sought + 20, n))
    if is_complex:
        probes = probes + 1j * rng.standard_normal(probes.shape)
    found = _rank(np.abs(probes @ A) ** 2)
    return max(found, rank), found < len(probes) or found >= most
