"""A sweep's exact rates as a grid of characters, for a terminal too small for its table."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.text import Text

from sparsekit.core.text import printable
from sparsekit.experiments.plan.axes import Axis
from sparsekit.experiments.plan.metrics import EXACT_RATE
from sparsekit.experiments.summary.totals import Totals

_GAP = 3  # Spaces between panels.
_SHADES = ("red",) * 3 + ("yellow",) * 4 + ("green",) * 4
_KEY = "Exact rate in tenths: 0 to 9, and # for 95% or more. A dot has no trial yet."


def rate_grid(
    totals: Totals, planned: Mapping[Axis, list[float]], width: int, height: int
) -> RenderableType:
    """Return a panel for each solver, with the longest of the `planned` axes across."""
    across = max(planned, key=lambda axis: len(planned[axis]))
    down = [axis for axis in planned if axis != across]
    solvers, rates = totals.solvers, _rates(totals, [across, *down])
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


def _rates(totals: Totals, axes: Sequence[Axis]) -> dict[tuple[Any, ...], float | None]:
    """Return the rates so far, by the solver and the value of each axis."""
    rates = {}
    for cell, point, tallies in totals.places():
        place = cell.to_dict() | dict(point)
        for solver, tally in tallies.items():
            rates[solver, *(place[axis.field] for axis in axes)] = tally.value(EXACT_RATE.key)
    return rates


def _label(line: Sequence[float]) -> str:
    return " ".join(f"{value:.4g}" for value in line)


def _mark(rate: float | None) -> tuple[str, str]:
    if rate is None:
        return ".", "dim"
    tenths = math.floor(10 * rate + 0.5)
    return "0123456789#"[tenths], _SHADES[tenths]


def _thinned(values: Sequence[Any], room: int) -> Sequence[Any]:
    return values[:: math.ceil(len(values) / max(1, room))]
