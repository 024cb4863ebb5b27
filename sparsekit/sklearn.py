"""Any registered solver as a scikit-learn regressor and feature selector."""

from typing import Any, Self

import numpy as np

from sparsekit.core.arrays import Array, as_numbers
from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.matrix.forms import Prepared, checked_matrix
from sparsekit.core.matrix.twins import first_listings
from sparsekit.core.problem import Problem
from sparsekit.core.problem.arguments import check_same_rows
from sparsekit.core.problem.covariances import checked_weights
from sparsekit.core.solving.result import BatchResult, Result
from sparsekit.core.solving.solver import Capabilities, Solver
from sparsekit.core.solving.status import Status
from sparsekit.facade import solve, solve_each
from sparsekit.registry import default_registry

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data
except ImportError as error:
    raise ImportError(
        'sparsekit.sklearn needs scikit-learn 1.6 or later: pip install "scikit-learn>=1.6"'
    ) from error

_SPARSE = ("csr", "csc", "coo")


class SparseRegressor(RegressorMixin, SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """A linear model on the few columns that a solver chooses.

    Args:
        solver: A name, a name with options such as "rls:n_subsets=50", or a `Solver`.
        k: How many columns (or groups) to choose. None finds it from the data.
        noise_std: The noise level of a sample of weight 1. None if unknown.
        amplitudes: "any", "nonnegative", "ternary", "binary", or the non-zero values allowed.
        fit_intercept: Also fit a constant offset.
        normalize: True makes the choice independent of each column's unit.
        groups: One label per column. Columns with the same label are chosen together.
        keep: Columns, by index or name, that are always in the model, beside the k chosen.
        noise_model: "gaussian", "robust" or "autocorrelated". None leaves it to `auto`.
        max_residual: Use as few features as bring the norm of the residual to this or below.
        each: With several targets, give each its own support and not a shared one.
        refit: Re-estimate the coefficients on the support. False keeps the solver's own.
        random_state: Fixes every random choice.

    Attributes:
        coef_: Shape (n_features,), or (n_targets, n_features).
        intercept_: A number, or one per target.
        support_: A mask of the chosen columns, as in scikit-learn's other selectors.
        result_: The `Result`, with its notes; a `BatchResult` under `each`.
    """

    def __init__(
        self,
        solver: str | Solver = "auto",
        k: int | None = None,
        *,
        noise_std: float | None = None,
        amplitudes: Any = "any",
        fit_intercept: bool = True,
        normalize: bool = True,
        groups: Any = None,
        keep: Any = None,
        noise_model: str | None = None,
        max_residual: float | None = None,
        each: bool = False,
        refit: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.solver = solver
        self.k = k
        self.noise_std = noise_std
        self.amplitudes = amplitudes
        self.fit_intercept = fit_intercept
        self.normalize = normalize
        self.groups = groups
        self.keep = keep
        self.noise_model = noise_model
        self.max_residual = max_residual
        self.each = each
        self.refit = refit
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the columns and fit their coefficients."""
        # Several targets always pass here, because the core's refusal names the solvers that can.
        several = self._takes_several() or (y is not None and np.asarray(y).shape[1:] > (1,))
        if isinstance(X, Prepared):
            check_same_rows(X.labels, y=y, sample_weight=sample_weight)
            y, self.n_features_in_ = np.asarray(y), X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            if X.names is not None and all(isinstance(name, str) for name in X.names):
                self.feature_names_in_ = np.asarray(X.names, object)
        else:
            check_same_rows(None, X=X, y=y, sample_weight=sample_weight)
            X, y = validate_data(
                self, X, y, accept_sparse=_SPARSE, y_numeric=True, multi_output=several
            )
        try:
            problem = self._problem(X, y, sample_weight)
        except InvalidProblem as error:
            shape = f"n_samples={X.shape[0]}, n_features={X.shape[1]}"
            raise InvalidProblem(f"{error} ({shape})") from None
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        result: Result | BatchResult = (solve_each if self.each else solve)(
            problem, self.solver, seed=seed, refit=self.refit
        )
        if isinstance(result, Result) and result.status is Status.INTERRUPTED:
            raise KeyboardInterrupt  # A grid search would score it as a finished fit.
        coef = result.coef.reshape(X.shape[1], -1)
        intercept = np.zeros(coef.shape[1]) + result.intercept
        self.result_ = result
        self.coef_: Array = coef.T if y.ndim == 2 else coef[:, 0]
        self.intercept_: Any = intercept if y.ndim == 2 else intercept[0]
        self.support_ = np.asarray(coef.any(axis=1))
        if isinstance(result, Result):
            self.support_[result.support] = True
        return self

    def _problem(self, X: Any, y: Any, weights: Any) -> Problem:
        if np.isscalar(weights):
            weights = np.full(X.shape[0], weights)
        X, y, weights = _copies_as_weights(checked_matrix(X), as_numbers("y", y), weights)
        return Problem(
            X,
            y,
            k=self.k,
            noise_std=self.noise_std,
            amplitudes=self.amplitudes,
            intercept=self.fit_intercept,
            normalize=self.normalize,
            weights=weights,
            groups=self.groups,
            keep=self.keep,
            noise_model=self.noise_model,
            family="gaussian",
            max_residual=self.max_residual,
            names=getattr(self, "feature_names_in_", None),
        )

    def predict(self, X: Any) -> Array:
        """Return X·coef_ + intercept_."""
        check_is_fitted(self)
        X = validate_data(
            self,
            X.matrix.source if isinstance(X, Prepared) else X,
            accept_sparse=_SPARSE,
            reset=False,
        )
        return np.asarray(X @ self.coef_.T + self.intercept_)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.asarray(self.support_)

    def _capabilities(self) -> Capabilities:
        try:
            return default_registry().solvers.create(self.solver).capabilities
        except InvalidOption:  # Tags must not raise; `fit` reports it.
            return Capabilities()

    def _takes_several(self) -> bool:
        return bool(self.each) or self._capabilities().snapshots

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = self._takes_several()
        tags.target_tags.single_output = self._capabilities().single_vector
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _copies_as_weights(X: Prepared, y: Array, weights: Any) -> tuple[Any, Array, Any]:
    """In scikit-learn a sample that is listed twice is one of weight 2, as resampling intends."""
    weights = None if weights is None else checked_weights(weights, X.shape[0])
    if len(y) != X.shape[0] or (first := first_listings(X.matrix, y)) is None:
        return X, y, weights
    return X, y, np.bincount(first, weights, len(y))
