"""The options that the commands about planted problems share."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from sparsekit.cli.options import in_panel
from sparsekit.core.specs import split_specs


class Format(StrEnum):
    """The values of `--format` for sweeps."""

    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    LATEX = "latex"
    MARKDOWN = "markdown"


def problem(text: str, default: str | bool, metavar: str = "VALUES", *names: str) -> Any:
    """Return an option that describes the planted problems."""
    return in_panel("Problem", text, *names, show_default=default, metavar=metavar)


def _running(text: str, metavar: str, default: str | bool = False) -> Any:
    return in_panel("Running", text, show_default=default, metavar=metavar)


_output = partial(in_panel, "Output")


# None stands for "not given", which lets a plan file or a design's own matrix supply the value.
Solvers = Annotated[
    str | None,
    typer.Option(
        "--solvers",
        "--solver",
        help="Names, each with any options: rls:n_subsets=50,omp.",
        show_default="auto,rls,omp",
        metavar="NAMES",
    ),
]
Features = Annotated[str | None, problem("The columns, d.", "64")]
Measurements = Annotated[str | None, problem("The rows, n.", "35:60:5")]
Sparsity = Annotated[
    str | None, problem("The true columns, k.", "30", "VALUES", "-k", "--sparsity")
]
Noise = Annotated[
    str | None, problem("The noise level: its standard deviation, if Gaussian.", "0.5")
]
Snapshots = Annotated[str | None, problem("The vectors that share a support, L.", "1")]
Snr = Annotated[
    str | None, problem("In place of --noise: the power of Xθ over the noise level², in dB.", False)
]
Delta = Annotated[str | None, problem("In place of --measurements: n/d.", False)]
Rho = Annotated[str | None, problem("In place of --sparsity: k/n.", False)]
Vary = Annotated[
    list[str] | None,
    problem(
        "An axis over a numeric option of the design, the signal, the noise or a solver: "
        "design.rho=0,0.5 or rls.n_subsets=1:64:x2. May be repeated.",
        False,
        "OWNER.OPTION=VALUES",
    ),
]
Design = Annotated[
    str | None, problem("The matrix: toeplitz:rho=0.8, file:path=X.npy, ...", "gaussian", "NAME")
]
Signal = Annotated[str | None, problem("The non-zero values.", "ternary", "NAME")]
NoiseKind = Annotated[
    str | None, problem("heavy-tailed:df=3, contaminated, autocorrelated, ...", "gaussian", "NAME")
]
Seed = Annotated[int | None, problem("Fixes every instance and every solver's draws.", "0", "N")]
Hide = Annotated[
    str | None, problem("What solvers are not told: k, noise or k,noise.", "nothing", "FACTS")
]

Jobs = Annotated[
    int | None, _running("The most worker processes. 0 solves in this one.", "N", "all cores")
]
Scheduler = Annotated[str | None, _running("Run on the Dask scheduler at this address.", "ADDRESS")]
Timeout = Annotated[
    float | None, _running("End a solve after this long, and count it as a failure.", "SECONDS")
]

Plot = Annotated[
    Path | None, _output("Draw the first metric in a .png, .pdf or .svg.", metavar="FILE")
]
Metric = Annotated[
    list[str] | None,
    _output(
        "What to plot or tabulate: exact, found, false, error, error-db, time, stats.NAME or a "
        "plugin's. May be a list, or repeated.",
        metavar="NAMES",
        show_default="exact",
    ),
]
Curves = Annotated[bool, _output("Plot curves, also when two axes are swept.", "--curves")]
Baseline = Annotated[
    str | None, _output("Add each solver's paired difference from this one.", metavar="NAME")
]
Force = Annotated[bool, _output("Replace files that exist, but never a run file.", "--force")]
OutputFormat = Annotated[Format, _output("How to print the result.", "--format")]


def names(given: list[str] | None) -> list[str] | None:
    """Return every name in an option that may be repeated and may hold commas."""
    return [name for text in given for name in split_specs(text)] if given else None
