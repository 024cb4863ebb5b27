"""Take what a user passes as X into the form that suits it."""

from typing import Any

import numpy as np

from sparsekit.core.arrays import as_numbers, check_range, check_size, refuse_entry
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.matrix.base import Matrix
from sparsekit.core.matrix.dense import Dense
from sparsekit.core.matrix.sparse import Sparse


class Prepared:
    """An X that has been checked, and what solves on it can share. `prepare` makes one.

    Attributes:
        matrix: X in one of the forms.
        names, labels: A DataFrame's column names and row labels, or None.
        forms: The standard forms met so far, with their caches. None if nothing is kept.
    """

    def __init__(
        self, matrix: Matrix, names: Any = None, labels: Any = None, *, keeps: bool = False
    ) -> None:
        self.matrix, self.names, self.labels = matrix, names, labels
        self.forms: dict[Any, Any] | None = {} if keeps else None

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and of columns."""
        return self.matrix.shape

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"forms": None if self.forms is None else {}}

    def __repr__(self) -> str:
        return f"Prepared(shape={self.shape})"


def prepare(X: Any) -> Prepared:
    """Check and copy X once, for many problems that share it.

    The result is accepted wherever X is. It keeps what solves work out from X alone, such as its
    centred form and its Gram matrix, so later solves are quicker. The answers are the same.
    """
    return X if isinstance(X, Prepared) and X.forms is not None else checked_matrix(X, keeps=True)


def checked_matrix(X: Any, *, keeps: bool = False) -> Prepared:
    """Return X in its form, or say why it cannot be used."""
    if isinstance(X, Prepared):
        return Prepared(X.matrix, X.names, X.labels, keeps=True) if keeps else X
    if hasattr(X, "tocsc") and X.ndim == 2 and min(X.shape):
        return Prepared(_sparse(X), keeps=keeps)
    array = as_numbers("X", X)
    if array.ndim != 2 or not array.size:
        raise UnusableShape(array.shape)
    matrix = Dense(array)
    check_range("X", array, matrix.norms)
    names, labels = (
        (X.columns, X.index) if hasattr(X, "iloc") else (getattr(X, "columns", None), None)
    )
    return Prepared(matrix, names, labels, keeps=keeps)


class UnusableShape(InvalidProblem):
    """X is not a table with rows and columns."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape)
        self.shape = shape

    def __str__(self) -> str:
        return f"X has shape {self.shape}: it needs two dimensions, with rows and columns."


def _sparse(X: Any) -> Matrix:
    from scipy.sparse import csc_array

    check_size("One vector for the sparse X", (16 * max(X.shape),))  # A solve holds a dozen or so.
    compressed = csc_array(X, dtype=complex if X.dtype.kind == "c" else float, copy=True)
    compressed.sum_duplicates()
    for entry in np.flatnonzero(~np.isfinite(compressed.data))[:1]:
        column = compressed.indptr.searchsorted(entry, "right") - 1
        refuse_entry("X", (compressed.indices[entry], column), compressed.data[entry])
    matrix = Sparse(compressed)
    with np.errstate(over="ignore"):
        check_range("X", compressed, matrix.norms)
    return matrix
