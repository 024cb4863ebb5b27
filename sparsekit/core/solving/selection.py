"""Turn whatever a solver returned into a fitted support of the right size."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from sparsekit.core.arrays import Array, Indices, row_sizes
from sparsekit.core.model.criterion import count_chosen
from sparsekit.core.problem import NO_COLUMNS, Problem
from sparsekit.core.solving.peaks import peak_scores
from sparsekit.core.solving.solver import Estimate, Solved
from sparsekit.core.subsets.fit import Fit, fit_support
from sparsekit.core.subsets.iterative import least_squares_on


class Answer:
    """A solver's checked estimate, and the fit on the support that was taken from it.

    Attributes:
        solved: The support and coefficients of that fit, if the solver gave them.
    """

    def __init__(
        self, estimate: Estimate, fit: Fit | Callable[[], Fit], solved: Solved | None = None
    ) -> None:
        self.estimate, self._fit, self.solved = estimate, fit, solved

    @property
    def fit(self) -> Fit:
        """The fit, which is made when it is first read."""
        fit = self._fit
        if not isinstance(fit, Fit):
            fit = self._fit = fit()
        return fit


def scores_of(problem: Problem, estimate: Estimate) -> Array | None:
    """Return the solver's scores, or else the size of each column's share of its fit."""
    if estimate.scores is not None:
        return estimate.scores
    if estimate.powers is not None:
        return np.asarray(np.sqrt(estimate.powers) * problem.column_norms)
    if estimate.coef is None:
        return None
    return contributions(problem, estimate.coef)


def contributions(problem: Problem, coef: Array, support: Indices | None = None) -> Array:
    """Return how strong each coefficient is, in a way that respects `normalize`.

    `coef` has one row for each column in `support`, or by default for every column.
    """
    if problem.amplitude_kind == "nonnegative":
        coef = np.maximum(coef.real, 0)
    sizes = row_sizes(coef.reshape(len(coef), math.prod(coef.shape[1:])) if coef.ndim > 2 else coef)
    norms = problem.column_norms if support is None else problem.column_norms[support]
    return sizes * norms if problem.normalize else sizes


def ranking(problem: Problem, scores: Array) -> Indices:
    """Return the columns (or groups) that score at all, best first; ties go to the earlier."""
    coordinates = problem.coordinates
    if scores.min() < 0:  # Scores such as log-odds rank every column.
        scores = scores - scores.min() + np.finfo(float).tiny
    if problem.groups is not None:
        scores = np.sqrt(np.bincount(problem.groups, scores**2))
        if coordinates is not None:
            coordinates = coordinates[np.unique(problem.groups, return_index=True)[1]]
    if coordinates is not None:
        scores = peak_scores(scores, coordinates)
    scoring = scores.nonzero()[0]
    return scoring[np.argsort(-scores[scoring].astype(float), kind="stable")]


def columns_of(problem: Problem, chosen: Indices) -> Indices:
    """Return the sorted columns of the chosen candidates, which are groups if there are any."""
    return (
        np.sort(chosen) if problem.groups is None else np.isin(problem.groups, chosen).nonzero()[0]
    )


def whole_groups(problem: Problem, support: Indices) -> Indices:
    """Return `support` with the other columns of every group that it touches."""
    return support if problem.groups is None else columns_of(problem, problem.groups[support])


def select(problem: Problem, estimate: Estimate) -> Answer:
    """Take the support of at most k candidates that `estimate` points to, and fit it."""
    solved = estimate.solved if _is_the_refit(problem, estimate) else None
    return Answer(estimate, partial(_best_fit, problem, estimate), solved)


def _is_the_refit(problem: Problem, estimate: Estimate) -> bool:
    """Say whether `estimate.solved` is for this problem and support, and meets every constraint."""
    solved = estimate.solved
    if solved is None or solved.problem is not problem:
        return False
    is_free = problem.amplitudes == "any" and problem.groups is None and problem.n_bands == 1
    support = solved.support.tolist()
    is_allowed = is_free and len(support) <= (problem.k or math.inf)
    return is_allowed and support == np.asarray(estimate.support).tolist()


def _best_fit(problem: Problem, estimate: Estimate) -> Fit:
    if estimate.support is not None:
        supports = [_at_most_k(problem, np.asarray(estimate.support), estimate)]
    elif estimate.path is not None:
        trimmed = (_at_most_k(problem, np.asarray(each), None) for each in estimate.path)
        supports = list({each.tobytes(): each for each in trimmed}.values())
    else:
        scores = scores_of(problem, estimate)
        assert scores is not None
        supports = [columns_of(problem, ranking(problem, scores)[: problem.k])]
    fits = [fit_of(problem, estimate, each) for each in supports or [NO_COLUMNS]]
    return min(fits, key=lambda fit: fit.rss)


def fit_of(problem: Problem, estimate: Estimate, support: Indices) -> Fit:
    """Return the fit on `support`: the solver's own if it gave that, and otherwise a new one."""
    given = estimate.fit
    # A solver that does not read groups has fitted a problem without them.
    if given and problem.groups is None and given.support.tolist() == support.tolist():
        return given
    return fit_support(problem, support, None if estimate.coef is None else estimate.coef[support])


def _at_most_k(problem: Problem, support: Indices, estimate: Estimate | None) -> Indices:
    if problem.k is None or count_chosen(problem, support) <= problem.k:
        return whole_groups(problem, support)
    given = None if estimate is None else scores_of(problem, estimate)
    scores = np.zeros(problem.n_features)
    if given is None:
        coef = least_squares_on(problem.matrix, support, problem.y)
        scores[support] = contributions(problem, coef, support)
    else:
        scores[support] = given[support] - min(given.min(), 0)
    return columns_of(problem, ranking(problem, scores)[: problem.k])
