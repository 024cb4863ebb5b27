"""Read run files back: as totals, and as the problem of one trial."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from sparsekit.core.errors import InvalidOption
from sparsekit.core.text import listed
from sparsekit.experiments.plan.axes import AXES, Cell, axes_with, axis_of
from sparsekit.experiments.plan.scenario import Scenario
from sparsekit.experiments.plan.settings import make_scenario
from sparsekit.experiments.plan.varying import assignments
from sparsekit.experiments.store.header import Header, matrix_digest
from sparsekit.experiments.store.records import Record
from sparsekit.experiments.store.run_file import read_run
from sparsekit.experiments.summary.totals import Totals
from sparsekit.registry import Registry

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


def find_trial(
    path: str | Path, trial: int, given: Mapping[str, Any], registry: Registry
) -> tuple[Scenario, Cell, list[Record]]:
    """Return what regenerates a stored trial, and its records. `given` picks the cell by axes."""
    texts = {axis.field: given.get(axis.option) for axis in AXES}
    texts |= assignments(given.get("vary") or ())
    wanted = {name: axis_of(name).parse(text) for name, text in texts.items() if text is not None}
    records: dict[tuple[Cell, str], Record] = {}
    for entry in read_run(path):
        if isinstance(entry, Header):
            header = entry
        elif entry.trial == trial and all(
            entry.cell.to_dict().get(field) in values for field, values in wanted.items()
        ):
            records.setdefault((entry.cell, entry.solver), entry)
    if not records:
        raise InvalidOption(f"{path} has no trial {trial}{' in that cell' if wanted else ''}.")
    cells = {cell: cell.to_dict() for cell, _ in records}
    for axis in axes_with(sorted({field for cell in cells for field, _ in cell.further})):
        values: set[Any] = {place.get(axis.field) for place in cells.values()}
        if len(values) > 1:
            option = f"--{axis.option}" if axis in AXES else f"--vary {axis.field}=VALUE"
            choices = listed([f"{value:.10g}" for value in sorted(values - {None})])
            raise InvalidOption(f"{path} has several cells. Choose {option}: {choices}.")
    scenario = make_scenario(header.plan, registry)
    if matrix_digest(scenario) != header.matrix:
        raise InvalidOption(f"The matrix of {scenario.design.label} has changed since the run.")
    return scenario, next(iter(cells)), list(records.values())
