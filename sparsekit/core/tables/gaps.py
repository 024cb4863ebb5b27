"""Missing values: leave out their rows, or say where they are."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.notices import Faults, note
from sparsekit.core.tables.cells import MISSING, is_number
from sparsekit.core.tables.coding import Column
from sparsekit.core.tables.design import Coded, encoded
from sparsekit.core.tables.table import DATAFRAME, Table
from sparsekit.core.text import counted, listed

_MOST_TO_TYPE = 20  # Names in an option that a message advises.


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
    gaps, columns = gaps[:, coded.coding.starts], coded.coding.columns
    counts = gaps.sum(axis=0)
    worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    blamed = listed([f"{columns[j].name} ({counts[j]:,})" for j in worst])
    lost = counted(len(table) - int(complete.sum()), "row")
    _note_na_among_words(table, {coded.places[j]: columns[j] for j in worst})
    if 2 * complete.sum() < len(table):
        advice = _what_to_drop(table, columns, gaps, worst)
        raise InvalidProblem(
            f"{table.source}: {lost} of {len(table):,} would be left out for a missing value, in "
            f"{blamed}. Fill in the gaps{advice}."
        )
    note(f"{table.source}: left out {lost} with a missing value, in {blamed}.")
    rest, chosen = table.take(complete), dict(zip(coded.places, columns, strict=True))
    for place, column in chosen.items():
        if column.levels:  # A level may have gone with its rows.
            left = set(rest.levels(place, MISSING.difference(column.levels))[1])
            chosen[place] = replace(column, levels=tuple(e for e in column.levels if e in left))
    return encoded(rest, chosen), complete


def _note_na_among_words(table: Table, columns: Mapping[int, Column]) -> None:
    worded = [j for j, column in columns.items() if not all(map(is_number, column.levels))]
    doubtful = [columns[j].name for j in worded if table.frame[j].eq("NA").any()]
    if doubtful and not table.is_typed:
        option = f"--factor {shlex.quote(','.join(doubtful))}"
        note(f"{table.source}: NA was read as a gap. If it is a level, add {option}.")


def _what_to_drop(table: Table, columns: Sequence[Column], gaps: Array, worst: Array) -> str:
    """Advise dropping the fewest of the worst columns without which half the rows are complete."""
    later = np.logical_or.accumulate(gaps[:, worst[::-1]], axis=1)
    needed = worst[: np.count_nonzero(2 * later.sum(axis=0) > len(table))]
    if len(needed) == len(columns):
        return ""
    if table.source == DATAFRAME:
        return ", or drop those columns"
    names = shlex.quote(",".join(columns[j].name for j in needed))
    return f", or add --exclude {names}" if len(needed) <= _MOST_TO_TYPE else ""


def without_gaps(table: Table, coded: Coded) -> Array:
    """Return the matrix where no row can be spared, or name its missing values."""
    gaps, faults = np.isnan(coded.matrix), Faults()
    places = np.array(coded.places)[coded.coding.origins]
    for j in np.flatnonzero(gaps.any(axis=0)).tolist():
        faults.add(table.fault(gaps[:, j], places[j], "the value is missing."))
    faults.raise_any()
    return coded.matrix
