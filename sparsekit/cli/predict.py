"""`sparsekit predict`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from sparsekit.cli import layout_options as layout
from sparsekit.cli.console import Format, note, stdout, table
from sparsekit.core.text import counted, listed, shown

_MOST_ROWS = 1000  # In the table for people.


def predict(
    fit: Annotated[Path, typer.Argument(metavar="FIT", help="A .json file from `solve --out`.")],
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="The new rows, in any format that `solve` reads.")
    ],
    solver: Annotated[
        str | None, typer.Option(help="Whose fit to apply, if FIT compares several solvers.")
    ] = None,
    transpose: Annotated[
        bool, typer.Option("--transpose", help="FILE has one row per feature.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="Save the predictions as .csv or .json.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace --out if it exists.")] = False,
    format: Annotated[Format, typer.Option(help="What to print.")] = Format.TABLE,
    delimiter: layout.Delimiter = None,
    decimal: layout.Decimal = None,
    header: layout.Header = None,
    encoding: layout.Encoding = None,
    all_rows: layout.AllRows = False,
) -> None:
    """Apply a saved fit to new rows."""
    from sparsekit.cli.activity import activity
    from sparsekit.io.dataset.new_rows import load_new_rows
    from sparsekit.io.dataset.request import Request
    from sparsekit.io.fits import load_fit
    from sparsekit.io.formats.dialect import Dialect
    from sparsekit.io.output import check_output, real_columns, to_csv, to_json, write_text

    if out:
        check_output(out, force=force, suffixes=(".csv", ".json"))
    dialect = Dialect(
        delimiter=delimiter, decimal=decimal, header=header, encoding=encoding, all_rows=all_rows
    )
    saved = load_fit(fit.expanduser(), solver)
    with activity("Reading"):
        X, rows = load_new_rows(saved, Request(file=file, transpose=transpose, dialect=dialect))
    expected = saved.predict(X)
    if gaps := [str(number) for number in rows.numbers[np.isnan(expected).any(axis=1)]]:
        lacking = f"{counted(len(gaps), 'row')} ({listed(gaps, most=5)})"
        note(f"{file}: no prediction for {lacking} with a missing value.")
    note(f"Predicted: {saved.description}.")

    about: dict[str, Any] = {"row": rows.numbers.tolist()}
    if rows.labels:
        about["label"] = [rows.label(row) or "" for row in range(len(rows))]
    columns = about | real_columns(dict(zip(saved.headings, expected.T, strict=True)))

    def text(form: str) -> str:
        if form == Format.CSV:
            return to_csv(list(columns), zip(*columns.values(), strict=True))
        return to_json(expected[:, 0] if len(expected.T) == 1 else expected, indent=None) + "\n"

    if out:
        write_text(out, text(out.suffix.lower()[1:]), force=force)
        note(f"Wrote {out}.")
    if format is not Format.TABLE:
        sys.stdout.write(text(format))
        return
    cells = zip(*(values[:_MOST_ROWS] for values in columns.values()), strict=True)
    shortened = [[shown(cell) if cell == cell else "-" for cell in row] for row in cells]
    stdout().print(table(list(columns), shortened, text_columns=len(about)))
    if len(rows) > _MOST_ROWS and not out:
        note(f"These are {_MOST_ROWS:,} of {len(rows):,} rows. --format csv prints them all.")
