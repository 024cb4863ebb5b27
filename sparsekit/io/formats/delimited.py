"""CSV, TSV and whitespace-separated text, as people and spreadsheets save them."""

import io
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pandas as pd
from pandas.api.types import infer_dtype

from sparsekit.core.errors import InvalidProblem
from sparsekit.core.notices import note
from sparsekit.core.tables.cells import MISSING, decimal_evidence, split_unit
from sparsekit.core.tables.names import match_columns
from sparsekit.core.tables.table import Table
from sparsekit.core.text import counted
from sparsekit.io.formats.dialect import DECLARATION, Dialect, find_delimiter, sampled, split_rows
from sparsekit.io.formats.layout import Layout, find_layout, too_many_cells
from sparsekit.io.tables.rows import some_rows

_HEAD, _HEAD_IF_LONG = 200, 12  # Lines from which the layout is found.
_LONG_HEAD = 2**18  # Characters.
# Before pandas 3.1, the default parser can be off in the last digit, or lose all of 0.000…01.
_EXACT = (
    {"float_precision": "round_trip"}
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
    else {}
)


def parse_table(data: Path | bytes, dialect: Dialect, source: str) -> Table:
    """Find the layout from the first rows of UTF-8 text, then hand the rest to pandas' C parser."""
    with io.TextIOWrapper(_opened(data), "utf-8") as text:
        lines = _head(text, dialect.header or 0)
    if not any(line.strip() for line in lines):
        raise InvalidProblem(f"{source} is empty.")
    delimiter = find_delimiter(lines, dialect, source)
    if DECLARATION.fullmatch(lines[0]):
        lines[0] = "\n"
    rows = list(split_rows(lines, delimiter))
    layout = find_layout(rows, dialect, source)
    if skipped := [j + 1 for j in range(layout.start) if any(rows[j]) and j != layout.header]:
        note(f"{source}: skipped {some_rows(skipped)} above the data.")
    given = layout.names or []
    given += [""] * (layout.width - len(given))
    names = [name or f"x{j}" for j, name in enumerate(given)]
    verbatim = set[int]()
    for wanted in dialect.verbatim:
        with suppress(InvalidProblem):  # Whoever asked for the column reports that.
            verbatim.update(match_columns(names, [wanted], source))

    padded = any(f"{delimiter} " in line or line.startswith(" ") for line in lines[layout.start :])
    parser = _Parser(data, delimiter, padded, layout, verbatim, source)
    numeric = [j for j in sampled(list(range(layout.width))) if j not in verbatim]
    head = [_bare(row[j]) for row in rows[layout.start :] for j in numeric if j < len(row)]
    frame, decimal = _with_decimal_mark(parser, head, dialect.decimal)
    return Table(
        source=source,
        frame=parser.without_empty_rows(frame),
        names=names,
        unnamed=frozenset(j for j, name in enumerate(given) if not name),
        has_header=layout.header is not None,
        decimal=decimal,
        rows_read=range(layout.start + 1, layout.start + 1 + len(frame)),
    )


def _bare(cell: str) -> str:
    """Return a cell without its unit, if that could hide a decimal mark."""
    return split_unit(cell)[0] if "," in cell or "." in cell else cell


def _opened(data: Path | bytes) -> IO[bytes]:
    return io.BytesIO(data) if isinstance(data, bytes) else data.open("rb")


def _head(lines: Iterable[str], header: int) -> list[str]:
    """Return enough lines to outnumber a long preamble; fewer of them if they are very long."""
    head: list[str] = []
    size = 0
    for line in lines:
        head.append(line if head else line.removeprefix("\ufeff"))
        size += len(line)
        wanted = 2 * header + (_HEAD if size < _LONG_HEAD else _HEAD_IF_LONG)
        if len(head) >= wanted and line.strip():
            break
    return head


