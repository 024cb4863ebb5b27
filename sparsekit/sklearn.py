"""Any registered solver as a scikit-learn regressor, classifier and feature selector."""

from typing import Any, Self

import numpy as np

from sparsekit.analysis.widening import widened
from sparsekit.core.arrays import Array, as_numbers
from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.matrix.forms import Prepared, checked_matrix
from sparsekit.core.matrix.twins import first_listings
from sparsekit.core.outcomes.families import expected
from sparsekit.core.problem import Problem
from sparsekit.core.problem.arguments import check_same_rows
from sparsekit.core.problem.covariances import checked_weights
from sparsekit.core.solving.batch_result import BatchResult
from sparsekit.core.solving.result import Result
from sparsekit.core.solving.solver import Capabilities, Solver
from sparsekit.core.solving.status import Status
from sparsekit.facade import solve, solve_each
from sparsekit.registry import default_registry

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.multiclass import check_classification_targets, type_of_target
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data
except ImportError as error:
    raise ImportError(
        'sparsekit.sklearn needs scikit-learn 1.6 or later: pip install "scikit-learn>=1.6"'
    ) from error

_SPARSE = ("csr", "csc", "coo")
_SHARED = ("k", "amplitudes", "normalize", "groups", "keep")


class _SparseModel(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """What the regressor and the classifier share."""

    def _validated(self, X: Any, y: Any, weights: Any, **checks: bool) -> tuple[Any, Any]:
        if not isinstance(X, Prepared):
            check_same_rows(None, X=X, y=y, sample_weight=weights)
            X, y = validate_data(self, X, y, accept_sparse=_SPARSE, **checks)
            return X, y
        check_same_rows(X.labels, y=y, sample_weight=weights)
        self.n_features_in_ = X.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if X.names is not None and all(isinstance(name, str) for name in X.names):
            self.feature_names_in_ = np.asarray(X.names, object)
        return X, np.asarray(y)

    def _solve(self, X: Any, y: Any, weights: Any, *, each: bool = False, **known: Any) -> Array:
        """Set `result_` and `support_`, and return a row of coefficients for each target."""
        if np.isscalar(weights):
            weights = np.full(X.shape[0], weights)
        try:
            X, y, weights = _copies_as_weights(checked_matrix(X), as_numbers("y", y), weights)
            shared = {name: getattr(self, name) for name in _SHARED}
            names = getattr(self, "feature_names_in_", None)
            problem = Problem(
                X, y, intercept=self.fit_intercept, weights=weights, names=names, **shared, **known
            )
        except InvalidProblem as error:
            shape = f"n_samples={X.shape[0]}, n_features={X.shape[1]}"
            raise InvalidProblem(f"{error} ({shape})") from None
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        result: Result | BatchResult = (solve_each if each else solve)(
            problem, self.solver, seed=seed, refit=self.refit
        )
        if isinstance(result, Result) and not problem.is_linear and problem.k is None:
            result = widened(problem, result, self.solver, seed, self.refit)
        if isinstance(result, Result) and result.status is Status.INTERRUPTED:
            raise KeyboardInterrupt  # A grid search would score it as a finished fit.
        coef = result.coef.reshape(X.shape[1], -1)
        self.result_, self.support_ = result, np.asarray(coef.any(axis=1))
        if isinstance(result, Result):
            self.support_[result.support] = True
        return coef.T

    def _linear(self, X: Any) -> Array:
        check_is_fitted(self)
        X = X.matrix.source if isinstance(X, Prepared) else X
        X = validate_data(self, X, accept_sparse=_SPARSE, reset=False)
        return np.asarray(X @ self.coef_.T + self.intercept_)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.asarray(self.support_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class SparseRegressor(RegressorMixin, _SparseModel):  # type: ignore[misc]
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
        X, y = self._validated(X, y, sample_weight, y_numeric=True, multi_output=several)
        known = {name: getattr(self, name) for name in ("noise_std", "noise_model", "max_residual")}
        coef = self._solve(X, y, sample_weight, each=self.each, family="gaussian", **known)
        intercept = np.zeros(len(coef)) + self.result_.intercept
        self.coef_: Array = coef if y.ndim == 2 else coef[0]
        self.intercept_: Any = intercept if y.ndim == 2 else intercept[0]
        return self

    def predict(self, X: Any) -> Array:
        """Return X·coef_ + intercept_."""
        return self._linear(X)

    def _capabilities(self) -> Capabilities:
        try:
            return default_registry().solvers.create(self.solver).capabilities
        except InvalidOption:  # Tags must not raise; `fit` reports it.
            return Capabilities()

    def _takes_several(self) -> bool:
        return bool(self.each) or self._capabilities().snapshots

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._takes_several()
        tags.target_tags.single_output = self._capabilities().single_vector
        return tags


class SparseClassifier(ClassifierMixin, _SparseModel):  # type: ignore[misc]
    """Logistic regression for two classes, on the few columns that a solver chooses.

    The arguments are those of `SparseRegressor`. The solver must take the binomial family. With
    k unknown and more columns than samples, it takes more columns than the most probable support
    if cross-validation shows that they predict better.

    Attributes:
        classes_: The two labels. The model gives the log odds of the second.
        coef_: Shape (1, n_features).
        intercept_: Shape (1,).
        support_: A mask of the chosen columns.
        result_: The `Result`, with its notes.
    """

    def __init__(
        self,
        solver: str | Solver = "auto",
        k: int | None = None,
        *,
        amplitudes: str = "any",
        fit_intercept: bool = True,
        normalize: bool = True,
        groups: Any = None,
        keep: Any = None,
        refit: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.solver = solver
        self.k = k
        self.amplitudes = amplitudes
        self.fit_intercept = fit_intercept
        self.normalize = normalize
        self.groups = groups
        self.keep = keep
        self.refit = refit
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the columns and fit their coefficients."""
        X, y = self._validated(X, y, sample_weight)
        check_classification_targets(y)
        if (kind := type_of_target(y, "y", raise_unknown=True)) != "binary":
            raise InvalidProblem(
                f"Only binary classification is supported. The type of the target is {kind}. "
                "For more classes, wrap it in sklearn.multiclass.OneVsRestClassifier."
            )
        self.classes_, ones = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InvalidProblem(f"y has only one class, {self.classes_[0]}; it needs two.")
        self.coef_ = self._solve(X, ones, sample_weight, family="binomial")
        self.intercept_ = np.array([self.result_.intercept])
        return self

    def decision_function(self, X: Any) -> Array:
        """Return the log odds of the second class."""
        return self._linear(X)[:, 0]

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class, shape (n_samples, 2)."""
        return expected("binomial", self._linear(X) * [-1, 1])

    def predict(self, X: Any) -> Array:
        """Return the likelier class."""
        is_second = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_second.astype(int)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _copies_as_weights(X: Prepared, y: Array, weights: Any) -> tuple[Any, Array, Any]:
    """In scikit-learn a sample that is listed twice is one of weight 2, as resampling intends."""
    weights = None if weights is None else checked_weights(weights, X.shape[0])
    if len(y) != X.shape[0] or (first := first_listings(X.matrix, y)) is None:
        return X, y, weights
    return X, y, np.bincount(first, weights, len(y))
