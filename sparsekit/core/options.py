"""Named, frozen values whose fields are options: the base of solvers, designs and signals."""

import inspect
import math
import operator
from dataclasses import MISSING, dataclass, fields
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    Self,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

from sparsekit.core.errors import InvalidOption, did_you_mean

_TRUTH = {"true": True, "yes": True, "on": True, "1": True}
_TRUTH |= {"false": False, "no": False, "off": False, "0": False}
_KIND_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Option:
    """Describes and bounds a field: `n_subsets: Annotated[int, Option("...", ge=1)] = 100`."""

    help: str = ""
    ge: float | None = None
    gt: float | None = None
    le: float | None = None
    lt: float | None = None

    def bounds(self) -> list[tuple[str, Any, float]]:
        """Return the sign, the test and the limit of each bound that is set."""
        limits = zip((">=", ">", "<=", "<"), ("ge", "gt", "le", "lt"), strict=True)
        return [
            (sign, getattr(operator, name), getattr(self, name))
            for sign, name in limits
            if getattr(self, name) is not None
        ]


@dataclass(frozen=True)
class OptionField:
    """One declared option, as validation, the command line and the docs see it."""

    name: str
    kinds: tuple[Any, ...]
    """The types, and the literal values, that it may take."""
    default: Any
    option: Option

    @property
    def allowed(self) -> str:
        """What the option takes, in words."""
        words = [
            _KIND_NAMES.get(kind, kind.__name__) if isinstance(kind, type) else _as_text(kind)
            for kind in self.kinds
        ]
        limits = " and ".join(f"{sign} {limit:g}" for sign, _, limit in self.option.bounds())
        return " or ".join([f"{words[0]} {limits}".strip(), *words[1:]])

    @property
    def default_text(self) -> str:
        """The default as it would be typed."""
        return "required" if self.default is MISSING else _as_text(self.default)

    def parse(self, text: str) -> Any:
        """Read typed text; text that fits no kind is returned as it is, to fail the check."""
        for kind in self.kinds:
            if kind is bool and text.lower() in _TRUTH:
                return _TRUTH[text.lower()]
            if kind in (int, float):
                try:
                    return kind(text)
                except ValueError:
                    continue
            if not isinstance(kind, type) and text.lower() == _as_text(kind).lower():
                return kind
        return text

    def checked(self, owner: str, value: Any) -> Any:
        """Return `value` as its declared type, or raise."""
        for kind in self.kinds:
            if kind in (int, float):
                number = isinstance(value, Integral if kind is int else Real)
                if number and not isinstance(value, bool) and self._within_bounds(value):
                    return kind(value)
            elif isinstance(value, kind) if isinstance(kind, type) else value == kind:
                return value
        raise InvalidOption(f"{owner}: {self.name} must be {self.allowed}, not {value!r}.")

    def _within_bounds(self, value: Any) -> bool:
        return not math.isnan(value) and all(
            holds(value, limit) for _, holds, limit in self.option.bounds()
        )


def _as_text(value: Any) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _kinds(hint: Any) -> tuple[Any, ...]:
    origin = get_origin(hint)
    if origin in (Union, UnionType):
        return tuple(kind for member in get_args(hint) for kind in _kinds(member))
    if origin is Literal:
        return get_args(hint)
    return (None if hint is NoneType else object if hint is Any else origin or hint,)


@cache
def _option_fields(cls: Any) -> dict[str, OptionField]:
    hints = get_type_hints(cls, include_extras=True)
    declared = {}
    for field in fields(cls):
        hint, option = hints[field.name], Option()
        if get_origin(hint) is Annotated:
            hint, *extras = get_args(hint)
            option = next((extra for extra in extras if isinstance(extra, Option)), option)
        declared[field.name] = OptionField(field.name, _kinds(hint), field.default, option)
    return declared


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Component:
    """Subclasses are frozen dataclasses whose annotated fields are checked options."""

    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "name" in inspect.get_annotations(cls):  # `name: str = ...` is not an option.
            cls.__annotations__["name"] = ClassVar[str]
        dataclass(frozen=True, kw_only=True)(cls)

    def __post_init__(self) -> None:
        for name, field in self.options().items():
            object.__setattr__(self, name, field.checked(self.name, getattr(self, name)))

    @classmethod
    def options(cls) -> dict[str, OptionField]:
        """Return the declared options by name."""
        return _option_fields(cls)  # type: ignore[arg-type]

    @classmethod
    def summary(cls) -> str:
        """Return the first line of the docstring."""
        return (inspect.getdoc(cls) or "").partition("\n")[0]

    @classmethod
    def from_text(cls, settings: dict[str, str]) -> Self:
        """Build an instance from option values as they were typed."""
        declared = cls.options()
        for name in settings.keys() - declared.keys():
            offer = f"Its options: {', '.join(declared)}." if declared else "It has no options."
            raise InvalidOption(
                f"{cls.name} has no option {name!r}.{did_you_mean(name, declared)} {offer}"
            )
        for name, field in declared.items():
            if field.default is MISSING and name not in settings:
                raise InvalidOption(f"{cls.name} needs an option: write {cls.name}:{name}=...")
        return cls(**{name: declared[name].parse(text) for name, text in settings.items()})

    @property
    def label(self) -> str:
        """The name and the options that differ from their defaults: "rls:n_subsets=50"."""
        changed = [
            f"{name}={_as_text(getattr(self, name))}"
            for name, field in self.options().items()
            if getattr(self, name) != field.default
        ]
        return ":".join([self.name, *changed])
