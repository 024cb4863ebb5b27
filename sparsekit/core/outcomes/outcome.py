"""The problem that a solver sees under a family, and the fit of one support.

Chosen coefficients have the prior N(0, τ²) on columns of root mean square 1. Like the g of the
Gaussian model, τ² is the value that makes the data likeliest. The prior keeps every fit finite,
and ranks supports that separate the outcomes equally well.
"""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sparsekit.core.arrays import Array, Indices, energy
from sparsekit.core.matrix.base import Matrix
from sparsekit.core.model.criterion import candidates_of, count_chosen, largest_k
from sparsekit.core.model.prior import DECISIVE, faint_credit, luck, size_cost
from sparsekit.core.outcomes.newton import Mode, Observed, finished, minimise
from sparsekit.core.problem import NO_COLUMNS, Problem
from sparsekit.core.subsets.factors import triangular_inverse
from sparsekit.core.subsets.fit import EXACT
from sparsekit.core.subsets.least_squares import least_squares

VAGUE = 1e3
"""The prior variance of the intercept and the kept columns' coefficients."""

PROGRESS = 0.01
"""The least fall in a cost that cannot come from an unfinished fit."""

CONVERGED = 1e-10
"""The fall in deviance that is left when coefficients are reported."""

_WIDEST = 25.0  # Of τ². Separated data would have it grow for ever.
# What a weak column within chance pays extra. With few events, luck has a longer tail than χ².
_DOUBT = 3.0
_MOST_UPDATES = 8  # Of τ² and the dispersion, in turn with the coefficients.


@dataclass(eq=False)
class OutcomeFit:
    """The likeliest coefficients on a support, for one τ² and one dispersion."""

    support: Indices
    """Not sorted."""
    design: Array
    """The covariates, and then the columns of `support`."""
    observed: Observed
    variance: float
    """τ²."""
    mode: Mode
    learned_within: float | None = None
    """Once τ² and the dispersion are known to suit it, the widest τ² that was allowed."""

    @property
    def n_covariates(self) -> int:
        """How many columns of `design` come before those of `support`."""
        return len(self.mode.coef) - len(self.support)

    @property
    def coef(self) -> Array:
        """Those of `support`."""
        return self.mode.coef[self.n_covariates :]

    @property
    def objective(self) -> float:
        """The deviance plus the prior's penalty."""
        return self.mode.objective

    @cached_property
    def covariance(self) -> Array:
        """That of all coefficients, by Laplace's approximation."""
        if not self.design.size:
            return self.mode.triangle
        root = triangular_inverse(self.mode.triangle, lower=False)
        return np.asarray(root @ root.T)

    @property
    def drop_costs(self) -> Array:
        """Wald's estimate of the rise in `objective` from dropping each column."""
        return np.asarray(self.coef**2 / self.covariance.diagonal()[self.n_covariates :])

    @property
    def determined(self) -> float:
        """How many coefficients the data determine, rather than the prior."""
        spreads = self.covariance.diagonal()[self.n_covariates :]
        return float(len(spreads) - spreads.sum() / self.variance)

    @property
    def least_variance(self) -> float:
        """The τ² of a prior that is as narrow as the likelihood."""
        return float(1 / (self.mode.curvatures.sum() + 1))


