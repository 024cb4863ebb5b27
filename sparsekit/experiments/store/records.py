"""The units of work, and what is kept of each."""

from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple, Self

from sparsekit.experiments.plan.axes import Cell

FAILURES = ("error", "timeout", "crash")
"""The statuses of a solve that gave no answer. Each counts as a failure to recover."""
SKIPPED = "skipped"
"""The status of a solve that raised `IncompatibleSolver`. It does not count at all."""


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

    def to_dict(self) -> dict[str, Any]:
        """Return flat, plain values: one line of a run file."""
        return dict(zip(_FLAT_FIELDS, (*self.cell, *self[1:]), strict=True))

    @classmethod
    def from_dict(cls, flat: dict[str, Any]) -> Self:
        """Undo `to_dict`."""
        values = _values_of(flat)
        _check_types(tuple(map(type, values)))
        return cls(Cell._make(values[:_N_AXES]), *values[_N_AXES:])


_FLAT_FIELDS = (*Cell._fields, *Record._fields[1:])
_N_AXES = len(Cell._fields)
_values_of = itemgetter(*_FLAT_FIELDS)


@cache  # A million lines have only a few combinations.
def _check_types(types: tuple[type, ...]) -> None:
    declared = Cell.__annotations__ | Record.__annotations__
    for field, found in zip(_FLAT_FIELDS, types, strict=True):
        kind = declared[field]
        if not issubclass(found, kind) and not (found is int and issubclass(float, kind)):
            raise TypeError(f"{field} cannot be of type {found.__name__}")
