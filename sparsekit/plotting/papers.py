"""The papers' figures."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from sparsekit.experiments.papers import FIGURES, SUBSETS, THEOREM, described
from sparsekit.experiments.summary.tables import Row, Sheet, facts
from sparsekit.plotting.panels import titled_panels
from sparsekit.plotting.style import COLORS, tidy
from sparsekit.plotting.sweep import draw_series, sweep_figure


def paper_figure(name: str, sheet: Sheet) -> Figure:
    """Draw the figure called `name` from its sweep."""
    rows = described(name, sheet.rows)
    if name == SUBSETS:
        return _subsets(sheet._replace(rows=rows))
    named = [row | {"solver": row["solver"].removesuffix(":engine=fast")} for row in rows]
    return sweep_figure([sheet._replace(rows=named)], curves=True, heading=_heading(name, rows))


def _heading(name: str, rows: Sequence[Row]) -> str:
    return f"{FIGURES[name].title} ({rows[0]['trials']} trials)"


def _subsets(sheet: Sheet) -> Figure:
    rows, axes, measure = sheet
    levels = {row["noise_std"]: facts(row, axes) for row in rows}
    counts = sorted({row["n_subsets"] for row in rows}, reverse=True)
    figure, panels = titled_panels([*levels.values()], (4.6, 3.6), 1.6, _heading(SUBSETS, rows))
    for panel, noise in zip(panels, levels, strict=True):
        for position, m in enumerate(counts):
            series = [row for row in rows if (row["noise_std"], row["n_subsets"]) == (noise, m)]
            draw_series(panel, series, "fraction", measure, f"m = {m}", position)
        panel.set_xlabel("rows in a subset, as a share of min(n, columns left)")
    panels[0].set_ylabel(measure.title)
    lines = panels[0].get_lines()
    figure.legend(handles=lines, loc="outside right center", frameon=False, handlelength=3)
    return figure


def theorem_figure(rows: Sequence[Row]) -> Figure:
    """Draw how least squares amplifies noise, beside the theorem."""
    setting = ["gaussian design", f"d={rows[0]['n_features']}", "noise=1"]
    figure, (panel,) = titled_panels([setting], (6.2, 3.8), 0, _heading(THEOREM, rows))
    n = [row["n_measurements"] for row in rows]
    panel.plot(n, [row["theorem"] for row in rows], color=COLORS[1], label=r"$\sqrt{n / (d - n)}$")
    panel.plot(n, [row["measured"] for row in rows], "ko", markersize=3.5, label="measured")
    panel.set(xlabel="measurements, n", ylabel=r"mean of $\|X^\dagger \omega\|$")
    panel.legend(frameon=False)
    tidy(panel)
    return figure
