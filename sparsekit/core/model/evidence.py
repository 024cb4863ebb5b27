"""When a fit is so clearly right that further search would be wasted."""

import numpy as np

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.model.criterion import chance_of_gain, is_noise, plausible_rise
from sparsekit.core.model.prior import CHANCE, joint_luck, luck
from sparsekit.core.subsets.neighbourhood import Neighbourhood

_PROBES = 16  # Arbitrary columns that are tested together against the residual.
_FALSE_ALARMS = CHANCE / 10  # Rarer than CHANCE, since each prolongs a search that was done.


def is_decisive(near: Neighbourhood) -> bool:
    """Say whether every part of the support is needed, and nothing is missing or in doubt.

    This is for one vector. The tests run cheapest first: only the last two take k passes over X.
    """
    problem, fit = near.problem, near.fit
    size, spare = len(fit.support), problem.n_measurements - len(fit.support)
    if fit.drop_costs is None or spare < 2:
        return False
    if problem.noise_std and not is_noise(problem, size, fit.rss):
        return False
    # The likelihood-ratio statistic of a small change in RSS is this times its share of the RSS.
    weight = spare * (2 if problem.is_complex else 1)
    # A complex column's statistic has two degrees of freedom, and four times the chance to pass.
    n_looks = (problem.n_features - size) * (4 if problem.is_complex else 1)
    bar = near.rss * luck(round(n_looks * CHANCE / _FALSE_ALARMS)) / weight
    if problem.groups is None and near.bounds is None and near.strengths.max() ** 2 >= bar:
        return False

    explained, n_columns = _explained_by_weakest(near, fit.drop_costs)
    k, statistics = len(explained), weight * np.log1p(explained / near.rss)
    if problem.groups is not None:  # A group also gains by chance from each further column.
        statistics -= 4 * (n_columns - np.arange(1, k + 1))
    if k < (problem.k or 0) or np.count_nonzero(statistics < joint_luck(problem.n_candidates, k)):
        return False

    # On a coherent design a wrong support leaves a residual that no one column explains, but that
    # a few arbitrary ones together do.
    count = min(_PROBES, spare // 3)
    probes = {j * problem.n_features // count for j in range(count)} - set(fit.support.tolist())
    if explain_together(near, np.array(sorted(probes), np.intp)):
        return False
    if problem.groups is not None:  # None is missing if what is left is far less than the weakest.
        return bool(problem.noise_std or near.rss < 2 * CHANCE * explained[0])
    if near.can_gain(bar):
        return False
    margin = plausible_rise(problem, fit)
    return not np.count_nonzero(near.best_swaps(margin)[1] <= margin)


def explain_together(near: Neighbourhood, columns: Indices) -> bool:
    """Say whether these columns explain more of the residual than they would of noise."""
    if not len(columns):
        return False
    gain, size = near.joint_gain(columns), len(near.fit.support) + len(columns)
    return chance_of_gain(near.problem, gain, near.rss - gain, len(columns), size) < _FALSE_ALARMS


def _explained_by_weakest(near: Neighbourhood, drop_costs: Array) -> tuple[Array, Indices]:
    """Return the rise in RSS without the weakest 1, 2, ... members, and how many columns."""
    groups = near.problem.groups
    if groups is None:
        rises = near.drop_costs_in_turn(drop_costs.argsort()).cumsum()
        return rises, np.arange(1, len(rises) + 1)
    members = groups[near.fit.support]
    order = np.lexsort((members, np.bincount(members, drop_costs)[members]))
    n_columns = np.flatnonzero(np.diff(members[order], append=-1)) + 1
    return near.drop_costs_in_turn(order).cumsum()[n_columns - 1], n_columns
