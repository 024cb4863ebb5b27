"""Which row is which: its place and its label in the user's file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.tables.cells import key, spelling
from sparsekit.core.tables.columns import label_columns
from sparsekit.core.tables.table import Table
from sparsekit.core.text import counted, listed


def some_rows(numbers: Collection[int]) -> str:
    """Return "2 rows (4, 9)"."""
    return f"{counted(len(numbers), 'row')} ({listed(list(map(str, numbers)), most=5)})"


@dataclass(frozen=True)
class Rows:
    """Where each row of X stands in its file."""

    source: str
    numbers: Array
    """Counted from 1 in a table, as a spreadsheet does, and from 0 in an array."""
    labels: Mapping[str, Array] = field(default_factory=dict)
    """The columns that label the rows, by name."""
    place: str = "row {}"
    """How a number is put into words."""

    @classmethod
    def of_table(cls, table: Table, also: Sequence[str] = ()) -> Self:
        """Return a table's rows. Columns with the names in `also` count as labels too."""
        columns = label_columns(table, range(len(table.names)))
        if wanted := set(map(key, also)):
            named = set(range(len(table.names))) - table.unnamed - set(columns)
            columns += [j for j in sorted(named) if key(table.names[j]) in wanted]
        labels = {table.names[j]: table.frame[j].to_numpy() for j in columns}
        return cls(table.source, table.frame.index.to_numpy(), labels)

    @classmethod
    def of_columns(cls, table: Table, columns: Sequence[int]) -> Self:
        """Return the rows of a table that is read sideways."""
        names = {"header": np.array([table.names[j] for j in columns], object)}
        return cls(table.source, np.add(columns, 1), names if table.has_header else {}, "column {}")

    @classmethod
    def of_array(cls, source: str, count: int) -> Self:
        """Return the rows of an array."""
        return cls(source, np.arange(count), place="row {} (0-based)")

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, kept: Array) -> Self:
        """Return the rows that a mask marks."""
        labels = {name: values[kept] for name, values in self.labels.items()}
        return replace(self, numbers=self.numbers[kept], labels=labels)

    def label(self, row: int) -> str | None:
        """Return a row's label, if the file has any. Words are preferred to numbers."""
        cells = [values[row] for values in self.labels.values()]
        cells.sort(key=lambda cell: not isinstance(cell, str))
        return next((spelling(cell) for cell in cells if cell == cell), None)

    def describe(self, row: int) -> str:
        """Return words by which the user finds a row of X: "row 3 (Alan Ashby)"."""
        label = self.label(row)
        if label and label.isdecimal():  # It could be taken for the row's number.
            name = next(n for n, values in self.labels.items() if spelling(values[row]) == label)
            label = f"{name} {label}"
        return self.place.format(self.numbers[row]) + (f" ({label})" if label else "")
