"""Turn whatever a solver returned into a fitted support of the right size."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices, row_sizes
from sparsekit.core.criterion import count_chosen
from sparsekit.core.errors import SolverError
from sparsekit.core.fit import Fit, fit_support, least_squares
from sparsekit.core.peaks import peak_scores
from sparsekit.core.problem import Problem
from sparsekit.core.solver import Estimate, Solver
from sparsekit.core.status import Status


@dataclass(frozen=True)
class Answer:
    """A solver's checked estimate, and the support that was taken from it."""

    estimate: Estimate
    fit: Fit


def run_checked(solver: Solver, problem: Problem, rng: np.random.Generator) -> Estimate:
    """Run a solver on what it understands, and refuse an answer that is malformed."""
    if problem.groups is not None and not solver.capabilities.groups:
        k = problem.k
        if k is not None:  # Room for any k groups, as far as the rows can determine them.
            columns = int(np.sort(np.bincount(problem.groups))[-k:].sum())
            k = columns if problem.is_joint else min(columns, max(k, problem.n_measurements // 2))
        problem = problem.replace(groups=None, k=k)
    estimate = solver.run(problem, rng)
    try:
        return _checked(estimate, problem)
    except (TypeError, ValueError) as fault:
        raise SolverError(f"{solver.label} returned an invalid answer: {fault}") from fault


def _checked(estimate: Estimate, problem: Problem) -> Estimate:
    if not isinstance(estimate, Estimate):
        raise TypeError(f"run() must return an Estimate, not {type(estimate).__name__}.")
    d = problem.n_features
    coef_shape: tuple[int, ...] = (d, *problem.y.shape[1:])
    if problem.n_bands > 1:
        coef_shape = (problem.n_bands, d, problem.snapshots.shape[1])
    clean: dict[str, Any] = {}
    for name, shape in (("scores", (d,)), ("coef", coef_shape), ("powers", (d,))):
        if getattr(estimate, name) is not None:
            values = clean[name] = np.asarray(getattr(estimate, name))
            if values.shape != shape:
                raise ValueError(f"{name} has shape {values.shape}, not {shape}.")
            if not np.isfinite(values).all():
                raise ValueError(f"{name} holds NaN or inf.")
            if values.dtype.kind == "c" and not (name == "coef" and problem.is_complex):
                raise ValueError(f"{name} must be real.")
    if "powers" in clean and clean["powers"].min() < 0:
        raise ValueError("powers cannot be negative.")
    if problem.n_bands > 1 and "coef" in clean:  # The core keeps one row per column.
        clean["coef"] = clean["coef"].swapaxes(0, 1)
    if estimate.support is not None:
        clean["support"] = _checked_support(estimate.support, d)
    if estimate.path is not None:
        clean["path"] = [_checked_support(support, d) for support in estimate.path]
    if not clean:
        raise ValueError("it gave none of support, path, scores and coef.")
    if not isinstance(estimate.status, Status) or isinstance(estimate.notes, str):
        raise TypeError("status must be a sparsekit.Status, and notes a list of sentences.")
    return Estimate(**vars(estimate) | clean)


def _checked_support(support: Any, n_features: int) -> Indices:
    indices = np.asarray(support)
    if not indices.size:
        return np.empty(0, np.intp)
    if indices.ndim != 1 or indices.dtype.kind not in "iu":
        raise ValueError("a support must be a flat list of integer column indices.")
    indices = np.sort(indices).astype(np.intp, copy=False)
    if indices[0] < 0 or indices[-1] >= n_features or np.count_nonzero(indices[1:] == indices[:-1]):
        raise ValueError(f"a support must hold distinct indices from 0 to {n_features - 1}.")
    return indices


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
    if estimate.support is not None:
        supports = [_at_most_k(problem, np.asarray(estimate.support), estimate)]
    elif estimate.path is not None:
        trimmed = (_at_most_k(problem, np.asarray(each), None) for each in estimate.path)
        supports = list({each.tobytes(): each for each in trimmed}.values())
    else:
        scores = scores_of(problem, estimate)
        assert scores is not None
        supports = [columns_of(problem, ranking(problem, scores)[: problem.k])]
    fits = [
        fit_support(problem, support, None if estimate.coef is None else estimate.coef[support])
        for support in supports or [np.empty(0, np.intp)]
    ]
    return Answer(estimate, min(fits, key=lambda fit: fit.rss))


def _at_most_k(problem: Problem, support: Indices, estimate: Estimate | None) -> Indices:
    if problem.k is None or count_chosen(problem, support) <= problem.k:
        return whole_groups(problem, support)
    given = None if estimate is None else scores_of(problem, estimate)
    scores = np.zeros(problem.n_features)
    if given is None:
        coef = least_squares(problem.X[:, support], problem.y)
        scores[support] = contributions(problem, coef, support)
    else:
        scores[support] = given[support] - min(given.min(), 0)
    return columns_of(problem, ranking(problem, scores)[: problem.k])
