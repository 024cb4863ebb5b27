"""The searches of a plan: for each solver and cell, the range of values in which it can run."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from sparsekit.core.errors import InvalidOption
from sparsekit.experiments.plan.axes import (
    SNAPSHOTS,
    SNR,
    SPARSITY,
    Axis,
    Cell,
    Values,
)
from sparsekit.experiments.plan.plan import Plan
from sparsekit.experiments.plan.screening import report_skips, screen
from sparsekit.experiments.thresholds.search import Search

MAX_SEARCHES = 1000
_WIDE_SNR = "-20:60:0.1"
_RUNGS_PER_LOG = 200  # Default ranges have steps of 1, or of half a percent where that is more.


def plan_searches(
    plan: Plan, axis: Axis, given: Values | None, rate: float
) -> tuple[list[Search], list[str]]:
    """Return a search for each solver and combination of the other axes, and why any is missing."""
    if (count := len(plan.cells) * len(plan.solvers)) > MAX_SEARCHES:
        raise InvalidOption(f"That makes {count:,} searches. The limit is {MAX_SEARCHES:,}.")
    values = None if given is None else axis.parse(given)
    if values is not None and (len(values) < 2 or (axis.whole and not values[0])):
        example = "from 1 up, such as 20:80" if axis.whole else "such as 0:30:0.5"
        raise InvalidOption(f"{axis.option} is searched for: give a range {example}, or none.")
    screened = cache(lambda cell: screen(plan, [cell]))

    def runs(label: str, cell: Cell) -> bool:
        return label in screened(cell).runnable.get(cell, ())

    searches, skips = [], []
    for base in plan.cells:
        rungs = sorted(values or _wide_range(plan, axis, base), reverse=axis == SPARSITY)
        ladder = [Cell.at(base.to_dict() | {axis.field: rung}) for rung in rungs]
        for entrant in plan.lineup:
            usable = _usable(ladder, partial(runs, entrant.label))
            if usable:
                searches.append(Search(entrant, axis, usable, rate))
            else:
                skips += screened(ladder[len(ladder) // 2]).skips
    skips = list(dict.fromkeys(skips))
    report_skips(skips, can_run=bool(searches))
    return searches, skips


def _wide_range(plan: Plan, axis: Axis, cell: Cell) -> list[float]:
    if axis == SNR:
        return SNR.parse(_WIDE_SNR)
    d, matrix = cell.n_features, plan.scenario.design.fixed_matrix()
    if axis == SNAPSHOTS:
        last = 1000
    elif axis == SPARSITY:
        last = max(1, 3 * d // 4)  # Towards k = d, guessing the support gets easy again.
    elif matrix is not None:
        last = len(matrix)
    else:
        snr = dict(cell.further).get(SNR.field)
        variance = (cell.noise_std or 0) ** 2 if snr is None else cell.k * 10 ** (-snr / 10)
        # Four times the k·log(d) rows that sparse recovery needs, and more with noise.
        last = max(20, min(4 * d, math.ceil(4 * cell.k * math.log(d) * (1 + variance))))
    count = 1 + math.ceil(_RUNGS_PER_LOG * math.log(last))
    return sorted({round(value) for value in np.geomspace(1, last, count).tolist()})


def _usable(ladder: list[Cell], runs: Callable[[Cell], bool]) -> list[Cell]:
    """Return the stretch in which a solver runs. Each look draws a matrix, so ends are bisected."""
    probes = np.linspace(0, len(ladder) - 1, 17).round().astype(int).tolist()
    inside = next((position for position in probes if runs(ladder[position])), None)
    if inside is None:
        return []
    start = bisect_left(ladder, True, 0, inside, key=runs)
    if runs(ladder[-1]):
        return ladder[start:]
    return ladder[start : bisect_left(ladder, True, inside, key=lambda cell: not runs(cell))]
