"""Read run files back: as comparisons, and as the problem of one trial."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from sparsekit.core.errors import InvalidOption
from sparsekit.core.text import listed
from sparsekit.experiments.plan.axes import AXES, Cell
from sparsekit.experiments.plan.scenario import Scenario
from sparsekit.experiments.plan.settings import make_scenario
from sparsekit.experiments.store.records import Record
from sparsekit.experiments.store.run_file import SHARED_SETTINGS, matrix_digest, read_run
from sparsekit.experiments.summary.totals import Totals
from sparsekit.registry import Registry

T = TypeVar("T", bound=Totals)


def sum_runs(kind: type[T], paths: Sequence[str | Path], solvers: Sequence[str] | None) -> list[T]:
    """Sum up run files, as one `kind` of totals for each experiment in them."""
    comparisons: dict[str, T] = {}
    for scenario, entry in _entries(paths, solvers):
        if isinstance(entry, Record):
            comparisons[scenario].add(entry)
            continue
        records = partial(_records, paths, solvers, scenario)
        comparison = comparisons.setdefault(scenario, kind(entry["plan"], [], records))
        comparison.solvers = list(dict.fromkeys(comparison.solvers + entry["plan"]["solvers"]))
    known = list(dict.fromkeys(name for each in comparisons.values() for name in each.solvers))
    for name in solvers or ():
        if name not in known:
            raise InvalidOption(f"No file has the solver {name!r}. They have {listed(known)}.")
    for comparison in comparisons.values():
        comparison.n_planned = comparison.n_done
    return [each for each in comparisons.values() if each.n_done]


def _entries(
    paths: Sequence[str | Path], solvers: Sequence[str] | None
) -> Iterator[tuple[str, dict[str, Any] | Record]]:
    scenario = ""
    for path in paths:
        for entry in read_run(path):
            if isinstance(entry, dict):
                scenario = repr([entry.get("matrix"), *map(entry["plan"].get, SHARED_SETTINGS)])
            if isinstance(entry, dict) or solvers is None or entry.solver in solvers:
                yield scenario, entry


def _records(
    paths: Sequence[str | Path], solvers: Sequence[str] | None, wanted: str
) -> Iterator[Record]:
    for scenario, entry in _entries(paths, solvers):
        if scenario == wanted and isinstance(entry, Record):
            yield entry


def find_trial(
    path: str | Path, trial: int, given: Mapping[str, Any], registry: Registry
) -> tuple[Scenario, Cell, list[Record]]:
    """Return what regenerates a stored trial, and its records. `given` picks the cell by axes."""
    wanted = {
        axis.field: axis.parse(given[axis.option])
        for axis in AXES
        if given.get(axis.option) is not None
    }
    header: dict[str, Any] = {}
    records = []
    for entry in read_run(path):
        if isinstance(entry, dict):
            header = entry
        elif entry.trial == trial and all(
            getattr(entry.cell, field) in values for field, values in wanted.items()
        ):
            records.append(entry)
    if not records:
        raise InvalidOption(f"{path} has no trial {trial}{' in that cell' if wanted else ''}.")
    for axis in AXES:
        values = sorted({getattr(record.cell, axis.field) for record in records})
        if len(values) > 1:
            choices = listed([f"{value:.10g}" for value in values])
            raise InvalidOption(f"{path} has several cells. Choose --{axis.option}: {choices}.")
    scenario = make_scenario(header["plan"], registry)
    if matrix_digest(scenario) != header.get("matrix"):
        raise InvalidOption(f"The matrix of {scenario.design.label} has changed since the run.")
    return scenario, records[0].cell, records
