"""Draw the answer to one problem."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sparsekit.core.arrays import Array
from sparsekit.core.solving.batch_result import BatchResult
from sparsekit.core.solving.result import Result
from sparsekit.core.text import column_name
from sparsekit.io.results import LIKELY
from sparsekit.plotting.style import COLORS, new_figure, plain, tidy

_MOST_ROWS = 40
_LONGEST_NAME = 40


def plot_results(
    results: Sequence[Result], probabilities: Array | None = None, intervals: Array | None = None
) -> Figure:
    """Draw each solver's coefficients as bars, with each column's interval and probability."""
    signed = all(each.coef.ndim == 1 and each.coef.dtype.kind != "c" for each in results)
    values = np.zeros((len(results), len(results[0].scores)))
    for row, result in zip(values, results, strict=True):
        row[result.support] = result.values if signed else result.rms
    sizes = np.abs(values).max(axis=0)
    wanted = np.flatnonzero((sizes > 0) | (probabilities is not None and probabilities >= LIKELY))
    columns = np.sort(wanted[np.argsort(-sizes[wanted], kind="stable")[:_MOST_ROWS]])

    row_inches = 0.18 + 0.08 * len(results)
    figure = new_figure(8, 1.8 + row_inches * len(columns))
    widths = [2] if probabilities is None else [2, 1]
    panels = figure.subplots(1, len(widths), sharey=True, squeeze=False, width_ratios=widths)[0]
    ranges = intervals[columns] if signed and intervals is not None else None
    _draw_bars(panels[0], [_short(each.solver) for each in results], values[:, columns], ranges)
    panels[0].set_xlabel("coefficient" if signed else "size of coefficient (root mean square)")
    _name_rows(panels[0], results[0].feature_names, columns, len(wanted), "largest")
    if probabilities is not None:
        panels[1].barh(range(len(columns)), probabilities[columns], 0.8, color="grey")
        panels[1].set(xlim=(0, 1), xlabel="probability of being in the support")
    for panel in panels:
        tidy(panel)
    if len(columns):
        figure.legend(loc="outside upper center", ncols=min(len(results) + 1, 4), frameon=False)
    return figure


def _draw_bars(axes: Axes, solvers: Sequence[str], values: Array, intervals: Array | None) -> None:
    """Draw a row of `values` for each solver, with the numbers, since a bar may be too short."""
    places, height = np.arange(values.shape[1]), 0.8 / len(solvers)
    for turn, (solver, row) in enumerate(zip(solvers, values, strict=True)):
        offsets = places - 0.4 + (turn + 0.5) * height
        bars = axes.barh(offsets, row, height, color=COLORS[turn % len(COLORS)], label=solver)
        texts = [f"{value:.3g}" if value else "" for value in row]
        labels = axes.bar_label(bars, texts, padding=2, fontsize="x-small")
        if intervals is not None:  # The number goes past the end of the interval.
            for label, value, (low, high) in zip(labels, row, intervals, strict=True):
                label.xy = (max(value, high) if value > 0 else min(value, low), label.xy[1])
    if intervals is not None:
        axes.hlines(places, *intervals.T, color="black", linewidth=1.2, label="95% interval")
    axes.axvline(0, color="black", linewidth=0.8)
    axes.use_sticky_edges = False
    axes.margins(x=0.15)


def plot_batch(batch: BatchResult) -> Figure:
    """Draw the size of the most used columns' coefficients in every vector."""
    usage = batch.usage()
    columns = np.sort(np.array([column for column, _, _ in usage[:_MOST_ROWS]], int))
    figure = new_figure(8, 1.8 + 0.2 * len(columns))
    axes = figure.subplots()
    if len(columns):
        image = axes.imshow(
            np.abs(batch.sparse_coef[columns].toarray()), aspect="auto", cmap="Blues", vmin=0
        )
        figure.colorbar(image, label="size of coefficient")
    axes.set_xlabel("vector (0-based)")
    axes.locator_params(axis="x", integer=True)
    _name_rows(axes, batch.feature_names, columns, len(usage), "most used")
    return figure


def _name_rows(axes: Axes, names: Sequence[str] | None, columns: Array, of: int, kept: str) -> None:
    axes.set_yticks(range(len(columns)), [_short(column_name(names, j)) for j in columns])
    axes.set_ylim(max(len(columns), 1) - 0.5, -0.5)
    if not len(columns):
        axes.set_title("No column was chosen")
    elif len(columns) < of:
        axes.set_title(f"The {len(columns)} {kept} of {of} columns")


def _short(text: str) -> str:
    return plain(text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…")