@dataclass(frozen=True)
class _Parser:
    """pandas.read_csv on a known layout. Given a path, it uses several threads."""

    data: Path | bytes
    delimiter: str
    padded: bool
    """Whether cells start with spaces. Skipping them makes parsing 40% slower."""
    layout: Layout
    verbatim: set[int]
    source: str

    def typed(self, decimal: str) -> Any:
        """Return every row, indexed by its number, in columns of either numbers or text."""
        frame = self._read(skiprows=self.layout.start, decimal=decimal)
        # pandas reads in chunks, so a word far down leaves a column of both numbers and text. And
        # only the spelling tells whether a gap among words is one, or a level called NA.
        texts = [j for j, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"]
        changed = [j for j in texts if frame[j].hasnans or infer_dtype(frame[j]) != "string"]
        if again := self.verbatim.union(changed):
            spelt = self._read(
                skiprows=self.layout.start, dtype=str, na_filter=False, usecols=again
            )
            for j in again:
                frame[j] = spelt[j].mask(spelt[j] == "").astype(object)
        frame.index += self.layout.start + 1
        return frame

    def without_empty_rows(self, frame: Any) -> Any:
        """Drop the rows with nothing in them. A row that says NA throughout is not one."""
        blank = frame[0].isna()
        if frame[0].dtype.kind == "O":
            blank |= frame[0].str.isspace().eq(True)
        if not blank.any():
            return frame
        gaps = frame[blank]
        empty = gaps.index[gaps.iloc[:, 1:].isna().all(axis=1)]
        if len(empty):
            places = set(empty - 1)
            cells = self._read(skiprows=lambda row: row not in places, dtype=str, na_filter=False)
            spelt = cells.index[cells[0].str.strip() != ""]
            frame = frame.drop(empty.delete(spelt))
        if len(frame) and (inner := frame.index[-1] - frame.index[0] + 1 - len(frame)):
            note(f"{self.source}: skipped {counted(inner, 'empty row')} among the data.")
        return frame

    def _read(self, **options: Any) -> Any:
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    self.data.resolve() if isinstance(self.data, Path) else _opened(self.data),
                    compression=None,
                    sep=r"\s+" if self.delimiter == " " else self.delimiter,
                    names=range(self.layout.width),
                    skipinitialspace=self.padded,
                    skip_blank_lines=False,  # So that the index counts the file's rows.
                    keep_default_na=False,
                    na_values=MISSING,
                    **_EXACT,
                    **options,
                )
        except pd.errors.ParserError as error:
            if counts := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
                width, row, count = map(int, counts.groups())
                message = too_many_cells(self.source, row, count, width)
            elif opened := re.search(r"inside string starting at row (\d+)", str(error)):
                message = f"{self.source}, row {int(opened[1]) + 1}: a quote is never closed."
            else:
                raise
            raise InvalidProblem(message) from error


def _with_decimal_mark(parser: _Parser, head: Sequence[str], given: str | None) -> tuple[Any, str]:
    """Return the rows and their decimal mark, which the first cells settle or else all of them."""
    if decimal := given or decimal_evidence(head)[0]:
        return parser.typed(decimal), decimal
    frame = parser.typed(".")
    texts = frame.drop(columns=list(parser.verbatim)).select_dtypes(exclude=["number", "bool"])
    later = [
        _bare(cell.strip()) for j in texts for cell in texts[j].dropna().unique() if "," in cell
    ]
    decimal, doubtful = decimal_evidence([*head, *later])
    # Points are the norm, except in the semicolon files of countries that write decimal commas.
    if decimal is None and doubtful and ("," in doubtful or parser.delimiter == ";"):
        raise InvalidProblem(
            f"{parser.source}: {doubtful!r} could be {doubtful.replace(',', '.')} or "
            f"{re.sub('[.,]', '', doubtful)}. Give the decimal mark: --decimal . or --decimal ,"
        )
    return (parser.typed(","), ",") if decimal == "," else (frame, ".")
