"""Bring a problem to the one form that solvers see, and their answers back."""

import math
from copy import copy
from time import perf_counter
from typing import Any, Self

import numpy as np

from sparsekit.core.arrays import Array, Indices, energy, frozen
from sparsekit.core.matrix.dense import Dense
from sparsekit.core.matrix.views import Scaled
from sparsekit.core.problem import NO_COLUMNS, Problem, StandardProblem
from sparsekit.core.solving.standard_matrix import standard_matrix
from sparsekit.core.subsets.fit import EXACT
from sparsekit.core.subsets.least_squares import least_squares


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
        if all_rows and len(original.y) < original.n_measurements:
            original = _padded(original)
        self.original, alphabet = original, original.alphabet
        # Under an alphabet two copies can both be needed, and a group needs all of its columns.
        keep_twins = keep_twins or alphabet is not None or original.groups is not None
        self._form = form = standard_matrix(original, raw_columns, keep_twins)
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


def _padded(problem: Problem) -> Problem:
    """Add rows of zeros, up to the number of measurements."""
    pads = [(0, problem.n_measurements - len(problem.y)), (0, 0)]
    X, y = np.pad(problem.matrix.dense(), pads), np.pad(problem.y, pads[: problem.y.ndim])
    return problem.derive(matrix=Dense(X), y=y)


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
