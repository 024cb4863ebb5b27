"""The totals of a sweep: a tally for each cell and solver, shown as rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from sparsekit.core.errors import InvalidOption, did_you_mean
from sparsekit.core.text import listed
from sparsekit.experiments.plan.axes import Axis, Cell, Point, axes_with, axis_of
from sparsekit.experiments.plan.metrics import EXACT_RATE, STATS, Measure, find_measure
from sparsekit.experiments.plan.varying import Entrant, points
from sparsekit.experiments.store.header import Header
from sparsekit.experiments.store.records import FAILURES, SKIPPED, Record
from sparsekit.experiments.summary.intervals import paired
from sparsekit.experiments.summary.markup import TextTable
from sparsekit.experiments.summary.tables import (
    Row,
    Sheet,
    Summary,
    solvers_across,
    summary_table,
)
from sparsekit.experiments.summary.tally import BEATS_TRUTH, COUNTED, EXACT, JUDGED, Tally

_VERBS = {"error": "raised", "timeout": "timed out", "crash": "crashed", SKIPPED: "was skipped"}


class Totals(Summary):
    """How each solver did in each cell of a sweep. Iterating over it gives `rows`.

    Attributes:
        settings: The design, signal, seed and so on that all trials share.
        shown: The names of the metrics that tables and plots show unless others are asked for.
        baseline: A solver that `rows` and tables give paired differences from, if any.
        skips: Why some solvers or cells were left out.
        n_done: How many solves have a record, with every metric that the sweep asked for.
        n_planned: How many there will be when the sweep is complete.
    """

    def __init__(self, header: Header, records: Callable[[], Iterable[Record]]) -> None:
        self.header, self.settings = header, header.shared
        self.shown: list[str] = header.plan["metric"]
        self.baseline: str | None = None
        self.skips: list[str] = []
        self.n_done = self.n_planned = 0
        self._records, self._wanted = records, list(header.metrics)
        self._entrants: dict[Entrant, None] = {}
        self._metrics: dict[str, bool | None] = {}
        self._stats: set[str] = set()
        self._cells: dict[Cell, dict[str, Tally]] = {}
        self._mishaps: Counter[tuple[str, str]] = Counter()
        self._first_mishap: dict[tuple[str, str], tuple[Cell, int, str]] = {}
        self.include(header)

    def include(self, header: Header) -> None:
        """Make room for the solvers and metrics of another run of the same experiment."""
        self._entrants |= dict.fromkeys(header.lineup)
        self._metrics |= header.metrics
        self.shown = list(dict.fromkeys(self.shown + header.plan["metric"]))

    def has(self, cell: Cell, trial: int, solver: str) -> bool:
        """Say whether a solve is done."""
        tally = self._cells.get(cell, {}).get(solver)
        return tally is not None and tally.has(trial, self._wanted)

    def add(self, record: Record) -> None:
        """Count a solve. Of one that was counted before, only new metrics count."""
        tallies, trial = self._cells.setdefault(record.cell, {}), record.trial
        tally = tallies.get(record.solver)
        if tally is None:
            tally = tallies[record.solver] = Tally()
        was_done = tally.has(trial, self._wanted)
        if not tally.has(trial):
            tally.add(record)
            self._stats.update(record.stats or ())
            if record.status in FAILURES or record.status == SKIPPED:
                self._note(record, f"{record.solver} {_VERBS[record.status]}", record.error)
        for name, value in (record.metrics or {}).items():
            error = value if isinstance(value, str) else None
            if tally.add_metric(trial, name, None if isinstance(value, str) else value) and error:
                self._note(record, f"The metric {name} failed for {record.solver}", error)
        self.n_done += tally.has(trial, self._wanted) - was_done

    def _note(self, record: Record, what: str, error: str | None) -> None:
        kind, example = (record.solver, what), (record.cell, record.trial, error or "")
        self._mishaps[kind] += 1
        self._first_mishap[kind] = min(self._first_mishap.get(kind, example), example)

    @property
    def failures(self) -> list[str]:
        return [
            f"{kind[1]} in {self._mishaps[kind]:,} of its trials, first in trial {trial} of "
            f"({cell.describe()}): {error}"
            for kind, (cell, trial, error) in sorted(self._first_mishap.items())
        ]

    @property
    def records(self) -> list[dict[str, Any]]:
        """One dictionary per solver and trial. With a run file, they are read from there."""
        distinct: dict[tuple[Cell, int, str], Record] = {}
        for record in self._records():
            first = distinct.setdefault(record[:3], record)
            if record.metrics:
                merged = record.metrics | (first.metrics or {})
                distinct[record[:3]] = first._replace(metrics=merged)
        return [distinct[key].to_dict() for key in sorted(distinct)]

    @property
    def solvers(self) -> list[str]:
        """The solvers, as rows name them."""
        return list(dict.fromkeys(each.solver for each in self._lineup()))

    def _lineup(self) -> list[Entrant]:
        """Return the entrants. Merged runs may have varied one solver's options differently."""
        varied: dict[str, set[str]] = {}
        for solver, options, _ in self._entrants:
            varied.setdefault(solver, set()).update(dict(options))
        full = {each for each in self._entrants if len(each.options) == len(varied[each.solver])}
        labels = {each.label for each in full}
        return [
            each if each in full else Entrant(f"{each.label} (fixed)", (), each.label)
            for each in self._entrants
            if each in full or each.label not in labels
        ]

    def solver_axes(self) -> dict[Axis, list[float]]:
        """Return the values of each solver's option that varies."""
        values: dict[Axis, set[float]] = {}
        for field, value in (pair for each in self._lineup() for pair in each.options):
            values.setdefault(axis_of(field), set()).add(value)
        return {axis: sorted(each) for axis, each in values.items()}

    @property
    def axes(self) -> list[Axis]:
        """What the rows' cells are set by, whether or not it varies."""
        return axes_with(self.header.further) + list(self.solver_axes())

    def planned_axes(self) -> dict[Axis, list[float]]:
        """Return the values that the first run's plan gave each axis."""
        plan = self.header.plan
        return {axis: (plan | plan["vary"])[axis.option] for axis in self.axes}

    def places(self) -> Iterator[tuple[Cell, Point, dict[str, Tally]]]:
        """Yield each cell at each value of the solvers' options, with the tallies by solver.

        A solver appears at every value of the others' options, although it ran only once.
        """
        lineup, fields = self._lineup(), [each.field for each in axes_with(self.header.further)]
        present = [
            (point, [each for each in lineup if each.is_at(point)])
            for point in points(self.solver_axes())
        ]
        for cell in sorted(self._cells, key=lambda cell: [*map(cell.to_dict().get, fields)]):
            counted = {label: tally for label, tally in self._cells[cell].items() if tally.trials}
            for point, entrants in present:
                ran = (each for each in entrants if each.label in counted)
                yield cell, point, {each.solver: counted[each.label] for each in ran}

    def _rows(self) -> Iterator[tuple[Row, Tally, dict[str, Tally]]]:
        further, shared = self._further_keys(), self.header.columns
        for cell, point, tallies in self.places():
            place = cell.to_dict() | dict(point)
            ceiling = _ceiling(list(self._cells[cell].values()))
            for solver, tally in tallies.items():
                row = {"solver": solver, **place, **tally.summary(further), "ceiling": ceiling}
                yield row | shared, tally, tallies

    def _further_keys(self) -> list[str]:
        return [*self._metrics, *(STATS + name for name in sorted(self._stats))]

    def __iter__(self) -> Iterator[Row]:
        if self.baseline is not None:
            return iter(self.paired(self.baseline))
        return (row for row, _, _ in self._rows())

    def paired(self, baseline: str) -> list[Row]:
        """Return `rows` with each exact rate's `difference` from a baseline's, on shared trials.

        `difference_low` and `difference_high` are its 95% interval. All three are None for the
        baseline itself, and where it did not run.
        """
        check_baseline(baseline, self.solvers)
        rows, columns = [], ("difference", "difference_low", "difference_high")
        for row, tally, tallies in self._rows():
            rival = None if row["solver"] == baseline else tallies.get(baseline)
            difference = dict(zip(columns, _difference(tally, rival), strict=True))
            rows.append(row | {"baseline": baseline} | difference)
        return rows

    def measures(self) -> list[Measure]:
        """Return those of the `shown` metrics that the rows have so far."""
        found = (find_measure(name, self._metrics) for name in self.shown)
        keys = self._further_keys()
        return [each for each in found if each.key in keys or not each.key.startswith(STATS)]

    def sheet(self, metric: str | None = None) -> Sheet:
        """Return the rows, each with the 95% `band` of one metric: by default the first shown."""
        measure = find_measure(metric or (*self.shown, EXACT_RATE.name)[0], self._metrics)
        self.check_reported([measure.name])
        rows = [row | {"band": tally.interval(measure.key)} for row, tally, _ in self._rows()]
        return Sheet(rows, self.axes, measure)

    def check_reported(self, names: Iterable[str]) -> None:
        """Refuse a stat that no solver has reported, which cannot be known before they run."""
        known = [STATS + name for name in sorted(self._stats)]
        for name in names:
            if name.startswith(STATS) and name not in known:
                raise InvalidOption(
                    f"No solver reported {name}. They reported {listed(known) or 'no number'}."
                )

    def to_pandas(self, *, trials: bool = False) -> Any:
        """Return `rows` as a DataFrame, or with `trials` the `records`."""
        import pandas

        return pandas.json_normalize(self.records) if trials else super().to_pandas()

    def table(self) -> TextTable:
        return summary_table(self.rows, self.axes, self.measures())

    def paper_tables(self, metric: str | None = None) -> list[TextTable]:
        names = [metric] if metric else self.shown or [EXACT_RATE.name]
        return [solvers_across(self.sheet(name)) for name in names]


