"""The units of work, and what is kept of each."""

from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple, Self

from sparsekit.experiments.plan.axes import Cell

FAILURES = ("error", "timeout", "crash")
"""The statuses of a solve that gave no answer. Each counts as a failure to recover."""
SKIPPED = "skipped"
"""The status of a solve that raised `IncompatibleSolver`. It does not count at all."""
ERROR_DECIMALS = 6
"""Errors are rounded, so that the last bits of a BLAS do not show."""


class Task(NamedTuple):
    """Run these solvers, named by label, on one instance."""

    cell: Cell
    trial: int
    solvers: tuple[str, ...]


class Record(NamedTuple):
    """How one solver did on one instance."""

    cell: Cell
    trial: int
    solver: str
    seed: int
    """The seed that `solve` was given."""
    status: str
    """A `Status`, one of `FAILURES`, or `SKIPPED`."""
    exact: bool = False
    n_found: int = 0
    """How many of the chosen columns are true."""
    n_false: int = 0
    coef_error: float | None = None
    """‖estimate − truth‖ / ‖truth‖."""
    beats_truth: bool | None = None
    """Whether a wrong answer fitted better than the truth. None where that is not defined."""
    seconds: float | None = None
    error: str | None = None
    stats: dict[str, float] | None = None
    """The numbers among the result's `stats`."""
    metrics: dict[str, float | str | None] | None = None
    """Each metric's value, or as text the error that it raised."""

    def to_dict(self) -> dict[str, Any]:
        """Return plain values: one line of a run file."""
        line: dict[str, Any] = dict(zip(_ALWAYS, self.cell[:_N_SIZES] + self[1:-2], strict=True))
        line.update(self.cell.further)
        if self.stats:
            line["stats"] = self.stats
        if self.metrics:
            line["metrics"] = self.metrics
        return line

    @classmethod
    def from_dict(cls, line: dict[str, Any], further: list[str]) -> Self:
        """Undo `to_dict`, for a cell with these further fields."""
        values, stats, metrics = _values_of(line), line.get("stats"), line.get("metrics")
        _check_types(tuple(map(type, values)))
        point = tuple([(field, line[field]) for field in further])
        numbers = [value for _, value in point] + list(stats.values() if stats else ())
        numbers += [each for each in (metrics or {}).values() if not isinstance(each, str | None)]
        if not all(isinstance(each, int | float) for each in numbers):
            raise TypeError("a value is not a number")
        cell = Cell._make((*values[:_N_SIZES], point))
        return cls._make((cell, *values[_N_SIZES:], stats, metrics))


_N_SIZES = len(Cell._fields) - 1
_ALWAYS = (*Cell._fields[:_N_SIZES], *Record._fields[1:-2])
_values_of = itemgetter(*_ALWAYS)


@cache  # A million lines have only a few combinations.
def _check_types(types: tuple[type, ...]) -> None:
    declared = Cell.__annotations__ | Record.__annotations__
    for field, found in zip(_ALWAYS, types, strict=True):
        kind = declared[field]
        if not issubclass(found, kind) and not (found is int and issubclass(float, kind)):
            raise TypeError(f"{field} cannot be of type {found.__name__}")
