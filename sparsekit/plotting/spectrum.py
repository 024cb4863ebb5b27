"""Draw what the data hold at each place on a grid, with the sources marked."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sparsekit.core.arrays import Array, column_norms
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.problem import Problem
from sparsekit.core.solving.result import Result
from sparsekit.core.solving.standardize import Standardized
from sparsekit.plotting.style import line_style, new_figure, plain, tidy

_RANGE = 60  # Decibels.
_STRENGTH = "beamformer power (dB below its peak)"


def plot_spectrum(problem: Problem, results: Result | Sequence[Result]) -> Figure:
    """Draw the beamformer's spectrum, which for tones is the periodogram, and mark the sources.

    Bars span two standard errors each way. A grid of over two dimensions is seen from above.
    """
    if problem.coordinates is None:
        raise InvalidProblem("A spectrum needs a grid: give coordinates, or use from_atoms.")
    figure = new_figure(8, 4.2)
    axes, (places, levels) = figure.subplots(), _beamformed(problem)
    names = [plain(each) for each in getattr(problem.atoms, "label", "").split(", ") if each]
    if len(names) < min(places.shape[1], 2):
        names = ["coordinate 0", "coordinate 1"]
    if places.shape[1] == 1:
        axes.plot(*np.array([places[:, 0], levels])[:, places[:, 0].argsort()], color="0.45", lw=1)
        axes.set(xlabel=names[0], ylabel=_STRENGTH)
        tidy(axes)
    else:
        order = levels.argsort()  # The strongest are drawn last, so that they show.
        size = np.clip(90_000 / len(np.unique(places[:, :2], axis=0)), 4, 200)
        x, y = places[order, :2].T
        dots = axes.scatter(x, y, size, levels[order], marker="s", cmap="Greys", lw=0)
        figure.colorbar(dots, label=_STRENGTH)
        axes.set(xlabel=names[0], ylabel=names[1])
    for turn, result in enumerate([results] if isinstance(results, Result) else results):
        _mark(axes, problem, result, turn, places, levels)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def _beamformed(problem: Problem) -> tuple[Array, Array]:
    """Return each grid point, and the whitened data's energy along its columns, in decibels."""
    work = Standardized(problem, keep_twins=True).problem
    assert work.coordinates is not None
    places, owners = np.unique(work.coordinates, axis=0, return_inverse=True)
    seen = sum(column_norms(Y.conj().T @ X) ** 2 for X, Y in work.bands)
    powers = np.bincount(owners, seen) / np.bincount(owners, work.column_norms**2)
    shares = powers / (powers.max(initial=0) or 1)
    return places, 10 * np.log10(np.maximum(shares, 10 ** (-_RANGE / 10)))


def _mark(
    axes: Axes, problem: Problem, result: Result, turn: int, places: Array, levels: Array
) -> None:
    assert problem.coordinates is not None
    found = np.unique(problem.coordinates[result.support], axis=0)
    errors = np.zeros(found.shape)
    if result.locations is not None and result.location_errors is not None:
        found = result.locations.reshape(-1, places.shape[1])
        errors = np.minimum(2 * result.location_errors.reshape(found.shape), np.ptp(places, axis=0))
    style = line_style(turn)
    style.update(linestyle="none", markersize=7, markerfacecolor="none")
    label = plain(f"{result.solver}: {len(found)} found")
    if places.shape[1] > 1:
        axes.errorbar(*found.T[:2], *errors.T[1::-1], label=label, **style)
        return
    heights = np.interp(found[:, 0], places[:, 0], levels)
    axes.vlines(found[:, 0], levels.min(), heights, color=style["color"], linewidth=0.8)
    axes.errorbar(found[:, 0], heights, xerr=errors[:, 0], label=label, **style)
