"""Check the arguments of a `Problem`, one at a time."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from sparsekit.core.arrays import LARGEST, Array, Indices, as_numbers, check_finite, frozen
from sparsekit.core.errors import InvalidProblem


def check_same_rows(X: Any, y: Any) -> None:
    """Rows are paired by position, which is silently wrong for reordered pandas objects."""
    if hasattr(X, "iloc") and hasattr(y, "iloc") and not X.index.equals(y.index):
        reordered = len(X) == len(y) and X.index.isin(y.index).all()
        if reordered:
            raise InvalidProblem(
                "X and y have the same row labels in a different order. Pass y.loc[X.index] to "
                "pair rows by label, or y.to_numpy() to pair them by position."
            )


def check_shapes(X: Array, y: Array) -> None:
    """Say how the shapes of X and y fail to match."""
    if X.ndim != 2 or y.ndim not in (1, 2):
        fault = "X must have shape (n, d), and y (n,) or (n, L)."
    elif not X.size or not y.size:
        fault = "there must be at least one row and one column."
    elif len(X) != len(y):
        fault = "they need the same number of rows."
        if y.ndim == 2 and y.shape[1] == len(X):
            fault += " y looks transposed: try y.T."
        elif X.shape[1] == len(y):
            fault += " X looks transposed: try X.T."
    else:
        return
    raise InvalidProblem(f"X has shape {X.shape} and y has shape {y.shape}: {fault}")


def check_one_unit(norms: Array) -> None:
    """Refuse columns that one common factor cannot bring within the range of the arithmetic."""
    largest = norms.max()
    smallest = norms.min(initial=largest, where=norms > 0)
    if smallest < largest / LARGEST:
        raise InvalidProblem(
            f"X has columns of size {smallest:.1g} and {largest:.1g}, more than {LARGEST:g} times "
            "apart, so they cannot share a unit. Use normalize=True."
        )


def checked_noise(noise_std: Any) -> float | None:
    """Return the noise level as a float, or None if it is unknown."""
    if noise_std is None:
        return None
    if not isinstance(noise_std, Real) or not 0 <= float(noise_std) < LARGEST:
        raise InvalidProblem(f"noise_std is {noise_std!r}; use a number from 0 to {LARGEST:g}.")
    return float(noise_std)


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
    if flat.shape != (n_features,) or not all(np.isscalar(label) for label in flat):
        raise InvalidProblem(
            f"groups must give one label for each of the {n_features} columns, "
            f"but has shape {flat.shape}."
        )
    numbers: dict[Any, int] = {}
    for column, label in enumerate(flat):
        if label != label:
            raise InvalidProblem(f"groups[{column}] is NaN: every column needs a label.")
        numbers.setdefault(label, len(numbers))
    return frozen(np.array([numbers[label] for label in flat], dtype=np.intp))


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
