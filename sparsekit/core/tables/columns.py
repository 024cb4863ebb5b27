"""What a column is: numbers, a factor, labels that name the rows, or nothing."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from sparsekit.core.errors import InvalidProblem
from sparsekit.core.notices import note
from sparsekit.core.tables.cells import is_number, split_unit
from sparsekit.core.tables.table import Table
from sparsekit.core.text import listed

MAX_LEVELS = 1000
"""Text with more distinct values is a label, unless it is declared to be a factor."""

_MOST_GRADES = 12  # A scale such as 0, 1, 2, 3+ has no more values.
_IDENTIFIER = re.compile(
    r"(?i:(.*[\s_.])?id|index|row[\s_.]?(names?)?|unnamed: 0|#|subject|patient|sample)|.*[a-z]I[dD]"
)
_COUNTER = re.compile(r"(.*[\s_.])?(no|nr|number|index|sample|subject|pool|obs)\.?", re.IGNORECASE)


def holds_quantities(table: Table, column: int) -> bool:
    """Say whether a column is meant to hold numbers, although some cells may be wrong."""
    if column not in table.text_columns:
        return True
    cells = Counter(table.some_cells(column))
    units = {cell: unit for cell in cells if (unit := split_unit(cell)[1])}
    words = [cell for cell in cells if not is_number(cell)]
    if table.frame[column].dtype == "category":  # Stata names only some values of a number.
        return 0 < 2 * len(words) < len(cells) - _MOST_GRADES
    if not words or (len(units) == len(cells) and len(set(units.values())) == 1):
        return True
    recur = all(cells[word] > 1 for word in words)
    if recur and len(cells) <= _MOST_GRADES and all(re.search(r"\d", word) for word in words):
        return False  # Grades, such as 0, 1, 2, 3+.
    if len(set(units.values())) ** 2 <= len(units):  # Many numbers share a unit, unlike 1st, 2nd.
        words = [word for word in words if word not in units]
    # A word that stands for "not measured" can fill most cells, but is only one of the values.
    are_stray = not recur and 2 * sum(map(cells.__getitem__, words)) <= cells.total()
    return are_stray or 2 * len(words) < len(cells)


def label_columns(table: Table, columns: Iterable[int]) -> list[int]:
    """Return the columns that name rows and say nothing about them."""
    return [column for column in columns if _is_label(table, column)]


def _is_label(table: Table, column: int) -> bool:
    if column < table.n_labels:
        return True
    if not holds_quantities(table, column):
        if table.frame[column].iloc[: 4 * MAX_LEVELS].nunique() > 2 * MAX_LEVELS:
            return True  # Spares tidying a million names.
        codes, levels = table.levels(column)
        return bool(len(levels) > min(MAX_LEVELS, max(2, (codes >= 0).sum() / 2)))
    name = table.names[column]
    is_corner = table.has_header and column == 0 and column in table.unnamed
    if is_corner or _IDENTIFIER.fullmatch(name):
        cells = table.frame[column]
        are_whole = column in table.text_columns or (cells % 1 == 0).all()
        if name.lower().endswith("id"):  # Some subjects come twice.
            return bool(are_whole and 2 * cells.nunique() > len(cells))
        # R tells repeated row names apart as 7, 7.1, 7.2.
        return bool(cells.is_unique and (are_whole or name.lower().startswith("row")))
    if _COUNTER.fullmatch(name):
        cells = table.frame[column].astype(str).str.removesuffix(".0")
        is_count = cells.str.isdecimal().all()
        return bool(is_count and (np.diff(np.sort(cells.astype(float))) == 1).all())
    return False


def informative(table: Table, columns: Sequence[int], keep: Collection[int] = ()) -> list[int]:
    """Return `columns` without the empty ones and the labels, and say which those are."""
    gaps = table.frame.iloc[0].isna().to_numpy()
    empty = {j for j in columns if gaps[j] and table.frame[j].isna().all()}
    empty.update(j for j in table.text_columns.intersection(columns) if not table.some_cells(j))
    filled = [j for j in columns if j not in empty] or [0]
    # Unnamed columns before and after the data are only a sheet's margin or a last delimiter.
    if missed := [j for j in sorted(empty) if j not in table.unnamed or filled[0] < j < filled[-1]]:
        note(f"{table.source}: left out as empty: {named(table, missed)}.")
    labels = label_columns(table, [j for j in columns if j not in empty and j not in keep])
    if labels:
        note(f"{table.source}: left out as labels, not features: {named(table, labels)}.")
    useless = empty.union(labels)
    useful = [j for j in columns if j not in useless]
    if not useful:
        raise InvalidProblem(f"{table.source} has no column of numbers left to use.")
    return useful


def named(table: Table, columns: Iterable[int]) -> str:
    """Return the names of some columns, for a message."""
    return listed([table.names[j] for j in columns])
