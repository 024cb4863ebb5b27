"""One call of a solver under the binomial or the Poisson family."""

from collections.abc import Iterator, Sized
from time import perf_counter

import numpy as np

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.model.choice import ModelChoice, Undeclared
from sparsekit.core.model.criterion import count_chosen
from sparsekit.core.model.prior import ABOUT_AS_LIKELY, DECISIVE
from sparsekit.core.outcomes.moves import Moves
from sparsekit.core.outcomes.outcome import OutcomeFit
from sparsekit.core.outcomes.poisson import NegativeBinomial, Poisson
from sparsekit.core.outcomes.standard import Reported, StandardOutcome
from sparsekit.core.problem import NO_COLUMNS, Problem
from sparsekit.core.solving import remarks
from sparsekit.core.solving.answers import run_checked
from sparsekit.core.solving.copies import unused_copies
from sparsekit.core.solving.result import Result
from sparsekit.core.solving.solver import Estimate, SizeTried, Solver
from sparsekit.core.solving.status import Status

_RULE = "most probable size (Laplace evidence with a multiplicity penalty)"
_MOST_CHECKED = 24  # Swaps that are refitted to see whether they are substitutes.


def solve_outcome(
    solver: Solver,
    declared: Problem,
    problem: Problem,
    rng: np.random.Generator,
    refit: bool,
    started: float,
) -> Result:
    """Solve `problem`, which is the user's `declared` one with its family settled."""
    may_learn = may_learn_intercept(problem)
    learns = may_learn and solver.capabilities.learns_model
    form = StandardOutcome(problem.derive(intercept=learns or bool(problem.intercept)), started)
    estimate = _estimate(solver, form, rng)
    chosen, columns, notes = np.asarray(estimate.support), form.standard.columns, list[str]()
    substitutes, null = {}, form.refitted(form.outcome.empty)
    if refit or learns or estimate.coef is None:
        found = _fitted(form, estimate)
        has_rivals = not isinstance(estimate.rivals, Sized) or len(estimate.rivals)
        chosen, reported = found.support, form.refitted(found)
        substitutes = _substitutes(form, found) if refit and has_rivals else {}
        if learns and (plain := _without_intercept(problem, columns[chosen])):
            reported, null = plain
        notes += _on_fit(found, reported, learns, may_learn and not learns)
    else:
        reported = form.as_given(chosen, estimate.coef[chosen])
    support = columns[chosen]
    coef = np.zeros(problem.n_features)
    coef[np.append(support, problem.keep)] = reported.values
    status, twins = _status(form, estimate, chosen), unused_copies(form.standard, support)
    notes = [
        *remarks.on_family(declared, problem),
        *notes,
        *estimate.notes,
        *remarks.on_status(solver, declared, status),
    ]
    return Result(
        support=np.sort(support),
        coef=coef,
        kept=problem.keep,
        coding=problem.coding,
        intercept=reported.intercept,
        scores=form.standard.in_user_columns(_scores(form, estimate, chosen, reported)),
        powers=None,
        noise_std=None,
        explained=max(0.0, 1 - reported.deviance / null.deviance) if null.deviance else 0.0,
        status=status,
        family=str(problem.family),
        target_levels=problem.target_levels,
        noise_model="gaussian",
        outliers=NO_COLUMNS,
        solver=solver.label,
        k_rule="given" if problem.k is not None else estimate.stats.get("k_rule", _RULE),
        path=[
            SizeTried(each.k, each.cost - estimate.sizes[0].cost, columns[each.support])
            for each in estimate.sizes
        ],
        twins=twins,
        substitutes={j: others for j, others in substitutes.items() if j not in twins},
        remarks=notes,
        feature_names=problem.names,
        stats={**estimate.stats, "deviance": reported.deviance},
        seconds=perf_counter() - started,
    )


def may_learn_intercept(problem: Problem) -> bool:
    """Say whether it is undeclared, and no column is constant.

    Unlike a linear outcome, non-negative amplitudes do not rule it out: η is not 0 at a y of 0.
    """
    return ModelChoice(problem, Undeclared(problem.intercept is None, False)).learns_intercept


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


def _without_intercept(problem: Problem, support: Indices) -> tuple[Reported, Reported] | None:
    """Return the fit and the null fit without an intercept, unless the data call for one."""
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
    return form.refitted(fits[1]), form.refitted(form.outcome.empty)


def _status(form: StandardOutcome, estimate: Estimate, support: Indices) -> Status:
    problem = form.problem
    if estimate.status in (Status.ITERATION_LIMIT, Status.TIME_LIMIT):
        return estimate.status
    if problem.k is not None and count_chosen(problem, support) < problem.k:
        return Status.STALLED if len(support) else Status.NOTHING_TO_FIT
    return estimate.status


def _scores(
    form: StandardOutcome, estimate: Estimate, support: Indices, reported: Reported
) -> Array:
    if estimate.scores is not None:
        return estimate.scores
    scores = np.zeros(form.problem.n_features)
    scores[support] = np.abs(reported.values[: len(support)] / form.units[support])
    return scores


def _substitutes(form: StandardOutcome, fit: OutcomeFit) -> dict[int, list[int]]:
    """Map each chosen column to those that fit about as well in its place, best first."""
    outcome, columns, found = form.outcome, form.standard.columns, dict[int, list[int]]()
    bar = fit.objective + ABOUT_AS_LIKELY
    for _, place, column in Moves(outcome, fit).swaps[:_MOST_CHECKED]:
        if outcome.changed(fit, np.array([place]), np.array([column]), bar).objective < bar:
            found.setdefault(int(columns[fit.support[place]]), []).append(int(columns[column]))
    return dict(sorted(found.items()))


def _on_fit(fit: OutcomeFit, reported: Reported, learns: bool, lacks: bool) -> Iterator[str]:
    family = fit.observed.family
    if learns and reported.intercept and len(reported.values):
        yield remarks.LEARNED_INTERCEPT
    if lacks:
        along = fit.mode.curvatures @ fit.design
        free = fit.mode.curvatures.sum() - along @ fit.covariance @ along
        if fit.mode.slopes.sum() ** 2 > DECISIVE * free:
            yield "The residuals have an offset, " + remarks.LEFT_OUT.format("intercept=True")
    if reported.is_shrunk:
        yield (
            "The columns separate some or all of the outcomes, so the likelihood has no maximum. A "
            "Gaussian prior keeps the coefficients finite; trust their signs more than their sizes."
        )
    if isinstance(family, NegativeBinomial):
        plain = fit.observed._replace(family=Poisson())
        if plain.deviance(fit.mode.eta) - fit.observed.deviance(fit.mode.eta) > DECISIVE:
            yield (
                f"The counts are overdispersed, with a variance near μ + "
                f"{family.overdispersion:.2g}·{family.term}, so columns were weighed by a negative "
                "binomial likelihood."
            )
