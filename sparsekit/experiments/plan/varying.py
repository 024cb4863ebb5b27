"""Axes over the numeric options of designs, signals, noises and solvers."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from sparsekit.core.errors import InvalidOption, did_you_mean
from sparsekit.core.options import Component
from sparsekit.core.solving.solver import Solver
from sparsekit.experiments.plan.axes import Axis, Point, Values, axis_of

C = TypeVar("C", bound=Component)

Vary: TypeAlias = str | Iterable[str] | Mapping[str, Values]


class Entrant(NamedTuple):
    """A solver as rows name it, at one value of each of its own options that vary."""

    solver: str
    options: Point
    label: str
    """Of the solver that runs, with those options set. Records have this name."""

    def is_at(self, point: Point) -> bool:
        """Say whether `point` has the values of its own options. Those of others do not matter."""
        return set(self.options) <= set(point)


def option_axes(given: Any, owners: Sequence[tuple[str, Component]]) -> dict[Axis, list[Any]]:
    """Return an axis for each "OWNER.OPTION=VALUES", with values that its owners accept."""
    axes: dict[Axis, list[Any]] = {}
    for field, values in assignments(given).items():
        name, _, option = field.rpartition(".")
        holders = [component for owner, component in owners if owner == name]
        if not holders:
            names = list(dict.fromkeys(owner for owner, _ in owners))
            raise InvalidOption(
                f"Cannot vary {field}: write OWNER.OPTION, where the owner is one of "
                f"{', '.join(names)}.{did_you_mean(name, names)}"
            )
        for holder in holders:
            axis = axis_of(field, whole=_is_whole(holder, option, field))
            axes[axis] = axes.get(axis) or axis.parse(values)
    return axes


def assignments(given: Any) -> dict[str, Values]:
    """Return the values by field, from a mapping, "design.rho=0,0.5" or a list of such texts."""
    found: dict[str, Values] = {}
    for field, values in _pairs(given):
        name, dot, option = field.strip().rpartition(".")
        field = name + dot + option.replace("-", "_")
        if field in found:
            raise InvalidOption(f"vary names {field} twice.")
        found[field] = values
    return found


def _pairs(given: Any) -> Iterator[tuple[str, Values]]:
    if isinstance(given, Mapping):
        for name, values in given.items():
            if isinstance(values, Mapping):  # TOML reads the key design.rho as a table.
                yield from ((f"{name}.{option}", each) for option, each in values.items())
            else:
                yield str(name), values
        return
    for text in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        field, equals, values = str(text).partition("=")
        if not equals:
            raise InvalidOption(f"Cannot read vary {text!r}. Write design.rho=0,0.5.")
        yield field, values


def _is_whole(holder: Component, option: str, field: str) -> bool:
    """Say whether an option takes only whole numbers, or why it cannot be varied."""
    numeric = {
        name: each
        for name, each in holder.options().items()
        if int in each.kinds or float in each.kinds
    }
    if option not in numeric:
        raise InvalidOption(
            f"Cannot vary {field}: {holder.name} has no numeric option {option!r}."
            f"{did_you_mean(option, numeric)} It has {', '.join(numeric) or 'none'}."
        )
    if numeric[option].default not in (dataclasses.MISSING, getattr(holder, option)):
        raise InvalidOption(f"Cannot vary {field}: {holder.label} already sets it.")
    return float not in numeric[option].kinds


def owner_of(field: str) -> str:
    """Return "design" for "design.rho"."""
    return field.rpartition(".")[0]


def set_options(component: C, owner: str, point: Point) -> C:
    """Return a component with those options in `point` that are its own."""
    own = {field.rpartition(".")[2]: value for field, value in point if owner_of(field) == owner}
    return dataclasses.replace(component, **own) if own else component  # type: ignore[type-var]


def points(axes: Mapping[Axis, Sequence[float]]) -> Iterator[Point]:
    """Yield every combination of the axes' values."""
    return itertools.product(*([(a.field, value) for value in axes[a]] for a in axes))


def line_up(
    solvers: Iterable[Solver], axes: Mapping[Axis, Sequence[float]]
) -> list[tuple[Entrant, Solver]]:
    """Return each solver at each value of its own options. One with none runs only once."""
    lineup = []
    for solver in solvers:
        for point in points({a: axes[a] for a in axes if owner_of(a.field) == solver.name}):
            varied = set_options(solver, solver.name, point)
            lineup.append((Entrant(solver.label, point, varied.label), varied))
    return lineup
