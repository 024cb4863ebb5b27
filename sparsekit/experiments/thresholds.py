"""`threshold`: the measurements, snapshots or SNR that a solver needs, or the k it manages."""

import logging
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from numbers import Real

import numpy as np

from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.generators import Design, Noise, Signal
from sparsekit.experiments.locator import Locator
from sparsekit.experiments.plan.axes import (
    MEASUREMENTS,
    SNAPSHOTS,
    SNR,
    SPARSITY,
    Axis,
    Cell,
    Values,
)
from sparsekit.experiments.plan.metrics import Measure
from sparsekit.experiments.plan.screening import screen
from sparsekit.experiments.plan.settings import Plan, Solvers, gather, make_plan, whole_number
from sparsekit.experiments.plan.varying import Entrant, Vary, points
from sparsekit.experiments.run.runner import open_pool, run_tasks
from sparsekit.experiments.store.header import Header
from sparsekit.experiments.store.records import FAILURES, Record, Task
from sparsekit.experiments.summary.markup import TextTable
from sparsekit.experiments.summary.tables import (
    Row,
    Sheet,
    Summary,
    axis_header,
    facts,
    solvers_across,
    varying,
)
from sparsekit.experiments.summary.totals import Totals
from sparsekit.registry import Registry, default_registry

logger = logging.getLogger("sparsekit")

MAX_SEARCHES = 1000
_SEARCHABLE = {axis.option: axis for axis in (MEASUREMENTS, SNAPSHOTS, SPARSITY, SNR)}
_SMALLEST_ROUND = 12
# A short run of luck looks like a steep curve with a narrow interval. So a search goes on until,
# at the target rate, it would have seen this many of the rarer outcome.
_FEWEST_SURPRISES = 15
_WIDE_SNR = "-20:60:0.1"
_RUNGS_PER_LOG = 200  # Default ranges have steps of 1, or of half a percent where that is more.


