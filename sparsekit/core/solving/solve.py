"""One call of a solver: everything that happens before and after its own method."""

from time import perf_counter
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.problem import NO_COLUMNS, Problem, StandardProblem
from sparsekit.core.solving import target
from sparsekit.core.solving.answers import run_checked
from sparsekit.core.solving.copies import with_copies_counted
from sparsekit.core.solving.found import Found
from sparsekit.core.solving.incumbent import Incumbent
from sparsekit.core.solving.off_grid import off_the_grid
from sparsekit.core.solving.outcomes import solve_outcome
from sparsekit.core.solving.repeats import without_repeats
from sparsekit.core.solving.reporting import result_of
from sparsekit.core.solving.result import Result
from sparsekit.core.solving.seeds import make_rng
from sparsekit.core.solving.selection import Answer, select
from sparsekit.core.solving.sizing import solve_for_unknown_k
from sparsekit.core.solving.solver import Estimate, Solver
from sparsekit.core.solving.standardize import Standardized
from sparsekit.core.solving.status import Status
from sparsekit.core.solving.suspicion import under_model
from sparsekit.core.solving.watch import Watch, searching
from sparsekit.core.subsets.fit import fit_support


def solve_with(solver: Solver, problem: Problem, seed: Any, refit: bool) -> Result:
    """Solve a problem that the solver is known to accept."""
    started = perf_counter()
    if not (assumed := solver.assume(problem)).is_linear:
        return solve_outcome(solver, problem, assumed, make_rng(seed), refit, started)
    distinct, notes = without_repeats(assumed)
    return result_of(solver, problem, find(solver, distinct, seed, started), refit, notes)


def solve_watched(solver: Solver, problem: Problem, seed: Any, refit: bool) -> Result:
    """Solve with progress shown if it takes long. Ctrl-C then gives the best answer so far."""
    with Watch(f"Solving with {solver.name}") as watch:
        try:
            return solve_with(solver, problem, seed, refit)
        except KeyboardInterrupt:
            if not (drafts := watch.salvage()) or watch.standard is None:
                raise
        work = watch.standard.problem
        best = Incumbent(work)
        for support, values in drafts:
            coef = None if values is None or work.n_bands > 1 else _spread(work, support, values)
            best.offer(select(work, Estimate(support=support, coef=coef)).fit, with_subsets=False)
        fit = best.fit if len(best.fit.support) else select(work, Estimate(support=support)).fit
        answer = Answer(Estimate(support=fit.support, status=Status.INTERRUPTED), fit)
        return result_of(solver, problem, Found(watch.standard, answer), refit)


def _spread(problem: Problem, support: Indices, values: Array) -> Array:
    coef = np.zeros((problem.n_features, *values.shape[1:]), values.dtype)
    coef[support] = values
    return coef


def find(solver: Solver, problem: Problem, seed: Any, started: float) -> Found:
    """Return a solver's answer under the declared model, or under the one that is learned."""

    def search(squares: Problem) -> Found:
        standard = standardized_for(solver, squares, started)
        searching(standard)
        answer = find_answer(solver, standard.problem, make_rng(seed))
        found = Found(standard, with_copies_counted(standard, standard.problem, answer))
        if problem.coordinates is not None:
            return Found(*off_the_grid(*found.reported()[:2]))
        return found

    if problem.atoms:  # The search for sources fits its own model of the noise.
        return search(problem)
    return under_model(search, problem, solver.capabilities.learns_model)


def standardized_for(
    solver: Solver, problem: Problem, started: float | None = None, like: Problem | None = None
) -> Standardized:
    """Return the standard form that this solver asks for, on problems `like` this one."""
    able = solver.capabilities_for(like or problem)
    return Standardized(
        problem,
        raw_columns=able.raw_columns,
        all_rows=not able.any_matrix,
        raw_y=like is not None,
        started=started,
    )


def find_answer(solver: Solver, problem: StandardProblem, rng: np.random.Generator) -> Answer:
    """Return a solver's fitted answer to a standardised problem."""
    if has_nothing_to_fit(problem) or _points_away(problem):
        return Answer(Estimate(status=Status.NOTHING_TO_FIT), fit_support(problem, NO_COLUMNS))
    if problem.max_residual is not None:
        return target.solve_to_target(solver, problem, rng)
    if problem.k is None:
        return solve_for_unknown_k(solver, problem, rng)
    return select(problem, run_checked(solver, problem, rng))


def has_nothing_to_fit(problem: Problem) -> bool:
    """Say whether the empty support is the only answer."""
    return problem.k == 0 or 0 in problem.matrix.shape or not problem.y_energy


def _points_away(problem: Problem) -> bool:
    """Say whether amplitudes have one sign while every column correlates with the other."""
    if not problem.sign or problem.n_bands > 1:
        return False
    return bool((problem.sign * problem.matrix.correlate(problem.y).real).max() <= 0)
