"""What `solve` and `solve_each` return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.sizing import SizeTried
from sparsekit.core.status import Status


def column_name(feature_names: Sequence[str] | None, column: int) -> str:
    """Return the user's name for a column, or x0, x1, ... when there are no names."""
    return f"x{column}" if feature_names is None else feature_names[column]


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """A support and its coefficients, in the user's columns and units."""

    support: Indices
    """Sorted and 0-based."""
    coef: Array
    """Zero off the support. Shape (d,), (d, L) for snapshots, or (B, d, L) for bands. From a
    covariance, which does not determine them, it is each source's root mean square: (d,)."""
    intercept: Any
    """0 unless one was fitted; one per snapshot."""
    scores: Array
    """Shape (d,): larger means likelier to be in the support. Only the order has a meaning."""
    powers: Array | None
    """Shape (d,): each coefficient's variance across snapshots, from solvers that estimate it."""
    noise_std: float | None
    """As declared, or else estimated. None when no rows are left to estimate it from."""
    explained: float
    """The share of the (weighted, centred) energy of y that the refitted support explains."""
    status: Status
    solver: str
    seconds: float
    k_rule: str
    """How the size of the support was decided."""
    path: Sequence[SizeTried]
    """The sizes that the rule weighed; empty when k was given or the solver chose it."""
    twins: Mapping[int, Sequence[int]]
    """For a chosen column, its copies: no data can tell them apart."""
    substitutes: Mapping[int, Sequence[int]]
    """For a chosen column, others that fit about as well in its place."""
    remarks: Sequence[str]
    """Sentences from the solver. `notes` adds those of the core."""
    feature_names: Sequence[str] | None
    stats: Mapping[str, Any]
    """Whatever else the solver reports."""

    @property
    def names(self) -> list[str]:
        """The name of each entry of `support`."""
        return [column_name(self.feature_names, column) for column in self.support]

    @property
    def notes(self) -> list[str]:
        """Every reason for doubt, as sentences."""
        notes = list(self.remarks)
        if self.status in (Status.MISFIT, Status.ITERATION_LIMIT, Status.TIME_LIMIT):
            notes.append(f"{self.status.capitalize()}. {self.status.message}")
        for column, copies in self.twins.items():
            notes.append(f"{self._listed([column])} has an exact twin: {self._listed(copies)}.")
        for column, others in self.substitutes.items():
            notes.append(
                f"{self._listed([column])} has a substitute that fits about as well: "
                f"{self._listed(others)}."
            )
        return notes

    def _listed(self, columns: Sequence[int], most: int = 10) -> str:
        names = ", ".join(column_name(self.feature_names, column) for column in columns[:most])
        return names + (f" and {len(columns) - most} more" if len(columns) > most else "")

    def __repr__(self) -> str:
        lines = [
            f"Result(solver={self.solver!r}, status={str(self.status)!r}, k={len(self.support)})",
            f"  support: {np.array2string(self.support, prefix='  support: ')}",
        ]
        return "\n".join(lines + [f"  note: {note}" for note in self.notes])


@dataclass(frozen=True, kw_only=True, eq=False)
class BatchResult:
    """One support for each column of y."""

    coef: Array
    """Shape (d, L)."""
    intercept: Array
    """Shape (L,)."""
    statuses: Sequence[Status]
    solver: str
    seconds: float
    feature_names: Sequence[str] | None

    @cached_property
    def supports(self) -> list[Indices]:
        """The sorted, 0-based support of each vector."""
        return [np.flatnonzero(coef) for coef in self.coef.T]

    def __len__(self) -> int:
        return len(self.statuses)

    def __repr__(self) -> str:
        return f"BatchResult(solver={self.solver!r}, n_vectors={len(self)})"
