"""The thresholds that searches have found so far, as rows and tables."""

from collections.abc import Iterator

from sparsekit.experiments.plan.axes import (
    SNR,
    SPARSITY,
)
from sparsekit.experiments.plan.metrics import Measure
from sparsekit.experiments.plan.plan import Plan
from sparsekit.experiments.plan.varying import points
from sparsekit.experiments.store.header import Header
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
from sparsekit.experiments.thresholds.search import Search


class Thresholds(Summary):
    """Where each solver reaches a success rate. Iterating over it gives `rows`."""

    def __init__(self, plan: Plan, searches: list[Search], skips: list[str]) -> None:
        self.skips = skips
        self._searches, self._found = searches, searches[0].axis
        self.trials = Totals(Header.of(plan), list)

    def __iter__(self) -> Iterator[Row]:
        shared = self.trials.header.columns
        for point in points(self.trials.solver_axes()):
            for search in self._searches:
                if search.entrant.is_at(point):
                    yield search.row() | dict(point) | shared

    @property
    def failures(self) -> list[str]:
        return self.trials.failures

    def _sheet(self) -> Sheet:
        goal = {SPARSITY: "largest k", SNR: "lowest SNR (dB)"}.get(self._found)
        goal, rows = goal or f"fewest {self._found.option}", self.rows
        title = f"{goal} for {rows[0]['rate'] * 100:g}% exact recovery"
        axes = [axis for axis in self.trials.axes if axis != self._found]
        return Sheet(rows, axes, Measure("threshold", goal, title, self._found == SPARSITY))

    def _text(self, row: Row, column: str = "threshold") -> str:
        if row[column] is not None:
            return str(row[column])
        return f"<{row['searched_low']}" if self._found == SPARSITY else f">{row['searched_high']}"

    def table(self) -> TextTable:
        rows, axes, goal = self._sheet()
        swept = varying(rows, axes)
        keys = ["solver", *map(axis_header, swept)]
        headers = [*keys, goal.name, "95% CI", "searched", "trials", ""]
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
        caption = f"For {rows[0]['rate'] * 100:g}% exact recovery: {scenario}"
        return TextTable(caption, headers, lines, n_keys=len(keys))

    def paper_tables(self, metric: str | None = None) -> list[TextTable]:
        return [solvers_across(self._sheet(), self._text)]
