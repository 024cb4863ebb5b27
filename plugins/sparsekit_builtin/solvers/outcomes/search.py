"""The schedule of `auto` and `best-subset` under a family."""

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.outcomes.swapping import Swapping
from sparsekit_builtin.solvers.search.budget import Budget


def search_outcome(outcome: tk.Outcome, budget: Budget, rng: np.random.Generator) -> sk.Estimate:
    """Select forward, and then swap."""
    swapping = Swapping(outcome, budget)
    swapping.polish(swapping.incumbent.best)
    status = sk.Status.CONVERGED if budget.left > 0 else sk.Status.ITERATION_LIMIT
    return swapping.incumbent.estimate(status=status)