class Outcome:
    """Yes/no or count outcomes, and the columns that may explain them.

    Attributes:
        problem: The standard problem, for k, the groups and the sign.
        observed: The outcomes of the rows that have weight.
        matrix: The standard columns in those rows, with a root mean square of 1.
        covariates: An orthogonal basis, on the same scale, of the intercept and the kept columns.
    """

    def __init__(self, problem: Problem, observed: Observed, matrix: Matrix, covariates: Array):
        self.problem, self.observed = problem, observed
        self.matrix, self.covariates = matrix, covariates
        self.on_fit: Callable[[OutcomeFit], None] | None = None
        """Called with each fit, so that a search can count its work."""
        self._widest, self._is_fixed = _WIDEST, False

    def narrowed(self) -> Self:
        """Return it with a prior as narrow as the likelihood, which favours columns that do well
        on their own over those that only correct the others' errors on these rows.
        """
        narrow = copy(self)
        narrow._widest = self.empty.least_variance
        return narrow

    def fixed(self, variance: float) -> Self:
        """Return it with nothing to learn, so that supports compare by their objective alone."""
        fixed = copy(self)
        fixed._widest, fixed._is_fixed = variance, True
        return fixed

    def is_luck(self, fit: OutcomeFit) -> bool:
        """Say whether no columns at all are decisively more probable, so that τ² measures luck."""
        return self.cost(fit) > self.cost(self.null) + DECISIVE

    @cached_property
    def empty(self) -> OutcomeFit:
        """The fit of the covariates alone."""
        _, y, weights = observed = self.observed
        level = observed.family.guess(np.full(len(y), weights @ y / weights.sum()))
        start = least_squares(self.covariates, level)
        return self._fitted(NO_COLUMNS, self.covariates, observed, 1.0, start)

    @property
    def null(self) -> OutcomeFit:
        """`empty` with its dispersion learned."""
        return self.learned(self.empty if self._is_fixed else self._dispersed_empty)

    @cached_property
    def _dispersed_empty(self) -> OutcomeFit:
        return self.learned(self.empty)

    @property
    def largest_k(self) -> int:
        """The largest size worth trying."""
        return largest_k(self.problem)

    def fit(
        self, support: Indices, start: Array | None = None, variance: float = 1.0
    ) -> OutcomeFit:
        """Fit a support, from the coefficients `start` if they are of any use."""
        design = np.hstack([self.covariates, self.matrix.columns(support)])
        coef = np.append(self.empty.mode.coef, np.zeros(len(support)))
        if start is not None:
            given = np.append(self.empty.mode.coef, start.clip(0) if self.problem.sign else start)
            coef = min(given, coef, key=lambda each: self.observed.deviance(design @ each))
        return self._fitted(support, design, self.observed, variance, coef)

    def like(self, fit: OutcomeFit, support: Indices, variance: float) -> OutcomeFit:
        """Fit a support with the dispersion of another fit, starting from its coefficients."""
        design = np.hstack([self.covariates, self.matrix.columns(support)])
        coef = (support[:, None] == fit.support) @ fit.coef
        start = np.append(fit.mode.coef[: fit.n_covariates], coef)
        return self._fitted(support, design, fit.observed, variance, start)

    def changed(
        self,
        fit: OutcomeFit,
        dropped: Indices = NO_COLUMNS,
        added: Indices = NO_COLUMNS,
        target: float = math.inf,
    ) -> OutcomeFit:
        """Refit without the places `dropped` of the support, and with the columns `added`.

        The fit is left unfinished once its objective is sure to stay above `target`.
        """
        support, design, coef = fit.support, fit.design, fit.mode.coef
        if len(dropped):
            places, stays = dropped + fit.n_covariates, np.ones(len(coef), bool)
            stays[places] = False
            support, design, coef = (
                support[stays[fit.n_covariates :]],
                design[:, stays],
                coef[stays],
            )
        if len(added):
            support = np.concatenate([support, added])
            design = np.concatenate([design, self.matrix.columns(added)], axis=1)
            coef = np.concatenate([coef, np.zeros(len(added))])
        return self._fitted(support, design, fit.observed, fit.variance, coef, target)

    def swapped(self, fit: OutcomeFit, place: int, column: int, target: float) -> OutcomeFit:
        """Return `changed` for one column in one place."""
        return self.changed(fit, np.array([place]), np.array([column]), target)

    def without_zeros(self, fit: OutcomeFit) -> OutcomeFit:
        """Leave out the members that their sign holds at zero."""
        if not self.problem.sign:
            return fit
        labels = candidates_of(self.problem, fit.support)
        idle = np.flatnonzero(~np.isin(labels, labels[fit.coef > EXACT]))
        return self.changed(fit, idle) if len(idle) else fit

    def learned(self, fit: OutcomeFit) -> OutcomeFit:
        """Refit with the τ² (by MacKay's update) and the dispersion that suit the support."""
        if self._is_fixed and fit.variance == self._widest:
            return fit
        if self._is_fixed:
            return self._fitted(fit.support, fit.design, fit.observed, self._widest, fit.mode.coef)
        for _ in range(_MOST_UPDATES if fit.learned_within != self._widest else 0):
            (family, y, weights), variance = fit.observed, fit.variance
            if len(fit.support):
                variance = energy(fit.coef) / max(fit.determined, 1e-9)
                variance = min(max(variance, fit.least_variance), self._widest)
            observed = Observed(family.dispersed(y, fit.mode.eta, weights), y, weights)
            gain = 0.0
            if observed.family != family:
                gain = fit.observed.deviance(fit.mode.eta) - observed.deviance(fit.mode.eta)
            if gain < 0.1 and abs(math.log(variance / fit.variance)) < 0.1:
                fit.learned_within = self._widest
                break
            fit = self._fitted(fit.support, fit.design, observed, variance, fit.mode.coef)
        return fit

    def likeliest(self, fit: OutcomeFit) -> Mode:
        """Return the maximum of the likelihood alone, or the fit's own mode if it has none."""
        design, n_signed = fit.design, len(fit.support) if self.problem.sign else 0
        flat = np.zeros(len(fit.mode.coef))
        mode = minimise(
            self.observed, design, flat, fit.mode.coef, n_signed=n_signed, tolerance=CONVERGED
        )
        return finished(mode, design) or fit.mode

    def evidence(self, fit: OutcomeFit) -> float:
        """Return −2 log of the likelihood averaged over the prior, by Laplace's approximation."""
        volume = 2 * np.log(fit.mode.triangle.diagonal()).sum()
        return fit.objective + float(volume) + len(fit.support) * math.log(fit.variance)

    def cost(self, fit: OutcomeFit) -> float:
        """Return −2 log of a support's posterior probability. This is the rule that chooses k."""
        if self._is_fixed:
            return fit.objective
        problem, size = self.problem, len(fit.support)
        k = count_chosen(problem, fit.support)
        cost = self.evidence(fit) + size_cost(k, problem.n_candidates)
        if problem.k is None and size and problem.groups is None:
            drops, n_absent = np.sort(fit.drop_costs), problem.n_candidates - k
            cost += faint_credit(drops.tolist(), average := float(drops.mean()), n_absent)
            cost += _DOUBT * int(np.count_nonzero(drops < min(luck(n_absent), average / 2)))
        return cost

    def _fitted(
        self,
        support: Indices,
        design: Array,
        observed: Observed,
        variance: float,
        start: Array,
        target: float = math.inf,
    ) -> OutcomeFit:
        precisions = np.full(len(start), 1 / variance)
        precisions[: len(start) - len(support)] = 1 / VAGUE
        n_signed = len(support) if self.problem.sign else 0
        mode = minimise(observed, design, precisions, start, n_signed=n_signed, target=target)
        fit = OutcomeFit(support, design, observed, variance, mode)
        if self.on_fit:
            self.on_fit(fit)
        return fit
