"""The papers' figures."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from sparsekit.experiments.papers import FIGURES, SUBSETS, THEOREM
from sparsekit.experiments.summary.tables import Row, describe_constants
from sparsekit.plotting.style import COLORS, new_figure, tidy
from sparsekit.plotting.sweep import RATE, draw_rates, sweep_figure


def paper_figure(name: str, rows: Sequence[Row]) -> Figure:
    """Draw the figure called `name` from its data."""
    if name in (SUBSETS, THEOREM):
        figure = _subsets(rows) if name == SUBSETS else _theorem(rows)
    else:
        named = [row | {"solver": row["solver"].removesuffix(":engine=fast")} for row in rows]
        figure = sweep_figure(named, curves=True)
    figure.suptitle(f"{FIGURES[name].title} ({rows[0]['trials']} trials)")
    return figure


def _subsets(rows: Sequence[Row]) -> Figure:
    figure = new_figure(10.8, 3.6)
    levels = sorted({row["noise_std"] for row in rows})
    counts = sorted({row["n_subsets"] for row in rows}, reverse=True)
    for place, noise in enumerate(levels):
        panel = figure.add_subplot(1, len(levels), place + 1)
        for position, m in enumerate(counts):
            series = [row for row in rows if (row["noise_std"], row["n_subsets"]) == (noise, m)]
            draw_rates(panel, series, "fraction", f"m = {m}", position)
        panel.set_xlabel("rows in a subset, as a share of min(n, columns left)")
        panel.set_ylabel("" if place else RATE)
        panel.set_title(describe_constants(series[0], []), fontsize="medium")
    lines = panel.get_lines()
    figure.legend(handles=lines, loc="outside right center", frameon=False, handlelength=3)
    return figure


def _theorem(rows: Sequence[Row]) -> Figure:
    figure = new_figure(6.2, 3.8)
    panel = figure.add_subplot()
    n = [row["n_measurements"] for row in rows]
    panel.plot(n, [row["theorem"] for row in rows], color=COLORS[1], label=r"$\sqrt{n / (d - n)}$")
    panel.plot(n, [row["measured"] for row in rows], "ko", markersize=3.5, label="measured")
    panel.set(xlabel="measurements, n", ylabel=r"mean of $\|X^\dagger \omega\|$")
    panel.set_title(f"gaussian design, d={rows[0]['n_features']}, noise=1", fontsize="medium")
    panel.legend(frameon=False)
    tidy(panel)
    return figure