def check_baseline(baseline: str, solvers: list[str]) -> None:
    """Refuse a baseline that is not one of the solvers."""
    if baseline not in solvers:
        raise InvalidOption(
            f"The baseline {baseline!r} is not one of the solvers: {', '.join(solvers)}."
            f"{did_you_mean(baseline, solvers)}"
        )


def _ceiling(tallies: list[Tally]) -> float | None:
    """Return the share of trials in which no solver fitted better than the truth."""
    length = max(map(len, tallies))
    seen = np.bitwise_or.reduce([tally.flags(length) for tally in tallies])
    judged = int(np.count_nonzero(seen & JUDGED))
    # A trial in which every solver failed has no verdict, and nothing beat the truth in it.
    counted, beaten = (int(np.count_nonzero(seen & flag)) for flag in (COUNTED, BEATS_TRUTH))
    return (counted - beaten) / counted if judged else None


def _difference(tally: Tally, baseline: Tally | None) -> tuple[float | None, ...]:
    if baseline is None:
        return None, None, None
    ours, theirs = tally.flags(len(tally)), baseline.flags(len(tally))
    shared = (ours & theirs & COUNTED) != 0
    if not shared.any():
        return None, None, None
    ours, theirs = ours[shared] & EXACT, theirs[shared] & EXACT
    wins, losses = int((ours > theirs).sum()), int((ours < theirs).sum())
    return (wins - losses) / len(ours), *paired(wins, losses, len(ours))
