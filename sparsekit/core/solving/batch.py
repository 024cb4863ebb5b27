"""Many right-hand sides, each with its own support, sharing the work on X."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, check_size
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.matrix.forms import prepare
from sparsekit.core.problem import Problem
from sparsekit.core.solving.repeats import without_repeats
from sparsekit.core.solving.result import BatchResult
from sparsekit.core.solving.solve import (
    coefficients,
    final_status,
    find,
    has_nothing_to_fit,
    make_rng,
    solve_with,
    standardized_for,
)
from sparsekit.core.solving.solver import BatchEstimate, Solver
from sparsekit.core.solving.standardize import Standardized
from sparsekit.core.solving.status import Status


def first_vector(problem: Problem) -> Problem:
    """Return the single-vector problem that stands for each of the separate ones."""
    if problem.is_covariance or problem.n_bands > 1:
        raise InvalidProblem("solve_each needs the vectors themselves and one dictionary.")
    single = problem.derive(y=problem.snapshots[:, 0], n_snapshots=1)
    single.check_k(problem.k)
    return single


def solve_each_with(
    solver: Solver, problem: Problem, seed: Any, refit: bool, progress: Callable[[int], Any] | None
) -> BatchResult:
    """Solve for each column of y with a solver that is known to accept one of them."""
    started = perf_counter()
    problem = problem.derive(y=problem.snapshots)
    problem, progress = without_repeats(solver.assume(problem))[0], progress or _ignore
    problem = problem.derive(design=prepare(problem.design))
    check_size("coef", (problem.n_features, problem.n_snapshots))
    standard = standardized_for(solver, problem, like=first_vector(problem))
    work = standard.problem
    # One row per vector keeps each answer together in memory; `coef` is its transpose.
    rows = np.zeros((problem.n_snapshots, problem.n_features), work.y.dtype)
    statuses: list[Status] = []
    takes_groups = work.groups is None or solver.capabilities.groups
    if not has_nothing_to_fit(work) and takes_groups and problem.is_least_squares:
        for block in solver.run_each(work, make_rng(seed), refit):
            _write_block(standard, block, rows[len(statuses) :])
            statuses += block.statuses
            progress(len(block.statuses))
    intercept = np.zeros(len(rows), rows.dtype)
    if done := len(statuses):
        intercept[:done], kept_values = standard.covariates(None, rows[:done].T)
        rows[:done, problem.keep] = kept_values.T
    for index in range(done, len(rows)):
        single = problem.derive(y=problem.y[:, index], n_snapshots=1)
        if single.is_linear:
            found = find(solver, single, seed, perf_counter())
            columns, values, intercept[index] = coefficients(found, refit)
            rows[index, columns] = values
            statuses.append(final_status(found.standard.problem, found.answer))
        else:
            result = solve_with(solver, single, seed, refit)
            rows[index], intercept[index] = result.coef, result.intercept
            statuses.append(result.status)
        progress(1)
    return BatchResult(
        coef=rows.T,
        intercept=intercept if intercept.imag.any() else intercept.real,
        kept=problem.keep,
        statuses=statuses,
        solver=solver.label,
        feature_names=problem.names,
        seconds=perf_counter() - started,
    )


def _ignore(count: int) -> None:
    pass


def _write_block(standard: Standardized, block: BatchEstimate, rows: Array) -> None:
    """Write a block's coefficients into the first of `rows`, in the user's columns and units."""
    used = block.columns >= 0
    starts = rows.shape[1] * np.arange(len(used))
    places = standard.columns[block.columns] + starts[:, None]
    rows.ravel()[places[used]] = (block.values * standard.coef_units[block.columns])[used]
