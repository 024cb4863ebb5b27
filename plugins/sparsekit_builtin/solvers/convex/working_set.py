"""The few columns that a fast engine works on."""

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin._kernels.atoms import compact, gather

CAUTION = 0.3
"""While violators wait outside the set, the penalty is raised by this share of the largest."""


class WorkingSet:
    """Unit columns of X with their coefficients, and a Gram matrix that is filled on demand.

    Attributes:
        batch: How many columns are worth taking in for the price of one pass over X.
    """

    def __init__(self, X: tk.Matrix, each: tuple[int, ...] = ()) -> None:
        self._X, self._stored, (self._n_rows, self._width) = X, X.stored, X.shape
        self.batch = 32 + int(self._width**0.5 / 2)
        self.columns: tk.Indices = np.empty(0, np.intp)
        self.coef: tk.Array = np.empty((0, *each), X.dtype)
        self._atoms = np.empty((0, self._n_rows), X.dtype)
        self._gram, self._n_known = np.empty((0, 0), X.dtype), 0
        self._is_borrowed = False

    def __len__(self) -> int:
        return len(self.columns)

    def take_all(self) -> None:
        """Hold every column for good, with the Gram matrix that X keeps. X must be real."""
        self.columns, self.coef = np.arange(self._width), np.zeros(self._width)
        self._gram, self._n_known, self._is_borrowed = self._X.gram(), self._width, True

    @property
    def is_complete(self) -> bool:
        """Whether it holds every column of X."""
        return len(self.columns) == self._width

    @property
    def atoms(self) -> tk.Array:
        """One row for each column."""
        return self._X.dense().T if self._is_borrowed else self._atoms[: len(self.columns)]

    def gram(self) -> tk.Array:
        """Return a matrix whose row j starts with Aᴴa_j. It may have spare rows and columns."""
        known, count = self._n_known, len(self.columns)
        if known < count:
            if count > len(self._gram):
                side = self._room(count) | 1  # Odd strides spread over the cache.
                self._gram = enlarged(self._gram[:known, :known], side, side)
            gram, old, new = self._gram, self._atoms[:known], self._atoms[known:count]
            np.matmul(new, new.conj().T, out=gram[known:count, known:count])
            if known:
                np.matmul(new, old.conj().T, out=gram[known:count, :known])
                gram[:known, known:count] = gram[known:count, :known].conj().T
            self._n_known = count
        return tk.frozen(self._gram.view())

    def add(self, columns: tk.Indices) -> None:
        """Take in further columns, with coefficients of 0."""
        old, count = len(self.columns), len(self.columns) + len(columns)
        if count > len(self._atoms):
            self._atoms = enlarged(self.atoms, self._room(count), self._n_rows)
        if self._stored is None:
            self._atoms[old:count] = self._X.columns(columns).T
        else:
            gather(self._stored[0], columns, self._stored[1], self._atoms[old:count])
        self.columns = np.concatenate([self.columns, columns])
        self.coef = np.concatenate([self.coef, np.zeros((len(columns), *self.coef.shape[1:]))])

    def keep(self, places: tk.Indices) -> None:
        """Drop all columns but those at the rising `places`."""
        self._n_known = int(places.searchsorted(self._n_known))
        compact(self._atoms, self._gram, places, self._n_known)
        self.columns, self.coef = self.columns[places], self.coef[places]

    def residual(self, y: tk.Array) -> tk.Array:
        """Return y − Aθ."""
        return np.asarray(y - self.atoms.T @ self.coef)

    def spread(self) -> tk.Array:
        """Return one coefficient for each column of X."""
        coef = np.zeros((self._width, *self.coef.shape[1:]), self.coef.dtype)
        coef[self.columns] = self.coef
        return coef

    def _room(self, count: int) -> int:
        return min(self._width, 3 * count // 2)


def enlarged(block: tk.Array, n_rows: int, n_columns: int) -> tk.Array:
    """Return a larger matrix that starts with `block`, and is otherwise not filled in."""
    matrix = np.empty((n_rows, n_columns), block.dtype)
    matrix[: len(block), : block.shape[1]] = block
    return matrix


def most_urgent(urgency: tk.Array, most: int) -> tuple[tk.Indices, float]:
    """Return up to `most` places of positive `urgency`, and the largest one left out, or 0."""
    places = (urgency > 0).nonzero()[0]
    if len(places) <= most:
        return places, 0.0
    values = urgency[places]
    ranked = (-values).argpartition(most)
    return np.sort(places[ranked[:most]]), float(values[ranked[most]])
