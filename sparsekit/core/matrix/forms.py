"""Take what a user passes as X into the form that suits it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsekit.core.arrays import (
    LARGEST,
    as_numbers,
    check_range,
    check_size,
    column_energies,
    frozen,
    has_text,
    is_frame,
    refuse_entry,
    wide_type,
)
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.matrix.banded import banded
from sparsekit.core.matrix.base import SMALL, Matrix
from sparsekit.core.matrix.compact import Compact
from sparsekit.core.matrix.convolution import Convolution
from sparsekit.core.matrix.dense import Dense
from sparsekit.core.matrix.distributed import Distributed
from sparsekit.core.matrix.operator import Operator
from sparsekit.core.matrix.sparse import Sparse

# Entries and columns. Short of either, a compiled pass saves too little to load numba for it.
_ONE_PASS_FROM, _ONE_PASS_WIDTH = 2**16, 64


class Prepared:
    """An X that has been checked, and what solves on it can share. `prepare` makes one.

    Attributes:
        matrix: X in one of the forms.
        names, labels: A DataFrame's column names and row labels, or None.
        coding: How X was built, if from a DataFrame with text.
        forms: The standard forms met so far, with their caches. None if nothing is kept.
    """

    def __init__(
        self, matrix: Matrix, names: Any = None, labels: Any = None, *, keeps: bool = False
    ) -> None:
        self.matrix, self.names, self.labels = matrix, names, labels
        self.coding: Any = None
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
    """Check X once, for many problems that share it.

    The result is accepted wherever X is. It keeps what solves work out from X alone, such as its
    centred form and its Gram matrix, so later solves are quicker. The answers are the same.
    """
    if is_frame(X) and has_text(X):
        from sparsekit.core.tables.dataframes import code_whole_frame

        coded = code_whole_frame(X)
        prepared = checked_matrix(coded.matrix, keeps=True)
        prepared.names, prepared.labels, prepared.coding = coded.coding.names, X.index, coded.coding
        return prepared
    return X if isinstance(X, Prepared) and X.forms is not None else checked_matrix(X, keeps=True)


def checked_matrix(X: Any, *, keeps: bool = False) -> Prepared:
    """Return X in its form, or say why it cannot be used."""
    if isinstance(X, Prepared):
        return Prepared(X.matrix, X.names, X.labels, keeps=True) if keeps else X
    is_plain = type(X) is np.ndarray and X.size <= SMALL
    if not is_plain and len(shape := getattr(X, "shape", ())) == 2 and min(shape) != 0:
        for suits, build in _FORMS:
            if suits(X):
                if np.isnan(sum(shape)):
                    raise InvalidProblem("X's size is unknown. Call X.compute_chunk_sizes() first.")
                check_size("One vector for this X", (16 * max(shape),))  # A solve holds a dozen.
                return Prepared(_checked(build(X)), keeps=keeps)
    matrix = _copied(X)
    check_range("X", matrix.source, matrix.norms)
    names, labels = (
        (X.columns, X.index) if hasattr(X, "iloc") else (getattr(X, "columns", None), None)
    )
    return Prepared(matrix, names, labels, keeps=keeps)


def _copied(X: Any) -> Dense:
    """Return a private copy of X, with its norms."""
    is_long = type(X) is np.ndarray and X.size >= _ONE_PASS_FROM and X.ndim == 2
    if is_long and X.shape[1] >= _ONE_PASS_WIDTH and X.dtype in (float, "f") and X.flags.contiguous:
        from sparsekit.core.matrix.copying import copy_with_energies

        check_size("X", X.shape)
        array, energies = np.empty(X.shape), np.zeros(X.shape[1])
        copy_with_energies(frozen(X.view()), array, energies)
    else:
        array = as_numbers("X", X)
        if array.ndim != 2 or not array.size:
            raise UnusableShape(array.shape)
        energies = column_energies(array)
    return Dense(array, np.sqrt(energies))


class UnusableShape(InvalidProblem):
    """X is not a table with rows and columns."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape)
        self.shape = shape

    def __str__(self) -> str:
        return f"X has shape {self.shape}: it needs two dimensions, with rows and columns."


def _checked(matrix: Matrix) -> Matrix:
    """Refuse entries that are not finite, or out of range. The norms show which column to read."""
    with np.errstate(over="ignore", invalid="ignore"):
        norms = matrix.norms
    for column in np.flatnonzero(~(norms < LARGEST) | ((norms < 1 / LARGEST) & (norms > 0)))[:1]:
        entries = matrix.columns(np.array([column]))
        for row in np.flatnonzero(~np.isfinite(entries))[:1]:
            refuse_entry("X", (row, column), entries[row, 0])
        check_range("X", entries, norms[[column]])
    if isinstance(matrix, Sparse) and not norms.all():  # The squares may have vanished.
        check_range("X", matrix.source, norms)
    return matrix


def _sparse(X: Any) -> Matrix:
    from scipy.sparse import csc_array

    is_shared = X.format == "csc" and X.nnz > SMALL and X.has_canonical_format
    compressed = csc_array(X, dtype=wide_type(X.dtype), copy=X.format == "csc" and not is_shared)
    if not is_shared:
        compressed.sum_duplicates()
    return Sparse(compressed)


def _operator(X: Any) -> Matrix:
    operator = Operator(X)
    operator.check()
    if not operator.is_large:
        return Dense(operator.dense())
    return Convolution.behind(operator) or banded(operator) or operator


def _distributed(X: Any) -> Matrix:
    return Distributed(X) if X.size > SMALL else Dense(as_numbers("X", X))


def _is_compact(X: Any) -> bool:
    if type(X) not in (np.ndarray, np.memmap) or X.size <= SMALL or X.dtype.kind not in "biufc":
        return False
    is_narrow = X.dtype.itemsize < wide_type(X.dtype).itemsize
    return is_narrow or isinstance(X, np.memmap) or isinstance(X.base, np.memmap)


_FORMS: tuple[tuple[Callable[[Any], bool], Callable[[Any], Matrix]], ...] = (
    (_is_compact, Compact),
    (lambda X: hasattr(X, "matvec") and not hasattr(X, "iloc"), _operator),
    (lambda X: hasattr(X, "tocsc"), _sparse),
    (lambda X: hasattr(X, "numblocks") and X.dtype.kind in "biufc", _distributed),
)
"""The first that suits X holds it. Anything else is copied into a `Dense`."""
