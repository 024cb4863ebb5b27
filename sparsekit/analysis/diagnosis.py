"""The facts about a design, and what each means."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sparsekit.analysis.columns import ROUNDING
from sparsekit.core.text import column_name, counted, listed, printable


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
        title = f"A design of {self.n_measurements} by {self.n_features}."
        return printable("\n".join([title, *lines]))


def _bounded(value: str, exact: bool) -> str:
    return value if exact else f"at least {value}"
