"""The columns that a sampler works on: all of them, unless X is too wide for its Gram matrix."""

import numpy as np

from sparsekit.core.arrays import Array, frozen
from sparsekit.core.matrix.base import in_blocks
from sparsekit.core.model.criterion import Criterion, plausible_rise
from sparsekit.core.problem import NO_COLUMNS, Problem, StandardProblem
from sparsekit.core.solving.result import Result
from sparsekit.core.solving.selection import columns_of, whole_groups
from sparsekit.core.solving.standardize import Standardized
from sparsekit.core.subsets.factors import DEPENDENT
from sparsekit.core.subsets.fit import Fit, fit_support
from sparsekit.core.subsets.neighbourhood import Neighbourhood

MOST_COLUMNS = 4096  # Their Gram matrix takes 130 MB.
_MOST_SAMPLED = 64  # In a longer answer, the certain members are held fixed.
_CERTAIN = 8  # Losing a certain member costs this many times the rise in RSS that is plausible.


class Pool:
    """A standardised problem on the columns that stand a chance, and an answer within it.

    Attributes:
        problem: That problem.
        columns: The user's index of each of its columns.
        n_candidates: How many there were before pooling, which is what the prior counts.
        support, values: The answer, in the pool's columns and units.
        held: The user's columns of the answer that are so nearly parallel that a Gram matrix
            cannot tell them apart and, of a long answer, those beyond doubt. They stay in every
            support.
        held_energy: What they explain, in the pool's units.
        standard: The way back to the user's units.
    """

    def __init__(self, given: Problem, answer: Result) -> None:
        self.held, self.held_energy = NO_COLUMNS, 0.0
        problem, fit = self._place(given, answer)
        is_plain = not problem.is_joint and problem.groups is None and problem.alphabet is None
        if is_plain and fit.inverse is not None:
            inflations = (fit.inverse.lengths * problem.column_norms[fit.support]) ** 2
            is_held = (inflations > 0.01 / DEPENDENT) | _is_certain(problem, fit)
            self.held = self.columns[fit.support[is_held]]
        if len(self.held):
            total = problem.y_energy * self.standard.y_unit**2
            keep, k = np.union1d(given.keep, self.held), given.k and given.k - len(self.held)
            problem, fit = self._place(given.derive(keep=keep, k=k), answer)
            self.held_energy = max(total / self.standard.y_unit**2 - problem.y_energy, 0.0)
        if not problem.is_joint and problem.noise_std is not None and not fit.exact:
            # As in `solve`, a level that the data contradict, or a rounded 0, counts as unknown.
            trusting = Criterion(problem, trust_noise=True).of_fit(fit)
            if not problem.noise_std or Criterion(problem).of_fit(fit) < trusting:
                problem = problem.replace(noise_std=None)
        self.problem, self.n_candidates = problem, problem.n_candidates
        if problem.n_features > MOST_COLUMNS:
            self._narrow(Neighbourhood(problem, fit))

    def _place(self, given: Problem, answer: Result) -> tuple[StandardProblem, Fit]:
        """Standardise, and fit the answer there."""
        standard = Standardized(given, keep_twins=True)
        chosen = np.setdiff1d(answer.support, self.held)
        self.standard, problem, self.columns = standard, standard.problem, standard.columns
        self.support, self.values = self.columns.searchsorted(chosen), np.empty(0)
        if problem.alphabet is None or problem.is_joint:
            return problem, fit_support(problem, self.support)
        self.values = answer.coef[chosen] / standard.coef_units[self.support]
        return problem, fit_support(problem, self.support, self.values)

    def _narrow(self, near: Neighbourhood) -> None:
        """Keep the columns that could best join the answer, or replace a member of it."""
        problem, drop_costs = self.problem, near.fit.drop_costs
        if drop_costs is None:
            promise = Neighbourhood(problem, fit_support(problem, NO_COLUMNS)).strengths
        else:
            promise = near.strengths + drop_costs.min() ** 0.5 * near.overlaps
        most = MOST_COLUMNS * problem.n_candidates // problem.n_features
        pooled = whole_groups(problem, np.union1d(self.support, np.argsort(-promise)[:most]))
        groups = None
        if problem.groups is not None:
            groups = frozen(np.unique(problem.groups[pooled], return_inverse=True)[1])
        self.problem = problem.replace(matrix=problem.matrix.select(pooled), groups=groups)
        self.columns, self.support = self.columns[pooled], pooled.searchsorted(self.support)


def _is_certain(problem: Problem, fit: Fit) -> Array:
    """Say of each member of a long support whether no drop and no swap comes near its fit."""
    if len(fit.support) <= _MOST_SAMPLED or fit.drop_costs is None:
        return np.zeros(len(fit.support), bool)
    near, margin = Neighbourhood(problem, fit), _CERTAIN * plausible_rise(problem, fit)
    rises = fit.drop_costs
    for rivals in in_blocks(near.rivals(margin), 4 * max(fit.columns.shape)):
        rises = np.minimum(rises, near.swap_costs(rivals).min(axis=1))
    return np.asarray(rises > margin)


def correlations(problem: Problem, candidate: int) -> Array:
    """Return the size of a candidate's correlation with each; for groups, the largest."""
    unit, groups = problem.matrix.unit(), problem.groups
    own = columns_of(problem, np.array([candidate]))
    sizes = np.abs(unit.correlate(unit.columns(own))).max(axis=1)
    if groups is None:
        return np.asarray(sizes)
    nearest = np.zeros(problem.n_candidates)
    np.maximum.at(nearest, groups, sizes)
    return nearest
