"""Dataclasses whose fields are worked out when they are first read."""

import weakref
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Self, TypeVar

D = TypeVar("D", bound="Deferrable")

_MOST_UNFINISHED = 2  # In `result = solve(...)` in a loop, the one before is still alive.
_latest: deque[weakref.ref["Deferrable"]] = deque()


class Deferrable:
    """A frozen dataclass that may leave fields to a `source` with attributes of the same names.

    A source holds on to large arrays. So only the latest few instances stay unfinished: an earlier
    one that is still in use is finished, and lets go of its source. So does one that is pickled.
    """

    @classmethod
    def deferred(cls, known: dict[str, Any], source: object) -> Self:
        """Return an instance with the `known` fields, among them all that have a default."""
        instance = object.__new__(cls)
        instance.__dict__.update(known, _source=source)
        _latest.append(weakref.ref(instance))
        if len(_latest) > _MOST_UNFINISHED and (earlier := _latest.popleft()()) is not None:
            with suppress(Exception):  # It is raised again to whoever reads that field.
                finished(earlier)
        return instance

    def __getstate__(self) -> dict[str, Any]:
        return finished(self).__dict__

    def __dir__(self) -> Iterable[str]:
        return {*super().__dir__(), *self.__dataclass_fields__}  # type: ignore[attr-defined]

    if not TYPE_CHECKING:  # Type checkers would then accept any name.

        def __getattr__(self, name):
            source = self.__dict__.get("_source")
            if source is None or name not in self.__dataclass_fields__:
                return object.__getattribute__(self, name)
            return self.__dict__.setdefault(name, getattr(source, name))


def finished(instance: D) -> D:
    """Work out every field that has not been read yet."""
    for field in fields(instance):  # type: ignore[arg-type]
        getattr(instance, field.name)
    instance.__dict__.pop("_source", None)
    return instance
