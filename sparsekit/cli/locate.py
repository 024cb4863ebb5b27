"""`sparsekit locate`: its options. The work is in `locate_run`, which is imported late."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from sparsekit.cli.console import Format
from sparsekit.cli.options import (
    Force,
    OutputFormat,
    from_options,
    with_dialect,
)
from sparsekit.io.formats.dialect import Dialect


class Kind(StrEnum):
    """The ready atoms."""

    TONES = "tones"
    DELAYS = "delays"
    ARRAY = "array"


def _source(text: str) -> Any:
    return typer.Option(help=text, metavar="SOURCE")


@with_dialect
def locate(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="The data: a row per sample, pilot or sensor, and a column per snapshot. "
            "FILE:NAME picks a variable or columns.",
        ),
    ],
    atoms: Annotated[Kind, typer.Option(help="What the sources are.")],
    at: Annotated[
        str | None,
        _source("A file, variable or column with each row's time, frequency or position."),
    ] = None,
    spacing: Annotated[
        float | None,
        typer.Option(
            help="The step between even rows, in place of --at.",
            show_default="1, or half a wavelength",
        ),
    ] = None,
    wavelength: Annotated[
        str | None,
        _source("For an array, in the unit of the positions: a number, or one for each band."),
    ] = None,
    grid: Annotated[
        str | None,
        _source("Where to search: LOW:HIGH:STEP, or a file or variable. Everywhere if omitted."),
    ] = None,
    k: Annotated[
        int | None, typer.Option("-k", "--sparsity", help="How many sources. Found if omitted.")
    ] = None,
    noise: Annotated[
        float | None, typer.Option(help="The noise's standard deviation. Estimated if omitted.")
    ] = None,
    noise_cov: Annotated[
        str | None, _source("A file or variable with the noise covariance.")
    ] = None,
    snapshots: Annotated[
        int | None, typer.Option(help="FILE is the sample covariance of this many snapshots.")
    ] = None,
    intercept: Annotated[
        bool | None, typer.Option(help="Fit a constant offset. On by default for real tones.")
    ] = None,
    transpose: Annotated[
        bool, typer.Option("--transpose", help="FILE has one row per snapshot.")
    ] = False,
    solver: Annotated[str, typer.Option(help="What finds the sources on the grid.")] = "auto",
    out: Annotated[Path | None, typer.Option(help="Save the sources as .json or .csv.")] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the spectrum as .png, .pdf or .svg.")
    ] = None,
    force: Force = False,
    format: OutputFormat = Format.TABLE,
    *,
    dialect: Dialect,
) -> None:
    """Count and locate tones, echoes or directions of arrival, off any grid."""
    from sparsekit.cli import locate_run
    from sparsekit.cli.output import Output
    from sparsekit.io.dataset.recording import Recording

    recording, output = from_options(Recording, locals()), from_options(Output, locals())
    known = {"k": k, "noise_std": noise, "n_snapshots": snapshots, "intercept": intercept}
    locate_run.run(recording, known, solver, output)
