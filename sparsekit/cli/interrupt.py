"""Let Ctrl-C end a command that is busy in compiled code."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

INTERRUPTED = 130
"""The exit code after Ctrl-C, as shells have it."""

_GRACE_SECONDS = 0.5


@contextmanager
def interruptible(tidy_up: Callable[[], None], is_caught: Callable[[], bool]) -> Iterator[None]:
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
                if not left.wait(_GRACE_SECONDS) and not is_caught():
                    tidy_up()
                    os._exit(INTERRUPTED)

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
        # A library may have swallowed it, or made it an error of its own.
        if pressed.is_set() and not is_caught():
            raise KeyboardInterrupt
