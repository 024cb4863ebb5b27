"""Choose the coding of a table, build its design, and say what was done."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.notices import Faults, note
from sparsekit.core.tables.cells import is_number, key, spelling, to_number
from sparsekit.core.tables.coding import Coding, Column
from sparsekit.core.tables.columns import holds_quantities, informative, named
from sparsekit.core.tables.table import Table
from sparsekit.core.text import counted, listed

_NEGATIVE = re.compile(r"no|not\b.*|non.*|nein|control|healthy|normal", re.IGNORECASE)


@dataclass(frozen=True)
class Coded:
    """Some columns of a table as a matrix, with NaN where a value is missing."""

    matrix: Array
    coding: Coding
    places: list[int]
    """Where each of the coding's columns is in the table."""

    @property
    def levels(self) -> tuple[str, ...]:
        """Those of its only column, if that is a factor."""
        return self.coding.columns[0].levels if len(self.places) == 1 else ()


def code_features(
    table: Table,
    columns: Sequence[int],
    factors: Collection[int] = (),
    faults: Faults | None = None,
) -> Coded:
    """Code text, and the columns in `factors`, as indicators, and all others as numbers."""
    chosen = {j: _column(table, j, declared=j in factors) for j in columns}
    return encoded(table, chosen, faults)


def code_targets(table: Table, columns: Sequence[int] | None) -> Coded:
    """Code each column as one: its numbers, or 0 and 1 if it holds two words.

    With no columns named, they are all that hold numbers, or failing that all but the labels.
    """
    if not columns:
        columns = informative(table, range(len(table.names)))
        words = [j for j in columns if not holds_quantities(table, j)]
        if 0 < len(words) < len(columns):
            note(f"{table.source}: left out as text: {named(table, words)}.")
            columns = [j for j in columns if j not in words]
    chosen, faults = {}, Faults()
    for j in columns:
        column = _column(table, j, declared=False)
        levels = sorted(column.levels, key=lambda level: not _NEGATIVE.fullmatch(level))
        if all(map(is_number, levels)):
            chosen[j] = replace(column, levels=())
        elif len(levels) == 2:
            chosen[j] = replace(column, levels=tuple(levels))
        else:
            faults.add(
                f"{table.source}: a target holds numbers or two words, but {column.name} has "
                f"{counted(len(levels), 'value')}: {listed(column.levels, most=8)}."
            )
    coding = Coding(tuple(chosen.values()))
    matrix = coding.encode(table, list(chosen), faults)
    faults.raise_any()
    for column in coding.columns:
        if column.levels:
            zero, one = column.levels
            note(f"{table.source}: in {column.name}, {zero} is 0 and {one} is 1.")
    _note_units(table, coding)
    return Coded(matrix, coding, list(chosen))


def encoded(table: Table, chosen: dict[int, Column], faults: Faults | None = None) -> Coded:
    """Build the columns `chosen`, by place, without the factors that have a single level."""
    if constant := [j for j, column in chosen.items() if len(column.levels) == 1]:
        note(f"{table.source}: left out as having one value only: {named(table, constant)}.")
    places = [j for j in chosen if j not in constant]
    if not places:
        raise InvalidProblem(f"{table.source} has no column of numbers left to use.")
    coding = Coding(tuple(chosen[j] for j in places))
    return Coded(coding.encode(table, places, faults), coding, places)


def _column(table: Table, column: int, *, declared: bool) -> Column:
    name = table.names[column]
    if not declared and holds_quantities(table, column):
        return Column(name, unit=table.unit(column))
    levels = table.levels(column)[1]
    if table.frame[column].dtype == "category":  # Its author chose the order.
        used = table.frame[column].cat.remove_unused_categories().cat.categories
        return Column(name, tuple(filter(None, dict.fromkeys(map(spelling, used.tolist())))))
    if all(map(is_number, levels)):
        levels.sort(key=lambda level: ((to_number(level, table.decimal) or 0).real, level))
        return Column(name, tuple(levels))
    if declared or table.is_typed:  # Then NA is a region, and not a gap.
        levels = table.levels(column, gaps=("",))[1]
    return Column(name, tuple(sorted(levels, key=lambda level: (level.casefold(), level))))


def described(table: Table, coded: Coded) -> Coded:
    """Say how the columns were coded, and return `coded`."""
    factors = [column for column in coded.coding.columns if column.levels]
    for column in factors:
        if len(set(map(key, column.levels))) < len(column.levels):
            note(
                f"{table.source}: {column.name} has levels that differ only in case or "
                f"spacing, and they are kept apart: {listed(sorted(column.levels, key=key))}."
            )
    contrasts = [
        f"{c.name} ({listed(c.levels[1:], most=4)} against {c.levels[0]})" for c in factors
    ]
    if contrasts:
        note(f"{table.source}: factors became indicator columns: {listed(contrasts)}.")
    _note_units(table, coded.coding)
    return coded


def _note_units(table: Table, coding: Coding) -> None:
    if units := [f"{column.name} ({column.unit})" for column in coding.columns if column.unit]:
        note(f"{table.source}: read as numbers in one unit: {listed(units)}.")
