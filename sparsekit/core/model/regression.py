"""One support, fitted by maximum likelihood under one model, in the user's rows and columns."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, Indices, energy, frozen
from sparsekit.core.matrix.rows import Mixing
from sparsekit.core.model.autoregression import Autoregression
from sparsekit.core.model.likelihood import Gaussian, Likelihood, Squares, least_variance
from sparsekit.core.model.student import outlier_limit
from sparsekit.core.problem import Problem
from sparsekit.core.subsets.least_squares import inverse_gram, least_squares

_MOST_STEPS = 50
_CONVERGED = 0.01  # A change in deviance.


class Rows:
    """The rows of a problem that have weight, each times the root of its weight."""

    def __init__(self, problem: Problem) -> None:
        weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
        self.problem, self.used = problem, weights.nonzero()[0]
        self.roots = np.sqrt(weights[self.used])
        self.y = problem.y[self.used] * self.roots

    def design(self, intercept: bool, support: Indices) -> Array:
        """Return the intercept's column, if asked for, the kept columns, and then `support`."""
        columns = self.problem.matrix.columns(np.append(self.problem.keep, support))[self.used]
        ones = np.ones((len(columns), int(intercept)))
        return np.asarray(np.concatenate([ones, columns], axis=1) * self.roots[:, None])


class Model(NamedTuple):
    """What is assumed of y beyond the support."""

    intercept: bool
    likelihood: Likelihood
    correlation: Autoregression

    @property
    def is_least_squares(self) -> bool:
        """Whether the noise is white and Gaussian."""
        return isinstance(self.likelihood, Gaussian) and not self.correlation.order


