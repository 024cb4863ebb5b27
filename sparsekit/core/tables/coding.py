"""How a table's columns become those of a design, as a value that can be stored and used again."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import did_you_mean
from sparsekit.core.memory import check_fits
from sparsekit.core.notices import Faults
from sparsekit.core.tables.cells import MISSING, key, to_number
from sparsekit.core.tables.table import Table
from sparsekit.core.text import listed


@dataclass(frozen=True)
class Column:
    """One column of a table: numbers in some unit, or a factor."""

    name: str
    levels: tuple[str, ...] = ()
    """A factor's levels. As in R, the first is the baseline and gets no indicator."""
    unit: str = ""

    @property
    def design_names(self) -> list[str]:
        """The names of the columns that it becomes."""
        return [self.name + level for level in self.levels[1:]] if self.levels else [self.name]


@dataclass(frozen=True)
class Coding:
    """The columns that a design is built from, in its order."""

    columns: tuple[Column, ...]

    @property
    def names(self) -> list[str]:
        """The name of each column of the design."""
        return [name for column in self.columns for name in column.design_names]

    @property
    def origins(self) -> Array:
        """For each column of the design, its place in `columns`."""
        widths = [len(column.design_names) for column in self.columns]
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def starts(self) -> Array:
        """For each of `columns`, the first column of the design that it becomes."""
        return np.unique(self.origins, return_index=True)[1]

    @property
    def factors(self) -> list[str]:
        """The names of the factors, whose cells a reader must leave as they are spelt."""
        return [column.name for column in self.columns if column.levels]

    def behind(self, used: Array) -> tuple["Coding", Array]:
        """Return the part that builds the design's columns `used`, and all that it builds."""
        origins = self.origins
        places = np.unique(origins[used])
        part = Coding(tuple(self.columns[place] for place in places))
        return part, np.flatnonzero(np.isin(origins, places))

    def apply(self, table: Any) -> Array:
        """Return the design of a `Table` or a pandas DataFrame, with NaN where a value is missing.

        Columns are found by name, and any others are ignored. One error names every column that is
        absent, level that was not seen, and cell that is not a number in its column's unit.
        """
        table = table if isinstance(table, Table) else Table.of_frame(table)
        faults = Faults()
        found = _by_name(self.columns, table, faults)
        matrix = Coding(tuple(found.values())).encode(table, list(found), faults)
        faults.raise_any()
        return matrix

    def encode(self, table: Table, places: Sequence[int], faults: Faults | None = None) -> Array:
        """Like `apply`, given the place of each column. With `faults`, bad cells are told there."""
        origins, found = self.origins, faults or Faults()
        check_fits(f"The design from {table.source}", (len(table), len(origins)))
        columns = dict(zip(places, self.columns, strict=True))
        units = {place: column.unit for place, column in columns.items() if not column.levels}
        numbers = table.numbers(units, found)
        codes = {j: _codes(table, j, columns[j].levels, found) for j in places if j not in units}
        if faults is None:
            found.raise_any()
        if not codes:
            return numbers
        sources = np.array(places)[origins]
        matrix = np.empty((len(table), len(origins)), numbers.dtype, order="F")
        matrix[:, np.isin(sources, list(units))] = numbers
        for place, rows in codes.items():
            indicators = rows[:, None] == np.arange(1, len(columns[place].levels))
            matrix[:, sources == place] = np.where(rows[:, None] < 0, np.nan, indicators)
        return matrix


def _by_name(columns: Sequence[Column], table: Table, faults: Faults) -> dict[int, Column]:
    """Return the columns by their places in a table. Those that share a name keep their order."""
    alike = defaultdict(list)
    for place, name in enumerate(table.names):
        alike[key(name)].append(place)
    found: dict[int, Column] = {}
    for column in columns:
        free = [place for place in alike[key(column.name)] if place not in found]
        if free:
            found[min(free, key=lambda place: table.names[place] != column.name)] = column
        else:
            hint = "" if faults.messages else did_you_mean(column.name, table.names)
            faults.add(f"{table.source} has no column called {column.name!r}.{hint}")
    return found


def _codes(table: Table, place: int, levels: Sequence[str], faults: Faults) -> Array:
    """Return each row's place among `levels`, or -1 for a gap."""
    rows, texts = table.levels(place, MISSING.difference(levels))
    known = {level: code for code, level in enumerate(levels)}
    numbers = [to_number(level, ".") for level in levels]
    for text in set(texts) - set(known):  # One program's 4 is another's 4.0, and TRUE is True.
        number = to_number(text, table.decimal)
        if number is not None and numbers.count(number) == 1:
            known[text] = numbers.index(number)
    if unseen := [code for code, text in enumerate(texts) if text not in known]:
        faults.add(
            table.fault(
                np.isin(rows, unseen),
                place,
                f"unseen level {listed([repr(texts[code]) for code in unseen])}. "
                f"The known levels: {listed(levels)}.",
            )
        )
    return np.asarray(np.array([*(known.get(text, -1) for text in texts), -1])[rows])
