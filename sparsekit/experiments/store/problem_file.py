"""One planted problem: found again from a run file, and written as `sparsekit solve` reads it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sparsekit.core.errors import InvalidOption
from sparsekit.core.text import listed
from sparsekit.experiments.plan.axes import AXES, Cell, axes_with, axis_of
from sparsekit.experiments.plan.scenario import Scenario
from sparsekit.experiments.plan.settings import make_scenario
from sparsekit.experiments.plan.varying import assignments
from sparsekit.experiments.store.header import Header, matrix_digest
from sparsekit.experiments.store.records import Record
from sparsekit.experiments.store.run_file import read_run
from sparsekit.io.dataset.load import DECLARED
from sparsekit.io.output import atomic_write
from sparsekit.registry import Registry


def write_problem(
    path: str | Path, scenario: Scenario, cell: Cell, trial: int, *, force: bool = False
) -> None:
    """Write the instance that `compare` gives its solvers in this trial."""
    instance = scenario.instance(cell, trial)
    problem = instance.problem
    arrays: dict[str, Any] = {
        "X": problem.matrix.dense(),
        "y": problem.y,
        **{name: getattr(problem, name) for name in DECLARED},
        "true_support": instance.support,
        "true_coef": instance.coef,
        "settings": json.dumps({**scenario.settings(), **cell.to_dict(), "trial": trial}),
    }
    with atomic_write(path, force=force) as draft:
        np.savez(draft, **{name: value for name, value in arrays.items() if value is not None})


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
