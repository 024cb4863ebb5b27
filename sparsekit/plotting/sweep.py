"""A sweep's metric: curves with interval bands, or heat maps over two axes."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sparsekit.core.errors import InvalidOption
from sparsekit.experiments.plan.axes import DELTA, RHO, Axis
from sparsekit.experiments.plan.metrics import ERROR_DB, EXACT_RATE, TIME, Measure
from sparsekit.experiments.plan.plan import Plan
from sparsekit.experiments.summary.tables import Row, Sheet, facts
from sparsekit.plotting.panels import check_count, edges, is_geometric, set_scale, titled_panels
from sparsekit.plotting.phase import donoho_tanner
from sparsekit.plotting.style import COLORS, check_image, line_style, plain, tidy

K = TypeVar("K", bound=Hashable)

_NOT_NEGATIVE = ("nonnegative", "binary")  # The signals whose sign solvers are told.


def sweep_figure(sheets: Sequence[Sheet], *, curves: bool = False, heading: str = "") -> Figure:
    """Draw one measure of some comparisons. Further axes and scenarios get panels of their own.

    Two swept axes give heat maps, one per solver, unless `curves` is set.
    """
    sheets = [
        each._replace(rows=rows)
        for each in sheets
        if (rows := [row for row in each.rows if row[each.measure.key] is not None])
    ]
    if not sheets:
        raise InvalidOption("There is nothing to plot: no trial has a value.")
    rows = [row for each in sheets for row in each.rows]
    sheet = sheets[0]._replace(rows=rows, axes=[*{a: 0 for each in sheets for a in each.axes}])
    common = [axis for axis in sheet.axes if all(axis in each.axes for each in sheets)]
    shown = _shown_axes({axis: len(_values(rows, axis)) for axis in common}, curves)
    if len(shown) == 2 and any(set(shown) <= set(_swept(each)) for each in sheets):
        return _heat_maps(sheet, shown[0], shown[1], heading)
    against: dict[Axis, list[Row]] = {}
    for each in sheets:
        against.setdefault(next(iter(_swept(each)), shown[0]), []).extend(each.rows)
    return _curves(sheet, against, heading)


def _swept(sheet: Sheet) -> list[Axis]:
    """Return the axes that have several values, the longest first."""
    lengths = {axis: len(_values(sheet.rows, axis)) for axis in sheet.axes}
    return sorted((axis for axis in lengths if lengths[axis] > 1), key=lambda axis: -lengths[axis])


def check_plot(path: str | Path, plan: Plan, *, curves: bool, force: bool) -> None:
    """Refuse, before a sweep runs, a plot that cannot be written or has too many panels."""
    check_image(path, force=force)
    lengths = {axis: len(values) for axis, values in {**plan.axes, **plan.solver_axes}.items()}
    shown = _shown_axes(lengths, curves)
    count = math.prod(length for axis, length in lengths.items() if axis not in shown)
    check_count(count * len({each.solver for each in plan.lineup}) if len(shown) == 2 else count)


def _shown_axes(lengths: Mapping[Axis, int], curves: bool) -> list[Axis]:
    """Return the longest axis, or for heat maps the two longest."""
    longest = sorted(lengths, key=lambda axis: -lengths[axis])
    shown = longest[: 1 if curves or lengths[longest[1]] == 1 else 2]
    return [axis for axis in lengths if axis in shown]


def draw_series(
    panel: Axes, rows: Sequence[Row], field: str, measure: Measure, label: str, position: int
) -> None:
    """Draw one series against `field`, with its 95% band."""
    rows = sorted(rows, key=lambda row: row[field])
    x, y = ([row[name] for row in rows] for name in (field, measure.key))
    low, high = np.transpose([row["band"] or (row[measure.key],) * 2 for row in rows])
    style = line_style(position)
    panel.plot(x, y, label=plain(label), markevery=math.ceil(len(x) / 20), **style)
    if len(x) > 1:
        panel.fill_between(x, low, high, color=style["color"], alpha=0.13, linewidth=0)
    else:
        panel.vlines(x, low, high, color=style["color"], alpha=0.5)
    if measure.is_share:
        panel.set_ylim(-0.03, 1.03)
    tidy(panel)


def _curves(sheet: Sheet, against: Mapping[Axis, Sequence[Row]], heading: str) -> Figure:
    rows, measure = sheet.rows, sheet.measure
    groups = [
        (described, axis, members)
        for axis, own in against.items()
        for described, members in _grouped(own, _describer(sheet, [axis])).items()
    ]
    solvers = list(dict.fromkeys(row["solver"] for row in rows))
    figure, panels = titled_panels([each[0] for each in groups], (4.6, 3.6), 1.6, heading)
    for panel, (_, axis, members) in zip(panels, groups, strict=True):
        xs = _values(against[axis], axis)
        if panel is not panels[0]:
            panel.sharey(panels[0])
        if _wants_log(sheet, is_geometric(axis, xs)):
            panel.set_yscale("log")
        set_scale(panel, "x", axis, xs)
        for solver, series in _grouped(members, lambda row: row["solver"]).items():
            draw_series(panel, series, axis.field, measure, solver, solvers.index(solver))
        ceiling = {row[axis.field]: row["ceiling"] for row in members if row["ceiling"] is not None}
        if ceiling and measure == EXACT_RATE:
            x, y = zip(*sorted(ceiling.items()), strict=True)
            marker = "_" if len(x) == 1 else ""
            panel.plot(x, y, color="0.72", lw=3.5, marker=marker, ms=20, zorder=1, label="ceiling")
        if panel.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            panel.set_ylabel(plain(sheet.title))
    lines = {line.get_label(): line for panel in panels for line in panel.get_lines()}
    labels = sorted(map(str, lines), key=lambda label: label == "ceiling")
    wrapped = [label.replace(":", "\n  :") if len(label) > 24 else label for label in labels]
    handles = [lines[label] for label in labels]
    figure.legend(handles, wrapped, loc="outside right center", frameon=False, handlelength=3)
    return figure


def _wants_log(sheet: Sheet, against_log: bool) -> bool:
    """Times get a log scale, and against a log axis so does any other size that spans a decade."""
    rows, _, measure = sheet
    values = [row[measure.key] for row in rows]
    if measure.is_share or measure == ERROR_DB or min(values) <= 0:
        return False
    return measure == TIME or (against_log and max(values) >= 10 * min(values))


def _heat_maps(sheet: Sheet, across: Axis, up: Axis, heading: str) -> Figure:
    rows, _, measure = sheet
    described = _describer(sheet, [across, up])
    groups = _grouped(rows, lambda row: (row["solver"], *described(row)))
    figure, panels = titled_panels(list(groups), (4.2, 3.8), 0.9, heading)
    xs, ys = _values(rows, across), _values(rows, up)
    extremes = [0, 1] if measure.is_share else [row[measure.key] for row in rows]
    norm = (LogNorm if _wants_log(sheet, False) else Normalize)(min(extremes), max(extremes))
    legend: dict[str, Line2D] = {}
    for panel, members in zip(panels, groups.values(), strict=True):
        values = np.full((len(ys), len(xs)), np.nan)
        for row in members:
            values[ys.index(row[up.field]), xs.index(row[across.field])] = row[measure.key]
        set_scale(panel, "x", across, xs)
        set_scale(panel, "y", up, ys)
        x_edges, y_edges = edges(across, xs), edges(up, ys)
        # Cividis grows evenly lighter, in grey print and to colour-blind readers too. Edges in the
        # cells' own colour hide the seams that PDF viewers draw between them.
        look: dict[str, Any] = {"cmap": "cividis", "norm": norm, "edgecolors": "face", "lw": 0.2}
        mesh = panel.pcolormesh(x_edges, y_edges, values, **look)
        if measure == EXACT_RATE and np.nanmin(values) < 0.5 < np.nanmax(values):
            contour = panel.contour(xs, ys, values, levels=[0.5], colors="white", linewidths=1.8)
            contour.set_path_effects(_outlined("black"))
            legend["50%"] = Line2D([], [], color="white", lw=1.8, path_effects=_outlined("black"))
        if (across, up) == (DELTA, RHO):
            legend |= _draw_limits(panel, members[0]["signal"])
        panel.set(xlim=x_edges[[0, -1]], ylim=y_edges[[0, -1]])
    figure.colorbar(mesh, ax=panels, label=plain(sheet.title))
    if legend:
        figure.legend(legend.values(), legend, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_limits(panel: Axes, signal: str) -> dict[str, Line2D]:
    limits = {"Donoho-Tanner": (True, "--")}
    if signal in _NOT_NEGATIVE:
        limits["Donoho-Tanner, θ ≥ 0"] = False, ":"
    look: dict[str, Any] = {"color": COLORS[1], "lw": 1.8, "path_effects": _outlined("white")}
    return {
        label: panel.plot(*donoho_tanner(signed=signed), dashes, **look)[0]
        for label, (signed, dashes) in limits.items()
    }


def _outlined(color: str) -> list[patheffects.AbstractPathEffect]:
    return [patheffects.withStroke(linewidth=3.2, foreground=color)]


def _describer(sheet: Sheet, shown: Sequence[Axis]) -> Callable[[Row], tuple[str, ...]]:
    """Return what sets a row's panel apart. Seeds and refits count only where they differ."""
    mixed = [key for key in ("seed", "refit") if len({row[key] for row in sheet.rows}) > 1]
    return lambda row: (*facts(row, sheet.axes, shown), *(f"{key}={row[key]}" for key in mixed))


def _values(rows: Sequence[Row], axis: Axis) -> list[float]:
    return sorted({row[axis.field] for row in rows})


def _grouped(rows: Sequence[Row], key: Callable[[Row], K]) -> dict[K, list[Row]]:
    groups: dict[K, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
