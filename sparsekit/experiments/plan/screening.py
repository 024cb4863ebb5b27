"""Find out, before a sweep starts, which solver can run in which cell."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.problem import Problem
from sparsekit.experiments.plan.axes import Cell
from sparsekit.experiments.plan.scenario import check_cell
from sparsekit.experiments.plan.settings import Plan


class Screening(NamedTuple):
    """What will run, and a sentence for each reason why the rest will not."""

    runnable: dict[Cell, tuple[str, ...]]
    skips: list[str]


def screen(plan: Plan, cells: Iterable[Cell]) -> Screening:
    """Sort out cells that are no valid problem, and solvers that object."""
    scenario = plan.scenario

    @lru_cache(maxsize=1)  # Cells of one shape follow each other.
    def blank(n_measurements: int, n_features: int) -> Problem:
        X = scenario.matrix(Cell(n_measurements, n_features, 0, 0, 1), np.random.default_rng(0))
        return Problem(X, X[:, 0], amplitudes=scenario.signal.amplitudes, normalize=False)

    def stand_in(cell: Cell) -> Problem:
        check_cell(cell)
        problem = blank(cell.n_measurements, cell.n_features)
        if cell.n_snapshots > 1:
            y = np.broadcast_to(problem.y[:, None], (cell.n_measurements, cell.n_snapshots))
            problem = problem.replace(y=y, n_snapshots=cell.n_snapshots)
        k = problem.check_k(cell.k)
        return problem.replace(
            k=None if "k" in scenario.hide else k,
            noise_std=None if "noise" in scenario.hide else cell.noise_std,
        )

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


def _some(cells: list[Cell]) -> str:
    count = "the cell" if len(cells) == 1 else f"{len(cells):,} cells, such as"
    return f"{count} ({cells[0].describe()})"
