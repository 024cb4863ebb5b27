"""Many right-hand sides, each with its own support, sharing the work on X."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.matrix.forms import prepare
from sparsekit.core.parallel import in_processes
from sparsekit.core.problem import Problem
from sparsekit.core.solving.batch_result import BatchResult
from sparsekit.core.solving.details import final_status
from sparsekit.core.solving.repeats import without_repeats
from sparsekit.core.solving.reporting import coefficients
from sparsekit.core.solving.seeds import make_rng, shared_seed
from sparsekit.core.solving.solve import find, has_nothing_to_fit, solve_with, standardized_for
from sparsekit.core.solving.solver import Solver
from sparsekit.core.solving.status import Status


class _Block(NamedTuple):
    """The answers for some vectors, end to end, in the user's columns and units."""

    counts: Indices
    columns: Indices
    values: Array
    intercept: Array
    statuses: Sequence[Status]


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
    from scipy.sparse import csc_array

    started, seed = perf_counter(), shared_seed(seed)
    if problem.y.ndim == 1:
        problem = problem.derive(y=problem.snapshots)
    problem, progress = without_repeats(solver.assume(problem))[0], progress or _ignore
    problem = problem.derive(design=prepare(problem.design))
    blocks: list[_Block] = []
    for block in _solved_together(solver, problem, seed, refit):
        blocks.append(block)
        progress(len(block.statuses))
    left = range(sum(len(block.statuses) for block in blocks), problem.n_snapshots)
    for block in in_processes(partial(_solved_alone, solver, problem, seed, refit), left):
        blocks.append(block)
        progress(1)
    counts, columns, values, intercept = (
        np.concatenate(each) for each in list(zip(*blocks, strict=True))[:-1]
    )
    shape = problem.n_features, problem.n_snapshots
    values = values.astype(complex if problem.is_complex else float, copy=False)
    coef = csc_array((values, columns, np.append(0, counts.cumsum())), shape)
    coef.eliminate_zeros()
    coef.sort_indices()
    return BatchResult(
        sparse_coef=coef,
        intercept=intercept if intercept.imag.any() else intercept.real,
        kept=problem.keep,
        statuses=list(chain.from_iterable(block.statuses for block in blocks)),
        solver=solver.label,
        feature_names=problem.names,
        seconds=perf_counter() - started,
    )


def _ignore(count: int) -> None:
    pass


def _solved_together(solver: Solver, problem: Problem, seed: Any, refit: bool) -> Iterator[_Block]:
    """Yield the blocks of the solver's own `run_each`, which covers the first vectors or none."""
    takes_groups = problem.groups is None or solver.capabilities.groups
    if type(solver).run_each is Solver.run_each or not (takes_groups and problem.is_least_squares):
        return
    standard, done = standardized_for(solver, problem, like=first_vector(problem)), 0
    if has_nothing_to_fit(standard.problem):
        return
    for block in solver.run_each(standard.problem, make_rng(seed), refit):
        count, used = len(block.statuses), block.columns >= 0
        counts, chosen = np.count_nonzero(used, axis=1), block.columns[used]
        columns, values = standard.columns[chosen], block.values[used] * standard.coef_units[chosen]
        intercept = np.zeros(count)
        if problem.intercept or len(problem.keep):
            coef, n_kept = np.zeros((problem.n_features, count), values.dtype), len(problem.keep)
            coef[columns, used.nonzero()[0]] = values
            offsets, kept_values = standard.covariates(None, coef, slice(done, done + count))
            ends = counts.cumsum().repeat(n_kept)
            columns = np.insert(columns, ends, np.tile(problem.keep, count))
            values = np.insert(values, ends, kept_values.T.ravel())
            counts, intercept = counts + n_kept, intercept + offsets
        done += count
        yield _Block(counts, columns, values, intercept, block.statuses)


def _solved_alone(solver: Solver, problem: Problem, seed: Any, refit: bool, index: int) -> _Block:
    """Return one vector's answer, as `solve` would find it."""
    single = problem.derive(y=problem.y[:, index], n_snapshots=1)
    if single.is_linear:
        found = find(solver, single, seed, perf_counter())
        columns, values, intercept = coefficients(found, refit)
        status = final_status(found.standard.problem, found.answer)
    else:
        result = solve_with(solver, single, seed, refit)
        columns = result.coef.nonzero()[0]
        values, intercept, status = result.coef[columns], result.intercept, result.status
    return _Block(np.array([len(columns)]), columns, values, np.array([intercept]), [status])
