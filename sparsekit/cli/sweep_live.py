"""Show a sweep on stderr while it runs: as its table if that fits, and otherwise as a grid."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.text import Text

from sparsekit.cli.console import stderr
from sparsekit.cli.sweep_output import blocks, rendered
from sparsekit.core.text import printable
from sparsekit.experiments.plan.metrics import EXACT_RATE
from sparsekit.experiments.summary.totals import Totals

_REDRAW_SECONDS = 0.25
_OTHER_LINES = 6  # Captions, headers and the bar.
_GAP = 3
_SHADES = ("red",) * 3 + ("yellow",) * 4 + ("green",) * 4
_KEY = "Exact rate in tenths: 0 to 9, and # for 95% or more. A dot has no trial yet."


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
    solvers = totals.solvers
    if not planned or len(solvers) * math.prod(map(len, planned.values())) <= height:
        table = totals.table()
        return rendered(next(blocks(table._replace(lines=table.lines[: max(1, height)]), width)))

    across = max(planned, key=lambda axis: len(planned[axis]))
    down = [axis for axis in planned if axis != across]
    rates: dict[tuple[Any, ...], float | None] = {}
    for cell, point, tallies in totals.places():
        place = cell.to_dict() | dict(point)
        key = tuple(place[axis.field] for axis in (across, *down))
        rates |= {(name, *key): tally.value(EXACT_RATE.key) for name, tally in tallies.items()}

    every_line = list(itertools.product(*map(planned.__getitem__, down)))[::-1]  # Upwards.
    margin = max(len(_label(line)) for line in every_line)
    columns = _thinned(planned[across], width - margin - 2)
    narrowest = max(margin + 1 + len(columns), *map(len, solvers))
    side_by_side = max(1, (width + _GAP) // (narrowest + _GAP))
    panel_width = (width + _GAP) // min(side_by_side, len(solvers)) - _GAP
    step = 2 if margin + 1 + 2 * len(columns) <= panel_width else 1
    lines = _thinned(every_line, height // math.ceil(len(solvers) / side_by_side) - 1)
    panels = []
    for solver in solvers:
        panel = Text(printable(solver)[:panel_width], no_wrap=True)
        for line in lines:
            panel.append(f"\n{_label(line):>{margin}} ", "dim")
            for x in columns:
                mark, style = _mark(rates.get((solver, x, *line)))
                panel.append(mark.ljust(step), style)
        panels.append(panel)
    axes = f"Across: {across.symbol} from {columns[0]:.4g} to {columns[-1]:.4g}."
    axes += f" Up: {', '.join(axis.symbol for axis in down)}." if down else ""
    return Group(Text(printable(axes)), Columns(panels, padding=(0, _GAP)), Text(_KEY, "dim"))


def _label(line: Sequence[float]) -> str:
    return " ".join(f"{value:.4g}" for value in line)


def _mark(rate: float | None) -> tuple[str, str]:
    if rate is None:
        return ".", "dim"
    tenths = math.floor(10 * rate + 0.5)
    return "0123456789#"[tenths], _SHADES[tenths]


def _thinned(values: Sequence[Any], room: int) -> Sequence[Any]:
    return values[:: math.ceil(len(values) / max(1, room))]
