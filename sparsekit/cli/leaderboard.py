"""`sparsekit leaderboard`."""

from pathlib import Path
from typing import Annotated

import typer

from sparsekit.cli import sweep_options as shared
from sparsekit.cli.console import note
from sparsekit.cli.interrupt import INTERRUPTED
from sparsekit.experiments.plan.suite import SUITE, TRIALS


def leaderboard(
    solvers: Annotated[
        str,
        typer.Option(
            "--solvers",
            "--solver",
            help="Solvers to add to the field, such as rls:n_subsets=20.",
            metavar="NAMES",
            show_default=False,
        ),
    ] = "",
    against: Annotated[
        str | None,
        typer.Option(help="The field.", metavar="NAMES", show_default="every installed solver"),
    ] = None,
    problems: Annotated[
        str | None,
        typer.Option(help=f"Some of {', '.join(SUITE)}.", metavar="NAMES", show_default="all"),
    ] = None,
    trials: Annotated[int, typer.Option(help="Instances per problem.", metavar="N")] = TRIALS,
    seed: Annotated[int, typer.Option(help="Fixes every random draw.", metavar="N")] = 0,
    out: Annotated[
        Path | None,
        typer.Option(help="Record every trial here. The same command resumes.", metavar="DIR"),
    ] = None,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    timeout: shared.Timeout = None,
    output_format: shared.OutputFormat = shared.Format.TABLE,
) -> None:
    """Rank every solver, by recovery and time, on a fixed suite of problems."""
    from sparsekit.cli.sweep_live import live_sweep
    from sparsekit.cli.sweep_output import show
    from sparsekit.experiments import ranking

    try:
        with live_sweep() as redraw:
            board = ranking.leaderboard(
                solvers,
                against=against,
                problems=problems,
                trials=trials,
                seed=seed,
                timeout=timeout,
                jobs=jobs,
                scheduler=scheduler,
                out=out,
                progress=lambda name, totals: redraw(totals, name),
            )
    except KeyboardInterrupt:
        note("Stopped." + (" The same command goes on from there." if out else ""))
        raise typer.Exit(INTERRUPTED) from None
    show([board], output_format)
    for line in board.legend:
        note(line)
