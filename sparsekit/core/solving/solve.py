"""One call of a solver: everything that happens before and after its own method."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.core.arrays import Array, Indices, row_sizes
from sparsekit.core.errors import InvalidOption
from sparsekit.core.model.choice import name_of_noise
from sparsekit.core.model.criterion import RULE, count_chosen, noise_level
from sparsekit.core.model.misfit import UNLIKELY, chance_of_misfit
from sparsekit.core.problem import NO_COLUMNS, Problem, StandardProblem
from sparsekit.core.solving import remarks, target
from sparsekit.core.solving.answers import run_checked
from sparsekit.core.solving.copies import first_copies, unused_copies, with_copies_counted
from sparsekit.core.solving.incumbent import Incumbent
from sparsekit.core.solving.off_grid import off_the_grid, reported_locations
from sparsekit.core.solving.outcomes import solve_outcome
from sparsekit.core.solving.repeats import without_repeats
from sparsekit.core.solving.result import Result
from sparsekit.core.solving.rounds import Found, under_model
from sparsekit.core.solving.selection import Answer, contributions, scores_of, select, whole_groups
from sparsekit.core.solving.sizing import solve_for_unknown_k
from sparsekit.core.solving.solver import Estimate, SizeTried, Solver
from sparsekit.core.solving.standardize import Standardized
from sparsekit.core.solving.status import Status
from sparsekit.core.solving.substitutes import find_substitutes
from sparsekit.core.solving.watch import Watch, report, searching
from sparsekit.core.subsets.fit import Fit, fit_support


def make_rng(seed: Any) -> np.random.Generator:
    """Return the generator that a solver draws from."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise InvalidOption(f"seed is {seed!r}; it must be a whole number, 0 or more.") from error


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
        report(standard.problem, answer.fit.support, answer.fit.coef, answer.fit.rss, is_best=True)
        answer = with_copies_counted(standard, standard.problem, answer)
        if problem.coordinates is not None:
            standard, answer = off_the_grid(standard, answer)
        return Found(standard, answer)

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


def _reported_coef(problem: Problem, answer: Answer, refit: bool) -> tuple[Indices, Array]:
    """Return the support and its coefficients: the refitted ones, or the solver's own."""
    estimate, support = answer.estimate, answer.fit.support
    # With more columns than rows, least squares is arbitrary and a solver's prior knows better.
    undetermined = len(support) * problem.n_bands > problem.n_measurements
    if estimate.coef is None or (refit and not (undetermined and problem.amplitudes == "any")):
        return support, answer.fit.coef
    own = row_sizes(estimate.coef).nonzero()[0] if estimate.is_sparse else estimate.support
    if not refit and problem.k is None and own is not None:
        # The solver's answer stands whole, with any columns that a refit would not need.
        support = whole_groups(problem, np.asarray(own))
    return support, estimate.coef[support]


def coefficients(found: Found, refit: bool) -> tuple[Indices, Array, Any]:
    """Return the user's chosen and then kept columns, their coefficients, and the intercept."""
    standard, keep = found.standard, found.standard.original.keep
    support, values = _reported_coef(standard.problem, found.answer, refit)
    values = (values.T * standard.coef_units[support]).T
    support, values = first_copies(standard, standard.columns[support], values)
    intercept, kept_values = standard.covariates(support, values)
    if len(keep):
        return np.append(support, keep), np.concatenate([values, kept_values]), intercept
    return support, values, intercept


def final_status(problem: Problem, answer: Answer) -> Status:
    """Return the solver's status, unless the fit shows something that matters more."""
    if problem.max_residual is not None:
        return target.target_status(problem, answer)
    status, fit = answer.estimate.status, answer.fit
    if status in (Status.NOTHING_TO_FIT, Status.INTERRUPTED):
        return status
    # Wrong amplitudes exhaust a search, but an exhausted search also leaves a poor fit, so there
    # it takes far stronger evidence to blame the model.
    capped = status in (Status.ITERATION_LIMIT, Status.TIME_LIMIT)
    if chance_of_misfit(problem, fit) < (1e-15 if capped else UNLIKELY):
        return Status.MISFIT
    if capped:
        return status
    if problem.k is not None and count_chosen(problem, fit.support) < problem.k:
        if not len(fit.support):
            return Status.NOTHING_TO_FIT
        return Status.EXACT_FIT if fit.exact else Status.STALLED
    return status


