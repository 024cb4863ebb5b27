"""CSV, TSV and whitespace-separated text, as people and spreadsheets save them."""

import gzip
import io
import re
import warnings
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import charset_normalizer
import numpy as np
import pandas as pd

from sparsekit.core.errors import InvalidProblem
from sparsekit.core.text import counted, listed
from sparsekit.io import limits, note
from sparsekit.io.cells import MISSING, decimal_evidence, is_word
from sparsekit.io.layout import (
    Dialect,
    Layout,
    find_delimiter,
    find_layout,
    sampled,
    split_rows,
    too_many_cells,
)
from sparsekit.io.table import Table

# A table has too few words to tell more code pages apart: with all of them on offer, Spanish and
# French headers come out as Polish.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "utf_16_le", "cp1252"]
_SUMMARY = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)


def open_delimited(path: Path, dialect: Dialect) -> Table:
    """Read a text file, which may be gzipped."""
    limits.check_table_bytes(path, path.stat().st_size)
    buffer = io.BytesIO()
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        while block := stream.read(2**20):
            buffer.write(block)
            limits.check_table_bytes(path, buffer.tell())
    data, encoding = buffer.getvalue(), dialect.encoding
    if encoding is None:
        detected = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS).best()
        if detected is None:
            raise InvalidProblem(
                f"{path} is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its "
                "encoding, as in --encoding cp1251. Other files must end in .xlsx, .xls, .ods, "
                ".npy, .npz, .mtx or .mat."
            )
        encoding = detected.encoding
        del detected  # It holds the whole text.
        if encoding == "cp1252":
            note(f"{path}: read as Windows-1252. If names look wrong, add --encoding.")
    return parse_table(data, encoding, dialect, str(path))


def parse_table(data: bytes, encoding: str, dialect: Dialect, source: str) -> Table:
    """Find the layout from the first rows, then hand the rest to pandas' C parser."""

    def text() -> TextIO:
        stream = io.TextIOWrapper(io.BytesIO(data), encoding)
        if stream.read(1) != "\ufeff":
            stream.seek(0)
        return stream

    lines = _head(text(), dialect.header or 0)
    if not any(line.strip() for line in lines):
        raise InvalidProblem(f"{source} is empty.")
    delimiter = find_delimiter(lines, dialect, source)
    rows = list(split_rows(lines, delimiter))
    layout = find_layout(rows, dialect, source)
    skipped = [j + 1 for j in range(layout.start) if any(rows[j]) and j != layout.header]
    if skipped:
        note(f"{source}: skipped {_rows(skipped)} above the data.")

    def parse(decimal: str) -> Any:
        frame = _parse(text(), layout, delimiter, source, decimal=decimal)
        # pandas reads in chunks, so a word far down leaves a column of both numbers and text.
        mixed = [j for j, dtype in enumerate(frame.dtypes) if dtype == np.dtype(object)]
        if mixed:
            frame[mixed] = _parse(text(), layout, delimiter, source, dtype=str)[mixed]
        return frame

    head = [cell for row in rows[layout.start :] for cell in sampled(row)]
    decimal = dialect.decimal or decimal_evidence(head)[0]
    frame = parse(decimal or ".")
    if decimal is None:
        decimal = _decimal_from_the_rest(frame, head, delimiter, source)
        frame = frame if decimal == "." else parse(decimal)

    given = layout.names or []
    given += [""] * (layout.width - len(given))
    return Table(
        source=source,
        frame=_without_footer(frame, source),
        names=[name or f"x{j}" for j, name in enumerate(given)],
        unnamed=frozenset(j for j, name in enumerate(given) if not name),
        has_header=layout.header is not None,
        decimal=decimal,
        rows_read=range(layout.start + 1, layout.start + 1 + len(frame)),
    )


def _head(lines: Iterable[str], header: int) -> list[str]:
    """Return enough lines to outnumber a long preamble; fewer of them if they are very long."""
    head, size = [], 0
    for line in lines:
        head.append(line)
        size += len(line)
        if len(head) >= 2 * header + (200 if size < 2**18 else 12) and line.strip():
            break
    return head


def _parse(stream: TextIO, layout: Layout, delimiter: str, source: str, **options: Any) -> Any:
    for _ in islice(split_rows(stream, delimiter), layout.start):
        pass
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                stream,
                sep=r"\s+" if delimiter == " " else delimiter,
                names=range(layout.width),
                skipinitialspace=True,
                skip_blank_lines=False,  # So that the index counts the file's rows.
                keep_default_na=False,
                na_values=MISSING,
                **options,
            )
    except pd.errors.ParserError as error:
        if counts := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
            width, row, count = map(int, counts.groups())
            message = too_many_cells(source, row + layout.start, count, width)
        elif opened := re.search(r"inside string starting at row (\d+)", str(error)):
            message = f"{source}, row {int(opened[1]) + layout.start + 1}: a quote is never closed."
        else:
            raise
        raise InvalidProblem(message) from error
    frame.index += layout.start + 1
    return frame


def _decimal_from_the_rest(frame: Any, head: Sequence[str], delimiter: str, source: str) -> str:
    """Settle the decimal mark when the first rows hold only whole or two-faced numbers."""
    texts = frame.select_dtypes(exclude=["number", "bool"])
    later = [cell.strip() for j in texts for cell in texts[j].dropna().unique() if "," in cell]
    decimal, doubtful = decimal_evidence([*head, *later])
    # Points are the norm, except in the semicolon files of countries that write decimal commas.
    if decimal is None and doubtful and ("," in doubtful or delimiter == ";"):
        raise InvalidProblem(
            f"{source}: {doubtful!r} could be {doubtful.replace(',', '.')} or "
            f"{re.sub('[.,]', '', doubtful)}. Give the decimal mark: --decimal . or --decimal ,"
        )
    return decimal or "."


def _without_footer(frame: Any, source: str) -> Any:
    """Drop empty rows, and the totals and remarks that follow the data."""
    if frame[0].hasnans:
        frame = frame.dropna(how="all")
    end = len(frame)
    while end > 1 and _is_footer(*(frame.iloc[row].dropna().tolist() for row in (end - 1, 0))):
        end -= 1
    if end < len(frame):
        note(f"{source}: skipped {_rows(frame.index[end:])} below the data (totals or remarks).")
    return frame.iloc[:end]


def _is_footer(cells: list[Any], first_row: list[Any]) -> bool:
    if not cells or not isinstance(cells[0], str) or not is_word(cells[0]):
        return False
    if _SUMMARY.fullmatch(cells[0].strip()):
        return not _SUMMARY.fullmatch(str(first_row[0]).strip())
    return len(cells) == 1 and len(first_row) > 2


def _rows(numbers: Sequence[int]) -> str:
    return f"{counted(len(numbers), 'row')} ({listed([str(each) for each in numbers], most=5)})"
