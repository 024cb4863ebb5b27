"""Turn an answer into a `Result`, with its coefficients in the user's columns and units."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices, row_sizes
from sparsekit.core.problem import Problem
from sparsekit.core.solving.copies import first_copies
from sparsekit.core.solving.details import LinearDetails
from sparsekit.core.solving.found import Found
from sparsekit.core.solving.off_grid import reported_locations
from sparsekit.core.solving.result import Result
from sparsekit.core.solving.selection import Answer, whole_groups
from sparsekit.core.solving.solver import Solver


def result_of(
    solver: Solver, declared: Problem, found: Found, refit: bool, notes: Sequence[str] = ()
) -> Result:
    """Return a result with its support and coefficients. The rest is found when it is read."""
    original = found.standard.original
    fitted, values, intercept = coefficients(found, refit)
    support = fitted[: len(fitted) - len(original.keep)]
    details = LinearDetails(solver, declared, found, refit, notes, support)
    if original.is_covariance:
        values = _source_sizes(original, fitted, values, details.powers)
    coef = np.zeros((original.n_features, *values.shape[1:]), np.promote_types(values.dtype, float))
    coef[fitted] = values
    return details.result(
        support=support,
        coef=coef.swapaxes(0, 1) if coef.ndim == 3 else coef,
        intercept=intercept,
        family="gaussian",
        target_levels=declared.target_levels,
        **reported_locations(original, found.answer.estimate.sources),
    )


def coefficients(found: Found, refit: bool) -> tuple[Indices, Array, Any]:
    """Return the user's chosen and then kept columns, their coefficients, and the intercept."""
    standard, keep = found.standard, found.standard.original.keep
    support, values = _reported_coef(standard.problem, found.answer, refit)
    values = standard.in_user_units(support, values)
    support, values = first_copies(standard, standard.columns[support], values)
    intercept, kept_values = standard.covariates(support, values)
    if len(keep):
        return np.append(support, keep), np.concatenate([values, kept_values]), intercept
    return support, values, intercept


def _reported_coef(problem: Problem, answer: Answer, refit: bool) -> tuple[Indices, Array]:
    """Return the support and its coefficients: the refitted ones, or the solver's own."""
    estimate, coef = answer.estimate, answer.estimate.coef
    if answer.solved and (refit or coef is None):
        return answer.solved.support, answer.solved.coef
    if coef is None:
        return answer.fit.support, answer.fit.coef
    own = row_sizes(coef).nonzero()[0] if estimate.is_sparse else estimate.support
    if not refit and problem.k is None and own is not None:
        # The solver's answer stands whole, with any columns that a refit would not need.
        support = whole_groups(problem, np.asarray(own))
        return support, coef[support]
    support = answer.fit.support
    # With more columns than rows, least squares is arbitrary and a solver's prior knows better.
    undetermined = len(support) * problem.n_bands > problem.n_measurements
    if refit and not (undetermined and problem.amplitudes == "any"):
        return support, answer.fit.coef
    return support, coef[support]


def _source_sizes(problem: Problem, support: Indices, values: Array, powers: Array | None) -> Array:
    """Return each source's root mean square, which is all that a covariance determines."""
    flat = values.reshape(len(values), problem.n_bands * problem.y.shape[1])
    sizes = row_sizes(flat) / np.sqrt(flat.shape[1])
    if powers is None:
        return np.asarray(sizes)
    return np.where(powers[support] > 0, np.sqrt(powers[support]), sizes)
