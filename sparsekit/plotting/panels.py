"""Grids of panels with one title, and scales whose ticks are the cells of a sweep."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidOption
from sparsekit.experiments.plan.axes import SNR, Axis
from sparsekit.plotting.style import new_figure, plain

MAX_PANELS = 48
_LETTERS_PER_INCH = 11


def check_count(panels: int) -> None:
    """Refuse more panels than can be read."""
    if panels > MAX_PANELS:
        raise InvalidOption(f"The plot would have {panels:,} panels. The limit is {MAX_PANELS}.")


def titled_panels(
    facts: Sequence[Sequence[str]], size: tuple[float, float], margin: float, heading: str = ""
) -> tuple[Figure, list[Axes]]:
    """Return a panel for each list of facts. What all lists share is the figure's one title."""
    count, (width, height) = len(facts), size
    check_count(count)
    columns = count if count <= 3 else math.ceil(math.sqrt(count))
    lines = math.ceil(count / columns)
    figure = new_figure(columns * width + margin, lines * height + 0.3)
    shared = [fact for fact in facts[0] if all(fact in each for each in facts)]
    title = _wrapped(shared, figure.get_figwidth())
    figure.suptitle(f"{heading}\n{title}".strip(), fontsize="medium")
    panels = [figure.add_subplot(lines, columns, place + 1) for place in range(count)]
    for panel, own in zip(panels, facts, strict=True):
        different = [fact for fact in own if fact not in shared]
        panel.set_title(_wrapped(different, width), fontsize="medium")
    return figure, panels


def _wrapped(facts: Sequence[str], inches: float) -> str:
    return plain(textwrap.fill(", ".join(facts), int(inches * _LETTERS_PER_INCH)))


def is_geometric(axis: Axis, values: Sequence[float]) -> bool:
    """Say whether sorted values lie far more evenly on a log scale than on a linear one."""
    if axis == SNR or len(values) < 3 or values[0] <= 0:
        return False
    even = np.linspace(0, 1, len(values))
    linear, log = (abs(_places(each) - even).max() for each in (np.array(values), np.log(values)))
    return bool(2 * log < linear)


def _places(values: Array) -> Array:
    return np.asarray((values - values[0]) / (values[-1] - values[0] or 1))


def set_scale(panel: Axes, side: str, axis: Axis, values: Sequence[float]) -> None:
    """Give the side "x" or "y" its scale and name, and ticks on as many cells as have room."""
    is_log = is_geometric(axis, values)
    labels = [
        f"{value:.0f}" if axis.whole else f"{value:.4g}".replace("-", "−") for value in values
    ]
    # The share of its axis that a label takes: about 40 digits fit across, and 14 lines up.
    room = (max(map(len, labels)) + 1.5) / 40 if side == "x" else 0.07
    places, kept = _places(np.log(values) if is_log else np.array(values)), [0]
    for position, place in enumerate(places):
        if place - places[kept[-1]] >= room:
            kept.append(position)
    panel.set(**{f"{side}scale": "log" if is_log else "linear", f"{side}label": plain(axis.title)})
    ruler = panel.xaxis if side == "x" else panel.yaxis
    ruler.set_ticks([values[j] for j in kept], [labels[j] for j in kept])
    ruler.set_ticks([], minor=True)


def edges(axis: Axis, values: Sequence[float]) -> Array:
    """Return the borders of two or more cells: halfway between them, on the axis's scale."""
    is_log = is_geometric(axis, values)
    centres = np.log(values) if is_log else np.array(values)
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    halfway: Array = (padded[1:] + padded[:-1]) / 2
    return np.exp(halfway) if is_log else halfway
