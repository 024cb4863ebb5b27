"""Find out, before a sweep starts, which solver can run in which cell."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.notices import note
from sparsekit.core.problem import Problem
from sparsekit.experiments.plan.axes import Cell
from sparsekit.experiments.plan.plan import Plan
from sparsekit.experiments.plan.scenario import check_cell


class Screening(NamedTuple):
    """What will run, and a sentence for each reason why the rest will not."""

    runnable: dict[Cell, tuple[str, ...]]
    skips: list[str]


def screen(plan: Plan, cells: Iterable[Cell]) -> Screening:
    """Sort out cells that are no valid problem, and solvers that object."""
    rng = np.random.default_rng(0)
    matrices: dict[tuple[int, int, str], Array] = {}

    def stand_in(cell: Cell) -> Problem:
        """Return a problem of the cell's kind. Cells in a row with one design share its matrix."""
        check_cell(cell, plan.scenario.design.is_dense)
        key = *cell[:2], plan.scenario.generators(cell.further)[0].label
        if key not in matrices:
            matrices.clear()
            matrices[key] = plan.scenario.matrix(cell, rng)
        return plan.scenario.plant(matrices[key], cell, rng).problem

    runnable: dict[Cell, tuple[str, ...]] = {}
    invalid: dict[Cell, str] = {}
    objected: dict[tuple[str, str], list[Cell]] = {}
    for cell in cells:
        try:
            problem = stand_in(cell)
        except (InvalidProblem, InvalidOption) as error:
            invalid[cell] = str(error)
            continue
        for label, solver in plan.solvers.items():
            if objection := solver.objection(problem):
                objected.setdefault((label, objection), []).append(cell)
            else:
                runnable[cell] = (*runnable.get(cell, ()), label)

    skips = [
        f"Skipped {label} in {_some(where)}: it {objection}."
        for (label, objection), where in objected.items()
    ]
    if invalid:
        skips.append(f"Skipped {_some(list(invalid))}: {next(iter(invalid.values()))}")
    return Screening(runnable, skips)


def report_skips(skips: Sequence[str], *, can_run: bool) -> None:
    """Tell the user what is left out, as an error if that is everything."""
    if not can_run:
        raise InvalidProblem(" ".join(["Nothing can run.", *skips]))
    for skip in skips:
        note(skip)


def _some(cells: list[Cell]) -> str:
    count = "the cell" if len(cells) == 1 else f"{len(cells):,} cells, such as"
    return f"{count} ({cells[0].describe()})"
