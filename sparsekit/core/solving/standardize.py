"""Bring a problem to the one form that solvers see, and their answers back."""

import math
import operator
from copy import copy
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np

from sparsekit.core.arrays import Array, Indices, energy, frozen
from sparsekit.core.matrix.base import Matrix
from sparsekit.core.matrix.dense import Dense
from sparsekit.core.matrix.rows import Complexified, Mixing, Projection, RowTransform, Weighting
from sparsekit.core.matrix.twins import find_twins
from sparsekit.core.matrix.views import Scaled
from sparsekit.core.problem import NO_COLUMNS, Problem, StandardProblem
from sparsekit.core.problem.covariances import inverse_root
from sparsekit.core.subsets.fit import EXACT
from sparsekit.core.subsets.least_squares import least_squares


class _Form(NamedTuple):
    """The part of the standard form that does not depend on y. A prepared matrix keeps it."""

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


class Standardized:
    """A problem in the form that `Solver.run` documents, and the way back to the user's units.

    Attributes:
        original: The user's problem.
        problem: The standard form. It may have no rows or no columns left.
        columns: The user's index of each of its columns.
        y_unit: The size in the user's (whitened) units of a residual of 1.
        twins: For a user's column, the later ones that would fit exactly as well.
    """

    def __init__(
        self,
        original: Problem,
        *,
        raw_columns: bool = False,
        keep_twins: bool = False,
        all_rows: bool = False,
        raw_y: bool = False,
        started: float | None = None,
    ) -> None:
        """`all_rows` pads the factor of a Gram matrix with zeros to the rows that it stands for.

        `raw_y` spares a scaled copy of y, for separate vectors, which no one factor suits.
        """
        if all_rows and (missing := original.n_measurements - len(original.y)):
            X, y = (
                np.pad(each, [(0, missing), (0, 0)][: each.ndim])
                for each in (original.matrix.dense(), original.y)
            )
            original = original.derive(matrix=Dense(X), y=y)
        self.original, alphabet = original, original.alphabet
        # Under an alphabet two copies can both be needed, and a group needs all of its columns.
        keep_twins = keep_twins or alphabet is not None or original.groups is not None
        self._form = form = _kept_form(original, raw_columns, keep_twins)
        self.columns, self.twins = form.columns, form.twins
        y = self.in_standard_rows(original.y)

        changes = _restricted(original, self.columns)
        if alphabet is None:
            total = original.y_energy if y is original.y else energy(y)
            self.y_unit = 1.0 if raw_y else math.sqrt(total / math.prod(y.shape[1:])) or 1.0
        else:
            largest = float(np.abs(alphabet).max())
            self.y_unit = largest * form.x_unit
            if largest != 1:
                changes["amplitudes"] = tuple((alphabet / largest).tolist())
        y = y if self.y_unit == 1 else y * (1 / self.y_unit)
        y, noise = frozen(np.asarray(y, form.matrix.dtype, order="C")), original.noise_std
        y_energy = original.y_energy if y is original.y else energy(y)
        if noise:  # Beyond this, all levels say the same, and their squares might overflow.
            noise = min(noise / self.y_unit, (y_energy or 1.0) ** 0.5 / EXACT)

        is_open = noise is None and original.noise_cov is None
        self.problem = object.__new__(StandardProblem)
        self.problem.__dict__.update(original.__dict__)
        self.problem.__dict__.update(
            design=None,
            matrix=form.matrix,
            y=y,
            y_energy=y_energy,
            n_measurements=original.n_measurements - len(original.y) + len(y),
            noise_std=noise,
            max_residual=original.max_residual and original.max_residual / self.y_unit,
            intercept=False,
            weights=None,
            noise_cov=None,
            noise_model="gaussian",
            declared_noise=original.noise_model or (None if is_open else "gaussian"),
            family="gaussian",
            row_filter=None,
            names=None,
            keep=NO_COLUMNS,
            atoms=original.atoms and original.atoms.transformed(self.in_standard_rows),
            started=perf_counter() if started is None else started,
            **changes,
        )

    @property
    def coef_units(self) -> Array:
        """The size in the user's units of a coefficient of 1, for each standard column."""
        return self.in_user_units(slice(None), np.ones(len(self.columns)))

    def in_user_units(self, support: Indices | slice, coef: Array) -> Array:
        """Return coefficients, with a row for each of `support`, in the user's units."""
        if (alphabet := self.original.alphabet) is not None:  # Its values must come back exactly.
            return np.asarray(coef * np.abs(alphabet).max())
        return np.asarray((coef.T * self._form.scales[support]).T * self.y_unit)

    def with_columns(self, support: Indices, columns: Array) -> Self:
        """Return this form with other columns, given in the user's units, at `support`."""
        other, given, work = copy(self), self.original, self.problem
        X, standard = np.array(given.matrix.dense()), np.array(work.matrix.dense())
        X[:, self.columns[support]] = columns
        standard[:, support] = self.in_standard_rows(columns) * self._form.scales[support]
        other.original = given.derive(matrix=Dense(X), design=None)
        other.problem, other.twins = work.derive(matrix=Scaled(Dense(standard), None)), {}
        return other

    def in_standard_rows(self, data: Array) -> Array:
        """Whiten vectors like y, and remove what the intercept and the kept columns explain."""
        return self.projected(self.whitened(data))

    def projected(self, whitened: Array) -> Array:
        """Remove what the intercept and the kept columns explain of whitened vectors."""
        return whitened if self._form.projection is None else self._form.projection(whitened)

    def in_user_rows(self, residual: Array) -> Array:
        """Return a standard residual with one entry for each of the user's whitened rows."""
        projection = self._form.projection
        return residual if projection is None else projection.adjoint(residual)

    def whitened(self, data: Array) -> Array:
        """Return vectors like y with white noise."""
        data = data.astype(np.promote_types(data.dtype, self._form.matrix.dtype), copy=False)
        for rows in self._form.whitening:
            data = rows(data)
        return data

    def in_user_columns(self, values: Array) -> Array:
        """Spread one value per standardised column over the user's columns, with zeros between."""
        if len(values) == self.original.n_features:
            return values
        spread = np.zeros(self.original.n_features, values.dtype)
        spread[self.columns] = values
        return spread

    def covariates(
        self, support: Indices | None, coef: Array, vectors: slice = slice(None)
    ) -> tuple[Any, Array]:
        """Return the intercept and the kept columns' coefficients that go with a fit.

        `coef` is in the user's units, with a row for each of `support`, or else for every column.
        It has a column for each of the `vectors` of y, if there are several.
        """
        given, covariates = self.original, self._form.covariates
        if covariates is None:
            return 0.0, coef[:0]
        matrix = given.matrix
        fitted = matrix.times(coef) if support is None else matrix.combine(support, coef)
        y = given.y[:, vectors] if fitted.ndim == 2 else given.y
        values = least_squares(covariates, self.whitened(y - fitted))
        if not given.intercept:
            return 0.0, values
        return (values[0] if values.ndim == 2 else values[0].item()), values[1:]


