"""How well a solver predicts rows that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.outcomes.families import FAMILIES, expected
from sparsekit.core.parallel import in_processes
from sparsekit.core.problem import Problem, checked_problem
from sparsekit.core.solving.prediction import predicted
from sparsekit.core.solving.seeds import make_rng, shared_seed
from sparsekit.core.solving.solver import Solver
from sparsekit.core.solving.watch import Watch
from sparsekit.facade import solve
from sparsekit.registry import default_registry


@dataclass(frozen=True, kw_only=True, eq=False)
class HeldOut:
    """What `cross_validate` returns. Errors are weighted if the rows are."""

    predictions: Array
    """The expected y of each row, from the fit that did not see it."""
    folds: Indices
    """The fold in which each row was held out."""
    rmse: float
    """The root mean squared error of `predictions`."""
    r2: float
    """1 − their squared error over that of the training rows' mean. Below 0, the mean is better."""
    deviance: float | None
    """For a binomial or Poisson outcome, the mean deviance of a row."""
    accuracy: float | None
    """For a binomial outcome, the share of rows that have the value that was likelier."""
    counts: Indices
    """Shape (d,): in how many folds each column was chosen."""

    @property
    def n_folds(self) -> int:
        """How many fits were made."""
        return int(self.folds.max()) + 1


def cross_validate(
    problem: Problem,
    solver: str | Solver = "auto",
    *,
    folds: int = 10,
    seed: Any = 0,
    refit: bool = True,
    progress: Callable[[int], Any] | None = None,
) -> HeldOut:
    """Predict each fold of rows from a solve on the others.

    The columns, and k if it is not given, are chosen again in every fold. Choosing them once on all
    the rows would make noise look predictable. Long runs use all cores.

    Args:
        problem, solver, seed, refit: As in `solve`.
        folds: How many parts the rows are dealt into; at most one for each row.
        progress: Called with 1 as each fold ends.
    """
    seed = shared_seed(seed)
    fold_of = assign_folds(checked_problem(problem), folds, seed)
    problem = default_registry().solvers.create(solver).assume(problem)
    problem = problem.derive(family=problem.family or "gaussian")  # The same in every fold.
    y = problem.y
    weights = np.ones(len(y)) if problem.weights is None else problem.weights
    linear = np.empty(y.shape, complex if problem.is_complex else float)
    means, counts = np.empty_like(linear), np.zeros(problem.n_features, np.intp)
    masks = [fold_of == fold for fold in range(fold_of.max() + 1)]
    fits = in_processes(partial(_without, problem, solver, seed, refit), masks)
    for held, (support, values) in zip(masks, fits, strict=True):
        linear[held] = values
        means[held] = np.average(y[~held], axis=0, weights=weights[~held])
        counts[support] += 1
        if progress:
            progress(1)
    return _scored(problem, weights, linear, means, fold_of, counts)


def _scored(
    problem: Problem, weights: Array, linear: Array, means: Array, folds: Indices, counts: Indices
) -> HeldOut:
    """Measure the held-out linear predictor, beside the `means` of the training rows."""
    y = problem.y
    predictions = expected(str(problem.family), linear)

    def mean(values: Array) -> float:
        return float(np.average(values, axis=0, weights=weights).mean())

    error, spread = (mean(np.abs(y - guess) ** 2) for guess in (predictions, means))
    deviance = accuracy = None
    if not problem.is_linear:
        family = FAMILIES[str(problem.family)]()
        deviance = mean(family.deviances(y, linear) - family.least_deviances(y))
    if problem.family == "binomial":
        accuracy = mean(np.where(predictions > 0.5, y, 1 - y))
    return HeldOut(
        predictions=predictions,
        folds=folds,
        rmse=error**0.5,
        r2=1 - error / spread if spread else float("nan"),
        deviance=deviance,
        accuracy=accuracy,
        counts=counts,
    )


def assign_folds(problem: Problem, folds: int, seed: Any) -> Indices:
    """Return each row's fold, or say why this problem cannot be split."""
    if not problem.has_own_rows or problem.atoms or not hasattr(problem.X, "__getitem__"):
        raise InvalidProblem("Cross-validation needs the rows of one stored X, and those of y.")
    n = problem.n_measurements
    if not isinstance(folds, int | np.integer) or min(folds, n) < 2:
        raise InvalidOption(f"Cross-validation needs 2 folds or more, not {folds!r} of {n} rows.")
    folds = min(folds, n)
    if problem.noise_cov is not None or problem.noise_model == "autocorrelated":
        return np.arange(n) * folds // n  # Neighbours share their noise, so they leave together.
    order = make_rng(seed).permutation(n)
    if problem.y.ndim == 1 and len(np.unique(problem.y)) == 2:  # Every fold gets both classes.
        order = order[np.argsort(problem.y[order], kind="stable")]
    return np.argsort(order) % folds


def _without(
    problem: Problem, solver: str | Solver, seed: Any, refit: bool, held: Array
) -> tuple[Indices, Array]:
    """Return the support that the other rows give, and its linear predictor on those `held`."""
    try:
        rest = _on_rows(problem, np.flatnonzero(~held))
    except InvalidProblem as error:
        raise InvalidProblem(f"With one fold held out: {error}") from error
    with Watch():  # Ctrl-C ends all folds.
        result = solve(rest, solver, seed=seed, refit=refit)
    X = problem.X[np.flatnonzero(held)]
    return result.support, predicted(X, result.coef, result.intercept, None)


def _on_rows(problem: Problem, rows: Indices) -> Problem:
    bound = problem.max_residual
    return problem.replace(
        max_residual=bound and bound * (len(rows) / len(problem.y)) ** 0.5,  # As much for each row.
        X=problem.X[rows],
        y=problem.y[rows],
        weights=None if problem.weights is None else problem.weights[rows],
        noise_cov=None if problem.noise_cov is None else problem.noise_cov[np.ix_(rows, rows)],
    )