class Regression:
    """Iteratively reweighted least squares, which also refits the model's parameters.

    Attributes:
        design: The intercept's and kept columns, and then those of `support`.
        coef: One for each column of `design`.
        predictor: design·coef.
        deviance: −2 log of the likelihood, up to a constant.
    """

    def __init__(
        self,
        rows: Rows,
        support: Indices,
        model: Model,
        start: Array | None,
        least_order: int | None = None,
        trusted: Array | None = None,
    ) -> None:
        """Fit from the predictor `start`, or else from least squares.

        `least_order` is that of the autoregression, or None for white noise. Rows that are not
        `trusted` have no say in the fit, but count in the deviance.
        """
        self.rows, self.support, self.design = rows, support, rows.design(model.intercept, support)
        intercept, likelihood, correlation = model
        y, self.deviance, self._trusted = rows.y, np.inf, trusted
        spare = max(len(y) - self.design.shape[1], 1)
        squares = Squares(correlation.whitened(y))
        if start is not None:
            squares = likelihood.approximation(squares.response, correlation.whitened(start))
        for _ in range(_MOST_STEPS):
            roots = self._roots(squares.weights)
            weighted = correlation.whitened(self.design) * roots[:, None]
            self.coef = least_squares(weighted, squares.response * roots)
            self.predictor = self.design @ self.coef
            if least_order is not None:
                correlation = Autoregression.of(y - self.predictor, least_order)
            self._white = correlation.whitened(y), correlation.whitened(self.predictor)
            likelihood = likelihood.refitted(*self._white, spare)
            squares = likelihood.approximation(*self._white)
            self.model, before = Model(intercept, likelihood, correlation), self.deviance
            self.deviance = float(likelihood.deviances(*self._white).sum())
            self.deviance += correlation.log_determinant * (1 + rows.problem.is_complex)
            is_direct = self.model.is_least_squares and not model.correlation.order
            if abs(before - self.deviance) < _CONVERGED or (is_direct and before == np.inf):
                break
        self._weights = squares.weights

    def on_rows(self, trusted: Array, start: Array | None) -> "Regression":
        """Return the fit of the same support and model to the rows that are `trusted`."""
        return Regression(self.rows, self.support, self.model, start, trusted=trusted)

    def _roots(self, weights: Array | None) -> Array:
        roots = np.ones(len(self.design)) if weights is None else np.sqrt(weights)
        return roots if self._trusted is None else roots * self._trusted

    @property
    def n_covariates(self) -> int:
        """How many columns of `design` come before those of `support`."""
        return len(self.coef) - len(self.support)

    @property
    def innovations(self) -> Array:
        """The whitened residual."""
        return np.asarray(self._white[0] - self._white[1])

    def strength(self, covariates: Array) -> float:
        """Return what the support explains beyond `covariates`, in noise variances."""
        whitened, first = self.model.correlation.whitened, self.n_covariates
        roots = self._roots(None) * np.sqrt(self.model.likelihood.information(self._white[1]))
        signal = whitened(self.design[:, first:] @ self.coef[first:]) * roots
        covariates = whitened(covariates) * roots[:, None]
        return energy(signal - covariates @ least_squares(covariates, signal))

    def rises(self, parts: list[Indices]) -> Array:
        """Return each row's rise in deviance without each part, given as places in `design`.

        The other coefficients make up for the part by one Newton step, if that helps.
        """
        A, (y, eta) = self.model.correlation.whitened(self.design), self._white
        inverse = inverse_gram(A * self._roots(self._weights)[:, None])
        if inverse is None:
            return np.zeros((len(y), len(parts)))
        # In the coordinates of `root` the nearest fit without a part is the shortest step away.
        root = inverse.root
        steps = [root @ np.linalg.lstsq(root[places], self.coef[places])[0] for places in parts]
        alone = [A[:, places] @ self.coef[places] for places in parts]
        deviances, counts = self.model.likelihood.deviances, self._roots(None)[:, None]
        stepped, plain = (
            (deviances(y[:, None], eta[:, None] - shift) - deviances(y, eta)[:, None]) * counts
            for shift in (A @ np.transpose(steps), np.transpose(alone))
        )
        return np.asarray(np.where(stepped.sum(axis=0) < plain.sum(axis=0), stepped, plain))

    def for_search(self) -> Problem:
        """Return the least-squares problem on which a solver can look for a better support."""
        response, weights = self.model.likelihood.for_search(*self._white)
        if self._trusted is not None:
            weights = self._roots(weights) ** 2
        return self._as_problem(response, weights)

    def with_outliers_clipped(self) -> Problem:
        """Return the least-squares problem in which outliers count, but only up to their limit."""
        residual, limit = self.innovations, self._limit
        clipped = residual * (limit / np.maximum(np.abs(residual), limit))
        return self._as_problem(self._white[1] + clipped, self._roots(None) ** 2)

    @cached_property
    def _limit(self) -> float:
        return outlier_limit(self.innovations, least_variance(self._white[0]))

    def for_report(self) -> Problem:
        """Return the least-squares problem whose fit on the support is the one to report."""
        return self._as_problem(*self._report)

    @cached_property
    def _report(self) -> Squares:
        return self.model.likelihood.for_report(*self._white)

    @property
    def outliers(self) -> Indices:
        """The user's rows that have no say in the reported fit, and are themselves at fault."""
        weights, correlation = self._report.weights, self.model.correlation
        if weights is None:
            return self.rows.used[:0]
        rows = np.flatnonzero(weights == 0)
        return self.rows.used.take(correlation.without_echoes(self.innovations, rows, self._limit))

    def _as_problem(self, response: Array, weights: Array | None) -> Problem:
        rows, correlation = self.rows, self.model.correlation
        changes: dict[str, Any] = {"intercept": self.model.intercept, "noise_model": "gaussian"}
        if response is not self._white[0]:
            y = np.zeros(len(rows.problem.y), response.dtype)
            y[rows.used] = correlation.coloured(response) / rows.roots
            changes["y"] = frozen(y)
        if correlation.order:
            scaled = correlation.filter * self._roots(weights)[:, None]
            changes["row_filter"] = Mixing(scaled.tocsr()[self._roots(weights) > 0])
        elif weights is not None and (weights != 1).any():
            changes["weights"] = np.zeros(len(rows.problem.y))
            changes["weights"][rows.used] = weights * rows.roots**2
        return rows.problem.derive(**changes)
