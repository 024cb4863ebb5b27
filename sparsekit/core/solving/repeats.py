"""Rows that were listed more than once confirm nothing."""

import numpy as np

from sparsekit.core.matrix.twins import first_listings
from sparsekit.core.problem import Problem
from sparsekit.core.text import counted


def without_repeats(problem: Problem) -> tuple[Problem, list[str]]:
    """Return the problem with each row counted once, and a note if that changes anything.

    Left in, the copies would pass for spare rows that confirm a support which only interpolates.
    With k given there is no size to choose, so the RSS stays that of all rows: the first listing
    takes the weight of its copies.
    """
    if (
        not (problem.has_own_rows and problem.is_linear)
        or problem.noise_cov is not None
        or problem.max_residual is not None
    ):
        return problem, []
    if (first := first_listings(problem.matrix, problem.y)) is None:
        return problem, []
    if problem.k is not None:  # Rows that measured nothing, such as empty pools, do no harm then.
        first = np.where(problem.snapshots.any(axis=1), first, np.arange(len(first)))
    given = np.ones(len(first)) if problem.weights is None else problem.weights
    weights, used = np.zeros(len(first)), np.count_nonzero(given)
    (np.maximum if problem.k is None else np.add).at(weights, first, given)
    if not (n_copies := used - np.count_nonzero(weights)):
        return problem, []
    if problem.k is not None:
        weights *= 1 - n_copies / used  # So that a declared noise level still applies.
    note = f"Left out of the count of measurements: {counted(int(n_copies), 'row')} that repeat"
    return problem.derive(weights=weights), [f"{note}{'s' * int(n_copies == 1)} another exactly."]
