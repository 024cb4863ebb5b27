"""The one way in which kernels are compiled."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered and fused, which lets them vectorise; inf and NaN keep their meaning.
# Without "arcp", reordering turns x * (1 / y) back into a division inside the loop.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS = {"fastmath": _FAST_MATH, "error_model": "numpy", "nogil": True}
_KERNELS: set[Callable[..., Any]] = set()


def kernel(function: F) -> F:
    """Compile `function` at its first call, and keep the machine code for later processes."""
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither the install folder nor the user's cache can be written to.
        compiled = numba.njit(**_OPTIONS)(function)
    _KERNELS.add(function)
    return cast(F, compiled)


@cache
def _announce() -> None:
    logging.getLogger("sparsekit").warning(
        "Compiling numerical kernels. This happens once; later runs reuse them."
    )


class _CompileListener(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func in _KERNELS:
            _announce()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileListener())
