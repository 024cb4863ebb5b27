"""Decide whether the textbook model will do, and where to start if it may not."""

from sparsekit.core.matrix.forms import prepare
from sparsekit.core.model.choice import Undeclared
from sparsekit.core.model.leverage import has_wild_entry
from sparsekit.core.model.prior import DECISIVE
from sparsekit.core.model.symptoms import SUSPECT, Symptoms, symptoms_of
from sparsekit.core.problem import Problem
from sparsekit.core.solving.found import Found, Search
from sparsekit.core.solving.rounds import Rounds
from sparsekit.core.subsets.fit import EXACT

_LARGEST_REGRESSION = 2**28  # Multiply-adds for one step, beside a search that takes only products.


def under_model(search: Search, problem: Problem, learns: bool) -> Found:
    """Return the answer of `search` under the declared model or, if it `learns`, the likeliest."""
    undeclared = Undeclared.of(problem) if learns else Undeclared(False, False)
    if problem.is_least_squares and not any(undeclared):
        return search(problem)
    signs = symptoms_of(problem.y.real)
    if not problem.is_least_squares:
        return _in_rounds(search, problem, undeclared, signs)
    if problem.matrix.is_large:
        return _with_few_searches(search, problem, undeclared, signs)
    if _is_suspect(undeclared, signs) or (undeclared.noise and has_wild_entry(problem.matrix)):
        return _in_rounds(search, problem, undeclared, signs)
    return _least_squares_first(search, problem, undeclared)


def _least_squares_first(search: Search, problem: Problem, undeclared: Undeclared) -> Found:
    """Search by least squares, and go on only if the residual casts doubt on that."""
    found = search(problem).reported()
    fit = found.answer.fit
    if fit.exact or not len(fit.residual):
        return found
    if _is_suspect(undeclared, symptoms_of(found.standard.in_user_rows(fit.residual), fit.columns)):
        return Rounds(search, problem, undeclared).after(found)
    return found


def _in_rounds(search: Search, problem: Problem, undeclared: Undeclared, signs: Symptoms) -> Found:
    """Fit the model and the support in turn: from y alone if it has outliers, or least squares."""
    rounds = Rounds(search, problem.derive(design=prepare(problem.design)), undeclared)
    if signs.tails > SUSPECT and rounds.has_stray_rows():
        found = rounds.from_nothing()
        if not problem.is_least_squares or found.is_settled:
            return found
    return rounds.after(rounds.least_squares(signs.offset > DECISIVE))


def _with_few_searches(
    search: Search, problem: Problem, undeclared: Undeclared, signs: Symptoms
) -> Found:
    """Let only the residual cast doubt: through sparse columns, y never looks like white noise."""
    rounds = Rounds(search, problem, undeclared)
    found = rounds.least_squares(signs.offset > DECISIVE)
    standard, fit = found.standard, found.answer.fit
    if not len(fit.residual):
        return found
    residual = standard.in_user_rows(fit.residual) * standard.y_unit
    offset = standard.covariates(found.support, fit.coef * standard.coef_units[fit.support])[0]
    if fit.exact:
        is_zero = abs(offset) <= EXACT * standard.y_unit
        return rounds.least_squares(False) if is_zero else found
    signs = symptoms_of(residual + offset)
    is_affordable = len(residual) * len(fit.support) ** 2 <= _LARGEST_REGRESSION
    if is_affordable and _is_suspect(undeclared._replace(intercept=False), signs):
        return rounds.after(found)
    return rounds.least_squares(signs.offset > DECISIVE)


def _is_suspect(undeclared: Undeclared, signs: Symptoms) -> bool:
    """Say whether a test rejects a part of the textbook model that is left to the data."""
    if undeclared.intercept and signs.offset > SUSPECT:
        return True
    return undeclared.noise and max(signs.tails, signs.correlation) > SUSPECT
