"""Show a sweep on stderr while it runs: as its table if that fits, and otherwise as a grid."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from sparsekit.cli.console import stderr
from sparsekit.cli.sweep_grid import rate_grid
from sparsekit.cli.sweep_output import blocks, rendered
from sparsekit.experiments.summary.totals import Totals

_REDRAW_SECONDS = 0.25
_OTHER_LINES = 6  # Captions, headers and the bar.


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
def live_sweep() -> Iterator[Callable[..., None]]:
    """Yield a `progress` callback that shows the totals under a bar, with any name given."""
    bar = Progress(
        "{task.description}", BarColumn(), MofNCompleteColumn(), "solves", TimeRemainingColumn()
    )
    task = bar.add_task("", total=None)

    def picture(totals: Totals, name: str) -> RenderableType:
        bar.update(task, description=name, completed=totals.n_done, total=totals.n_planned)
        return Group(bar, overview(totals, stderr.width, stderr.height - _OTHER_LINES))

    with live_display() as draw:
        yield lambda totals, name="": draw(lambda: picture(totals, name))


def overview(totals: Totals, width: int, height: int) -> RenderableType:
    """Return the table if all of it will fit in `height` lines, and otherwise a grid of rates."""
    planned = {axis: values for axis, values in totals.planned_axes().items() if len(values) > 1}
    if not planned or len(totals.solvers) * math.prod(map(len, planned.values())) <= height:
        table = totals.table()
        return rendered(next(blocks(table._replace(lines=table.lines[: max(1, height)]), width)))
    return rate_grid(totals, planned, width, height)
