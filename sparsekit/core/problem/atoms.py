"""The user's function from locations to columns, with what it returns checked."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from sparsekit.core.arrays import Array, as_numbers, check_finite
from sparsekit.core.errors import InvalidProblem


class Atoms:
    """Gives the columns of locations of shape (m, dims), with any bands stacked as in `Problem.X`.

    Attributes:
        grid: Shape (d, dims).
        is_flat: Whether the user's locations are plain numbers, and not rows.
        width: How many columns a location has.
        label: What a location is, in words.
    """

    def __init__(self, function: Callable[[Array], Any], grid: Array, shape: Sequence[int]) -> None:
        self._function, self._shape = function, tuple(shape[:-1])
        self.grid, self.is_flat = grid.reshape(len(grid), -1), grid.ndim == 1
        self.width = shape[-1] // len(grid)
        self._rows: Callable[[Array], Array] = np.asarray
        self.label = str(getattr(function, "label", "location"))

    def __call__(self, locations: Array) -> Array:
        """Return their columns, which may be NaN where the function is not defined."""
        columns = np.asarray(self._function(locations[:, 0] if self.is_flat else locations))
        if columns.shape != (expected := (*self._shape, len(locations) * self.width)):
            raise InvalidProblem(
                f"atoms returned shape {columns.shape} for {len(locations)} locations, but its "
                f"answer for the grid calls for {expected}."
            )
        return self._rows(columns.reshape(-1, expected[-1]))

    def transformed(self, rows: Callable[[Array], Array]) -> Self:
        """Return the atoms that a linear map of the rows makes of these."""
        other = copy(self)
        other._rows = lambda columns: rows(self._rows(columns))
        return other


def checked_atoms(function: Any, grid: Any) -> tuple[Atoms, Array]:
    """Return the checked function, and what it gives for the grid: (n, ·) or (bands, n, ·)."""
    if not callable(function):
        raise InvalidProblem(
            f"atoms must be a function of the locations, not {type(function).__name__}. "
            "For columns alone, use Problem(X, y, coordinates=grid)."
        )
    if grid is None and (grid := getattr(function, "grid", None)) is None:
        raise InvalidProblem("These atoms bring no grid, so give the locations to start from.")
    points = as_numbers("grid", grid)
    check_finite("grid", points)
    if points.ndim not in (1, 2) or points.dtype.kind == "c" or len(np.unique(points, axis=0)) < 2:
        raise InvalidProblem(
            f"grid has shape {points.shape}; it needs at least two different real locations, as "
            "(d,) or (d, dims)."
        )
    X = as_numbers("atoms(grid)", function(points))
    if X.ndim not in (2, 3) or not X.size or X.shape[-1] % len(points):
        hint = " It looks transposed." * (X.ndim > 1 and X.shape[-2] == len(points))
        raise InvalidProblem(
            f"atoms(grid) has shape {X.shape}; it needs a column for each of the {len(points)} "
            f"locations, or the same number of adjacent columns for each.{hint}"
        )
    check_finite("atoms(grid)", X)
    return Atoms(function, points, X.shape), X
