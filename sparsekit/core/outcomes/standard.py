"""Bring a problem with a family to the form that solvers see, and their answers back."""

from typing import Any, NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, Indices, frozen
from sparsekit.core.matrix.base import Matrix
from sparsekit.core.matrix.dense import Dense
from sparsekit.core.model.choice import ModelChoice, Undeclared
from sparsekit.core.outcomes.families import FAMILIES
from sparsekit.core.outcomes.newton import Observed, finished, minimise
from sparsekit.core.outcomes.outcome import CONVERGED, Outcome, OutcomeFit
from sparsekit.core.outcomes.own_rows import InOwnRows
from sparsekit.core.problem import Problem
from sparsekit.core.solving.standardize import Standardized
from sparsekit.core.subsets.factors import orthonormal_basis, triangular_inverse
from sparsekit.core.subsets.least_squares import least_squares

_SMALL = 2**18  # Entries up to which a copy of X is quicker than a view.


def may_learn_intercept(problem: Problem) -> bool:
    """Say whether it is undeclared, and no column is constant.

    Unlike a linear outcome, non-negative amplitudes do not rule it out: η is not 0 at a y of 0.
    """
    return ModelChoice(problem, Undeclared(problem.intercept is None, False)).learns_intercept


class Reported(NamedTuple):
    """The coefficients of a support in the user's units."""

    values: Array
    """Those of the chosen and then of the kept columns."""
    intercept: Any
    deviance: float
    """Beyond that of a perfect fit."""
    is_shrunk: bool
    """Whether the likelihood has no maximum, so that the prior had to keep them finite."""


class StandardOutcome:
    """A problem under its family, with a declared intercept, in the form of `Outcome`."""

    def __init__(
        self, problem: Problem, started: float | None = None, keep_twins: bool = False
    ) -> None:
        self.original = problem
        self.standard = Standardized(problem, started=started, keep_twins=keep_twins)
        weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
        self._used = used = weights.nonzero()[0]
        weights, y = weights[used], problem.y[used]
        observed = Observed(FAMILIES[problem.family or ""](), y, weights)
        factors = np.sqrt(weights.sum() / weights)
        matrix: Matrix = InOwnRows(self.standard, factors)
        if 0 < len(y) * matrix.shape[1] <= _SMALL:
            matrix = Dense(matrix.dense())
        ones = np.ones((len(y), int(bool(problem.intercept))))
        self._covariates = basis = np.hstack([ones, problem.matrix.columns(problem.keep)[used]])
        if basis.size:
            basis = orthonormal_basis(basis / factors[:, None]) * factors[:, None]
        self.outcome = Outcome(self.standard.problem, observed, matrix, frozen(basis))
        self.problem = self.standard.problem.derive(outcome=self.outcome)
        self.units = self.standard.coef_units * (weights.sum() ** 0.5 / self.standard.y_unit)
        """The size in the user's units of a coefficient of 1, for each column."""

    def refitted(self, fit: OutcomeFit) -> Reported:
        """Return the maximum of the likelihood on a support or, if it has none, the fit itself."""
        mode = self.outcome.likeliest(fit)
        return self._reported(
            fit.support, mode.coef[fit.n_covariates :], mode.eta, mode is fit.mode
        )

    def as_given(self, support: Indices, coef: Array) -> Reported:
        """Return a solver's own coefficients, with the covariates' that suit them."""
        outcome = self.outcome
        eta, start = outcome.matrix.columns(support) @ coef, outcome.empty.mode.coef
        observed, covariates = outcome.observed, outcome.covariates
        mode = minimise(observed, covariates, 0 * start, start, offset=eta, tolerance=CONVERGED)
        return self._reported(support, coef, (finished(mode, covariates) or mode).eta, False)

    def posterior(self, fit: OutcomeFit) -> tuple[Array, Array]:
        """Return the mode and standard deviation of the kept and then the chosen coefficients."""
        root = triangular_inverse(fit.mode.triangle, lower=False)
        vectors, first = np.column_stack([fit.mode.coef, root]), int(bool(self.original.intercept))
        chosen = vectors[fit.n_covariates :]
        values, rest = self._in_user_units(fit.support, chosen, fit.design @ vectors)
        rows = np.concatenate([rest[first:], values])
        return rows[:, 0], np.linalg.norm(rows[:, 1:], axis=1)

    def _in_user_units(self, support: Indices, coef: Array, eta: Array) -> tuple[Array, Array]:
        """Return the coefficients of the support, and those of the covariates that complete η."""
        values = (coef.T * self.units[support]).T
        if not self._covariates.size:
            return values, values[:0]
        chosen = self.original.matrix.columns(self.standard.columns[support])[self._used]
        return values, least_squares(self._covariates, eta - chosen @ values)

    def _reported(self, support: Indices, coef: Array, eta: Array, is_shrunk: bool) -> Reported:
        values, rest = self._in_user_units(support, coef, eta)
        family, y, weights = observed = self.outcome.observed
        deviance = observed.deviance(eta) - weights @ family.least_deviances(y)
        intercept, kept = (rest[0].item(), rest[1:]) if self.original.intercept else (0.0, rest)
        return Reported(np.append(values, kept), intercept, max(float(deviance), 0.0), is_shrunk)
