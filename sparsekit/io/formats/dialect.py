"""How a text is cut into cells: what the user says, and what the first lines show."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.tables.cells import MISSING, is_number, is_word, key

DECLARATION = re.compile(r'"?sep=(.)"?\s*')
"""The first line by which a file tells Excel its delimiter."""

_DELIMITERS = ("\t", ";", "|", ",", " ")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_CELLS_SAMPLED = 40  # From each end of a row: enough to tell what kind of row it is.
_ROWS_SAMPLED = 12

Row = list[str]
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """What the user says about a table. Whatever is left as None is found from the file.

    Attributes:
        delimiter: One character, or "tab" or "space" (any run of spaces and tabs).
        decimal: "." or ",".
        header: The row that holds the names, counted from 1; 0 if there is none.
        encoding: A codec such as "cp1251".
        expected: Names that the header is known to hold.
        verbatim: The columns whose cells stay text, as they are spelt: 3.10 is not 3.1.
        all_rows: Whether to keep rows that look like totals or remarks.
        phrases: Whether the file lists names, so that a space within a line is no delimiter.
    """

    delimiter: str | None = None
    decimal: str | None = None
    header: int | None = None
    encoding: str | None = None
    expected: Sequence[str] = ()
    verbatim: Sequence[str] = ()
    all_rows: bool = False
    phrases: bool = False

    def __post_init__(self) -> None:
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter)
            if len(delimiter) != 1:
                raise InvalidOption("--delimiter takes one character, or tab or space.")
            object.__setattr__(self, "delimiter", delimiter)
        if self.decimal not in (None, ".", ","):
            raise InvalidOption(f"--decimal takes '.' or ',', not {self.decimal!r}.")
        if self.header is not None and self.header < 0:
            raise InvalidOption("--header takes a row, counted from 1, or 0 for none.")

    def expects(self, row: Iterable[str]) -> bool:
        """Say whether a row holds one of the expected names."""
        wanted = {key(name) for name in self.expected if not is_number(name)} - {""}
        return bool(wanted) and any(key(cell) in wanted for cell in row)


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """Split lines into cells, taking no more lines than the rows asked for."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def sampled(row: list[T]) -> list[T]:
    """Return the cells at both ends of a long row."""
    return row if len(row) <= 2 * _CELLS_SAMPLED else row[:_CELLS_SAMPLED] + row[-_CELLS_SAMPLED:]


def well_down(rows: Sequence[T]) -> Sequence[T]:
    """Return some rows that are far enough down to be data."""
    return rows[len(rows) // 2 :][:_ROWS_SAMPLED]


def find_delimiter(lines: Sequence[str], dialect: Dialect, source: str) -> str:
    """Return the delimiter under which most of the text falls into numbers."""
    if dialect.delimiter:
        return dialect.delimiter
    if declared := DECLARATION.fullmatch(lines[0]):
        return declared[1]
    lines = [line for line in lines if line.strip()]
    scores, words = {"\t": 0.0}, {}
    for delimiter in _DELIMITERS:
        is_text = delimiter == " " and dialect.phrases and len(lines) > 1
        if is_text or not any(delimiter in line for line in lines):
            continue
        try:
            rows = list(split_rows(well_down(lines), delimiter))
        except csv.Error:  # A long line is one huge cell under the wrong delimiter.
            continue
        if 2 * sum(len(row) > 1 for row in rows) > len(rows):
            cells = [cell for row in rows for cell in sampled(row) if cell]
            words[delimiter] = sum(map(is_word, cells))
            numeric = (len(cells) - words[delimiter]) / max(len(cells), 1)
            scores[delimiter] = numeric + (0 if delimiter == " " else 1e-9)
    best = max(scores, key=scores.__getitem__)
    if best == " " and words.get("\t", math.inf) <= words[" "]:
        return "\t"  # Spaces only cut the number from a label such as "sample 7".
    if best == "," and dialect.decimal != "." and _one_column_of_commas(lines, dialect, source):
        return "\t"
    return best


def _one_column_of_commas(lines: Sequence[str], dialect: Dialect, source: str) -> bool:
    """Tell the number 1,5 from the two cells 1 and 5."""
    first, *rest = (line.strip() for line in lines)
    number = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")
    if not all(number.fullmatch(line) or line in MISSING for line in rest):
        return False
    if dialect.decimal == "," or "," not in first:
        return True
    if number.fullmatch(first):
        raise InvalidProblem(
            f"{source}, row 1: {first!r} could be one number or two. "
            "Add --decimal , for one column, or --delimiter , for two."
        )
    return False
