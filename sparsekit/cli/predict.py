"""`sparsekit predict`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from sparsekit.cli.console import Format, note, table
from sparsekit.cli.options import Force, OutputFormat, Transpose, with_dialect
from sparsekit.core.text import shown
from sparsekit.io.formats.dialect import Dialect

_MOST_ROWS = 1000  # In the table for people.


@with_dialect
def predict(
    fit: Annotated[Path, typer.Argument(metavar="FIT", help="A .json file from `solve --out`.")],
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="The new rows, in any format that `solve` reads.")
    ],
    solver: Annotated[
        str | None, typer.Option(help="Whose fit to apply, if FIT compares several solvers.")
    ] = None,
    transpose: Transpose = False,
    out: Annotated[Path | None, typer.Option(help="Save the predictions as .csv or .json.")] = None,
    force: Force = False,
    format: OutputFormat = Format.TABLE,
    *,
    dialect: Dialect,
) -> None:
    """Apply a saved fit to new rows."""
    from sparsekit.cli.activity import activity
    from sparsekit.cli.output import Output
    from sparsekit.io.dataset.new_rows import load_new_rows
    from sparsekit.io.dataset.request import Request
    from sparsekit.io.fits import load_fit
    from sparsekit.io.predictions import Predictions
    from sparsekit.io.tables.rows import some_rows

    output = Output(out=out, force=force, format=format)
    output.check()
    saved = load_fit(fit.expanduser(), solver)
    with activity("Reading"):
        X, rows = load_new_rows(saved, Request(file=file, transpose=transpose, dialect=dialect))
    found = Predictions(saved.predict(X), saved.headings, rows)
    if gaps := rows.numbers[np.isnan(found.values).any(axis=1)].tolist():
        note(f"{file}: no prediction for {some_rows(gaps)} with a missing value.")
    note(f"Predicted: {saved.description}.")

    columns = found.columns()
    firsts = zip(*(values[:_MOST_ROWS] for values in columns.values()), strict=True)
    cells = [[shown(cell) if cell == cell else "-" for cell in row] for row in firsts]
    output.deliver(found, table(list(columns), cells, text_columns=2 if rows.labels else 1))
    if len(rows) > _MOST_ROWS and format is Format.TABLE and not out:
        note(f"These are {_MOST_ROWS:,} of {len(rows):,} rows. --format csv prints them all.")
