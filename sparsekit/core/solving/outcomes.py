"""One call of a solver under the binomial or the Poisson family."""

import numpy as np

from sparsekit.core.arrays import Indices
from sparsekit.core.model.prior import DECISIVE
from sparsekit.core.outcomes.outcome import OutcomeFit
from sparsekit.core.outcomes.standard import StandardOutcome, may_learn_intercept
from sparsekit.core.problem import NO_COLUMNS, Problem
from sparsekit.core.solving.answers import run_checked
from sparsekit.core.solving.outcome_reporting import FoundOutcome, OutcomeDetails
from sparsekit.core.solving.result import Result
from sparsekit.core.solving.solver import Estimate, Solver
from sparsekit.core.solving.status import Status


def solve_outcome(
    solver: Solver,
    declared: Problem,
    problem: Problem,
    rng: np.random.Generator,
    refit: bool,
    started: float,
) -> Result:
    """Solve `problem`, which is the user's `declared` one with its family settled."""
    learns = solver.capabilities.learns_model and may_learn_intercept(problem)
    form = StandardOutcome(problem.derive(intercept=learns or bool(problem.intercept)), started)
    estimate = _estimate(solver, form, rng)
    chosen, fit, final_form = np.asarray(estimate.support), None, form
    if refit or learns or estimate.coef is None:
        fit = _fitted(form, estimate)
        chosen = fit.support
        plain = _without_intercept(problem, form.standard.columns[chosen]) if learns else None
        final_form, final_fit = plain or (form, fit)
        reported = final_form.refitted(final_fit)
    else:
        reported = form.as_given(chosen, estimate.coef[chosen])
    support, coef = form.standard.columns[chosen], np.zeros(problem.n_features)
    coef[np.append(support, problem.keep)] = reported.values
    found = FoundOutcome(problem, form, estimate, chosen, fit, final_form, reported)
    return OutcomeDetails(solver, declared, found, refit).result(
        support=np.sort(support),
        coef=coef,
        intercept=reported.intercept,
        family=str(problem.family),
        target_levels=problem.target_levels,
    )


def _estimate(solver: Solver, form: StandardOutcome, rng: np.random.Generator) -> Estimate:
    problem, y = form.problem, form.outcome.observed.y
    is_flat = form.original.intercept and y.min() == y.max()
    if problem.k == 0 or 0 in problem.matrix.shape or is_flat:
        return Estimate(support=NO_COLUMNS, status=Status.NOTHING_TO_FIT)
    return run_checked(solver, problem, rng)


def _fitted(form: StandardOutcome, estimate: Estimate) -> OutcomeFit:
    outcome, support = form.outcome, np.asarray(estimate.support)
    start = None if estimate.coef is None else estimate.coef[support]
    fit = outcome.without_zeros(outcome.learned(outcome.fit(support, start)))
    return outcome.narrowed().learned(fit) if outcome.is_luck(fit) else fit


def _without_intercept(
    problem: Problem, support: Indices
) -> tuple[StandardOutcome, OutcomeFit] | None:
    """Return the support's problem and fit without an intercept, unless the data call for one."""
    columns, keep = np.append(support, problem.keep), np.arange(len(problem.keep)) + len(support)
    if not len(columns):  # The model would have nothing left to fit the mean with.
        return None
    matrix = problem.matrix.select(columns)
    small = problem.derive(matrix=matrix, design=None, keep=keep, k=None, groups=None)
    with_it, form = (StandardOutcome(small.derive(intercept=each)) for each in (True, False))
    if min(form.problem.n_features, with_it.problem.n_features) < len(support):
        return None
    fits = [
        each.outcome.learned(each.outcome.fit(np.arange(len(support)))) for each in (with_it, form)
    ]
    if fits[1].objective - fits[0].objective > DECISIVE:
        return None
    return form, fits[1]
