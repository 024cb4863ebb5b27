"""One solver's search for a threshold, in rounds of trials."""

from collections import Counter

from sparsekit.experiments.plan.axes import (
    SNR,
    SPARSITY,
    Axis,
    Cell,
)
from sparsekit.experiments.plan.varying import Entrant
from sparsekit.experiments.store.records import FAILURES, Record, Task
from sparsekit.experiments.summary.tables import (
    Row,
)
from sparsekit.experiments.thresholds.locator import Locator

SMALLEST_ROUND = 12
_GROWTH = 6  # Later rounds add a sixth to the trials, so that few are spent past the goal.
# A short run of luck looks like a steep curve with a narrow interval. So a search goes on until,
# at the target rate, it would have seen this many of the rarer outcome.
_FEWEST_SURPRISES = 15


class Search:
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
        size = 0 if self.precise else min(max(SMALLEST_ROUND, spent // _GROWTH), limit - spent)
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
        low, high = (easy, hard) if self.axis == SPARSITY else (hard, easy)
        beyond = {0: "reached throughout", len(self.rungs): "not reached"}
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
            "status": beyond.get(positions[1], "found" if self.precise else "imprecise"),
        }
