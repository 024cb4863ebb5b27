"""One line that rewrites itself while a long solve runs, in a terminal or a notebook."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from sparsekit.core.text import printable

PATIENCE = 2.0
"""The seconds after which work is shown."""

_TICK = 0.25  # Seconds between updates of the line.
_IDLE_TICKS = 8  # Without work, after which the thread ends.


class Work(Protocol):
    """Something under way, whose `str` is the line."""

    started: float


_lock = threading.Lock()
_work: Work | None = None
_thread: threading.Thread | None = None
_width = 0  # Of the text now showing.
_listeners: list[list[Any]] = []


def show(work: Work) -> None:
    """Start to follow the work of the main thread, if someone can be looking."""
    global _work, _thread
    if threading.current_thread() is not threading.main_thread():
        return
    if _listeners:
        _listeners[-1][:] = [work]
    elif "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty()):
        with _lock:
            _work = work
            # One thread serves a run of quick solves.
            if _thread is None or not _thread.is_alive():
                _thread = threading.Thread(target=_follow, daemon=True)
                _thread.start()


def hide(work: Work) -> None:
    """Stop following, and wipe the line."""
    global _work
    if _work is work:
        with _lock:
            _work = None
            _write("")


@contextmanager
def taken_over() -> Iterator[list[Any]]:
    """Show nothing, and yield a list that holds the latest work, for a display of one's own."""
    _listeners.append([])
    try:
        yield _listeners[-1]
    finally:
        _listeners.pop()


def _follow() -> None:
    global _thread
    idle = 0
    while True:
        time.sleep(_TICK)
        with _lock:
            idle = idle + 1 if _work is None else 0
            if idle > _IDLE_TICKS:
                _thread = None
                return
            if _work is not None and time.perf_counter() - _work.started >= PATIENCE:
                _write(printable(str(_work)))


def _write(text: str) -> None:
    """Overwrite the line, by the one control character that notebooks understand too."""
    global _width
    if text or _width:
        stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # There, stderr is red.
        print(f"\r{text:{_width or 1}}", end="" if text else "\r", file=stream, flush=True)
        _width = len(text)
