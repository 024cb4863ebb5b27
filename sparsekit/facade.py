"""`solve` and `solve_each`, with solvers looked up by name."""

from collections.abc import Callable
from typing import Any

from sparsekit.core.errors import IncompatibleSolver, InvalidOption
from sparsekit.core.problem import Problem, checked_problem
from sparsekit.core.solving.batch import first_vector, solve_each_with
from sparsekit.core.solving.batch_result import BatchResult
from sparsekit.core.solving.result import Result
from sparsekit.core.solving.solve import solve_watched
from sparsekit.core.solving.solver import Solver
from sparsekit.registry import Registry, default_registry


def solve(
    problem: Problem,
    solver: str | Solver = "auto",
    *,
    seed: Any = 0,
    refit: bool = True,
    registry: Registry | None = None,
) -> Result:
    """Find the support of a problem.

    After two seconds a terminal or notebook shows the fit so far, and Ctrl-C returns it.

    Args:
        problem: The data, and what is known about the answer.
        solver: A name, a name with options such as "rls:n_subsets=50", or a `Solver`.
        seed: Fixes every random choice.
        refit: Re-estimate the coefficients on the support under the amplitude constraint, and
            look for substitutes. False keeps the solver's own coefficients.
        registry: Where names are looked up; by default, among the installed plugins.
    """
    return solve_watched(accepting(solver, problem, registry), problem, seed, refit)


def solve_each(
    problem: Problem,
    solver: str | Solver = "auto",
    *,
    seed: Any = 0,
    refit: bool = True,
    registry: Registry | None = None,
    progress: Callable[[int], Any] | None = None,
) -> BatchResult:
    """Find a separate support for each column of `problem.y`.

    The arguments are those of `solve`. `progress` is called with each count of vectors finished.
    """
    chosen = accepting(solver, first_vector(checked_problem(problem)), registry)
    return solve_each_with(chosen, problem, seed, refit, progress)


def accepting(spec: str | Solver, problem: Problem, registry: Registry | None = None) -> Solver:
    """Return the solver, or say why it cannot take the problem and which ones can."""
    catalog = (registry or default_registry()).solvers
    solver = catalog.create(spec)
    objection = solver.objection(checked_problem(problem))
    if objection is None:
        return solver
    able = []
    for name in catalog:
        try:
            if catalog.create(name).objection(problem) is None:
                able.append(name)
        except InvalidOption:  # It has an option without a default.
            continue
    advice = f" Solvers that can: {', '.join(able)}." if able else ""
    if problem.is_joint and not (solver.capabilities.snapshots and problem.is_least_squares):
        advice += " For a separate support per column of y, use solve_each (--each)."
    raise IncompatibleSolver(f"{solver.label} {objection}.{advice}")
