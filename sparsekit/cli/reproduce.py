"""`sparsekit reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from sparsekit.cli import sweep_options as shared
from sparsekit.cli.console import note, stdout
from sparsekit.cli.interrupt import INTERRUPTED
from sparsekit.core.errors import InvalidOption, did_you_mean
from sparsekit.core.text import printable
from sparsekit.registry import default_registry


def reproduce(
    figure: Annotated[str, typer.Argument(help="rls-2 ... rls-7, cov-1, cov-2 or all.")],
    trials: Annotated[int, typer.Option(help="Instances per point.", min=1, metavar="N")] = 200,
    out: Annotated[Path, typer.Option(help="The folder to write to.", metavar="DIR")] = Path(
        "figures"
    ),
    seed: Annotated[int, typer.Option(help="Fixes every random draw.", min=0, metavar="N")] = 0,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    force: shared.Force = False,
) -> None:
    """Measure a figure of the RLS paper or of Ramesh's talk on covariance estimation.

    Each gives a PNG, its data as CSV, and a run file from which the same command resumes.
    """
    from sparsekit.cli.sweep_live import live_sweep
    from sparsekit.experiments import papers, theorem
    from sparsekit.experiments.plan.settings import make_plan
    from sparsekit.experiments.run.runner import open_pool
    from sparsekit.experiments.summary.totals import Totals
    from sparsekit.experiments.sweep import Interrupted, run_plan
    from sparsekit.io.output import check_output, make_folder, to_csv, write_text
    from sparsekit.plotting.papers import paper_figure, theorem_figure
    from sparsekit.plotting.style import save

    choices = [*papers.FIGURES, "all"]
    if figure not in choices:
        raise InvalidOption(
            f"There is no figure {figure!r}.{did_you_mean(figure, choices)} "
            f"Available: {', '.join(choices)}."
        )
    names = list(papers.FIGURES) if figure == "all" else [figure]
    out = make_folder(out)
    for name in names:
        for suffix in ("png", "csv"):
            check_output(out / f"{name}.{suffix}", force=force)

    with open_pool(jobs, scheduler) as pool:
        for name in names:
            title, settings = papers.FIGURES[name]
            note(title)
            if name == papers.THEOREM:
                rows = theorem.theorem_rows(trials, seed)
                picture = theorem_figure(rows)
            else:
                plan = make_plan({**settings, "trials": trials, "seed": seed}, default_registry())
                try:
                    with live_sweep() as redraw:
                        result = run_plan(
                            plan, pool, Totals, out=out / f"{name}.jsonl", progress=redraw
                        )
                except Interrupted as stop:
                    note(f"{stop} The same command, with --force, goes on from there.")
                    raise typer.Exit(INTERRUPTED) from None
                for failure in result.failures:
                    note(failure)
                rows = papers.described(name, result.rows)
                picture = paper_figure(name, result.sheet())
            data = to_csv(list(rows[0]), (row.values() for row in rows))
            write_text(out / f"{name}.csv", data, force=force)
            save(picture, out / f"{name}.png", force=force)
            stdout().print(printable(f"{out / name}.png\n{out / name}.csv"), soft_wrap=True)