def result_of(
    solver: Solver, declared: Problem, found: Found, refit: bool, notes: Sequence[str] = ()
) -> Result:
    """Return an answer in the user's columns and units, with every reason for doubt."""
    standard, answer, regression = found
    problem, estimate, fit = standard.problem, answer.estimate, answer.fit
    original, columns, tried = standard.original, standard.columns, estimate.sizes
    fitted, values, intercept = coefficients(found, refit)
    support = fitted[: len(fitted) - len(original.keep)]
    twins = unused_copies(standard, support)
    outliers = NO_COLUMNS if regression is None else regression.outliers

    powers = None
    if estimate.powers is not None:
        powers = standard.in_user_columns(estimate.powers * standard.coef_units**2)
    noise = problem.noise_std
    if noise is None:
        noise = noise_level(problem, fit) if estimate.noise_std is None else estimate.noise_std
    status = final_status(problem, answer)
    is_sound = refit and status is not Status.MISFIT  # Under a wrong model any column would do.
    is_sound &= status is not Status.INTERRUPTED
    is_sound &= estimate.sources is None  # A source's neighbours on the grid are no rivals.
    substitutes = find_substitutes(problem, fit, _rivals(answer)) if is_sound else {}
    return Result(
        support=support,
        coef=_full_coef(original, fitted, values, powers),
        kept=original.keep,
        coding=original.coding,
        intercept=intercept,
        **reported_locations(original, estimate.sources),
        scores=standard.in_user_columns(_scores(problem, estimate, fit)),
        powers=powers,
        noise_std=original.noise_std or (None if noise is None else noise * standard.y_unit),
        explained=1 - fit.rss / problem.y_energy if problem.y_energy else 0.0,
        status=status,
        family="gaussian",
        target_levels=declared.target_levels,
        noise_model=_noise_model(found),
        outliers=outliers if original.rows is None else original.rows[outliers],
        solver=solver.label,
        k_rule=_k_rule(original, estimate),
        path=[
            SizeTried(each.k, each.cost - tried[0].cost, columns[each.support]) for each in tried
        ],
        twins=twins,
        substitutes={
            int(columns[column]): columns[others].tolist()
            for column, others in substitutes.items()
            if columns[column] not in twins
        },
        remarks=[
            *declared.remarks,
            *notes,
            *remarks.on_linear_outcome(declared, fit),
            *remarks.on_model(solver, declared, found),
            *estimate.notes,
            *remarks.on_fit(problem, fit),
            *remarks.on_knee(problem, fit),
            *remarks.on_status(solver, declared, status),
        ],
        feature_names=original.names,
        stats=dict(estimate.stats),
        seconds=perf_counter() - problem.started,
    )


def _noise_model(found: Found) -> str:
    if found.regression is not None:
        return name_of_noise(found.regression.model)
    sources = found.answer.estimate.sources
    return "autocorrelated" if sources and sources.is_autocorrelated else "gaussian"


def _rivals(answer: Answer) -> ArrayLike | None:
    """Return the solver's shortlist, unless it was drawn up for another support than the answer."""
    estimate, fit = answer.estimate, answer.fit
    meant = estimate.fit.support if estimate.fit else estimate.support
    return estimate.rivals if np.asarray(meant).tolist() == fit.support.tolist() else None


def _k_rule(original: Problem, estimate: Estimate) -> str:
    if original.max_residual is not None:
        return target.RULE
    if original.k is not None:
        return "given"
    return RULE if estimate.sizes else str(estimate.stats.get("k_rule", "the solver's own rule"))


def _scores(problem: Problem, estimate: Estimate, fit: Fit) -> Array:
    scores = scores_of(problem, estimate)
    if scores is None:
        scores = np.zeros(problem.n_features)
        scores[fit.support] = contributions(problem, fit.coef, fit.support)
    return scores


def _full_coef(problem: Problem, support: Indices, values: Array, powers: Array | None) -> Array:
    if problem.is_covariance:
        flat = values.reshape(len(values), problem.n_bands * problem.y.shape[1])
        values = row_sizes(flat) / np.sqrt(flat.shape[1])
        if powers is not None:
            values = np.where(powers[support] > 0, np.sqrt(powers[support]), values)
    coef = np.zeros((problem.n_features, *values.shape[1:]), np.result_type(values, float))
    coef[support] = values
    return coef.swapaxes(0, 1) if coef.ndim == 3 else coef