class _Search:
    """One solver's search, in one combination of the other axes."""

    def __init__(self, entrant: Entrant, axis: Axis, ladder: list[Cell], rate: float) -> None:
        self.entrant, self.axis, self.ladder, self.rate = entrant, axis, ladder, rate
        self.rungs: list[float] = [cell.to_dict()[axis.field] for cell in ladder]
        self._sizes = [10 ** (rung / 20) for rung in self.rungs] if axis == SNR else self.rungs
        self.locator = Locator(self._sizes, rate)
        self.spent: Counter[Cell] = Counter()
        self.failures = 0
        self.precise = False

    def next_tasks(self, limit: int) -> list[Task]:
        """Return a round of trials. Its size is fixed, so the workers have no say in the result."""
        spent, tasks = self.spent.total(), list[Task]()
        size = 0 if self.precise else min(max(_SMALLEST_ROUND, spent // 6), limit - spent)
        for position in self.locator.propose(size) if size else ():
            cell = self.ladder[position]
            # All SNRs share their instances, and the locator needs independent ones.
            trial = spent + len(tasks) if self.axis == SNR else self.spent[cell]
            tasks.append(Task(cell, trial, (self.entrant.label,)))
            self.spent[cell] += 1
        return tasks

    def learn(self, records: list[Record], precision: float) -> None:
        """Take in a round, and decide whether another is needed."""
        self.failures += sum(record.status in FAILURES for record in records)
        for cell in sorted({record.cell for record in records}):
            outcomes = [record.exact for record in records if record.cell == cell]
            self.locator.observe(self.ladder.index(cell), sum(outcomes), len(outcomes))
        hard, easy = self.locator.quantiles([0.025, 0.975])
        first, last = (self._sizes[min(each, len(self.rungs) - 1)] for each in (hard, easy))
        narrow = easy < len(self.rungs) and abs(last - first) <= precision * (first + last)
        enough = self.spent.total() * min(self.rate, 1 - self.rate) >= _FEWEST_SURPRISES
        self.precise = enough and (narrow or easy - hard <= 1)

    def row(self) -> Row:
        """Return the answer so far. None stands for a value beyond the easiest one searched."""
        positions = self.locator.quantiles([0.025, 0.5, 0.975])
        hard, value, easy = ([*self.rungs, None][position] for position in positions)
        low, high = (easy, hard) if self.axis.option == "sparsity" else (hard, easy)
        status = {0: "reached throughout", len(self.rungs): "not reached"}.get(
            positions[1], "found"
        )
        return {
            "solver": self.entrant.solver,
            **self.ladder[0].to_dict(),
            self.axis.field: value,
            "find": self.axis.option,
            "rate": self.rate,
            "threshold": value,
            "ci_low": low,
            "ci_high": high,
            "searched_low": min(self.rungs),
            "searched_high": max(self.rungs),
            "trials": self.spent.total(),
            "failures": self.failures,
            "status": status if self.precise or status != "found" else "imprecise",
        }


class Thresholds(Summary):
    """Where each solver reaches a success rate. Iterating over it gives `rows`."""

    def __init__(self, plan: Plan, searches: list[_Search], skips: list[str]) -> None:
        self.skips = skips
        self._searches, self._found = searches, searches[0].axis
        self._trials = Totals(Header.of(plan), list)

    def __iter__(self) -> Iterator[Row]:
        shared = self._trials.header.columns
        for point in points(self._trials.solver_axes()):
            for search in self._searches:
                if set(search.entrant.options) <= set(point):
                    yield search.row() | dict(point) | shared

    @property
    def failures(self) -> list[str]:
        return self._trials.failures

    def _sheet(self) -> Sheet:
        goal = {SPARSITY: "largest k", SNR: "lowest SNR (dB)"}.get(self._found)
        goal, rows = goal or f"fewest {self._found.option}", self.rows
        title = f"{goal} for {rows[0]['rate'] * 100:g}% exact recovery"
        axes = [axis for axis in self._trials.axes if axis != self._found]
        return Sheet(rows, axes, Measure("threshold", goal, title, self._found == SPARSITY))

    def _text(self, row: Row, column: str = "threshold") -> str:
        if row[column] is not None:
            return str(row[column])
        return f"<{row['searched_low']}" if self._found == SPARSITY else f">{row['searched_high']}"

    def table(self) -> TextTable:
        rows, axes, goal = self._sheet()
        swept = varying(rows, axes)
        headers = [
            "solver",
            *map(axis_header, swept),
            goal.name,
            "95% CI",
            "searched",
            "trials",
            "",
        ]
        lines = [
            [
                row["solver"],
                *(f"{row[axis.field]:.10g}" for axis in swept),
                self._text(row),
                f"{self._text(row, 'ci_low')} to {self._text(row, 'ci_high')}",
                f"{row['searched_low']} to {row['searched_high']}",
                str(row["trials"]),
                "" if row["status"] == "found" else row["status"],
            ]
            for row in rows
        ]
        scenario = ", ".join(facts(rows[0], axes, swept))
        return TextTable(
            f"For {rows[0]['rate'] * 100:g}% exact recovery: {scenario}",
            headers,
            lines,
            n_keys=1 + len(swept),
        )

    def paper_tables(self, metric: str | None = None) -> list[TextTable]:
        return [solvers_across(self._sheet(), self._text)]


def threshold(
    solvers: Solvers | None = None,
    *,
    find: str = "measurements",
    rate: float = 0.9,
    precision: float = 0.03,
    max_trials: int = 2000,
    features: Values | None = None,
    measurements: Values | None = None,
    sparsity: Values | None = None,
    noise: Values | None = None,
    snapshots: Values | None = None,
    snr: Values | None = None,
    vary: Vary | None = None,
    design: str | Design | None = None,
    signal: str | Signal | None = None,
    noise_kind: str | Noise | None = None,
    seed: int | None = None,
    hide: str | Iterable[str] | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    registry: Registry | None = None,
    progress: Callable[[Thresholds], object] | None = None,
) -> Thresholds:
    """Find the fewest measurements or snapshots, lowest SNR or largest k for a success rate.

    The values of the axis named by `find` are the range to search; a wide one is chosen if there
    are none. Several values on another axis give one search each. The rate must rise along the
    range (fall, for k). Arguments not listed here are those of `compare`.

    Args:
        find: "measurements", "snapshots", "sparsity" or "snr".
        rate: The share of exact recoveries to reach.
        precision: Stop when the 95% interval is within this share of the answer on either side,
            or is down to two neighbouring values. Of an SNR it is a share of the amplitude ratio.
        max_trials: The most solves in one search.
    """
    given = gather(locals())
    if find not in _SEARCHABLE:
        raise InvalidOption(f"find takes {', '.join(_SEARCHABLE)}, not {find!r}.")
    for name, share in (("rate", rate), ("precision", precision)):
        if not isinstance(share, Real) or not 0.001 <= float(share) <= 0.999:
            raise InvalidOption(f"{name} must be between 0.001 and 0.999, not {share!r}.")
    whole_number("max_trials", max_trials, least=_SMALLEST_ROUND)
    plan = make_plan(given | {find: 1, "trials": 1}, registry or default_registry())
    searches, skips = _searches(plan, _SEARCHABLE[find], given.get(find), rate)
    for skip in skips:
        logger.warning("%s", skip)

    result = Thresholds(plan, searches, skips)
    with open_pool(jobs, scheduler) as pool:
        while rounds := {
            each: tasks for each in searches if (tasks := each.next_tasks(max_trials))
        }:
            tasks = [task for each in rounds.values() for task in each]
            batches = run_tasks(plan, tasks, len(tasks), pool, n_later=3 * len(tasks))
            records = {record[:3]: record for batch in batches for record in batch}
            for record in records.values():
                result._trials.add(record)
            for search, own in rounds.items():
                search.learn([records[*task[:2], search.entrant.label] for task in own], precision)
            if progress is not None:
                progress(result)
    return result


def _searches(
    plan: Plan, axis: Axis, given: Values | None, rate: float
) -> tuple[list[_Search], list[str]]:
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
        rungs = sorted(values or _wide_range(plan, axis, base), reverse=axis.option == "sparsity")
        ladder = [Cell.at(base.to_dict() | {axis.field: rung}) for rung in rungs]
        for entrant in plan.lineup:
            usable = _usable(ladder, partial(runs, entrant.label))
            if usable:
                searches.append(_Search(entrant, axis, usable, rate))
            else:
                skips += screened(ladder[len(ladder) // 2]).skips
    skips = list(dict.fromkeys(skips))
    if not searches:
        raise InvalidProblem(" ".join(["Nothing can run.", *skips]))
    return searches, skips


def _wide_range(plan: Plan, axis: Axis, cell: Cell) -> list[float]:
    if axis == SNR:
        return SNR.parse(_WIDE_SNR)
    d, matrix = cell.n_features, plan.scenario.design.fixed_matrix()
    if axis.option == "snapshots":
        last = 1000
    elif axis.option == "sparsity":
        last = max(1, 3 * d // 4)  # Towards k = d, guessing the support gets easy again.
    elif matrix is not None:
        last = len(matrix)
    else:
        snr = dict(cell.further).get(SNR.field)
        variance = (cell.noise_std or 0) ** 2 if snr is None else cell.k * 10 ** (-snr / 10)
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
