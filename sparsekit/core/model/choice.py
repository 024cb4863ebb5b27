"""Choose what was not declared: the intercept, the tails of the noise, and its correlation.

Each departure from the textbook model costs `DECISIVE`, so it is made only on such evidence.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, Indices, row_sizes
from sparsekit.core.model.autoregression import Autoregression
from sparsekit.core.model.criterion import count_chosen
from sparsekit.core.model.leverage import has_wild_entry, without_bad_leverage
from sparsekit.core.model.likelihood import Gaussian, Likelihood
from sparsekit.core.model.prior import DECISIVE, amplitude_cost, faint_below, size_cost
from sparsekit.core.model.regression import Model, Regression, Rows
from sparsekit.core.model.row_order import is_series
from sparsekit.core.model.student import StudentT, outlier_limit
from sparsekit.core.model.symptoms import SUSPECT, symptoms_of
from sparsekit.core.problem import NO_COLUMNS, Problem
from sparsekit.core.problem.arguments import NoiseModel
from sparsekit.core.subsets.factors import UNRESOLVED

_PROBES = 32  # Rows that are checked for a column of their own.
_MARGIN = 2.0  # Of deviance, by which a column must pay for its place without its best row.
_LARGEST_FILTERED = 2**27  # Entries of X. The norms of filtered columns take a dense pass.


class Undeclared(NamedTuple):
    """Which parts of the model are left to the data."""

    intercept: bool
    noise: bool

    @classmethod
    def of(cls, problem: Problem) -> "Undeclared":
        """Nothing is, unless y is one real vector with a row for each measurement."""
        if problem.is_joint or problem.is_complex or not problem.has_own_rows:
            return cls(False, False)
        if problem.coordinates is not None:  # A source between grid points leaves a pattern.
            return cls(False, False)
        is_open = problem.noise_std is None and problem.noise_cov is None
        is_open &= problem.max_residual is None
        return cls(
            is_open and problem.intercept is None and problem.amplitudes == "any",
            is_open and problem.noise_model is None and problem.alphabet is None,
        )


def name_of_noise(model: Model) -> NoiseModel:
    """Return the `noise_model` that describes a model. Autocorrelated noise may have outliers."""
    if model.correlation.order:
        return "autocorrelated"
    return "robust" if isinstance(model.likelihood, StudentT) else "gaussian"


class Weighed(NamedTuple):
    """A regression, and −2 log of its posterior probability."""

    cost: float
    regression: Regression


class ModelChoice:
    """Fits supports of one problem under the likeliest model that its declarations allow."""

    def __init__(self, problem: Problem, undeclared: Undeclared) -> None:
        self.problem, self._undeclared, self._parts = problem, undeclared, 1 + problem.is_complex

    @cached_property
    def rows(self) -> Rows:
        """The rows that have weight."""
        return Rows(self.problem)

    @cached_property
    def learns_intercept(self) -> bool:
        """Whether the intercept is undeclared, and no column is constant."""
        if not self._undeclared.intercept:
            return False
        matrix, ones = self.problem.matrix, np.ones(len(self.problem.y))
        along = np.abs(matrix.unit().correlate(ones)) ** 2 / len(ones)
        return not (np.ptp(matrix.columns(np.flatnonzero(along > 1 - 1e-9)), axis=0) == 0).any()

    @cached_property
    def may_have_tails(self) -> bool:
        """Whether heavy tails can be learned.

        A t fit would shrink onto a value that y mostly has. And where each row has a column of its
        own, as in denoising, what looks like an outlier is the signal.
        """
        problem, used = self.problem, self.rows.used
        most_tied = np.unique(problem.y[used], return_counts=True)[1].max()
        if not self._undeclared.noise or 2 * most_tied >= len(used):
            return False
        probed = used[:: 1 + len(used) // _PROBES]
        unit, rows = problem.matrix.unit(), np.arange(len(problem.y))[:, None]
        shares = (unit.correlate(1.0 * (rows == each)) ** 2 for each in (probed[:1], probed))
        return not all((each.max(axis=0) > 0.5).all() for each in shares)

    @cached_property
    def distrusts_x(self) -> bool:
        """Whether X itself may hold errors. Skewed columns alone are no reason to think so."""
        problem = self.problem
        return problem.noise_model == "robust" or (
            self._undeclared.noise and has_wild_entry(problem.matrix) and self.may_have_tails
        )

    @cached_property
    def may_correlate(self) -> bool:
        """Whether the correlation of the noise can be learned."""
        problem, used = self.problem, self.rows.used
        is_small = len(problem.y) * problem.n_features <= _LARGEST_FILTERED
        return (
            self._undeclared.noise and is_small and is_series(problem.matrix, problem.y[used], used)
        )

    def fit(self, support: Indices, start: Regression | None, prune: bool) -> Weighed:
        """Fit a support, from the model and fit of `start`. `prune` drops what it does not need."""
        gaussian, student = Gaussian(parts=self._parts), StudentT(parts=self._parts)
        if self.problem.noise_model == "robust":
            return self._fitted(student, support, start, prune)
        plain = self._fitted(gaussian, support, start, prune)
        if start is None or not isinstance(start.model.likelihood, StudentT):
            start = plain.regression
            columns = start.design[:, start.n_covariates :]
            if (
                symptoms_of(start.innovations.real, columns).tails < SUSPECT
                and not self.distrusts_x
            ):
                return plain
        if not self.may_have_tails:
            return plain
        robust = self._fitted(student, support, start, prune)
        # A column on one row only calls that row an outlier, so it leaves the textbook model too.
        if _rows_fitted_alone(plain.regression.design) > _rows_fitted_alone(self._covariates):
            plain = plain._replace(cost=plain.cost + DECISIVE)
        return min(plain, robust, key=lambda each: each.cost)

    def _fitted(
        self, likelihood: Likelihood, support: Indices, start: Regression | None, prune: bool
    ) -> Weighed:
        intercept = self.learns_intercept or bool(self.problem.intercept)
        fit = self._regression(support, likelihood, start, intercept)
        while prune and len(needed := self._needed(fit)) < len(fit.support):
            fit = self._regression(needed, likelihood, fit, intercept)
        if self.learns_intercept and fit.rises([np.zeros(1, np.intp)]).sum() < DECISIVE:
            fit = self._regression(fit.support, likelihood, fit, False)
        return self._weighed(fit)

    def _regression(
        self, support: Indices, likelihood: Likelihood, start: Regression | None, intercept: bool
    ) -> Regression:
        model, predictor = Model(intercept, likelihood, Autoregression(len(self.rows.y))), None
        if start is not None:
            model = model._replace(correlation=start.model.correlation)
            if type(start.model.likelihood) is type(likelihood):
                model, predictor = start.model._replace(intercept=intercept), start.predictor
        order = 1 if self.problem.noise_model == "autocorrelated" else None
        if model.correlation.order:
            order = order or 0
        fit = Regression(self.rows, support, model, predictor, order)
        if order is None and self._is_correlated(fit):
            fit = Regression(self.rows, support, fit.model, fit.predictor, 0)
        is_wary = isinstance(likelihood, StudentT) and not fit.model.correlation.order
        return without_bad_leverage(fit) if is_wary and self.distrusts_x else fit

    def _is_correlated(self, fit: Regression) -> bool:
        if not self._undeclared.noise:
            return False
        residual = fit.innovations.clip(-(limit := outlier_limit(fit.innovations)), limit)
        return symptoms_of(residual).correlation > SUSPECT and self.may_correlate

    @cached_property
    def _covariates(self) -> Array:
        """The intercept and kept columns. All models share them, so that their costs compare."""
        return self.rows.design(self.learns_intercept or bool(self.problem.intercept), NO_COLUMNS)

    def _weighed(self, fit: Regression) -> Weighed:
        intercept, likelihood, correlation = fit.model
        departures = intercept + isinstance(likelihood, StudentT)
        k, size = count_chosen(self.problem, fit.support), self._parts * len(fit.support)
        prior = size_cost(k, self.problem.n_candidates) + DECISIVE * departures + correlation.cost
        amplitudes = amplitude_cost(size, fit.strength(self._covariates)) if size else 0.0
        return Weighed(fit.deviance + amplitudes + prior, fit)

    def _needed(self, fit: Regression) -> Indices:
        """Return the support less the weakest of the members that cost more than they gain."""
        problem, support, first = self.problem, fit.support, fit.n_covariates
        if not len(support) or fit.model.is_least_squares:
            return support
        labels = support if problem.groups is None else problem.groups[support]
        members = [np.flatnonzero(labels == each) for each in np.unique(labels)]
        rises = fit.rises([first + each for each in members])
        k, d = len(members), problem.n_candidates
        average = fit.strength(self._covariates) / len(support)
        place = size_cost(k, d) - size_cost(k - 1, d)
        amplitudes = np.array([*map(len, members)]) * amplitude_cost(self._parts, average)
        bar = np.maximum(place + amplitudes, faint_below(average, d - k))
        margins = np.minimum(
            rises.sum(axis=0) - bar, fit.model.likelihood.evidence(rises) - place - _MARGIN
        )
        if problem.sign and problem.groups is None:
            margins[problem.sign * fit.coef[first:].real < 0] = -np.inf
        # Of columns that stand in for each other, all look needless until one has gone.
        weakest = np.argsort(margins)[: (np.count_nonzero(margins < 0) + 7) // 8]
        return np.delete(support, [place for j in weakest for place in members[j]])


def _rows_fitted_alone(design: Array) -> int:
    return int(np.count_nonzero(row_sizes(np.linalg.qr(design).Q) > 1 - UNRESOLVED))
