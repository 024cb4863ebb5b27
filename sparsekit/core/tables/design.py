"""Choose the coding of a table, build its design, and say what was done."""

import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.notices import Faults, note
from sparsekit.core.tables.cells import MISSING, is_number, key, spelling, to_number
from sparsekit.core.tables.coding import Coding, Column
from sparsekit.core.tables.columns import holds_quantities, informative, named
from sparsekit.core.tables.table import DATAFRAME, Table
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


def code_frame(frame: Any, rows: Array, keep: Collection[str] = ()) -> tuple[Coded, Array]:
    """Code the rows of a DataFrame that a mask marks. Return a mask of those that are complete.

    The columns named in `keep` are never taken for labels.
    """
    table = Table.of_frame(frame.reset_index(drop=True)).take(rows)
    wanted = [j for j, name in enumerate(table.names) if name in keep]
    wanted += [j for j, dtype in enumerate(table.frame.dtypes) if dtype.name == "category"]
    columns = informative(table, range(len(table.names)), keep=wanted)
    coded, complete = complete_cases(table, code_features(table, columns))
    return described(table, coded), complete


def code_whole_frame(frame: Any) -> Coded:
    """Code a DataFrame that has no y beside it, and so can spare no row."""
    coded, complete = code_frame(frame, np.ones(len(frame), bool))
    if not complete.all():
        raise InvalidProblem(f"{DATAFRAME} has missing values. Drop those rows first: X.dropna().")
    return coded


def code_features(
    table: Table,
    columns: Sequence[int],
    factors: Collection[int] = (),
    faults: Faults | None = None,
) -> Coded:
    """Code text, and the columns in `factors`, as indicators, and all others as numbers."""
    chosen = {j: _column(table, j, declared=j in factors) for j in columns}
    return _coded(table, chosen, faults)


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
            note(
                "{}: in {}, {} is 0 and {} is 1.".format(table.source, column.name, *column.levels)
            )
    _note_units(table, coding)
    return Coded(matrix, coding, list(chosen))


def _coded(table: Table, chosen: dict[int, Column], faults: Faults | None = None) -> Coded:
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


def rows_with(values: Array, name: str, kept: Array, source: str) -> Array:
    """Return the mask `kept` without the rows where `values` has a gap."""
    filled: Array = kept & ~np.isnan(values).any(axis=1)
    if not filled.any():
        raise InvalidProblem(f"No row has a value for {name}.")
    if lost := int(kept.sum() - filled.sum()):
        note(f"{source}: left out {counted(lost, 'row')} with no value for {name}.")
    return filled


def complete_cases(table: Table, coded: Coded) -> tuple[Coded, Array]:
    """Leave out the rows that lack a value, as R does. Return the rest, and a mask of them."""
    gaps = np.isnan(coded.matrix)
    complete = np.asarray(~gaps.any(axis=1))
    if complete.all():
        return coded, complete
    firsts = np.unique(coded.coding.origins, return_index=True)[1]
    gaps, columns = gaps[:, firsts], coded.coding.columns
    counts = gaps.sum(axis=0)
    worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    blamed = listed([f"{columns[j].name} ({counts[j]:,})" for j in worst])
    lost = counted(len(table) - int(complete.sum()), "row")
    worded = [j for j in worst if not all(map(is_number, columns[j].levels))]
    doubtful = [columns[j].name for j in worded if table.frame[coded.places[j]].eq("NA").any()]
    if doubtful and not table.is_typed:
        option = f"--factor {shlex.quote(','.join(doubtful))}"
        note(f"{table.source}: NA was read as a gap. If it is a level, add {option}.")
    if 2 * complete.sum() < len(table):
        # The fewest of the worst columns without which half of the rows are complete.
        later = np.logical_or.accumulate(gaps[:, worst[::-1]], axis=1)
        needed = worst[: np.count_nonzero(2 * later.sum(axis=0) > len(table))]
        names = shlex.quote(",".join(columns[j].name for j in needed))
        advice = f", or add --exclude {names}" if len(needed) <= 20 else ""
        if table.source == DATAFRAME:
            advice = ", or drop those columns"
        raise InvalidProblem(
            f"{table.source}: {lost} of {len(table):,} would be left out for a missing value, in "
            f"{blamed}. Fill in the gaps{advice if len(needed) < len(columns) else ''}."
        )
    note(f"{table.source}: left out {lost} with a missing value, in {blamed}.")
    rest, chosen = table.take(complete), dict(zip(coded.places, columns, strict=True))
    for place, column in chosen.items():
        if column.levels:  # A level may have gone with its rows.
            left = set(rest.levels(place, MISSING.difference(column.levels))[1])
            chosen[place] = replace(column, levels=tuple(e for e in column.levels if e in left))
    return _coded(rest, chosen), complete


def without_gaps(table: Table, coded: Coded) -> Array:
    """Return the matrix where no row can be spared, or name its missing values."""
    gaps, faults = np.isnan(coded.matrix), Faults()
    places = np.array(coded.places)[coded.coding.origins]
    for j in np.flatnonzero(gaps.any(axis=0)).tolist():
        faults.add(table.fault(gaps[:, j], places[j], "the value is missing."))
    faults.raise_any()
    return coded.matrix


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
