"""Meet `max_residual` with as few columns as a solver can find."""

from bisect import bisect_left
from dataclasses import replace
from functools import partial

import numpy as np

from sparsekit.core.arrays import column_energies, row_sizes
from sparsekit.core.model.criterion import count_chosen
from sparsekit.core.problem import NO_COLUMNS, Problem, StandardProblem
from sparsekit.core.solving.answers import run_checked
from sparsekit.core.solving.selection import Answer, select, whole_groups
from sparsekit.core.solving.solver import Estimate, Solver
from sparsekit.core.solving.status import Status
from sparsekit.core.subsets.elimination import eliminate
from sparsekit.core.subsets.fit import Fit, fit_support

RULE = "the fewest columns found that meet max_residual"


def meets_target(problem: Problem, fit: Fit) -> bool:
    """Say whether every vector's residual is within `max_residual`, or is rounding error."""
    assert problem.max_residual is not None
    worst = fit.rss if fit.residual.ndim == 1 else column_energies(fit.residual).max()
    return bool(fit.exact or worst**0.5 <= problem.max_residual)


def target_status(problem: Problem, answer: Answer) -> Status:
    """Return the status of an answer to a problem with a target."""
    if not meets_target(problem, answer.fit):
        return Status.TARGET_MISSED
    if not len(answer.fit.support):
        return Status.NOTHING_TO_FIT
    return Status.TIME_LIMIT if answer.estimate.status is Status.TIME_LIMIT else Status.CONVERGED


def solve_to_target(solver: Solver, problem: StandardProblem, rng: np.random.Generator) -> Answer:
    """Double k until the target is met, and then lower it until one less fails."""
    if meets_target(problem, empty := fit_support(problem, NO_COLUMNS)):
        return Answer(Estimate(), empty)
    if solver.capabilities_for(problem).max_residual:
        return select(problem, run_checked(solver, problem, rng))

    def at_size(k: int) -> Answer:
        sized = problem.replace(k=k, max_residual=None)
        estimate = run_checked(solver, sized, rng)
        fit = select(sized, estimate).fit
        # A solver's own coefficients may be shrunk, and it is the refit that meets the target.
        return Answer(replace(estimate, coef=None, support=None, fit=None), fit)

    most = problem.k or problem.n_candidates
    if problem.alphabet is None and problem.groups is None:
        most = min(most, problem.n_measurements)
    too_few, k = 0, 1
    best = last = at_size(k)
    while k < most and not meets_target(problem, best.fit):
        too_few, k = k, min(2 * k, most)
        last = at_size(k)
        best = min(last, best, key=lambda answer: answer.fit.rss)
    fit = _completed(problem, best.fit, most)
    if not meets_target(problem, fit):
        return Answer(best.estimate, fit)

    best, is_near = Answer(best.estimate, _pruned(problem, fit)), True
    while (enough := count_chosen(problem, best.fit.support)) > too_few + 1:
        # Pruning usually leaves the right size, which a failure just below it confirms at once.
        k = enough - 1 if is_near else (too_few + enough) // 2
        last, is_near = at_size(k), not is_near
        if meets_target(problem, last.fit):
            best = Answer(last.estimate, _pruned(problem, last.fit))
        else:
            too_few = k
    return Answer(replace(best.estimate, status=last.estimate.status), best.fit)


def _completed(problem: StandardProblem, fit: Fit, most: int) -> Fit:
    """Add the most correlated columns to an answer that stopped short, while they help."""
    while not meets_target(problem, fit) and count_chosen(problem, fit.support) < most:
        correlations = problem.matrix.unit().correlate(fit.residual)
        if problem.sign:
            correlations = np.maximum(problem.sign * correlations.real, 0)
        strengths = row_sizes(correlations)
        strengths[fit.support] = -1
        support = whole_groups(problem, np.union1d(fit.support, [strengths.argmax()]))
        if (larger := fit_support(problem, support)).rss >= fit.rss:
            break
        fit = larger
    return fit


def _pruned(problem: StandardProblem, fit: Fit) -> Fit:
    """Return the last fit that meets the target as the least useful columns are dropped."""
    smaller = [step.support for step in eliminate(problem.replace(amplitudes="any"), fit)][1:]
    refit = partial(fit_support, problem)
    count = bisect_left(smaller, True, key=lambda each: not meets_target(problem, refit(each)))
    return refit(smaller[count - 1]) if count else fit
