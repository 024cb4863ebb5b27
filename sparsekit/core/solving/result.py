"""What `solve` returns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekit.core.arrays import Array, Indices, row_sizes
from sparsekit.core.model.prior import ABOUT_AS_LIKELY
from sparsekit.core.outcomes.families import expected
from sparsekit.core.solving.deferral import Deferrable
from sparsekit.core.solving.overview import Overview, Shown
from sparsekit.core.solving.prediction import predicted
from sparsekit.core.solving.solver import SizeTried
from sparsekit.core.solving.status import Status
from sparsekit.core.text import (
    column_name,
    counted,
    listed,
    shown,
)

if TYPE_CHECKING:
    from sparsekit.core.tables.coding import Coding

_MOST_NAMED = 5  # In a note.
_MOST_SNAPSHOTS = 6  # Side by side in a table.


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(Deferrable, Shown):
    """A support and its coefficients, in the user's columns and units."""

    support: Indices
    """Sorted and 0-based."""
    coef: Array
    """Zero off `support` and `kept`. Shape (d,), (d, L) for snapshots, or (B, d, L) for bands.
    From a covariance, which does not determine them, each source's root mean square: (d,)."""
    kept: Indices
    """The columns that were always fitted. They are in `coef`, but not in `support`."""
    intercept: Any
    """0 unless one was fitted; one per snapshot."""
    locations: Array | None = None
    """Each source's place off the grid, in the order of `support`: (k,) or (k, dims). With
    `from_atoms`, `coef` belongs to the atoms at these places. None if none were located."""
    location_errors: Array | None = None
    """Their standard errors."""
    scores: Array
    """Shape (d,): larger means likelier to be in the support. Only the order has a meaning."""
    powers: Array | None
    """Shape (d,): each coefficient's variance across snapshots, from solvers that estimate it."""
    noise_std: float | None
    """As declared, or else estimated. None when no rows are left to estimate it from."""
    explained: float
    """The share of the energy of y, weighted and after any intercept and kept columns, that the
    refitted support explains. Under a family, the share of the deviance."""
    family: str
    """The kind of outcome that was fitted: "gaussian", "binomial" or "poisson"."""
    target_levels: Sequence[str] = ()
    """If y held two words, or two other numbers, the one that is 0 and the one that is 1."""
    noise_model: str
    """As declared, or else "gaussian" or what `auto` learned."""
    outliers: Indices
    """The sorted, 0-based rows that were discounted."""
    status: Status
    solver: str
    seconds: float
    """The time until `support` and `coef` were known. The diagnostics are not counted."""
    k_rule: str
    """How the size of the support was decided."""
    path: Sequence[SizeTried]
    """The sizes that the rule weighed; empty when k was given or the solver chose it."""
    twins: Mapping[int, Sequence[int]]
    """For a chosen column, its copies: no data can tell them apart."""
    substitutes: Mapping[int, Sequence[int]]
    """For a chosen column, others that fit about as well in its place."""
    remarks: Sequence[str]
    """Sentences on the model and the solver's run. `notes` adds those on the support."""
    feature_names: Sequence[str] | None
    coding: "Coding | None"
    """How X was built, if from a DataFrame with text."""
    stats: Mapping[str, Any]
    """Whatever else the solver reports."""

    @property
    def names(self) -> list[str]:
        """The name of each entry of `support`."""
        return [column_name(self.feature_names, column) for column in self.support]

    @property
    def values(self) -> Array:
        """The coefficients on the support, one row each: shape (k,), (k, L) or (k, B, L)."""
        return (self.coef.swapaxes(0, 1) if self.coef.ndim == 3 else self.coef)[self.support]

    @property
    def rms(self) -> Array:
        """The size of each row of `values`: its root mean square over snapshots and bands."""
        width = math.prod(self.values.shape[1:])
        return row_sizes(self.values.reshape(len(self.support), width)) / math.sqrt(width)

    @property
    def notes(self) -> list[str]:
        """Every reason for doubt, as sentences."""
        notes = list(self.remarks)
        if self.twins:
            twins = [
                f"{self._listed([column])} has an exact twin: {self._listed(copies)}"
                for column, copies in self.twins.items()
            ]
            notes.append(_some(twins) + ".")
        if self.substitutes:
            swaps = [
                f"{self._listed([column])} by {self._listed(others[:1])}"
                for column, others in self.substitutes.items()
            ]
            notes.append(
                f"The support is unstable: {len(swaps)} of its "
                f"{counted(len(self.support), 'column')} can be replaced by a substitute that fits "
                f"about as well ({_some(swaps)})."
            )
        lowest = min((each.cost for each in self.path), default=0)
        sizes = [str(each.k) for each in self.path if each.cost - lowest < ABOUT_AS_LIKELY]
        if len(sizes) > 2:
            notes.append(
                f"k is uncertain: {listed(sizes)} are all plausible (odds within 20 to 1)."
            )
        return notes

    def predict(self, X: Any) -> Array:
        """Return the expected y for new rows, which under "binomial" is the probability of 1.

        A DataFrame's columns are matched by name.
        """
        if self.coding is not None and hasattr(X, "iloc"):
            coding, built = self.coding.behind(np.union1d(self.support, self.kept))
            return expected(self.family, coding.apply(X) @ self.coef[built] + self.intercept)
        return expected(self.family, predicted(X, self.coef, self.intercept, self.feature_names))

    def _listed(self, columns: Sequence[int]) -> str:
        return listed([column_name(self.feature_names, j) for j in columns], _MOST_NAMED)

    def coef_columns(self, labels: Sequence[str] = (), *, brief: bool = False) -> dict[str, Array]:
        """Return `values` as named columns. `brief` sums up many snapshots in one column."""
        values = self.values
        if values.ndim == 1:
            return {"coef": values}
        flat = values.reshape(len(values), math.prod(values.shape[1:]))
        if brief and flat.shape[1] > _MOST_SNAPSHOTS:
            return {"rms coef": self.rms}
        if len(set(labels)) != flat.shape[1]:
            labels = ["_".join(map(str, place)) for place in np.ndindex(values.shape[1:])]
        return {f"coef_{label}": column for label, column in zip(labels, flat.T, strict=True)}

    def location_columns(self) -> dict[str, Array]:
        """Return `locations` and their errors as named columns, a row for each of `support`."""
        if self.locations is None or self.location_errors is None or not len(self.locations):
            return {}
        # The columns of one location are adjacent, unless the user's own groups are at work.
        width, is_ragged = divmod(len(self.support), len(self.locations))
        columns = {}
        pairs = zip(
            *(np.atleast_2d(each.T) for each in (self.locations, self.location_errors)), strict=True
        )
        for axis, (places, errors) in enumerate(() if is_ragged else pairs):
            suffix = f"_{axis}" * (self.locations.size > len(self.locations))
            columns[f"location{suffix}"] = places.repeat(width)
            columns[f"std_error{suffix}"] = errors.repeat(width)
        return columns

    def to_pandas(self) -> Any:
        """Return a DataFrame of the chosen columns, indexed by their 0-based position."""
        import pandas as pd

        columns = {"name": self.names, **self.location_columns(), **self.coef_columns()}
        columns["score"] = self.scores[self.support]
        return pd.DataFrame(columns, index=pd.Index(self.support, name="index"))

    def _overview(self) -> Overview:
        columns = self.location_columns() | self.coef_columns(brief=True)
        rows = zip(self.support.tolist(), self.names, *columns.values(), strict=True)
        facts = [f"explained: {self.explained:.1%}"]
        if self.family != "gaussian":
            facts = [f"family: {self.family}", f"deviance {facts[0]}"]
        if np.ndim(self.intercept) == 0 and self.intercept:
            facts.append(f"intercept: {shown(self.intercept)}")
        if len(self.kept):
            facts.append(f"kept: {self._listed(self.kept.tolist())}")
        if self.noise_std is not None:
            facts.append(f"noise_std: {self.noise_std:.3g}")
        return Overview(
            f"Result(solver={self.solver!r}, status={str(self.status)!r}, k={len(self.support)})",
            ["index", "name", *columns],
            list(rows),
            [", ".join(facts), *(f"note: {note}" for note in self.notes)],
        )


def _some(clauses: Sequence[str]) -> str:
    more = f"; and {len(clauses) - _MOST_NAMED} more" if len(clauses) > _MOST_NAMED else ""
    return "; ".join(clauses[:_MOST_NAMED]) + more
