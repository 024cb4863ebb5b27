"""A table as it was read: columns found by name, and errors that name the cell."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.notices import Faults
from sparsekit.core.tables.cells import MISSING, is_number, spelling, split_unit, to_number
from sparsekit.core.tables.names import match_columns
from sparsekit.core.text import listed

DATAFRAME, TARGET = "The DataFrame", "The target"
"""The `source` of tables that are no files. Their rows count from 0, and no option applies."""

_SAMPLE = 200  # Cells: enough to tell what a column holds.


@dataclass(frozen=True)
class Table:
    """Cells in rows and columns.

    Attributes:
        source: The file, for messages.
        frame: A DataFrame whose columns are numbered from 0, each of numbers or of text, and whose
            index is the row's number in the file.
        names: One per column; x0, x1, ... where the file gives none.
        unnamed: The columns whose place in the header is blank.
        has_header: Whether the names come from the file.
        decimal: The decimal mark of numbers that are still text.
        rows_read: The numbers of the file's rows from the first of data on, empty ones included.
        n_labels: How many of the first columns are known to be labels.
        is_typed: Whether the format tells a gap from the text "NA".
    """

    source: str
    frame: Any
    names: list[str]
    rows_read: range
    unnamed: frozenset[int] = frozenset()
    has_header: bool = True
    decimal: str = "."
    n_labels: int = 0
    is_typed: bool = False

    @classmethod
    def of_frame(cls, frame: Any, source: str = DATAFRAME) -> Self:
        """Return the table of a pandas DataFrame. An index that says something labels the rows."""
        import pandas as pd

        index = frame.index
        is_default = index.name is None and index.equals(pd.RangeIndex(len(frame)))
        n_labels = 0 if is_default else index.nlevels
        names = [*(name or "index" for name in index.names[:n_labels]), *frame.columns]
        frame = frame.set_axis(range(n_labels, len(names)), axis=1).reset_index(drop=True)
        for level in range(n_labels):
            frame.insert(level, level, index.get_level_values(level))
        for column, dtype in enumerate(frame.dtypes):
            if dtype.kind in "biuf" and not isinstance(dtype, np.dtype):  # These allow pd.NA.
                frame[column] = frame[column].to_numpy(float, na_value=np.nan)
            elif dtype == np.dtype(object):  # It may hold lists, which cannot be levels.
                frame[column] = frame[column].map(spelling, na_action="ignore").astype(object)
        first = int(source not in (DATAFRAME, TARGET))
        rows = range(first, first + len(frame))
        frame = frame.set_axis(rows)
        return cls(source, frame, [*map(spelling, names)], rows, n_labels=n_labels, is_typed=True)

    def __len__(self) -> int:
        return len(self.frame)

    def find(self, wanted: Sequence[str]) -> list[int]:
        """Return the columns that the user's words stand for."""
        return match_columns(self.names, wanted, self.source)

    def take(self, kept: Array) -> Self:
        """Return the table of the rows that a mask marks."""
        return self if kept.all() else replace(self, frame=self.frame[kept])

    @cached_property
    def text_columns(self) -> frozenset[int]:
        """The columns that the parser could not read as numbers."""
        return frozenset(j for j, each in enumerate(self.frame.dtypes) if each.kind not in "biufc")

    def levels(self, column: int, gaps: Collection[str] = MISSING) -> tuple[Array, list[str]]:
        """Return each row's index into the column's distinct texts (-1 for a gap), and those."""
        codes, values = self.frame[column].factorize()
        texts = list(map(spelling, values.tolist()))
        distinct = {text: None for text in texts if text not in gaps}
        places = {text: place for place, text in enumerate(distinct)}
        return np.array([*(places.get(text, -1) for text in texts), -1])[codes], list(distinct)

    def some_cells(self, column: int) -> list[str]:
        """Return a sample of a column's cells that are not gaps, spread over its length."""
        if column not in self._samples:
            cells = self.frame[column].dropna()
            if len(cells) > _SAMPLE:
                cells = cells[~cells.isin(MISSING)]
            spread = map(spelling, cells.iloc[:: max(1, len(cells) // _SAMPLE)].tolist())
            self._samples[column] = [cell for cell in spread if cell not in MISSING]
        return self._samples[column]

    @cached_property
    def _samples(self) -> dict[int, list[str]]:
        return {}

    def unit(self, column: int) -> str:
        """Return the unit that most of a column's numbers are written with, or ""."""
        parts = map(split_unit, self.some_cells(column) if column in self.text_columns else ())
        units = Counter(unit for number, unit in parts if is_number(number))
        return max(units, key=units.__getitem__, default="")

    def numbers(self, units: Mapping[int, str], faults: Faults) -> Array:
        """Return the columns that `units` has, with NaN for gaps. Bad cells go to `faults`."""
        columns = list(units)
        frame = self.frame.iloc[:, columns].copy(deep=False)
        for column in sorted(self.text_columns.intersection(columns)):
            frame[column], bad = self.parsed(column, units[column])
            if bad.any():
                faults.add(self._not_numbers(bad, column, units[column]))
                frame[column] = frame[column].mask(bad, 0)  # They do not count as gaps too.
        imaginary = any(dtype.kind == "c" for dtype in set(frame.dtypes))
        matrix: Array = frame.to_numpy(complex if imaginary else float)
        infinite = np.isinf(matrix)
        for place in np.flatnonzero(infinite.any(axis=0)):
            faults.add(self.fault(infinite[:, place], columns[place], "the number is infinite."))
        return matrix

    def parsed(self, column: int, unit: str) -> tuple[Array, Array]:
        """Return a column's numbers, and a mask of the cells that are neither those nor gaps."""
        if column not in self.text_columns:
            return self.frame[column].to_numpy(), np.zeros(len(self), bool)
        codes, texts = self.levels(column)
        parts = [split_unit(text) if unit else (text, "") for text in texts]
        values = [to_number(number, self.decimal) if its == unit else None for number, its in parts]
        numbers = np.array([np.nan if value is None else value for value in [*values, None]])[codes]
        return numbers, np.isnan(numbers) & (codes >= 0)

    def _not_numbers(self, bad: Array, column: int, unit: str) -> str:
        text, *others = dict.fromkeys(map(spelling, self.frame[column][bad].tolist()))
        number, its = split_unit(text)
        fault = f"{text!r} is not a number."
        if is_number(number) and its != unit:
            fault = f"{text!r} has {_unit(its)}, but the column has {_unit(unit)}."
        elif is_number(number):
            fault += f" The decimal mark was taken to be {self.decimal!r} (--decimal)."
        if bad[0] and not self.has_header:
            fault += f" If this row holds the names, add --header {self.frame.index[0]}."
        more = f" They hold {listed(list(map(repr, others)), most=4)}." if others else ""
        return self.fault(bad, column, fault) + more

    def fault(self, cells: Array, column: int, what: str) -> str:
        """Return a message about the cells of a column that a mask marks."""
        first, *others = map(str, self.frame.index[cells])
        message = f"{self.source}, row {first}, column {self.names[column]!r}: {what}"
        if others:
            rows = "rows" if len(others) > 1 else "row"
            message += f" The same goes for {rows} {listed(others, most=5)}."
        return message


def _unit(unit: str) -> str:
    return f"the unit {unit!r}" if unit else "no unit"
