"""`sparsekit compare`."""

from pathlib import Path
from typing import Annotated

import typer

from sparsekit.cli import sweep_options as shared
from sparsekit.cli.console import Format, note
from sparsekit.registry import default_registry


def compare(
    solvers: shared.Solvers = None,
    features: shared.Features = None,
    measurements: shared.Measurements = None,
    sparsity: shared.Sparsity = None,
    noise: shared.Noise = None,
    snapshots: shared.Snapshots = None,
    design: shared.Design = None,
    signal: shared.Signal = None,
    trials: Annotated[
        int | None, typer.Option(help="Instances per cell.", show_default="200", metavar="N")
    ] = None,
    seed: shared.Seed = None,
    hide: shared.Hide = None,
    plan: Annotated[
        Path | None,
        typer.Option(help="A TOML file of these settings. Options override it.", metavar="FILE"),
    ] = None,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    timeout: shared.Timeout = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="Record every trial here. The same command then resumes.",
            metavar="FILE",
            rich_help_panel="Output",
        ),
    ] = None,
    plot: shared.Plot = None,
    curves: shared.Curves = False,
    baseline: shared.Baseline = None,
    force: shared.Force = False,
    output_format: shared.OutputFormat = Format.TABLE,
) -> None:
    """Measure how often each solver finds the exact support of the same planted problems.

    VALUES are 40, 40,50 or 40:60:5 (both ends included). The defaults are the RLS paper's Figure 4.
    """
    from sparsekit.cli.sweep_output import INTERRUPTED, check_plot, live_table, show
    from sparsekit.comparing import Comparison
    from sparsekit.experiments.plan.settings import make_plan, read_plan, without_none
    from sparsekit.experiments.run.runner import open_pool
    from sparsekit.experiments.summary.totals import check_baseline
    from sparsekit.experiments.sweep import Interrupted, run_plan

    given = {"solvers": solvers, "trials": trials, "seed": seed, "hide": hide, "timeout": timeout}
    given |= {"features": features, "measurements": measurements, "sparsity": sparsity}
    given |= {"noise": noise, "snapshots": snapshots, "design": design, "signal": signal}
    registry = default_registry()
    checked = make_plan((read_plan(plan) if plan else {}) | without_none(given), registry)
    if baseline is not None:
        baseline = registry.solvers.create(baseline).label
        check_baseline(baseline, list(checked.solvers))
    check_plot(plot, [out], force)
    if plot is not None:
        from sparsekit.plotting.sweep import check_panels

        check_panels(checked, curves=curves)

    try:
        with open_pool(jobs, scheduler) as pool, live_table() as redraw:
            comparison = run_plan(
                checked, pool, Comparison, out=out, progress=redraw, keep_records=False
            )
    except Interrupted as stop:
        show([stop.comparison], baseline, output_format)
        note(f"{stop} The same command goes on from there." if out else str(stop))
        raise typer.Exit(INTERRUPTED) from None
    show([comparison], baseline, output_format)
    if plot is not None:
        comparison.plot(plot, curves=curves, force=force)
