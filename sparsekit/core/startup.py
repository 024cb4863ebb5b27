"""Shorten the start and the end of a process that is ours: the command's, or a worker's."""

import atexit
import gc
import threading

_LOADING_SECONDS = 1.5  # About how long the imports take. Collection resumes after that.


def spare_the_collector() -> None:
    """Keep the garbage collector away from the libraries that are about to be loaded.

    They make a quarter of a million objects that live until exit. Searching those for cycles,
    while they load and again at exit, would add a sixth to a short command.
    """
    gc.disable()
    loaded = threading.Timer(_LOADING_SECONDS, _resume)
    loaded.daemon = True
    loaded.start()
    atexit.register(gc.freeze)


def _resume() -> None:
    gc.freeze()
    gc.enable()
