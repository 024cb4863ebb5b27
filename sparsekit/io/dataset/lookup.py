"""Find what goes with X and y: weights, covariances, groups, coordinates and names."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.tables.cells import key
from sparsekit.core.tables.design import code_targets
from sparsekit.core.tables.names import match_columns
from sparsekit.core.tables.table import Table
from sparsekit.io.formats.archives import Archive
from sparsekit.io.formats.dialect import Dialect
from sparsekit.io.sources import Source, array_in, as_texts, locate, open_source
from sparsekit.io.tables.pairing import partners
from sparsekit.io.tables.rows import Rows


class Lookup:
    """Finds an array by the name of a file, or of a variable or column in the files of X and y.

    Attributes:
        rows: The rows of X. If they have no labels, they take those of the first file that has.
        taken: The columns of the first source that were used, and so are not features.
    """

    def __init__(
        self, sources: Sequence[Source], dialect: Dialect, rows: Rows, *, by_position: bool = False
    ) -> None:
        self.sources, self.rows, self.by_position = sources, rows, by_position
        self.dialect = replace(dialect, header=None, expected=())
        self.taken: set[int] = set()
        self._orders: dict[tuple[str, str], Array | None] = {}

    def array(self, spec: str, role: str) -> Array:
        """Return the numbers that `spec` names. `role` is their name in a file of several."""
        return array_in(*self._find(spec), role)

    def by_row(self, spec: str) -> Array:
        """Return numbers in the order of X's rows, a vector as one column, with NaN for gaps."""
        source, selector = self._find(spec)
        if isinstance(source, Archive):
            values = source.read(selector or source.choose("weights"))
            return values.reshape(-1, 1) if values.size == max(values.shape, default=0) else values
        coded = code_targets(source, source.find([selector]) if selector else None)
        if source is not self.sources[0]:
            return self.aligned(coded.matrix, source, coded.places)[0]
        self.taken.update(coded.places)
        return coded.matrix

    def by_column(self, spec: str, role: str, names: Sequence[str]) -> Array:
        """Return numbers for X's columns: by name if a file's rows have those, else in order."""
        source, selector = self._find(spec)
        values = array_in(source, selector, role)
        for labels in Rows.of_table(source).labels.values() if isinstance(source, Table) else ():
            if order := _places(labels, names):
                return np.squeeze(values[order])
        return np.squeeze(values)

    def between_rows(self, spec: str, role: str) -> Array:
        """Return a square matrix with both axes in the order of X's rows."""
        source, selector = self._find(spec)
        matrix = array_in(source, selector, role)
        if isinstance(source, Archive) or matrix.shape[1] != len(matrix):
            return matrix
        order = self._order(Rows.of_table(source))
        if order is not None and order.min() < 0:
            raise InvalidProblem(f"{spec} lacks {self.rows.describe(int(order.argmin()))} of X.")
        return matrix if order is None else matrix[np.ix_(order, order)]

    def aligned(self, values: Array, table: Table, columns: Sequence[int]) -> tuple[Array, bool]:
        """Return another table's columns with a row for each of X's, and if they were turned."""
        n = len(self.rows)
        is_sideways = len(values) != n and (len(values) == 1 or len(columns) == n)
        if is_sideways:
            values, theirs = values.T, Rows.of_columns(table, columns)
        else:
            theirs = Rows.of_table(table, also=list(self.rows.labels))
        order = self._order(theirs)
        places = table.frame.index.to_numpy() - table.rows_read.start
        if order is None and len(values) < n and n in (places.max() + 1, len(table.rows_read)):
            order = np.full(n, -1)  # In a file of one column, a missing value is an empty row.
            order[places] = np.arange(len(places))
        if order is not None:
            values = np.where(order[:, None] < 0, np.nan, values[order])
        return values, is_sideways

    def _order(self, theirs: Rows) -> Array | None:
        if not self.rows.labels and len(theirs) == len(self.rows):
            self.rows = theirs if theirs.labels else self.rows
        name = theirs.source, theirs.place
        if name not in self._orders:
            self._orders[name] = None if self.by_position else partners(self.rows, theirs)
        return self._orders[name]

    def _find(self, spec: str) -> tuple[Source, str | None]:
        if locate(spec):
            return open_source(spec, self.dialect)
        holder = self._holder(spec)
        if holder is None and re.search(r"\.\w+(:|$)", spec):
            raise InvalidProblem(f"There is no file, variable or column called {spec!r}.")
        return self.sources[0] if holder is None else holder, spec.removeprefix(":")

    def has(self, spec: str) -> bool:
        """Say whether `spec` is a name, as opposed to a formula."""
        is_path = re.fullmatch(r"[^()^*+]*\.[A-Za-z]\w{1,3}(:.*)?", spec) is not None
        return is_path or locate(spec) is not None or self._holder(spec) is not None

    def _holder(self, spec: str) -> Source | None:
        name = spec.removeprefix(":")
        for source in self.sources:
            if isinstance(source, Archive) and source.find(name):
                return source
            if isinstance(source, Table) and key(name) in map(key, source.names):
                return source
        return None

    def labels(self, spec: str, role: str, count: int, names: Sequence[str] = ()) -> list[str]:
        """Return texts from an array, or from a file's row or last column. `count` are expected.

        If the file's first column holds `names`, its lines may be in any order.
        """
        if locate(spec) is None:
            return as_texts(self.array(spec, role))
        # A list of words looks the same with and without a header, but its length tells.
        as_spelt = replace(self.dialect, header=0, phrases=True, verbatim=["*"], all_rows=True)
        source, selector = open_source(spec, as_spelt)
        if isinstance(source, Archive):
            return as_texts(source.read(selector or source.choose(role)))
        cells = source.frame.dropna(axis=1, how="all")
        cells = cells.T if len(cells) <= 2 < cells.shape[1] and not selector else cells
        header = source.names if source.has_header else as_texts(cells.iloc[0].to_numpy())
        entries = cells.iloc[:, match_columns(header, [selector], spec)[-1] if selector else -1]
        if cells.shape[1] > 1 and (order := _places(cells.iloc[:, 0].to_numpy(), names)):
            entries = entries.iloc[order]
        elif not source.has_header and (selector or len(entries) == count + 1):
            entries = entries.iloc[1:]
        if entries.hasnans:
            raise InvalidProblem(f"{spec} has a gap: every column needs an entry in {role}.")
        return as_texts(entries.to_numpy())


def _places(labels: Array, names: Sequence[str]) -> list[int]:
    """Return where each name is among `labels`. It is empty unless all are there."""
    places = {key(label): row for row, label in enumerate(as_texts(labels))}
    found = [places[key(name)] for name in names if key(name) in places]
    return found if len(found) == len(names) else []
