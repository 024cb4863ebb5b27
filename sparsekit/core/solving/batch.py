"""Many right-hand sides, each with its own support, sharing the work on X."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, check_size, energy, frozen
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.problem import Problem
from sparsekit.core.solving.copies import first_copies, with_copies_counted
from sparsekit.core.solving.repeats import without_repeats
from sparsekit.core.solving.result import BatchResult
from sparsekit.core.solving.solve import (
    final_status,
    find_answer,
    has_nothing_to_fit,
    make_rng,
    reported_coef,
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
    problem, progress = without_repeats(solver.assume(problem))[0], progress or _ignore
    problem = problem.derive(y=problem.snapshots)
    check_size("coef", (problem.n_features, problem.n_snapshots))
    standard = standardized_for(solver, problem, like=first_vector(problem))
    work = standard.problem
    # One row per vector keeps each answer together in memory; `coef` is its transpose.
    rows = np.zeros((problem.n_snapshots, problem.n_features), work.y.dtype)
    statuses: list[Status] = []
    if not has_nothing_to_fit(work) and (work.groups is None or solver.capabilities.groups):
        for block in solver.run_each(work, make_rng(seed), refit):
            _write_block(standard, block, rows[len(statuses) :])
            statuses += block.statuses
            progress(len(block.statuses))
    for index in range(len(statuses), len(rows)):
        statuses.append(_solve_one(solver, standard, work.y[:, index], rows[index], seed, refit))
        progress(1)
    intercept, kept_values = standard.covariates(None, rows.T)
    rows[:, problem.keep] = kept_values.T
    return BatchResult(
        coef=rows.T,
        intercept=np.zeros(len(rows)) + intercept,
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


def _solve_one(
    solver: Solver, standard: Standardized, y: Array, row: Array, seed: Any, refit: bool
) -> Status:
    """Write one vector's coefficients into `row`, as `solve` would find them."""
    work = standard.problem
    unit = (energy(y) ** 0.5 or 1.0) if work.alphabet is None else 1.0
    noise = None if work.noise_std is None else work.noise_std / unit
    single = work.replace(
        y=frozen(y / unit), noise_std=noise, n_snapshots=1, started=perf_counter()
    )
    answer = find_answer(solver, single, make_rng(seed))
    answer = with_copies_counted(standard, single, answer)
    support, values = reported_coef(single, answer, refit)
    values = values * unit * standard.coef_units[support]
    columns, values, _ = first_copies(standard, standard.columns[support], values)
    row[columns] = values
    return final_status(single, answer)