def _kept_form(problem: Problem, raw_columns: bool, keep_twins: bool) -> _Form:
    """Return `_form(...)`, from a prepared matrix's store if it is there."""
    design = problem.design
    forms = design.forms if design is not None and design.matrix is problem.matrix else None
    if forms is None:
        return _form(problem, raw_columns, keep_twins)
    rows = problem.weights, problem.noise_cov, problem.row_filter
    settings = bool(problem.intercept), problem.normalize, problem.amplitude_kind, raw_columns
    # Of forms that differ only in their weights or filter, the latest is kept.
    is_plain = all(each is None for each in rows)
    key = *settings, problem.is_complex, problem.keep.tobytes(), keep_twins, is_plain
    if (kept := forms.get(key)) is None or any(map(operator.is_not, kept[0], rows)):
        for stale in list(forms)[: 1 - _FORMS_KEPT]:
            forms.pop(stale, None)
        kept = forms[key] = rows, _form(problem, raw_columns, keep_twins)
    form: _Form = kept[1]
    return form


_FORMS_KEPT = 4  # Each may hold a copy of X.


def _form(problem: Problem, raw_columns: bool, keep_twins: bool) -> _Form:
    matrix, whitening = problem.matrix, list[RowTransform]()
    if problem.is_complex and matrix.dtype.kind != "c":
        whitening.append(Complexified(matrix.shape[0]))
    if problem.weights is not None:
        whitening.append(Weighting(problem.weights))
    if problem.noise_cov is not None:
        whitening.append(Mixing(inverse_root(problem.noise_cov)))
    if problem.row_filter is not None:
        whitening.append(problem.row_filter)
    covariates = projection = None
    if problem.intercept or len(problem.keep):
        ones = np.ones((matrix.shape[0], int(bool(problem.intercept))))
        covariates = np.concatenate([ones, matrix.columns(problem.keep)], axis=1)
    for rows in whitening:
        matrix, covariates = (
            matrix.transformed(rows),
            None if covariates is None else rows(covariates),
        )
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
    return _Form(whitening, covariates, projection, scaled, columns, scales, x_unit, twins)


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


def _restricted(problem: Problem, columns: Indices) -> dict[str, Any]:
    """Return the settings that change when only `columns` remain."""
    changes: dict[str, Any] = {}
    candidates = len(columns)
    if candidates == problem.n_features:
        return changes
    if problem.groups is not None:
        labels, groups = np.unique(problem.groups[columns], return_inverse=True)
        changes["groups"], candidates = frozen(groups), len(labels)
    if problem.coordinates is not None:
        changes["coordinates"] = frozen(problem.coordinates[columns])
    if problem.k is not None:
        changes["k"] = min(problem.k, candidates)
    return changes
