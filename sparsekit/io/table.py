"""A table as it was read: columns found by name, and errors that name the cell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, Self

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidProblem, did_you_mean
from sparsekit.core.text import listed
from sparsekit.io.cells import MISSING, is_number, is_quantity, key, tidy, to_number


def match_columns(names: Sequence[str], wanted: Sequence[str], source: str) -> list[int]:
    """Return the columns meant by names, lists "a,b", patterns "gene*" and 0-based positions."""
    found = [column for text in wanted for column in _match(names, text, source)]
    return list(dict.fromkeys(found))


def _match(names: Sequence[str], text: str, source: str) -> list[int]:
    wanted = key(text)
    same = [j for j, name in enumerate(names) if name == text]
    same = same or [j for j, name in enumerate(names) if key(name) == wanted]
    if len(same) > 1:
        raise InvalidProblem(
            f"{source} has {len(same)} columns called {text!r}. Give the 0-based position of the "
            f"one you mean: {listed([str(j) for j in same])}."
        )
    if same:
        return same
    if "," in text:
        return match_columns(names, [part for part in text.split(",") if part.strip()], source)
    if wanted.removeprefix("-").isdecimal() and -len(names) <= int(wanted) < len(names):
        return [int(wanted) % len(names)]
    pattern = wanted.replace("[", "[[]")
    if alike := [j for j, name in enumerate(names) if fnmatchcase(key(name), pattern)]:
        return alike
    raise InvalidProblem(
        f"{source} has no column called {text!r}.{did_you_mean(text, names)} "
        f"Its columns: {listed(names, most=30)}."
    )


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
    """

    source: str
    frame: Any
    names: list[str]
    unnamed: frozenset[int]
    has_header: bool
    decimal: str
    rows_read: range

    def __len__(self) -> int:
        return len(self.frame)

    def find(self, wanted: Sequence[str]) -> list[int]:
        """Return the columns that the user's words stand for."""
        return match_columns(self.names, wanted, self.source)

    def take(self, rows: Array) -> Self:
        """Return the table of some rows, given by position."""
        if np.array_equal(rows, np.arange(len(self))):
            return self
        return replace(self, frame=self.frame.iloc[rows])

    def text_columns(self) -> set[int]:
        """Return the columns that the parser could not read as numbers."""
        return {j for j, dtype in enumerate(self.frame.dtypes) if dtype.kind not in "biuf"}

    def levels(self, column: int) -> tuple[Array, list[str]]:
        """Return each row's index into the column's distinct texts (-1 for a gap), and those."""
        codes, values = self.frame[column].factorize()
        texts = [tidy(each) if isinstance(each, str) else f"{each:.15g}" for each in values]
        distinct = {text: None for text in texts if text not in MISSING}
        places = {text: place for place, text in enumerate(distinct)}
        return np.array([*(places.get(text, -1) for text in texts), -1])[codes], list(distinct)

    def holds_quantities(self, column: int) -> bool:
        """Say whether most of a column's cells or values are numbers, with or without a unit."""
        spaced = self.frame[column].iloc[:: max(1, len(self) // 200)].dropna()
        cells = (spaced if len(spaced) else self.frame[column].dropna()).astype(str)
        numeric = [cell for cell in cells if is_quantity(cell)]
        # A word that stands for "not measured" can fill most cells, but is only one of the values.
        return 2 * len(numeric) >= len(cells) or 2 * len(set(numeric)) > len(set(cells))

    def numbers(self, columns: Sequence[int], *, gaps: bool = False, advice: str = "") -> Array:
        """Return columns as a matrix, or name the first cell that is not a finite number."""
        frame = self.frame.iloc[:, list(columns)]
        texts = self.text_columns().intersection(columns)
        for column in sorted(texts):
            frame[column] = self._parsed(column, advice)
        imaginary = any(frame[column].dtype.kind == "c" for column in texts)
        matrix: Array = frame.to_numpy(complex if imaginary else float)
        usable = ~np.isinf(matrix) if gaps else np.isfinite(matrix)
        if not usable.all():
            row, place = divmod(int(usable.argmin()), usable.shape[1])
            if np.isinf(matrix[row, place]):
                raise self.fault(row, columns[place], "the number is infinite.")
            raise self.gap(row, columns[place], int(np.isnan(matrix).sum()))
        return matrix

    def _parsed(self, column: int, advice: str) -> Array:
        codes, texts = self.levels(column)
        values = [to_number(text, self.decimal) for text in texts]
        if None in values:
            text = texts[values.index(None)]
            fault = f"{text!r} is not a number."
            if is_number(text):
                fault += f" The decimal mark was taken to be {self.decimal!r} (--decimal)."
            elif is_quantity(text):
                fault += " Remove the unit or sign from the cells."
            row = int(np.argmax(codes == values.index(None)))
            if row == 0 and not self.has_header:
                fault += f" If this row holds the names, add --header {self.frame.index[0]}."
            raise self.fault(row, column, fault + advice)
        return np.asarray(np.array([*values, np.nan])[codes])

    def fault(self, row: int, column: int, what: str) -> InvalidProblem:
        """Return an error about one cell."""
        where = f"row {self.frame.index[row]}, column {self.names[column]!r}"
        return InvalidProblem(f"{self.source}, {where}: {what}")

    def gap(self, row: int, column: int, count: int) -> InvalidProblem:
        """Return the error for the first of `count` missing values."""
        others = f" ({count:,} in all)" if count > 1 else ""
        advice = "Fill it in, delete the row, or leave the column out with --exclude."
        return self.fault(row, column, f"the value is missing{others}. {advice}")
