"""`sparsekit compare`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from sparsekit.cli import sweep_options as shared
from sparsekit.cli.console import note
from sparsekit.cli.interrupt import INTERRUPTED
from sparsekit.core.errors import InvalidOption
from sparsekit.registry import default_registry


def compare(
    solvers: shared.Solvers = None,
    features: shared.Features = None,
    measurements: shared.Measurements = None,
    sparsity: shared.Sparsity = None,
    noise: shared.Noise = None,
    snapshots: shared.Snapshots = None,
    snr: shared.Snr = None,
    delta: shared.Delta = None,
    rho: shared.Rho = None,
    vary: shared.Vary = None,
    design: shared.Design = None,
    signal: shared.Signal = None,
    noise_kind: shared.NoiseKind = None,
    trials: Annotated[
        int | None, typer.Option(help="Instances per cell.", show_default="200", metavar="N")
    ] = None,
    seed: shared.Seed = None,
    hide: shared.Hide = None,
    refit: Annotated[
        bool | None,
        typer.Option(
            "--refit/--no-refit",
            help="Measure the error of a refit on the support, or of a solver's own coefficients.",
            show_default="refit",
        ),
    ] = None,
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
    metric: shared.Metric = None,
    plot: shared.Plot = None,
    curves: shared.Curves = False,
    baseline: shared.Baseline = None,
    force: shared.Force = False,
    output_format: shared.OutputFormat = shared.Format.TABLE,
) -> None:
    """Measure how often each solver finds the exact support of the same planted problems.

    VALUES are 40, 40,50, 40:60:5 (both ends included) or 16:256:x2 (doubling).

    The defaults are the RLS paper's Figure 4.
    """
    from sparsekit.cli.sweep_live import live_sweep
    from sparsekit.cli.sweep_output import check_format, show_sweeps
    from sparsekit.comparing import Comparison
    from sparsekit.experiments.plan.settings import gather, make_plan
    from sparsekit.experiments.run.runner import open_pool
    from sparsekit.experiments.summary.totals import check_baseline
    from sparsekit.experiments.sweep import Interrupted, run_plan

    metric, vary, registry = shared.names(metric), vary or None, default_registry()
    checked = make_plan(gather(locals()), registry)
    if baseline is not None:
        baseline = registry.solvers.create(baseline).label
        check_baseline(baseline, checked.settings()["solvers"])
    check_format(output_format, baseline)
    if plot is not None:
        from sparsekit.plotting.sweep import check_plot

        check_plot(plot, checked, curves=curves, force=force)

    try:
        with open_pool(jobs, scheduler) as pool, live_sweep() as redraw:
            comparison = run_plan(
                checked, pool, Comparison, out=out, progress=redraw, keep_records=False
            )
    except Interrupted as stop:
        with suppress(InvalidOption):  # No solver has got far enough to report a stat.
            show_sweeps([stop.comparison], output_format, baseline)
        note(f"{stop} The same command goes on from there." if out else str(stop))
        raise typer.Exit(INTERRUPTED) from None
    show_sweeps([comparison], output_format, baseline)
    if plot is not None:
        comparison.plot(plot, curves=curves, force=force)
