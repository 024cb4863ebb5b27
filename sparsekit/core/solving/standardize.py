"""Bring a problem to the one form that solvers see, and their answers back."""

import math
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices, column_norms, energy, frozen
from sparsekit.core.matrix.twins import find_twins
from sparsekit.core.matrix.whitening import Whitener
from sparsekit.core.problem import Problem


class Standardized:
    """A problem in the form that `Solver.run` documents, and the way back to the user's units.

    Attributes:
        original: The user's problem.
        problem: The standard form. It may have no rows or no columns left.
        columns: The user's index of each of its columns.
        coef_units: The size in the user's units of a coefficient of 1, for each of its columns.
        y_unit: The size in the user's (whitened) units of a residual of 1.
        twins: For a user's column, the later ones that would fit exactly as well.
    """

    def __init__(
        self, original: Problem, *, raw_columns: bool = False, keep_twins: bool = False
    ) -> None:
        self.original = original
        X, y, norms = self._whitened()
        self.twins = _equivalent_columns(original, X, norms)
        usable = norms > 0
        # Under an alphabet two copies can both be needed, and a group needs all of its columns.
        keep_twins = keep_twins or original.alphabet is not None or original.groups is not None
        if self.twins and not keep_twins:
            usable[np.concatenate(list(self.twins.values()))] = False
        self.columns: Indices = usable.nonzero()[0]
        changes: dict[str, Any] = {}
        if len(self.columns) < len(usable):
            X, norms = X.take(self.columns, axis=1), norms[self.columns]
            changes = _restricted(original, self.columns)

        alphabet = original.alphabet
        x_units: Any = 1.0  # One for each column, or one for all.
        if len(norms) and not raw_columns:
            by_column = original.normalize and alphabet is None
            x_units = norms if by_column else math.sqrt(energy(norms) / len(norms))
            X = np.multiply(X, 1 / x_units, out=None if X is original.X else X)
            norms = norms / x_units

        if alphabet is None:
            self.y_unit = math.sqrt(energy(y) / original.snapshots.shape[1]) or 1.0
        else:
            largest = float(np.abs(alphabet).max())
            self.y_unit = largest * x_units
            if largest != 1:
                changes["amplitudes"] = tuple((alphabet / largest).tolist())
        self.coef_units: Array = np.empty(len(norms))
        self.coef_units[:] = self.y_unit / x_units if alphabet is None else largest

        self.problem = original.replace(
            X=frozen(X),
            y=frozen(y * (1 / self.y_unit)),
            column_norms=frozen(norms),
            noise_std=None if original.noise_std is None else original.noise_std / self.y_unit,
            intercept=False,
            weights=None,
            noise_cov=None,
            names=None,
            **changes,
        )

    def _whitened(self) -> tuple[Array, Array, Array]:
        given = self.original
        X, y, norms = given.X, given.y, given.column_norms
        if given.is_complex:
            X, y = X.astype(complex, copy=False), y.astype(complex, copy=False)
        if given.intercept or given.weights is not None or given.noise_cov is not None:
            self._whitener = Whitener(len(X), given.weights, given.noise_cov, given.intercept)
            X = self._whitener(X)
            y = self._whitener(y.reshape(len(y), -1)).reshape(len(X), *y.shape[1:])
            norms = column_norms(X)
        return X, y, norms

    def in_user_columns(self, values: Array) -> Array:
        """Spread one value per standardised column over the user's columns, with zeros between."""
        if len(values) == self.original.n_features:
            return values
        spread = np.zeros(self.original.n_features, values.dtype)
        spread[self.columns] = values
        return spread

    def intercept(self, support: Indices | slice, coef: Array) -> Any:
        """Return the offset, one per snapshot, that goes with the user's columns and units."""
        given = self.original
        if not given.intercept:
            return 0.0
        residual = given.y - given.X[:, support] @ coef
        offsets = self._whitener.offset(residual.reshape(len(residual), -1))
        return offsets if given.y.ndim == 2 else offsets[0].item()


def _equivalent_columns(problem: Problem, X: Array, norms: Array) -> dict[int, list[int]]:
    """Group the multiples that can stand in for each other under the declared amplitudes."""
    classes: dict[tuple[int, complex], list[int]] = {}
    for column, (first, factor) in find_twins(X, norms).items() if len(X) else ():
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
    if problem.groups is not None:
        labels, groups = np.unique(problem.groups[columns], return_inverse=True)
        changes["groups"], candidates = frozen(groups), len(labels)
    if problem.coordinates is not None:
        changes["coordinates"] = frozen(problem.coordinates[columns])
    if problem.k is not None:
        changes["k"] = min(problem.k, candidates)
    return changes
