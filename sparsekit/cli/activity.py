"""Show that a long step is still running, and let Ctrl-C end it."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from sparsekit.cli.console import note, stderr
from sparsekit.core.text import printable

LOG_SECONDS = 10.0
"""How often a line is written when stderr is not a terminal."""

_GRACE_SECONDS = 0.5
_INTERRUPTED = 130


@contextmanager
def activity(doing: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a bar on a terminal, or a line now and then in a log. Yield a way to advance it."""
    counter = [] if total is None else [MofNCompleteColumn()]
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        *counter,
        TimeElapsedColumn(),
        console=stderr,
        transient=True,
    )
    task = progress.add_task(printable(doing), total=total)
    finished = threading.Event()

    def log() -> None:
        state = progress.tasks[0]
        while not stderr.is_terminal and not finished.wait(LOG_SECONDS):
            share = "" if total is None else f", {state.completed:,.0f} of {total:,} done"
            note(f"{doing}: {state.elapsed:.0f} s so far{share}.")

    logger = threading.Thread(target=log, daemon=True)
    logger.start()
    try:
        with progress if stderr.is_terminal else nullcontext(), _interruptible(progress.live.stop):
            yield lambda count: progress.advance(task, count)
    finally:
        finished.set()
        logger.join()


@contextmanager
def _interruptible(tidy_up: Callable[[], None]) -> Iterator[None]:
    """End the process if Ctrl-C has not ended the block within a moment. It must write no file.

    Python raises KeyboardInterrupt only between its own instructions, so not inside a kernel or
    LAPACK. But it writes the signal's number to a socket at once, where another thread sees it.
    """
    if threading.current_thread() is not threading.main_thread():  # No other gets signals.
        yield
        return
    left, pressed = threading.Event(), threading.Event()
    heard, told = socket.socketpair()
    told.setblocking(False)

    def watch() -> None:
        while numbers := heard.recv(64):
            if signal.SIGINT in numbers:
                pressed.set()
                if not left.wait(_GRACE_SECONDS):
                    tidy_up()
                    os._exit(_INTERRUPTED)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    previous = signal.set_wakeup_fd(told.fileno())
    try:
        yield
    finally:
        left.set()
        signal.set_wakeup_fd(previous)
        told.close()
        watcher.join()
        heard.close()
        if pressed.is_set():  # A library may have swallowed it, or made it an error of its own.
            raise KeyboardInterrupt
