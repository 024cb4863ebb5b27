"""Turn what users pass into checked arrays of one layout."""

import math
from datetime import date
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sparsekit.core.errors import InvalidProblem

Array: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[np.intp]

MAX_ENTRIES = 2**31
"""The largest array held in dense form: 16 GiB of float64."""

_STRIP = 512  # Columns.
LARGEST = 1e140  # Sums of squares of larger numbers overflow, and of smaller ones vanish.


def check_size(what: str, shape: tuple[int, ...]) -> None:
    """Refuse an array that would not fit, before any memory is taken for it."""
    entries = math.prod(map(int, shape))
    if entries > MAX_ENTRIES:
        raise InvalidProblem(
            f"{what} has shape {shape}: {entries * 8 / 2**30:,.0f} GiB as a dense array. "
            f"The limit is {MAX_ENTRIES:,} entries ({MAX_ENTRIES * 8 // 2**30} GiB)."
        )


def as_numbers(what: str, value: Any) -> Array:
    """Return a private, read-only, C-ordered float64 or complex128 copy of `value`."""
    check_size(what, getattr(value, "shape", ()))
    if hasattr(value, "toarray"):
        value = value.toarray()
    elif isinstance(value, np.ma.MaskedArray):
        value = np.where(value.mask, np.nan, value.data)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InvalidProblem(f"{what} is not a rectangular array of numbers.") from error
    if array.dtype.kind == "O":
        array = _from_objects(what, array)
    if array.dtype.kind not in "biufc":
        raise InvalidProblem(f"{what} must hold numbers, but its type is {array.dtype}.")
    dtype = wide_type(array.dtype)
    if array.ndim != 2 or array.flags.c_contiguous:
        return frozen(np.array(array, dtype, order="C"))
    # DataFrames and MATLAB files are stored by column. Transposing them in strips stays in cache.
    copy = np.empty(array.shape, dtype)
    for start in range(0, array.shape[1], _STRIP):
        copy[:, start : start + _STRIP] = array[:, start : start + _STRIP]
    return frozen(copy)


def wide_type(dtype: Any) -> np.dtype[Any]:
    """Return the type in which numbers of this one are worked with: float64 or complex128."""
    return np.dtype(complex if dtype.kind == "c" else float)


def is_frame(values: Any) -> bool:
    """Say whether this is a DataFrame, without importing pandas."""
    return hasattr(values, "iloc") and bool(values.ndim == 2)


def has_text(values: Any) -> bool:
    """Say whether a DataFrame, a Series, an array or a list holds words, dates or categories."""
    if is_frame(values):
        others = (j for j, dtype in enumerate(values.dtypes) if dtype.kind not in "biufc")
        return any(has_text(values.iloc[:, j]) for j in others)
    if isinstance(values, list | tuple):
        return any(isinstance(entry, str) for entry in values)
    dtype = getattr(values, "dtype", None)
    if (kind := getattr(dtype, "kind", "f")) != "O" or getattr(dtype, "name", "") == "category":
        return kind in "OUSTM"
    return any(isinstance(entry, str | date) for entry in np.asarray(values).flat)


def _from_objects(what: str, array: Array) -> Array:
    try:
        numbers = array.astype(complex)
    except (TypeError, ValueError):
        for position, entry in np.ndenumerate(array):
            try:
                complex(entry)
            except (TypeError, ValueError):
                raise InvalidProblem(
                    f"{_cell(what, position)} is {entry!r}, which is not a number."
                ) from None
        raise
    return numbers if np.nan_to_num(numbers.imag).any() else numbers.real


def frozen(array: Array) -> Array:
    """Mark `array` read-only and return it."""
    array.setflags(write=False)
    return array


def check_finite(what: str, array: Array) -> None:
    """Name the first entry that is NaN or infinite."""
    finite = np.isfinite(array)
    if not finite.all():
        position = np.unravel_index(finite.argmin(), array.shape)
        refuse_entry(what, position, array[position])


def refuse_entry(what: str, position: tuple[Any, ...], value: Any) -> None:
    """Say that an entry is NaN or infinite."""
    raise InvalidProblem(f"{_cell(what, position)} is {value}: NaN and inf are not allowed.")


def _cell(what: str, position: tuple[Any, ...]) -> str:
    return f"{what}[{', '.join(map(str, position))}]" if position else what


def column_energies(matrix: Array) -> Array:
    """Return the squared norm of each column, in one pass and with no temporary copy."""
    squares: Array = np.einsum("ij,ij->j", matrix.real, matrix.real)
    if matrix.dtype.kind == "c":
        squares += np.einsum("ij,ij->j", matrix.imag, matrix.imag)
    return squares


def column_norms(matrix: Array) -> Array:
    """Return the Euclidean norm of each column."""
    return np.sqrt(column_energies(matrix))


def check_range(what: str, matrix: Any, norms: Array) -> None:
    """Refuse entries that are not finite, too large or too small. The norms show all three."""
    if norms[norms.argmax()] < LARGEST and norms[norms.argmin()] > 1 / LARGEST:  # NaN wins both.
        return
    if not norms.max() < LARGEST:
        if isinstance(matrix, np.ndarray):
            check_finite(what, matrix)
        raise InvalidProblem(f"{what} has entries near or above {LARGEST:g}. Rescale it.")
    if abs(matrix if matrix.ndim == 1 else matrix[:, norms < 1 / LARGEST]).sum():
        raise InvalidProblem(f"{what} has a column of size below {1 / LARGEST:g}. Rescale it.")


def energy(array: Array) -> float:
    """Return the sum of squared magnitudes."""
    return float(np.vdot(array, array).real)


def row_sizes(coef: Array) -> Array:
    """Return one magnitude per row: |θ_j|, or the norm across snapshots."""
    return np.abs(coef) if coef.ndim == 1 else column_norms(coef.T)


def correlate(X: Array, residual: Array) -> Array:
    """Return Xᴴ·residual without a conjugated copy of X."""
    product: Array = (residual.conj().T @ X).conj().T
    return product


def groups_by_width(labels: Indices) -> list[tuple[Indices, Indices]]:
    """For each size of group, return the labels of that size, and a row of places for each."""
    widths, order = np.bincount(labels), labels.argsort(kind="stable")
    starts, batches = widths.cumsum() - widths, []
    for width in np.unique(widths):
        alike = np.flatnonzero(widths == width)
        batches.append((alike, order[starts[alike, None] + np.arange(width)]))
    return batches
