"""Spreadsheets. A sheet is written out as CSV, so that one set of rules reads every table."""

import csv
import io
from dataclasses import replace
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from sparsekit.core.errors import InvalidProblem
from sparsekit.core.notices import note
from sparsekit.core.tables.cells import is_number, key, spelling
from sparsekit.core.tables.table import Table
from sparsekit.core.text import listed
from sparsekit.io.formats.delimited import parse_table
from sparsekit.io.formats.dialect import Dialect
from sparsekit.io.limits import check_unpacked


def open_workbook(path: Path, selector: str | None, dialect: Dialect) -> tuple[Table, str | None]:
    """Read the sheet that `selector` starts with, or the only one with data; return the rest."""
    check_unpacked(path)
    with CalamineWorkbook.from_path(path) as book:
        first, _, rest = (selector or "").partition(":")
        names = [name for name in book.sheet_names if first and key(name) == key(first)]
        if names:
            selector = rest or None
        else:
            names = [
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet
                and sheet.visible == SheetVisibleEnum.Visible
            ]
        sheets = {name: _cells(book, name) for name in names}
        name = _choose(path, sheets, dialect)
        if len(sheets) > 1:
            note(f"{path}: read the sheet {name!r}.")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(sheets[name])
    dialect = replace(dialect, delimiter=",")
    source = str(path) if len(book.sheet_names) == 1 else f"{path}:{name}"
    return parse_table(text.getvalue().encode(), dialect, source), selector


def _cells(book: CalamineWorkbook, name: str) -> list[list[str]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    rows = sheet.to_python(preserve_errors=True)
    above: list[list[str]] = [[]] * (sheet.start[0] if sheet.start else 0)  # Keep the row numbers.
    return above + [[_text(cell) for cell in row] for row in rows]


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return spelling(cell)
    return cell.value if isinstance(cell, CellError) else str(cell)


def _choose(path: Path, sheets: dict[str, list[list[str]]], dialect: Dialect) -> str:
    def has_data(rows: list[list[str]]) -> bool:
        return sum(any(map(is_number, row)) for row in rows[-200:]) > 1

    filled = [name for name, rows in sheets.items() if any(rows)]
    if not filled:
        raise InvalidProblem(f"{path} is empty.")
    suited = [name for name in filled if has_data(sheets[name])] or filled
    suited = [name for name in suited if any(map(dialect.expects, sheets[name][:50]))] or suited
    if len(suited) > 1:
        shapes = [f"{name} {(len(sheets[name]), len(sheets[name][-1]))}" for name in suited]
        raise InvalidProblem(
            f"It is unclear which sheet of {path} to read. Name it, as in '{path}:{suited[0]}'. "
            f"The candidates: {listed(shapes, most=30)}."
        )
    return suited[0]
