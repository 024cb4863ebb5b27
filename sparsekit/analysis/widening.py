"""Trade the most probable support for a larger one that predicts better.

Where many columns each carry much the same signal, as genes do, no one of them is needed. The most
probable support is then tiny, while a prediction gains from averaging over more of them.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from sparsekit.analysis.validation import cross_validate
from sparsekit.core.model.criterion import count_chosen
from sparsekit.core.problem import Problem
from sparsekit.core.solving.result import Result
from sparsekit.core.solving.solver import Solver
from sparsekit.core.solving.status import Status
from sparsekit.facade import solve

_FOLDS = 5
_FEWEST_OF_A_CLASS = 2 * _FOLDS  # Two held-out rows a fold, on average.


def widened(
    problem: Problem, found: Result, solver: str | Solver, seed: Any, refit: bool
) -> Result:
    """Return a support of 2√n if it has the lower held-out log loss on a yes/no outcome.

    `found` is the answer with k unknown. It stands unless X is wide and the solver weighed sizes.
    """
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
    n = int(np.count_nonzero(weights))
    rarer = min(np.count_nonzero(weights * (problem.y == each)) for each in (0, 1))
    is_open = len(found.path) and found.status is not Status.INTERRUPTED
    if not is_open or problem.n_features <= n or rarer < _FEWEST_OF_A_CLASS:
        return found

    def loss(k: int | None) -> float:
        held_out = cross_validate(
            problem.replace(k=k), solver, folds=_FOLDS, seed=seed, refit=refit
        )
        chances = np.where(problem.y, held_out.predictions, 1 - held_out.predictions)
        return float(-weights @ np.log(chances + 1 / n))  # No one row can decide.

    k = min(round(2 * n**0.5), n // 3, problem.n_candidates)
    if k <= count_chosen(problem, found.support) or loss(k) >= loss(None):
        return found
    return replace(
        solve(problem.replace(k=k), solver, seed=seed, refit=refit), k_rule="cross-validation"
    )
