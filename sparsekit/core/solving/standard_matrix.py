"""Bring X to standard form: whiten, project out covariates, drop needless columns, and scale."""

import math
import operator
from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, Indices, energy
from sparsekit.core.matrix.base import Matrix
from sparsekit.core.matrix.rows import Complexified, Mixing, Projection, RowTransform, Weighting
from sparsekit.core.matrix.twins import find_twins
from sparsekit.core.matrix.views import Scaled
from sparsekit.core.problem import Problem
from sparsekit.core.problem.covariances import inverse_root

_FORMS_KEPT = 4  # Each may hold a copy of X.


class StandardMatrix(NamedTuple):
    """The part of the standard form that does not depend on y."""

    whitening: list[RowTransform]
    covariates: Array | None
    """The intercept's column and the kept ones, whitened."""
    projection: Projection | None
    matrix: Matrix
    columns: Indices
    scales: Array
    """What each of the user's columns was multiplied by."""
    x_unit: float
    """The user's size of all columns, if they share one."""
    twins: dict[int, list[int]]


def standard_matrix(problem: Problem, raw_columns: bool, keep_twins: bool) -> StandardMatrix:
    """Return X in standard form. A prepared X remembers the latest few."""
    design = problem.design
    forms = design.forms if design is not None and design.matrix is problem.matrix else None
    if forms is None:
        return _built(problem, raw_columns, keep_twins)
    rows = problem.weights, problem.noise_cov, problem.row_filter
    settings = bool(problem.intercept), problem.normalize, problem.amplitude_kind, raw_columns
    # Of forms that differ only in their weights or filter, the latest is kept.
    is_plain = all(each is None for each in rows)
    key = *settings, problem.is_complex, problem.keep.tobytes(), keep_twins, is_plain
    if (kept := forms.get(key)) is None or any(map(operator.is_not, kept[0], rows)):
        for stale in list(forms)[: 1 - _FORMS_KEPT]:
            forms.pop(stale, None)
        kept = forms[key] = rows, _built(problem, raw_columns, keep_twins)
    form: StandardMatrix = kept[1]
    return form


def _built(problem: Problem, raw_columns: bool, keep_twins: bool) -> StandardMatrix:
    matrix, whitening = problem.matrix, _whitening(problem)
    covariates = projection = None
    if problem.intercept or len(problem.keep):
        ones = np.ones((matrix.shape[0], int(bool(problem.intercept))))
        covariates = np.concatenate([ones, matrix.columns(problem.keep)], axis=1)
    for rows in whitening:
        matrix = matrix.transformed(rows)
        covariates = None if covariates is None else rows(covariates)
    if covariates is not None:
        matrix = matrix.transformed(projection := Projection(covariates))

    columns = matrix.norms.nonzero()[0]
    twins = _equivalent_columns(problem, matrix) if matrix.shape[0] else {}
    if len(problem.keep) or (twins and not keep_twins):
        copies = [] if keep_twins else twins.values()
        columns = np.setdiff1d(columns, np.concatenate([problem.keep, *copies]), True)
    if len(columns) < matrix.shape[1]:
        matrix = matrix.select(columns)

    x_unit = 1.0
    if raw_columns or not len(columns):
        scaled = Scaled(matrix, None)
    elif problem.normalize and problem.alphabet is None:
        scaled = Scaled.to_unit(matrix)
    else:
        x_unit = math.sqrt(energy(matrix.norms) / len(columns))
        scaled = Scaled(matrix, np.full(len(columns), 1 / x_unit))
    scales = np.ones(len(columns)) if scaled.factors is None else scaled.factors
    return StandardMatrix(whitening, covariates, projection, scaled, columns, scales, x_unit, twins)


def _whitening(problem: Problem) -> list[RowTransform]:
    """Return the maps of the rows, in turn, after which the noise is white."""
    whitening: list[RowTransform] = []
    if problem.is_complex and problem.matrix.dtype.kind != "c":
        whitening.append(Complexified(problem.matrix.shape[0]))
    if problem.weights is not None:
        whitening.append(Weighting(problem.weights))
    if problem.noise_cov is not None:
        whitening.append(Mixing(inverse_root(problem.noise_cov)))
    if problem.row_filter is not None:
        whitening.append(problem.row_filter)
    return whitening


def _equivalent_columns(problem: Problem, matrix: Matrix) -> dict[int, list[int]]:
    """Group the multiples that can stand in for each other under the declared amplitudes."""
    classes: dict[tuple[int, complex], list[int]] = {}
    for column, (first, factor) in find_twins(matrix).items():
        kind: complex = 1
        if problem.amplitude_kind == "nonnegative":
            kind = np.round(factor / abs(factor), 9)
        elif problem.amplitude_kind == "alphabet":
            kind = np.round(factor, 9)
        classes.setdefault((first, kind), [first] if kind == 1 else []).append(column)
    return {members[0]: members[1:] for members in classes.values() if len(members) > 1}
