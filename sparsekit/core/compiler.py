"""The one way in which kernels are compiled: once, for all processes that share a cache."""

import logging
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic, overload

from sparsekit.core.jit import interrupted

# Sums may be reordered and fused, which lets them vectorise; inf and NaN keep their meaning.
# Without "arcp", reordering turns x * (1 / y) back into a division inside the loop.
_FAST_MATH = ("reassoc", "contract", "nsz", "arcp")
_OPTIONS = {"error_model": "numpy", "nogil": True}
_COMPILING = "Compiling numerical kernels. This happens once; later runs reuse them."
_UNCACHED = "Kernels cannot be cached, so every process compiles them."
_QUICK = 1e5  # Operations in one turn of a loop, below which it does not look for Ctrl-C.
_run = CPUDispatcher.__call__


def dispatcher(function: Callable[..., Any]) -> Any:
    """Return numba's form of `function`, with the shared cache if that can be had."""
    compiled = numba.njit(fastmath=set(_FAST_MATH), **_OPTIONS)(function)
    if isinstance(compiled, CPUDispatcher):  # It is not under NUMBA_DISABLE_JIT.
        compiled.__class__ = _Kernel
        try:
            from sparsekit.core.kernel_cache import SharedCache

            shared = SharedCache(compiled, (_FAST_MATH, _OPTIONS), partial(_say_once, _COMPILING))
        except RuntimeError:
            _say_once(f"{_UNCACHED} Set NUMBA_CACHE_DIR to a folder that can be written to.")
        except (ImportError, AttributeError, TypeError):
            _say_once(f"{_UNCACHED} The cache of numba {numba.__version__} is not supported yet.")
        else:
            compiled._cache, compiled.compile = shared, shared.compile
    return compiled


@overload(interrupted, strict=False)  # type: ignore[untyped-decorator]
def _interrupted(work: float) -> Callable[[float], bool]:
    return lambda work: work > _QUICK and _handle_signals()


@intrinsic  # type: ignore[untyped-decorator]
def _handle_signals(typing: Any) -> Any:
    """Run Python's signal handlers, and say whether one raised. The exception stays pending."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        kind = ir.FunctionType(ir.IntType(32), [])
        check = cgutils.get_or_insert_function(builder.module, kind, "PyErr_CheckSignals")
        state = python.gil_ensure()
        with builder.if_then(cgutils.is_null(builder, python.err_occurred())):
            builder.call(check, [])
        raised = cgutils.is_not_null(builder, python.err_occurred())
        python.gil_release(state)
        return raised

    return numba.boolean(), emit


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """A compiled function that Ctrl-C leaves as any other.

    A signal that arrives during a kernel is handled while numba wraps the arrays to return. Python
    then reports what the handler raised as the cause of a SystemError.
    """

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            return _run(self, *arguments, **keywords)
        except SystemError as error:
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None


@cache
def _say_once(message: str) -> None:
    logging.getLogger("sparsekit").warning(message)
