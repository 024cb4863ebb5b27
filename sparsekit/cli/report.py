"""`sparsekit report`."""

from pathlib import Path
from typing import Annotated

import typer

from sparsekit.cli import sweep_options as shared
from sparsekit.core.errors import InvalidOption
from sparsekit.core.specs import split_specs


def report(
    files: Annotated[list[Path], typer.Argument(help="Run files of `compare --out`.")],
    solvers: Annotated[
        str | None, typer.Option(help="Show only these.", show_default="all", metavar="NAMES")
    ] = None,
    metric: shared.Metric = None,
    plot: shared.Plot = None,
    curves: shared.Curves = False,
    baseline: shared.Baseline = None,
    force: shared.Force = False,
    output_format: shared.OutputFormat = shared.Format.TABLE,
) -> None:
    """Show tables and plots of stored runs. `generate --run` recreates any one of their trials."""
    from sparsekit.cli.sweep_output import check_format, show_sweeps
    from sparsekit.comparing import load_runs

    check_format(output_format, baseline)
    if plot is not None:
        from sparsekit.plotting.style import check_image, save
        from sparsekit.plotting.sweep import sweep_figure

        check_image(plot, force=force)
    comparisons = load_runs(*files, solvers=None if solvers is None else split_specs(solvers))
    if not comparisons:
        raise InvalidOption("There are no trials to report.")
    for comparison in comparisons:
        comparison.shown = shared.names(metric) or comparison.shown
    show_sweeps(comparisons, output_format, baseline)
    if plot is not None:
        first = comparisons[0].sheet().measure.name
        sheets = [comparison.sheet(first) for comparison in comparisons]
        save(sweep_figure(sheets, curves=curves), plot, force=force)
