"""`threshold`: how many measurements or snapshots a solver needs, or how large a k it manages."""

import logging
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from numbers import Real
from typing import Any

import numpy as np

from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.generators import Design, Signal
from sparsekit.experiments.locator import Locator
from sparsekit.experiments.plan.axes import AXES, Axis, Cell, Values
from sparsekit.experiments.plan.screening import screen
from sparsekit.experiments.plan.settings import Plan, Solvers, make_plan, whole_number
from sparsekit.experiments.run.runner import open_pool, run_tasks
from sparsekit.experiments.store.records import FAILURES, Record, Task
from sparsekit.experiments.summary.tables import Row, Summary, TextTable, threshold_table
from sparsekit.experiments.summary.totals import Totals
from sparsekit.registry import Registry, default_registry

logger = logging.getLogger("sparsekit")

MAX_SEARCHES = 1000
_SEARCHABLE = {a.option: a for a in AXES if a.option in ("measurements", "snapshots", "sparsity")}
_SMALLEST_ROUND = 12
# A short run of luck looks like a steep curve with a narrow interval. So a search goes on until,
# at the target rate, it would have seen this many of the rarer outcome.
_FEWEST_SURPRISES = 15
_RUNGS_PER_LOG = 200  # Default ranges have steps of 1, or of half a percent where that is more.


class _Search:
    """One solver's search, in one combination of the other axes."""

    def __init__(self, solver: str, axis: Axis, ladder: list[Cell], rate: float) -> None:
        self.solver, self.axis, self.ladder, self.rate = solver, axis, ladder, rate
        self.rungs: list[int] = [getattr(cell, axis.field) for cell in ladder]
        self.locator = Locator(self.rungs, rate)
        self.spent: Counter[Cell] = Counter()
        self.failures = 0
        self.precise = False

    def next_tasks(self, limit: int) -> list[Task]:
        """Return a round of trials. Its size is fixed, so the workers have no say in the result."""
        spent, tasks = self.spent.total(), []
        size = 0 if self.precise else min(max(_SMALLEST_ROUND, spent // 6), limit - spent)
        for position in self.locator.propose(size) if size else ():
            cell = self.ladder[position]
            tasks.append(Task(cell, self.spent[cell], (self.solver,)))
            self.spent[cell] += 1
        return tasks

    def learn(self, records: list[Record], precision: float) -> None:
        """Take in a round, and decide whether another is needed."""
        self.failures += sum(record.status in FAILURES for record in records)
        for cell in sorted({record.cell for record in records}):
            outcomes = [record.exact for record in records if record.cell == cell]
            self.locator.observe(self.ladder.index(cell), sum(outcomes), len(outcomes))
        hard, easy = self.locator.quantiles([0.025, 0.975])
        first, last = (self.rungs[min(each, len(self.rungs) - 1)] for each in (hard, easy))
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
            "solver": self.solver,
            **self.ladder[0]._asdict(),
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
        self._searches = searches
        self._trials = Totals(plan.settings(), plan.solvers, list)

    def __iter__(self) -> Iterator[Row]:
        return (search.row() | self._trials.scenario_columns() for search in self._searches)

    @property
    def failures(self) -> list[str]:
        return self._trials.failures

    def table(self) -> TextTable:
        return threshold_table(self.rows)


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
    design: str | Design | None = None,
    signal: str | Signal | None = None,
    seed: int | None = None,
    hide: str | Iterable[str] | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    registry: Registry | None = None,
    progress: Callable[[Thresholds], object] | None = None,
) -> Thresholds:
    """Find the fewest measurements or snapshots, or the largest k, that reach a success rate.

    The values of the axis named by `find` are the range to search; a wide one is chosen if there
    are none. Several values on another axis give one search each. The rate must rise along the
    range (fall, for k). Arguments not listed here are those of `compare`.

    Args:
        find: "measurements", "snapshots" or "sparsity".
        rate: The share of exact recoveries to reach.
        precision: Stop when the 95% interval is within this share of the answer on either side,
            or is down to two neighbouring values.
        max_trials: The most solves in one search.
    """
    if find not in _SEARCHABLE:
        raise InvalidOption(f"find takes {', '.join(_SEARCHABLE)}, not {find!r}.")
    for name, share in (("rate", rate), ("precision", precision)):
        if not isinstance(share, Real) or not 0.001 <= float(share) <= 0.999:
            raise InvalidOption(f"{name} must be between 0.001 and 0.999, not {share!r}.")
    whole_number("max_trials", max_trials, least=_SMALLEST_ROUND)
    given: dict[str, Any] = {"solvers": solvers, "seed": seed, "hide": hide, "timeout": timeout}
    given |= {"features": features, "measurements": measurements, "sparsity": sparsity}
    given |= {"noise": noise, "snapshots": snapshots, "design": design, "signal": signal}
    plan = make_plan(given | {find: 1, "trials": 1}, registry or default_registry())
    searches, skips = _searches(plan, _SEARCHABLE[find], given[find], rate)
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
                search.learn([records[*task[:2], search.solver] for task in own], precision)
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
    if values is not None and (len(values) < 2 or not values[0]):
        raise InvalidOption(
            f"{axis.option} is searched for: give a range from 1 up, such as 20:80, or none."
        )
    screened = cache(lambda cell: screen(plan, [cell]))
    searches, skips = [], []
    for base in plan.cells:
        rungs = sorted(values or _wide_range(plan, axis, base), reverse=axis.option == "sparsity")
        ladder = [Cell(**base._asdict() | {axis.field: rung}) for rung in rungs]
        for solver in plan.solvers:
            usable = _usable(ladder, lambda cell: solver in screened(cell).runnable.get(cell, ()))  # noqa: B023
            if usable:
                searches.append(_Search(solver, axis, usable, rate))
            else:
                skips += screened(ladder[len(ladder) // 2]).skips
    skips = list(dict.fromkeys(skips))
    if not searches:
        raise InvalidProblem(" ".join(["Nothing can run.", *skips]))
    return searches, skips


def _wide_range(plan: Plan, axis: Axis, cell: Cell) -> list[int]:
    d, matrix = cell.n_features, plan.scenario.design.fixed_matrix()
    if axis.option == "snapshots":
        last = 1000
    elif axis.option == "sparsity":
        last = max(1, 3 * d // 4)  # Towards k = d, guessing the support gets easy again.
    elif matrix is not None:
        last = len(matrix)
    else:
        last = max(20, min(4 * d, math.ceil(4 * cell.k * math.log(d) * (1 + cell.noise_std**2))))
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
