"""When a fit is so clearly right that further search would be wasted."""

import math

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.survey import Survey

_MARGIN = 4.0  # The log of the odds by which each test must be passed.
_PROBES = 16
_SMALL_SHARE = 0.02


def is_decisive(survey: Survey) -> bool:
    """Say whether every part of the support is needed, and nothing is missing or in doubt.

    The tests run cheapest first: only the later ones take k passes over X.
    """
    problem, fit = survey.problem, survey.fit
    size = len(fit.support)
    if not size or problem.n_measurements - size < 2:
        return False
    if problem.noise_std and not tk.is_noise(problem, size, fit.rss):
        return False
    chance = math.log(problem.n_features) + _MARGIN
    if problem.groups is None and _nats(survey, survey.pulls.max() ** 2) >= chance:
        return False
    explained, columns = _explained_by_weakest(survey)
    if len(explained) < (problem.k or 0) or not _beats_luck(survey, explained, columns):
        return False
    if _has_structure_left(survey):
        return False
    if problem.groups is not None:  # None is missing if little is left beside the weakest.
        return bool(problem.noise_std or survey.rss < _SMALL_SHARE * explained[0])
    if _nats(survey, survey.gains.max()) >= chance:
        return False
    return _nats(survey, survey.swaps[1].min(initial=math.inf)) > _MARGIN


def can_fit_all(problem: sk.Problem) -> bool:
    """Say whether a fit of all columns leaves enough rows to tell the noise level."""
    return problem.n_measurements >= 1.25 * problem.n_features + _PROBES


def leaves_only_noise(survey: Survey) -> bool:
    """Say whether there are rows to fit all columns, and the others together add only noise."""
    problem = survey.problem
    if not can_fit_all(problem):
        return False
    others = np.delete(np.arange(problem.n_features), survey.fit.support)
    return not _explain_together(survey, others)


def _weight(survey: Survey) -> float:
    """Return half the number of real dimensions that are left to the residual."""
    spare = survey.problem.n_measurements - len(survey.fit.support)
    return spare if survey.problem.is_complex else spare / 2


def _nats(survey: Survey, change: float) -> float:
    """Return the log-likelihood that a small change in RSS is worth."""
    return float(_weight(survey) * change / survey.rss)


def _explained_by_weakest(survey: Survey) -> tuple[tk.Array, tk.Indices]:
    """Return the rise in RSS without the weakest 1, 2, ... members, and how many columns."""
    groups, losses = survey.problem.groups, survey.losses
    if groups is None:
        return survey.losses_in_turn(losses.argsort()).cumsum(), np.arange(1, len(losses) + 1)
    members = groups[survey.fit.support]
    order = np.lexsort((members, np.bincount(members, losses)[members]))
    columns = np.flatnonzero(np.diff(members[order], append=-1)) + 1
    return survey.losses_in_turn(order).cumsum()[columns - 1], columns


def _beats_luck(survey: Survey, explained: tk.Array, columns: tk.Indices) -> bool:
    """Say whether each m weakest members explain more than the luckiest m absent ones would."""
    m = np.arange(1, len(explained) + 1)
    luck = np.log1p((survey.problem.n_candidates - len(m)) / m).cumsum()
    luck += 2 * (columns - m)  # A group also gains by chance from each further column.
    return bool((_weight(survey) * np.log1p(explained / survey.rss) - luck).min() > _MARGIN)


def _has_structure_left(survey: Survey) -> bool:
    """Say whether a few arbitrary columns together explain more of the residual than of noise.

    On a coherent design a wrong support leaves such a residual, though no one column helps.
    """
    problem, support = survey.problem, survey.fit.support
    count = min(_PROBES, (problem.n_measurements - len(support)) // 3)
    probes = {j * problem.n_features // count for j in range(count)} - set(support.tolist())
    return _explain_together(survey, np.array(sorted(probes), np.intp))


def _explain_together(survey: Survey, columns: tk.Indices) -> bool:
    """Say whether these columns explain more of the residual than they would of noise."""
    if not len(columns):
        return False
    expected = len(columns) * (1.0 if survey.problem.is_complex else 0.5)
    variance = expected * (1 - expected / _weight(survey))  # Their share has a beta distribution.
    return _nats(survey, survey.joint_gain(columns)) > expected + _MARGIN * math.sqrt(variance)
