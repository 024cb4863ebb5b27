"""What a design allows, before there are any measurements."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsekit.analysis.columns import ROUNDING, balanced, checked_design, unit_columns
from sparsekit.core.arrays import Array, column_norms, has_text
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.matrix.dense import Dense
from sparsekit.core.matrix.twins import find_twins
from sparsekit.core.solving.result import column_name
from sparsekit.core.tables.dataframes import code_whole_frame
from sparsekit.core.text import counted, listed

WORK = 2e11
"""The multiplications spent on the coherence. Past this, a lower bound is reported."""

_RANK_WORK = 1e10
_BLOCK = 2**22  # Entries of the Gram matrix held at a time.


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """The facts about a design that decide what can be recovered. Printing gives them in words."""

    n_measurements: int
    n_features: int
    rank: int
    coherence: float
    """The largest |cosine| between two columns that are not zero."""
    coherence_is_exact: bool
    """False if there were too many pairs to examine, which makes it a lower bound."""
    closest_pair: tuple[int, int] | None
    duplicate_columns: Sequence[Sequence[int]]
    """Sets of columns that are multiples of each other."""
    zero_columns: Sequence[int]
    khatri_rao_rank: int
    """The dimension spanned by the matrices x·xᴴ: how many powers a covariance determines."""
    khatri_rao_rank_is_exact: bool
    """False if the design was too large to tell, which makes it a lower bound."""
    feature_names: Sequence[str] | None

    @property
    def guaranteed_k(self) -> int:
        """The largest k < (1 + 1/coherence)/2: OMP and basis pursuit recover any such signal."""
        usable = self.n_features - len(self.zero_columns)
        if not self.coherence_is_exact:
            return 0
        if self.coherence < ROUNDING:
            return usable
        return min(usable, math.ceil((1 + 1 / self.coherence) / 2 - ROUNDING) - 1)

    @property
    def findings(self) -> list[tuple[str, str, str]]:
        """For each fact: its name, its value, and what it means."""
        return [
            ("rank", str(self.rank), self._rank_meaning()),
            (
                "coherence",
                _bounded(f"{self.coherence:.6g}", self.coherence_is_exact),
                self._coherence_meaning(),
            ),
            (
                "duplicate columns",
                str(sum(len(copies) - 1 for copies in self.duplicate_columns)),
                self._duplicates_meaning(),
            ),
            (
                "zero columns",
                str(len(self.zero_columns)),
                f"Never measured: {listed(self._names(self.zero_columns), 10)}."
                if self.zero_columns
                else "Every column is measured.",
            ),
            (
                "Khatri-Rao rank",
                _bounded(str(self.khatri_rao_rank), self.khatri_rao_rank_is_exact),
                self._khatri_rao_meaning(),
            ),
        ]

    def _rank_meaning(self) -> str:
        if self.rank == self.n_features:
            return "The columns are independent: without noise, least squares finds any signal."
        spare = self.n_measurements - self.rank
        return (
            f"One vector can single out every signal only up to k = {self.rank // 2}, at best."
            + (f" Of the rows, {spare} only repeat what the others say." if spare else "")
        )

    def _coherence_meaning(self) -> str:
        if self.closest_pair is None:
            return "There is no pair of columns to confuse."
        pair = "The most alike are {} and {}.".format(*self._names(self.closest_pair))
        if not self.coherence_is_exact:
            return f"There are too many pairs to examine all. {pair}"
        if not self.guaranteed_k:
            return f"{pair} Nothing can tell them apart."
        certain = f"Without noise, recovery is certain up to k = {self.guaranteed_k}"
        if self.coherence > 0.99:
            return f"{pair} {certain}, but a little noise can exchange them."
        return f"{pair} {certain}; this bound is cautious."

    def _duplicates_meaning(self) -> str:
        if not self.duplicate_columns:
            return "No column is a multiple of another."
        sets = [f"({listed(self._names(copies), 5)})" for copies in self.duplicate_columns[:6]]
        more = len(self.duplicate_columns) - len(sets)
        rest = f" and {counted(more, 'more set')}" if more else ""
        return f"Multiples, which no data can tell apart: {', '.join(sets)}{rest}."

    def _khatri_rao_meaning(self) -> str:
        if self.khatri_rao_rank == self.n_features:
            return "With enough snapshots, the covariance determines every power, for any k."
        if not self.khatri_rao_rank_is_exact:
            return "The design is too large to tell whether it is higher."
        return (
            "The covariance leaves some powers open. With enough snapshots, expect it to single "
            f"out supports up to about k = {self.khatri_rao_rank // 2}."
        )

    def _names(self, columns: Sequence[int]) -> list[str]:
        return [column_name(self.feature_names, column) for column in columns]

    def __repr__(self) -> str:
        lines = [f"{name}: {value}. {meaning}" for name, value, meaning in self.findings]
        return "\n".join([f"A design of {self.n_measurements} by {self.n_features}.", *lines])


def diagnose(X: Any, *, names: Sequence[Any] | None = None) -> Diagnosis:
    """Report a design's rank, coherence, duplicate and zero columns, and Khatri-Rao rank.

    Nothing depends on the unit of a column, and the ranks do not depend on the unit of a row.

    Args:
        X: The (n, d) design, real or complex.
        names: One name per column. Taken from a DataFrame when not given.
    """
    if hasattr(X, "iloc") and X.ndim == 2 and has_text(X):
        coded = code_whole_frame(X if names is None else X.set_axis(names, axis=1))
        X, names = coded.matrix, coded.coding.names
    names = getattr(X, "columns", None) if names is None else names
    X = checked_design(X)
    if names is not None and len(names) != X.shape[1]:
        raise InvalidProblem(f"names has {len(names)} entries, but X has {X.shape[1]} columns.")
    norms = column_norms(X)
    copies: dict[int, list[int]] = {}
    for column, (first, _) in sorted(find_twins(Dense(X.view())).items()):
        copies.setdefault(first, [first]).append(column)
    duplicates = sorted(copies.values())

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


def _bounded(value: str, exact: bool) -> str:
    return value if exact else f"at least {value}"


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
