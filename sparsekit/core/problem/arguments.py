"""Check the arguments of a `Problem`, one at a time."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from sparsekit.core.arrays import (
    LARGEST,
    Array,
    Indices,
    as_numbers,
    check_finite,
    check_range,
    column_norms,
    energy,
    frozen,
)
from sparsekit.core.errors import InvalidProblem, did_you_mean
from sparsekit.core.text import column_name

NoiseModel: TypeAlias = Literal["gaussian", "robust", "autocorrelated"]

REAL = (int, float, Real)  # The first two spare the slow check of an abstract class.


def check_same_rows(labels: Any, **others: Any) -> None:
    """Rows are paired by position, which is silently wrong where pandas labels disagree.

    `labels` are those of X, if it has any. A plain numbering beside labels that share nothing with
    it, such as dates, contradicts nothing.
    """
    first = "X"
    for name, other in others.items():
        if not hasattr(other, "iloc"):
            continue
        if labels is None:
            first, labels = name, other.index
        elif len(labels) == len(other) and not labels.equals(other.index):
            is_plain = (list(each) == list(range(len(each))) for each in (labels, other.index))
            shared = labels.isin(other.index)
            if shared.any() or not any(is_plain):
                how = (
                    "the same row labels in a different order"
                    if shared.all()
                    else "other row labels"
                )
                raise InvalidProblem(
                    f"{first} and {name} have {how}. Pass {name}.loc[{first}.index] to pair rows "
                    f"by label, or {name}.to_numpy() to pair them by position."
                )


def check_shapes(X: tuple[int, ...], y: tuple[int, ...]) -> None:
    """Say how the shapes of X and y fail to match."""
    if len(X) != 2 or len(y) not in (1, 2):
        fault = "X must have shape (n, d), and y (n,) or (n, L)."
    elif 0 in X or 0 in y:
        fault = "there must be at least one row and one column."
    elif X[0] != y[0]:
        fault = "they need the same number of rows."
        if len(y) == 2 and y[1] == X[0]:
            fault += " y looks transposed: try y.T."
        elif X[1] == y[0]:
            fault += " X looks transposed: try X.T."
    else:
        return
    raise InvalidProblem(f"X has shape {X} and y has shape {y}: {fault}")


def checked_count(what: str, count: Any) -> int:
    """Return a number of rows or of snapshots."""
    if not isinstance(count, Real) or isinstance(count, bool) or count % 1 or not float(count) >= 1:
        raise InvalidProblem(f"{what} is {count!r}; it must be a positive integer.")
    return int(float(count))


def checked_keep(keep: Any, names: Sequence[str] | None, n_features: int) -> Indices:
    """Return the sorted columns that `keep` gives by index or by name."""
    columns = set()
    for entry in keep if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]:
        if isinstance(entry, str):
            known = names or [column_name(None, j) for j in range(n_features)]
            if (count := known.count(entry)) != 1:
                raise InvalidProblem(
                    f"keep holds {entry!r}, but {count or 'no'} columns have that name."
                    + ("" if count else did_you_mean(entry, known))
                )
            columns.add(known.index(entry))
        elif isinstance(entry, int | np.integer) and not isinstance(entry, bool):
            if not -n_features <= entry < n_features:
                raise InvalidProblem(f"keep holds {entry}, but X has {n_features} columns.")
            columns.add(int(entry) % n_features)
        else:
            raise InvalidProblem(f"keep holds {entry!r}; give each column's index or name.")
    return frozen(np.array(sorted(columns), np.intp))


def check_one_unit(norms: Array) -> None:
    """Refuse columns that one common factor cannot bring within the range of the arithmetic."""
    largest = norms.max()
    smallest = norms.min(initial=largest, where=norms > 0)
    if smallest < largest / LARGEST:
        raise InvalidProblem(
            f"X has columns of size {smallest:.1g} and {largest:.1g}, more than {LARGEST:g} times "
            "apart, so they cannot share a unit. Use normalize=True."
        )


def checked_size(what: str, size: Any) -> float | None:
    """Return a noise level or a norm as a float, or None if it is not given."""
    if size is None:
        return None
    if not isinstance(size, REAL) or not 0 <= float(size) < LARGEST:
        raise InvalidProblem(f"{what} is {size!r}; use a number from 0 to {LARGEST:g}.")
    return float(size)


def checked_names(names: Iterable[Any], n_features: int) -> tuple[str, ...]:
    """Return one name per column, as text."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise InvalidProblem(f"names is {names!r}; it must be a list with one name per column.")
    texts = tuple(name.decode() if isinstance(name, bytes) else str(name) for name in names)
    if len(texts) != n_features:
        raise InvalidProblem(f"names has {len(texts)} entries, but X has {n_features} columns.")
    return texts


def numbered_groups(labels: Sequence[Any], n_features: int) -> Indices:
    """Return each column's group, numbered from 0 in order of first appearance."""
    flat = np.asarray(labels, dtype=object)
    one_of_each_type = {type(label): label for label in flat.flat}.values()
    if flat.shape != (n_features,) or not all(map(np.isscalar, one_of_each_type)):
        raise InvalidProblem(
            f"groups must give one label for each of the {n_features} columns, "
            f"but has shape {flat.shape}."
        )
    for column in np.flatnonzero(flat != flat)[:1]:
        raise InvalidProblem(f"groups[{column}] is NaN: every column needs a label.")
    numbers = {label: number for number, label in enumerate(dict.fromkeys(flat))}
    return frozen(np.fromiter(map(numbers.__getitem__, flat), np.intp, n_features))


def checked_coordinates(coordinates: Any, n_features: int, groups: Indices | None) -> Array:
    """Return one position per column, from one per column or per group."""
    points = np.atleast_1d(as_numbers("coordinates", coordinates))
    check_finite("coordinates", points)
    if groups is not None and len(points) == groups.max() + 1:
        points = points[groups]
    if len(points) != n_features or points.ndim > 2 or points.dtype.kind == "c":
        raise InvalidProblem(
            f"coordinates has shape {points.shape}; it needs one real row for each of the "
            f"{n_features} columns, or for each group."
        )
    return frozen(points.reshape(n_features, -1))


def checked_choice(what: str, name: Any, choices: Any) -> Any:
    """Return None, or one of the names in the `Literal` type `choices`."""
    if name is None or (isinstance(name, str) and name in get_args(choices)):
        return name
    known = get_args(choices)
    raise InvalidProblem(
        f"{what} is {name!r}; it must be one of {', '.join(known)}.{did_you_mean(str(name), known)}"
    )


def checked_y(y: Any, shape: tuple[int, int]) -> tuple[Array, float]:
    """Return y for an X of this shape, as one vector if it has one column, and its energy."""
    values = as_numbers("y", y)
    check_shapes(shape, values.shape)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    total = energy(values)
    # One entry shows that a column is not too small, and spares the pass that finds its norm.
    is_clear = values.ndim == 1 or np.abs(values[0]).min() > 1 / LARGEST
    if not (is_clear and LARGEST**-2 < total < LARGEST**2):
        check_range("y", values, column_norms(values.reshape(len(values), -1)))
    return values, total
