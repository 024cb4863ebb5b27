"""Kernels: numerical loops that numba compiles. Importing this module does not load numba."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

_MOST_INTERPRETED = 200_000  # Calls of kernels. They take about as long as loading numba does.
_calls_left: int | None = None


def kernel(function: F) -> F:
    """Compile `function` at its first call, and keep the machine code for later processes."""
    deferred = Deferred(function)
    return cast(F, deferred.compiled if _calls_left is None else deferred)


def interrupted(work: float) -> bool:
    """Within a kernel, say whether Ctrl-C was pressed. The kernel must then return at once.

    `work` is the number of operations in one turn of the caller's loop. Asking needs the GIL, so
    quick loops do not ask. Outside kernels Python sees to this itself.
    """
    return False


def interpreted_first(job: Callable[[], T]) -> T:
    """Do a small job with its kernels as plain Python, in a process that will do little else.

    That spares loading numba and, in a new install, compiling. A job that outgrows this, or fails,
    starts again with compiled kernels. Calls are counted and not timed, so a job always takes the
    same way, and gives the same digits.
    """
    global _calls_left
    if "numba" not in sys.modules:
        _calls_left = _MOST_INTERPRETED
        try:
            # Where machine code gives inf or NaN, Python may raise an error.
            with suppress(_Outgrown, Exception), np.errstate(all="ignore"):
                return job()
        finally:
            _calls_left = None
    return job()


class _Outgrown(BaseException):
    """No solver may take this for a failure of its own."""


class Deferred:
    """A kernel that is plain Python within `interpreted_first`, and compiled afterwards."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @cached_property
    def compiled(self) -> Any:
        """numba's dispatcher."""
        from sparsekit.core.compiler import dispatcher

        return dispatcher(self._function)

    @property
    def _numba_type_(self) -> Any:  # How numba finds it when another kernel calls it.
        return self.compiled._numba_type_

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        global _calls_left
        if _calls_left is None:
            return self.compiled(*arguments, **keywords)
        _calls_left -= 1
        if _calls_left < 0:
            raise _Outgrown
        return self._function(*arguments, **keywords)
