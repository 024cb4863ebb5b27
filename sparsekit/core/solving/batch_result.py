"""What `solve_each` returns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekit.core.arrays import Array, Indices, check_size
from sparsekit.core.solving.overview import Overview, Shown
from sparsekit.core.solving.status import Status
from sparsekit.core.text import (
    column_name,
)

if TYPE_CHECKING:
    from scipy.sparse import csc_array


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BatchResult(Shown):
    """One support for each column of y."""

    sparse_coef: "csc_array"
    """Shape (d, L): the coefficients as a SciPy sparse array, with sorted indices."""
    intercept: Array
    """Shape (L,)."""
    statuses: Sequence[Status]
    solver: str
    seconds: float
    feature_names: Sequence[str] | None
    kept: Indices
    """The columns that were always fitted. They are in `coef`, but not in `supports`."""

    @cached_property
    def coef(self) -> Array:
        """`sparse_coef` as a dense array, which is made when it is first read."""
        check_size("coef", self.sparse_coef.shape)
        return np.asarray(self.sparse_coef.toarray())

    @cached_property
    def supports(self) -> list[Indices]:
        """The sorted, 0-based support of each vector."""
        columns = self.sparse_coef.indices.astype(np.intp)
        is_chosen = ~np.isin(columns, self.kept)
        edges = np.append(0, is_chosen.cumsum())[self.sparse_coef.indptr].tolist()
        columns = columns[is_chosen]
        return [columns[start:stop] for start, stop in pairwise(edges)]

    def __len__(self) -> int:
        return len(self.statuses)

    def entries(self) -> dict[str, Any]:
        """Return the vector, index, name and value of every coefficient that is not zero."""
        coef = self.sparse_coef
        vectors, columns = np.arange(len(self)).repeat(np.diff(coef.indptr)), coef.indices
        names = [column_name(self.feature_names, j) for j in range(coef.shape[0])]
        return {
            "vector": vectors,
            "index": columns,
            "name": [names[j] for j in columns.tolist()],
            "coef": coef.data,
        }

    def usage(self) -> list[tuple[int, str, int]]:
        """Return the index, name and count of vectors of each column in use, most used first."""
        counts = np.bincount(self.sparse_coef.indices)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
        return [(j, column_name(self.feature_names, j), int(counts[j])) for j in order]

    @property
    def status_counts(self) -> str:
        """How many vectors ended with each status."""
        counts = Counter(self.statuses).most_common()
        return ", ".join(f"{status} ({count:,})" for status, count in counts)

    def to_pandas(self) -> Any:
        """Return a DataFrame with one row per vector and chosen column."""
        import pandas as pd

        return pd.DataFrame(self.entries())

    def _overview(self) -> Overview:
        return Overview(
            f"BatchResult(solver={self.solver!r}, n_vectors={len(self)})",
            ["index", "name", "vectors"],
            self.usage(),
            [f"status: {self.status_counts}"],
        )
