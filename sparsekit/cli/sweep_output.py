"""Show sweeps: live on stderr while they run, and on stdout when they are done."""

import itertools
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from sparsekit.cli.console import Format, note, stderr, stdout, table
from sparsekit.core.errors import InvalidOption
from sparsekit.core.text import printable
from sparsekit.experiments.summary.tables import Row, TextTable, summary_table
from sparsekit.io.output import to_csv, to_json

if TYPE_CHECKING:
    from sparsekit.experiments.summary.totals import Totals

INTERRUPTED = 130
_REDRAW_SECONDS = 0.25


def check_plot(plot: Path | None, run_files: Sequence[Path | None], force: bool) -> None:
    """Refuse, before the work starts, a picture that cannot be written or would replace a run."""
    if plot is not None:
        from sparsekit.plotting.style import check_image

        taken = [file.expanduser().resolve() for file in run_files if file is not None]
        if check_image(plot, force=force).resolve() in taken:
            raise InvalidOption(f"Cannot plot to {plot}: it is the run file.")


def rendered(text: TextTable) -> RenderableType:
    """Return a table under its caption, packed tightly enough for 80 columns."""
    body = table(text.headers, text.lines)
    body.collapse_padding = sys.stdout.isatty()
    body.padding = (0, 0) if sys.stdout.isatty() else (0, 1)
    return Group(printable(text.caption), body)


def print_rows(
    groups: Sequence[Sequence[Row]],
    output_format: Format,
    layout: Callable[[Sequence[Row]], TextTable] = summary_table,
) -> None:
    """Print one table for each group of rows, or all rows as one JSON list or CSV file."""
    rows = [row for group in groups for row in group]
    if output_format is Format.JSON:
        print(to_json(rows))
    elif output_format is Format.CSV:
        sys.stdout.write(to_csv(list(rows[0]), (row.values() for row in rows)) if rows else "")
    else:
        for position, group in enumerate(groups):
            if position:
                print()
            stdout().print(rendered(layout(group)))


def show(comparisons: Sequence["Totals"], baseline: str | None, output_format: Format) -> None:
    """Print results, and then the ways in which solvers failed."""
    groups = [each.rows if baseline is None else each.paired(baseline) for each in comparisons]
    print_rows(groups, output_format)
    for comparison in comparisons:
        for failure in comparison.failures:
            note(failure)


@contextmanager
def live_display() -> Iterator[Callable[[Callable[[], RenderableType]], None]]:
    """Yield a function that shows a picture of the work on a terminal, and is silent elsewhere.

    The picture is built only now and then, so that it takes a twentieth of the time at most.
    """
    if not stderr.is_terminal:
        yield lambda _: None
        return
    due = 0.0

    def draw(build: Callable[[], RenderableType]) -> None:
        nonlocal due
        if (started := time.perf_counter()) >= due:
            live.update(build(), refresh=True)
            due = started + max(_REDRAW_SECONDS, 20 * (time.perf_counter() - started))

    with Live(console=stderr, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield draw


@contextmanager
def live_table() -> Iterator[Callable[["Totals"], None]]:
    """Yield a `progress` callback that fills in as much of the table as fits, above a bar."""
    bar = Progress(BarColumn(), MofNCompleteColumn(), "solves", TimeRemainingColumn())
    task = bar.add_task("", total=None)

    def picture(comparison: "Totals") -> RenderableType:
        bar.update(task, completed=comparison.n_done, total=comparison.n_planned)
        rows = list(itertools.islice(comparison, max(1, stderr.height - 6)))
        return Group(rendered(summary_table(rows)), bar) if rows else bar

    with live_display() as draw:
        yield lambda comparison: draw(lambda: picture(comparison))
