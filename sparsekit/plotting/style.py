"""The look that all pictures share, and saving them."""

import io
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sparsekit.core.text import printable
from sparsekit.io.output import atomic_write, check_output

SUFFIXES = (".png", ".pdf", ".svg")
_PRINT_DPI = 200

COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette for colour-blind readers, without its pale yellow."""
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*", "<", ">", "h")
_DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1.5, 1.5)))


class _Picture(Figure):
    def savefig(self, *arguments: Any, **options: Any) -> None:
        """Save with TrueType fonts, since publishers refuse Type 3, and with SVG text as text."""
        with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        """Let a notebook show it, also when pyplot was never imported."""
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def new_figure(width: float, height: float) -> Figure:
    """Return an empty figure of that many inches."""
    return _Picture(figsize=(width, height), dpi=110, layout="constrained")


def line_style(position: int) -> dict[str, Any]:
    """Return a series' colour, marker and dashes, so that it stays distinct in grey print."""
    return {
        "color": COLORS[position % len(COLORS)],
        "marker": _MARKERS[position % len(_MARKERS)],
        "linestyle": _DASHES[position % len(_DASHES)],
        "linewidth": 1.6,
        "markersize": 5,
    }


def tidy(axes: Axes) -> None:
    """Give a panel a faint grid and an open frame."""
    axes.grid(color="0.9", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)


def plain(text: str) -> str:
    """Return users' text in a form that matplotlib does not read as mathematics."""
    return printable(text).replace("$", r"\$")


def check_image(path: str | Path, *, force: bool = False) -> Path:
    """Return `path` if a picture may be written there. Call this before the work starts."""
    return check_output(path, force=force, suffixes=SUFFIXES)


def save(figure: Figure, path: str | Path, *, force: bool = False) -> None:
    """Write a picture, completely or not at all."""
    with atomic_write(check_image(path, force=force), force=force) as draft:
        figure.savefig(draft, dpi=_PRINT_DPI)
