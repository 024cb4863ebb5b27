"""Read run files back as totals."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from sparsekit.core.errors import InvalidOption
from sparsekit.core.text import listed
from sparsekit.experiments.store.header import Header
from sparsekit.experiments.store.records import Record
from sparsekit.experiments.store.run_file import read_run
from sparsekit.experiments.summary.totals import Totals

T = TypeVar("T", bound=Totals)


def sum_runs(kind: type[T], paths: Sequence[str | Path], solvers: Sequence[str] | None) -> list[T]:
    """Sum up run files, as one `kind` of totals for each experiment in them."""
    experiments: dict[str, T] = {}
    known: dict[str, None] = {}
    for experiment, entry in _entries(paths, solvers, known):
        if isinstance(entry, Record):
            experiments[experiment].add(entry)
            continue
        if experiment not in experiments:  # No metric is wanted: whatever is stored counts.
            records = partial(_records, paths, solvers, experiment)
            experiments[experiment] = kind(entry._replace(metrics={}), records)
        experiments[experiment].include(entry)
    for name in solvers or ():
        if name not in known:
            raise InvalidOption(f"No file has the solver {name!r}. They have {listed([*known])}.")
    for totals in experiments.values():
        totals.n_planned = totals.n_done
        totals.shown = [measure.name for measure in totals.measures()]
    return [each for each in experiments.values() if each.n_done]


def _entries(
    paths: Sequence[str | Path], solvers: Sequence[str] | None, known: dict[str, None]
) -> Iterator[tuple[str, Header | Record]]:
    """Yield what concerns `solvers`, with its experiment. `known` collects every solver's names."""
    experiment, labels = "", set()
    for path in paths:
        for entry in read_run(path):
            if isinstance(entry, Record):
                if entry.solver in labels:
                    yield experiment, entry
                continue
            known |= {name: None for each in entry.lineup for name in (each.solver, each.label)}
            lineup = [
                each
                for each in entry.lineup
                if solvers is None or each.solver in solvers or each.label in solvers
            ]
            experiment = entry.experiment
            labels |= {each.label for each in lineup}
            yield experiment, entry._replace(lineup=lineup)


def _records(
    paths: Sequence[str | Path], solvers: Sequence[str] | None, wanted: str
) -> Iterator[Record]:
    for experiment, entry in _entries(paths, solvers, {}):
        if experiment == wanted and isinstance(entry, Record):
            yield entry
