"""Find a table in the first rows of a text: its delimiter, its header, and where data start."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.text import listed
from sparsekit.io.cells import MISSING, is_number, is_word, key, tidy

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
        phrases: Whether the file lists names, so that a space within a line is no delimiter.
    """

    delimiter: str | None = None
    decimal: str | None = None
    header: int | None = None
    encoding: str | None = None
    expected: Sequence[str] = ()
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
        wanted = {key(name) for name in self.expected if not is_number(name)}
        return bool(wanted) and any(key(cell) in wanted for cell in row)


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """Split lines into cells, taking no more lines than the rows asked for."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def sampled(row: Row) -> Row:
    """Return the cells at both ends of a long row."""
    return row if len(row) <= 2 * _CELLS_SAMPLED else row[:_CELLS_SAMPLED] + row[-_CELLS_SAMPLED:]


def _body(rows: Sequence[T]) -> Sequence[T]:
    """Return some rows that are far enough down to be data."""
    return rows[len(rows) // 2 :][:_ROWS_SAMPLED]


def find_delimiter(lines: Sequence[str], dialect: Dialect, source: str) -> str:
    """Return the delimiter under which most of the text falls into numbers."""
    if dialect.delimiter:
        return dialect.delimiter
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0]):
        return declared[1]
    lines = [line for line in lines if line.strip()]
    scores = {"\t": 0.0}
    for delimiter in _DELIMITERS:
        is_text = delimiter == " " and dialect.phrases and len(lines) > 1
        if is_text or not any(delimiter in line for line in lines):
            continue
        try:
            rows = list(split_rows(_body(lines), delimiter))
        except csv.Error:  # A long line is one huge cell under the wrong delimiter.
            continue
        if 2 * sum(len(row) > 1 for row in rows) > len(rows):
            cells = [cell for row in rows for cell in sampled(row) if cell]
            numeric = sum(not is_word(cell) for cell in cells) / max(len(cells), 1)
            scores[delimiter] = numeric + (0 if delimiter == " " else 1e-9)
    best = max(scores, key=scores.__getitem__)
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


@dataclass(frozen=True)
class Layout:
    """Where a table stands among the rows of a file. Rows count from 0."""

    header: int | None
    start: int
    names: list[str] | None
    width: int


def find_layout(rows: Sequence[Row], dialect: Dialect, source: str) -> Layout:
    """Return the header, which may follow a title and precede units, and the first row of data."""
    filled = [position for position, row in enumerate(rows) if any(row)]
    if not filled:
        raise InvalidProblem(f"{source} is empty.")
    body = [rows[position] for position in _body(filled)]
    width = Counter(map(len, body)).most_common(1)[0][0]
    used = sum(any(row[j] for row in body if j < len(row)) for j in range(width))
    numeric = _numeric_columns(body, width)

    def counts(row: Row) -> tuple[int, int]:
        cells = [row[j] for j in numeric if j < len(row)]
        return sum(map(is_number, cells)), sum(map(is_word, cells))

    wordy: list[int] = []
    start = len(rows)
    for position in filled:
        row = _uncommented(rows[position])
        numbers, words = counts(row)
        narrow = 2 * sum(map(bool, row)) <= used and any(map(is_word, row))
        remark = row != rows[position] and len(row) != width
        if position < (dialect.header or 0):
            continue
        if numbers and not (narrow and not wordy) and not remark and not dialect.expects(row):
            start = position
            break
        if not numeric or (wordy and not words and not narrow) or not any(map(is_word, row)):
            start = position  # A row of gaps is data.
            break
        if not remark and (not narrow or dialect.expects(row)):
            wordy.append(position)
        elif wordy and not words:
            start = position
            break

    if dialect.header is not None:
        header = dialect.header - 1 if dialect.header else None
        if header is not None and header not in filled:
            raise InvalidProblem(f"{source} has nothing in row {dialect.header} (--header).")
    elif wordy:
        header = _header_among(wordy, rows, dialect, source)
    elif start < len(rows) and (not numeric or _is_numeric_header(rows[start:], numeric)):
        header, start = start, start + 1
    else:
        header = None
    # Under a header, a word in the only numeric column is a fault and not a row of units.
    if wordy and (dialect.header == 0 or (header is not None and len(numeric) < 2)):
        start = wordy[0] if header is None else header + 1
    data = [row for row in rows[start:] if any(row)]
    if not data:
        raise InvalidProblem(f"{source} has no rows of data.")
    names = None if header is None else _names(rows[header], data)
    width = width if names is None else len(names)
    for position, row in enumerate(rows[start:], start):
        if any(row[width:]):
            raise InvalidProblem(too_many_cells(source, position + 1, len(row), width))
    return Layout(header, start, names, max(width, *map(len, rows[start:])))


def too_many_cells(source: str, row: int, count: int, width: int) -> str:
    """Return the message for a row that is longer than the others."""
    return (
        f"{source}, row {row}: {count} cells, but the table has {width} columns. A cell that "
        "holds the delimiter needs quotes. --delimiter and --header settle the layout."
    )


def _numeric_columns(body: Sequence[Row], width: int) -> list[int]:
    ends = [j for j in range(width) if j < _CELLS_SAMPLED or j >= width - _CELLS_SAMPLED]
    columns = {j: [row[j] for row in body if j < len(row)] for j in ends}
    return [
        j for j, cells in columns.items() if sum(map(is_number, cells)) > sum(map(is_word, cells))
    ]


def _uncommented(row: Row) -> Row:
    """Drop the "# " that numpy.savetxt puts before a header."""
    if row[0] == "#" and len(row) > 1:
        return row[1:]
    return [row[0][2:], *row[1:]] if row[0].startswith("# ") else row


def _header_among(wordy: list[int], rows: Sequence[Row], dialect: Dialect, source: str) -> int:
    """Choose among rows of words: names are there for every column, and distinct."""
    named = [position for position in wordy if dialect.expects(rows[position])]
    last_block = [position for position in wordy if all(map(any, rows[position : wordy[-1]]))]
    distinct = {position: len(set(rows[position]) - {""}) for position in named or last_block}
    best = [position for position, count in distinct.items() if count == max(distinct.values())]
    if len(best) > 1:
        raise InvalidProblem(
            f"{source}: rows {listed([str(position + 1) for position in best])} could each hold "
            f"the column names. Choose one, as in --header {best[0] + 1}."
        )
    return best[0]


def _is_numeric_header(rows: Sequence[Row], numeric: Sequence[int]) -> bool:
    """Recognise names that are numbers: pandas' 0, 1, 2, or wavelengths beside a word."""
    first, below = rows[0], [row for row in rows[1:] if any(row)]
    if not below:
        return False
    if first == [str(j) for j in range(len(first))]:
        return not all(cell.lstrip("-").isdigit() for row in below for cell in sampled(row))
    if not first[0] and all(row[0] for row in below) and all(first[1:]):
        return first[1:] == ["0"] or _rises(first[1:])
    cells = [first[j] for j in numeric if j < len(first)]
    numbers = [cell for cell in cells if is_number(cell)]
    return any(map(is_word, cells)) and (len(numbers) < len(cells) / 2 or _rises(numbers))


def _rises(cells: Sequence[str]) -> bool:
    """Say whether the numbers among some cells are ordered, as the points of an axis are."""
    values = [
        float(cell.replace(",", ".")) for cell in cells if re.fullmatch(r"\d+([.,]\d+)?", cell)
    ]
    if len(values) < sum(map(is_number, cells)):
        return False
    steps = {(a < b) - (a > b) for a, b in pairwise(values)}
    return steps in ({1}, {-1}) and (len(values) > 3 or values[0] == 0)


def _names(header: Row, data: Sequence[Row]) -> list[str]:
    if not (header[0] == "#" and len(header) == len(data[0])):
        header = _uncommented(header)
    names = [tidy(cell) for cell in header]
    firsts = [row[0] for row in data]
    one_short = all(len(row) == len(names) + 1 for row in data) and any(row[-1] for row in data)
    # R writes no name above its row names.
    return ["", *names] if one_short and len(set(firsts)) == len(firsts) else names
