"""Exact-recovery rates: curves with interval bands, and phase-transition heat maps."""

import math
import textwrap
from collections.abc import Callable, Hashable, Sequence

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sparsekit.core.errors import InvalidOption
from sparsekit.experiments.plan.axes import AXES, Axis
from sparsekit.experiments.plan.settings import Plan
from sparsekit.experiments.summary.tables import Row, describe_constants
from sparsekit.plotting.style import line_style, new_figure, plain, tidy

MAX_PANELS = 48
RATE = "share of supports recovered exactly"


def sweep_figure(rows: Sequence[Row], *, curves: bool = False) -> Figure:
    """Draw result rows. Further axes and scenarios get panels of their own.

    Two swept axes give heat maps, one per solver, unless `curves` is set.
    """
    if not rows:
        raise InvalidOption("There is nothing to plot: no trial has finished.")
    shown = _shown_axes({axis: len(_values(rows, axis)) for axis in AXES}, curves)
    return _heat_maps(rows, *shown) if len(shown) == 2 else _curves(rows, *shown)


def check_panels(plan: Plan, *, curves: bool = False) -> None:
    """Refuse, before it runs, a sweep whose plot would have too many panels."""
    lengths = {axis: len(plan.axes[axis.option]) for axis in AXES}
    shown = _shown_axes(lengths, curves)
    count = math.prod(length for axis, length in lengths.items() if axis not in shown)
    _check_count(count * len(plan.solvers) if len(shown) == 2 else count)


def _shown_axes(lengths: dict[Axis, int], curves: bool) -> list[Axis]:
    """Return the longest axis, or for heat maps the two longest."""
    longest = sorted(AXES, key=lambda axis: -lengths[axis])
    return sorted(longest[: 1 if curves or lengths[longest[1]] == 1 else 2], key=AXES.index)


def _check_count(panels: int) -> None:
    if panels > MAX_PANELS:
        raise InvalidOption(f"The plot would have {panels:,} panels. The limit is {MAX_PANELS}.")


def draw_rates(panel: Axes, rows: Sequence[Row], field: str, label: str, position: int) -> None:
    """Draw one series of rates against `field`, with its 95% band."""
    rows = sorted(rows, key=lambda row: row[field])
    x, rate, low, high = (
        np.array([row[name] for row in rows]) for name in (field, "exact_rate", "ci_low", "ci_high")
    )
    style = line_style(position)
    panel.plot(x, rate, label=plain(label), markevery=math.ceil(len(x) / 20), **style)
    if len(x) > 1:
        panel.fill_between(x, low, high, color=style["color"], alpha=0.13, linewidth=0)
    else:
        panel.vlines(x, low, high, color=style["color"], alpha=0.5)
    panel.set_ylim(-0.03, 1.03)
    tidy(panel)


def _curves(rows: Sequence[Row], axis: Axis) -> Figure:
    groups = _grouped(rows, lambda row: _title(row, [axis]))
    solvers = list(dict.fromkeys(row["solver"] for row in rows))
    figure, panels = _panels(len(groups), 4.6, 3.6, margin=1.6)
    for panel, (title, members) in zip(panels, groups.items(), strict=True):
        for solver, series in _grouped(members, lambda row: row["solver"]).items():
            draw_rates(panel, series, axis.field, str(solver), solvers.index(solver))
        ceiling = {row[axis.field]: row["ceiling"] for row in members if row["ceiling"] is not None}
        if ceiling:
            x, y = zip(*sorted(ceiling.items()), strict=True)
            marker = "_" if len(x) == 1 else ""
            panel.plot(x, y, color="0.72", lw=3.5, marker=marker, ms=20, zorder=1, label="ceiling")
        _label(panel, axis, _shown_title(str(title), rows))
        if panel.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            panel.set_ylabel(RATE)
    lines = {line.get_label(): line for panel in panels for line in panel.get_lines()}
    labels = sorted(map(str, lines), key=lambda label: label == "ceiling")
    wrapped = [label.replace(":", "\n  :") if len(label) > 24 else label for label in labels]
    handles = [lines[label] for label in labels]
    figure.legend(handles, wrapped, loc="outside right center", frameon=False, handlelength=3)
    return figure


def _heat_maps(rows: Sequence[Row], across: Axis, up: Axis) -> Figure:
    groups = _grouped(rows, lambda row: (row["solver"], _title(row, [across, up])))
    figure, panels = _panels(len(groups), 4.2, 3.8, margin=0.9)
    for panel, members in zip(panels, groups.values(), strict=True):
        xs, ys = _values(rows, across), _values(rows, up)
        rates = np.full((len(ys), len(xs)), np.nan)
        for row in members:
            rates[ys.index(row[up.field]), xs.index(row[across.field])] = row["exact_rate"]
        # Cividis grows evenly lighter, in grey print and to colour-blind readers too.
        mesh = panel.pcolormesh(xs, ys, rates, shading="nearest", cmap="cividis", vmin=0, vmax=1)
        if np.nanmin(rates) < 0.5 < np.nanmax(rates):
            contour = panel.contour(xs, ys, rates, levels=[0.5], colors="white", linewidths=1.8)
            contour.set_path_effects([patheffects.withStroke(linewidth=3.4, foreground="black")])
        title = _shown_title(_title(members[0], [across, up]), rows)
        _label(panel, across, f"{plain(members[0]['solver'])}\n{title}")
        panel.set_ylabel(_name(up))
        panel.yaxis.set_major_locator(MaxNLocator(integer=up.field != "noise_std"))
    bar = figure.colorbar(mesh, ax=panels, label=f"{RATE} (line: 50%)")
    bar.ax.axhline(0.5, color="white", linewidth=1.8)
    return figure


def _panels(count: int, width: float, height: float, margin: float) -> tuple[Figure, list[Axes]]:
    _check_count(count)
    columns = count if count <= 3 else math.ceil(math.sqrt(count))
    lines = math.ceil(count / columns)
    figure = new_figure(columns * width + margin, lines * height)
    return figure, [figure.add_subplot(lines, columns, place + 1) for place in range(count)]


def _label(panel: Axes, axis: Axis, title: str) -> None:
    panel.set_title(title, fontsize="medium")
    panel.set_xlabel(_name(axis))
    whole = axis.field != "noise_std"
    panel.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=whole))


def _name(axis: Axis) -> str:
    return "noise level" if axis.option == axis.symbol else f"{axis.option}, {axis.symbol}"


def _title(row: Row, shown: Sequence[Axis]) -> str:
    return f"{describe_constants(row, shown)}, seed {row['seed']}"


def _shown_title(title: str, rows: Sequence[Row]) -> str:
    if len({row["seed"] for row in rows}) == 1:
        title = title.rpartition(", seed ")[0]
    return plain(textwrap.fill(title, 44))


def _values(rows: Sequence[Row], axis: Axis) -> list[float]:
    return sorted({row[axis.field] for row in rows})


def _grouped(rows: Sequence[Row], key: Callable[[Row], Hashable]) -> dict[Hashable, list[Row]]:
    groups: dict[Hashable, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups
