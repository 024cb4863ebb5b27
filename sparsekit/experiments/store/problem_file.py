"""Write one planted problem, with its truth, as an .npz file that `sparsekit solve` reads."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from sparsekit.experiments.plan.axes import Cell
from sparsekit.experiments.plan.scenario import Scenario
from sparsekit.io.dataset.load import DECLARED
from sparsekit.io.output import atomic_write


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
