"""Keep imports and compilation out of a solve's time, and end a solve that overruns."""

import faulthandler
import sys
from collections.abc import Callable
from importlib.abc import MetaPathFinder
from typing import Any, BinaryIO, Self, TypeVar

T = TypeVar("T")

TIMEOUT_MARK = b"T"
"""How faulthandler's report starts: "Timeout (0:00:05)!"."""

_COMPILER_EVENT = "numba:compiler_lock"  # Held while a kernel is compiled or read from the cache.
_SLOWEST_IMPORT = 2.0  # Seconds. Nothing says when an import ends, so each is allowed this long.
_MOST_REPEATS = 3  # A solver that compiles something in every call would never be warm.


class Watchdog(MetaPathFinder):
    """Watches the solves in this process, while it is open as a context manager.

    A warm-up beforehand would not do: solvers import their libraries late, and a kernel may first
    be needed in the hundredth trial. So this sits on `sys.meta_path`, where it finds nothing but
    sees every import, and listens to numba once that is loaded.

    Args:
        report: Where a solve that overruns leaves its last words before the process ends.
    """

    def __init__(self, report: BinaryIO | None = None) -> None:
        self._report = report
        self._timeout: float | None = None
        self._warm = True
        self._imported: set[str] = set()
        self._compilations = 0
        self._listener: Any = None

    def __enter__(self) -> Self:
        sys.meta_path.insert(0, self)
        self._listen_to_numba()
        return self

    def __exit__(self, *_: object) -> None:
        sys.meta_path.remove(self)
        if self._listener is not None:
            sys.modules["numba.core.event"].unregister(_COMPILER_EVENT, self._listener)

    def warm_call(self, function: Callable[[], T], timeout: float | None) -> T:
        """Call `function` until a call needs no import and no compilation, and return its answer.

        One repeat may not do: a solver that watches the clock gets further the second time.
        """
        self._timeout = timeout
        try:
            for _ in range(1 + _MOST_REPEATS):
                self._warm = True
                self._restart_clock()
                answer = function()
                if self._warm:
                    break
            return answer
        finally:
            self._stop_clock()
            self._timeout = None

    def find_spec(self, fullname: str, *_: object, **__: object) -> None:
        """Note an import. One that fails is tried again and again, but counts only once."""
        if fullname not in self._imported:
            self._imported.add(fullname)
            self._preparing(0)
            self._listen_to_numba()

    def _preparing(self, compilations: int) -> None:
        self._warm = False
        self._compilations += compilations
        if self._compilations:
            self._stop_clock()
        else:
            self._restart_clock()

    def _restart_clock(self) -> None:
        # faulthandler's thread needs no GIL, so it also ends a loop in compiled code.
        if self._timeout is not None and self._report is not None:
            seconds = self._timeout if self._warm else max(self._timeout, _SLOWEST_IMPORT)
            faulthandler.dump_traceback_later(seconds, exit=True, file=self._report)

    def _stop_clock(self) -> None:
        if self._timeout is not None:
            faulthandler.cancel_dump_traceback_later()

    def _listen_to_numba(self) -> None:
        events: Any = sys.modules.get("numba.core.event")
        if self._listener is not None or not hasattr(events, "register"):
            return
        preparing = self._preparing

        class Listener(events.Listener):  # type: ignore[misc]
            def on_start(self, _: object) -> None:
                preparing(1)

            def on_end(self, _: object) -> None:
                preparing(-1)

        self._listener = Listener()
        events.register(_COMPILER_EVENT, self._listener)
