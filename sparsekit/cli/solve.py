"""`sparsekit solve`: its options. The work is in `solve_run`, which is imported late."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from sparsekit.cli.console import Format
from sparsekit.cli.options import (
    from_options,
    in_panel,
    with_dialect,
)
from sparsekit.core.problem.amplitudes import checked_amplitudes
from sparsekit.io.formats.dialect import Dialect

_columns = partial(in_panel, "Columns")
_model = partial(in_panel, "What is known")
_switch = partial(in_panel, "Switches")
_method = partial(in_panel, "Solver")
_output = partial(in_panel, "Output")
Names = list[str] | None


@with_dialect
def solve(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="A table (CSV, TSV, text, xlsx, parquet, dta) or arrays (npy, npz, mtx, mat, "
            "libsvm, PLINK bed). FILE:NAME picks a variable or sheet.",
        ),
    ],
    y_file: Annotated[
        str | None,
        typer.Argument(
            metavar="Y_FILE", help="Where y is, if elsewhere. :NAME picks a variable of FILE."
        ),
    ] = None,
    target: Annotated[
        Names,
        _columns("The columns to explain: names, a,b or a pattern 'y*'.", metavar="COLUMN"),
    ] = None,
    exclude: Annotated[Names, _columns("Columns to leave out.", metavar="COLUMN")] = None,
    features: Annotated[Names, _columns("Use only these columns.", metavar="COLUMN")] = None,
    factor: Annotated[
        Names, _columns("Columns to treat as categories whatever they hold.", metavar="COLUMN")
    ] = None,
    names: Annotated[
        str | None, _columns("A file or variable with a name per column.", metavar="SOURCE")
    ] = None,
    transpose: Annotated[
        bool, _columns("FILE has one row per feature, not one per measurement.", "--transpose")
    ] = False,
    by_position: Annotated[
        bool,
        _columns("Pair the rows of two files in order, whatever their labels.", "--by-position"),
    ] = False,
    transform: Annotated[
        str | None, _columns("Replace y by a formula, such as 'log(y)'.", metavar="FORMULA")
    ] = None,
    k: Annotated[
        int | None,
        _model("How many columns (or groups) to choose. Found if omitted.", "-k", "--sparsity"),
    ] = None,
    keep: Annotated[
        Names, _model("Columns that are always fitted, and not counted in k.", metavar="COLUMN")
    ] = None,
    solver: Annotated[
        str,
        _method("One solver, or several to compare: auto,omp,lasso.", "--solver", "--solvers"),
    ] = "auto",
    amplitudes: Annotated[
        str | None,
        _model("any (the default), nonnegative, ternary, binary, or the values allowed: -1,2."),
    ] = None,
    noise: Annotated[
        float | None,
        _model("The noise's standard deviation. Estimated if omitted."),
    ] = None,
    family: Annotated[
        str | None,
        _model("gaussian, binomial or poisson. auto takes two values as binomial.", metavar="NAME"),
    ] = None,
    noise_model: Annotated[
        str | None,
        _model("gaussian, robust or autocorrelated. auto finds it if omitted.", metavar="NAME"),
    ] = None,
    max_residual: Annotated[
        float | None,
        _model("Use as few columns as bring the residual's norm to this. -k is then a limit."),
    ] = None,
    intercept: Annotated[
        bool | None,
        _switch("Fit a constant offset. On with --target, libsvm and PLINK; else auto decides."),
    ] = None,
    normalize: Annotated[
        bool | None, _switch("Make each column's unit irrelevant (the default).")
    ] = None,
    weights: Annotated[
        str | None,
        _model(
            "What multiplies each squared residual: a file, column or variable, or a formula "
            "such as '1/(y+0.05)^2'.",
            metavar="SOURCE",
        ),
    ] = None,
    noise_cov: Annotated[
        str | None, _model("A file or variable with the noise covariance.", metavar="SOURCE")
    ] = None,
    groups: Annotated[
        str | None,
        _model(
            "A file or variable with a label per column; equal labels are chosen together. "
            "'factors' groups each factor's indicators.",
            metavar="SOURCE",
        ),
    ] = None,
    group: Annotated[
        Names, _model("Columns that are chosen together: a,b. May be repeated.", metavar="COLUMNS")
    ] = None,
    coordinates: Annotated[
        str | None,
        _model("A file or variable with each column's place on a grid.", metavar="SOURCE"),
    ] = None,
    covariance: Annotated[
        str | None,
        _model("A file or variable with the sample covariance, in place of y.", metavar="SOURCE"),
    ] = None,
    snapshots: Annotated[int | None, _model("How many snapshots --covariance averages.")] = None,
    ld: Annotated[
        str | None,
        _model(
            "A file or variable with the correlations. FILE then holds z-scores.", metavar="SOURCE"
        ),
    ] = None,
    samples: Annotated[
        int | None,
        _model("The size of the study, for --ld, if FILE has no N.", "--samples", "-n", min=2),
    ] = None,
    each: Annotated[
        bool, _method("Give each target its own support, not a shared one.", "--each")
    ] = False,
    refit: Annotated[bool, _switch("Re-estimate the coefficients on the support.")] = True,
    seed: Annotated[int, _method("Fixes every random choice.")] = 0,
    uncertainty: Annotated[
        bool, _output("Add probabilities, intervals and credible sets.", "--uncertainty")
    ] = False,
    cv: Annotated[
        bool, _output("Add the error on held-out rows, choosing anew in each fold.", "--cv")
    ] = False,
    folds: Annotated[
        int | None, _output("How many folds for --cv, which it implies.", min=2, show_default="10")
    ] = None,
    out: Annotated[Path | None, _output("Save the answer as .json, .csv or .npz.")] = None,
    plot: Annotated[Path | None, _output("Draw the coefficients as .png, .pdf or .svg.")] = None,
    force: Annotated[bool, _output("Replace output files that exist.", "--force")] = False,
    format: Annotated[Format, _output("What to print.")] = Format.TABLE,
    *,
    dialect: Dialect,
) -> None:
    """Find the few columns that explain a target in your own data."""
    from sparsekit.cli.output import Output
    from sparsekit.cli.solve_run import Job, run
    from sparsekit.io.dataset.request import Request

    known = {
        "k": k,
        "noise_std": noise,
        "max_residual": max_residual,
        "amplitudes": None if amplitudes is None else _amplitudes(amplitudes),
        "intercept": True if intercept is None and target and not ld else intercept,
        "normalize": normalize,
        "noise_model": noise_model,
        "family": family,
    }
    known = {name: value for name, value in known.items() if value is not None}
    folds = folds or (10 if cv else None)
    options = locals()
    run(from_options(Request, options), from_options(Job, options), from_options(Output, options))


def _amplitudes(text: str) -> Any:
    try:
        values = [complex(part) for part in text.split(",")]
    except ValueError:
        return checked_amplitudes(text.lower().replace("-", ""))
    return checked_amplitudes(values if any(v.imag for v in values) else [v.real for v in values])
