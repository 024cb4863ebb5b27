"""The result of a sweep."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from sparsekit.core.errors import InvalidOption, did_you_mean
from sparsekit.experiments.plan.axes import Cell
from sparsekit.experiments.store.records import FAILURES, SKIPPED, Record
from sparsekit.experiments.summary.intervals import paired
from sparsekit.experiments.summary.tables import Row, Summary, TextTable, summary_table
from sparsekit.experiments.summary.tally import BEATS_TRUTH, COUNTED, EXACT, JUDGED, Tally


class Totals(Summary):
    """How each solver did in each cell of a sweep. Iterating over it gives `rows`.

    Attributes:
        settings: The design, signal, seed and hidden facts that all trials share.
        solvers: The solvers' labels.
        skips: Why some solvers or cells were left out.
        n_done: How many solves have a record.
        n_planned: How many there will be when the sweep is complete.
    """

    def __init__(
        self,
        settings: dict[str, Any],
        solvers: Iterable[str],
        records: Callable[[], Iterable[Record]],
    ) -> None:
        self.settings = {name: settings[name] for name in ("design", "signal", "seed", "hide")}
        self.solvers = list(solvers)
        self.skips: list[str] = []
        self.n_done = self.n_planned = 0
        self._records = records
        self._cells: dict[Cell, dict[str, Tally]] = {}
        self._mishaps: Counter[tuple[str, str]] = Counter()
        self._first_mishap: dict[tuple[str, str], Record] = {}

    def has(self, cell: Cell, trial: int, solver: str) -> bool:
        """Say whether a solve has been counted."""
        tally = self._cells.get(cell, {}).get(solver)
        return tally is not None and tally.has(trial)

    def add(self, record: Record) -> None:
        """Count a solve, unless it has been counted before."""
        tallies = self._cells.setdefault(record.cell, {})
        tally = tallies.get(record.solver)
        if tally is None:
            tally = tallies[record.solver] = Tally()
            if record.solver not in self.solvers:
                self.solvers.append(record.solver)
        elif tally.has(record.trial):
            return
        tally.add(record)
        self.n_done += 1
        if record.status in FAILURES or record.status == SKIPPED:
            kind = record.solver, record.status
            self._mishaps[kind] += 1
            self._first_mishap[kind] = min(self._first_mishap.get(kind, record), record)

    @property
    def records(self) -> list[dict[str, Any]]:
        """One dictionary per solver and trial. With a run file, they are read from there."""
        distinct = {record[:3]: record for record in self._records()}
        return [distinct[key].to_dict() for key in sorted(distinct)]

    def __iter__(self) -> Iterator[Row]:
        for cell in sorted(self._cells):
            tallies = self._cells[cell]
            shared = {"ceiling": _ceiling(list(tallies.values())), **self.scenario_columns()}
            for solver in self.solvers:
                if solver in tallies and tallies[solver].trials:
                    yield {
                        "solver": solver,
                        **cell._asdict(),
                        **tallies[solver].summary(),
                        **shared,
                    }

    def scenario_columns(self) -> Row:
        """Return the columns that all rows have in common."""
        return self.settings | {"hide": ",".join(self.settings["hide"])}

    def paired(self, baseline: str) -> list[Row]:
        """Return `rows` with each exact rate's `difference` from a baseline's, on shared trials.

        `difference_low` and `difference_high` are its 95% interval. All three are None for the
        baseline itself, and where it did not run.
        """
        check_baseline(baseline, self.solvers)
        rows = self.rows
        for row in rows:
            tallies = self._cells[Cell(*(row[field] for field in Cell._fields))]
            rival = None if row["solver"] == baseline else tallies.get(baseline)
            columns = "difference", "difference_low", "difference_high"
            row["baseline"] = baseline
            row.update(zip(columns, _difference(tallies[row["solver"]], rival), strict=True))
        return rows

    @property
    def failures(self) -> list[str]:
        verbs = {"error": "raised", "timeout": "timed out", "crash": "crashed"}
        return [
            f"{solver} {verbs.get(status, 'was skipped')} in {self._mishaps[solver, status]:,} of "
            f"its trials, first in trial {first.trial} of ({first.cell.describe()}): {first.error}"
            for (solver, status), first in sorted(self._first_mishap.items())
        ]

    def to_pandas(self, *, trials: bool = False) -> Any:
        """Return `rows` as a DataFrame, or with `trials` the `records`."""
        import pandas

        return pandas.DataFrame(self.records if trials else self.rows)

    def table(self) -> TextTable:
        return summary_table(self.rows)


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
