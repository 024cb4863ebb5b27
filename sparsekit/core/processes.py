"""Further processes that work through a queue of items for this one."""

import os
import pickle
import signal
import subprocess
import sys
from collections import deque
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread, active_count
from time import perf_counter
from typing import Any, TypeVar

T = TypeVar("T")

ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
} | {"VECLIB_MAXIMUM_THREADS": "1"}
"""The environment of a worker process."""

_RUN_SECONDS = 0.2  # Far longer than a message waits for the GIL.


def take(waiting: deque[T]) -> T | None:
    """Return the next item, if another thread has not taken the last."""
    with suppress(IndexError):
        return waiting.popleft()
    return None


def start_python(*arguments: str) -> "subprocess.Popen[bytes]":
    """Start a one-threaded Python that imports what this one does, with pipes in and out."""
    path = os.pathsep.join(str(Path(each).absolute()) for each in sys.path)
    return subprocess.Popen(
        [sys.executable, "-P", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | ONE_THREAD | {"PYTHONPATH": path},
        start_new_session=True,  # Ctrl-C is for this process to handle.
    )


def can_fork() -> bool:
    """Say whether a copy of this process is safe: no other thread can be holding a lock."""
    return sys.platform == "linux" and active_count() == 1


def start_helpers(
    stack: ExitStack, count: int, function: Any, waiting: deque[Any], returned: SimpleQueue[Any]
) -> None:
    """Start processes that take (place, item) from `waiting`, and return {place: result}."""
    import cloudpickle

    forks, helpers, ending = can_fork(), [], ExitStack()
    feeders = stack.enter_context(ExitStack())  # They are joined after their processes have ended.
    stack.enter_context(ending)
    with suppress(OSError, pickle.PicklingError, TypeError):  # This process can do it all.
        job = cloudpickle.dumps(None if forks else function)
        for _ in range(count):
            helpers.append(_forked(ending, function) if forks else _started(ending))
    for pipes in helpers:
        feeder = Thread(target=_feed, args=(*pipes, job, waiting, returned), daemon=True)
        feeder.start()
        feeders.callback(feeder.join)


def _started(stack: ExitStack) -> tuple[Any, Any]:
    """Return the pipes to and from a new Python, which ends with `stack`."""
    process = start_python("-c", f"from {__name__} import _serve; _serve(0, 1)")
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process.stdin, process.stdout


def _forked(stack: ExitStack, function: Any) -> tuple[Any, Any]:
    """Return the pipes to and from a copy of this process, which ends with `stack`."""
    (its_input, requests), (replies, its_output) = os.pipe(), os.pipe()
    sys.stdout.flush()
    if not (pid := os.fork()):
        try:
            os.close(requests)
            os.environ.update(ONE_THREAD)
            os.setsid()  # Ctrl-C is for the parent to handle.
            _serve(its_input, its_output, function)
        finally:
            os._exit(0)
    stack.callback(os.waitpid, pid, 0)
    stack.callback(os.kill, pid, signal.SIGKILL)
    os.close(its_input)
    os.close(its_output)
    return os.fdopen(requests, "wb"), os.fdopen(replies, "rb")


def _feed(
    requests: Any, replies: Any, job: bytes, waiting: deque[Any], returned: SimpleQueue[Any]
) -> None:
    """Hand one process a run of items at a time. If it ends, its run goes back to the queue."""

    def ask(request: bytes) -> Any:
        requests.write(request)
        requests.flush()
        return pickle.load(replies)

    run, length = list[Any](), 1
    with suppress(Exception), replies, requests:
        ask(job)
        while run := [each for _ in range(length) if (each := take(waiting))]:
            started = perf_counter()
            returned.put(ask(pickle.dumps(run)))
            fitting = _RUN_SECONDS * len(run) / (perf_counter() - started)
            length = int(min(fitting, 4 * len(run), len(waiting) / 8)) or 1
    waiting.extendleft(reversed(run))
    returned.put({})


def _serve(source: int, sink: int, function: Any = None) -> None:
    """Answer `_feed`, until the pipe closes or the function fails."""
    requests, replies = os.fdopen(source, "rb"), os.fdopen(os.dup(sink), "wb")
    os.dup2(2, 1)  # What a solver prints must not reach the pipe.
    with suppress(Exception), requests, replies:
        function, reply = pickle.load(requests) or function, None
        while True:
            pickle.dump(reply, replies)
            replies.flush()
            reply = {place: function(item) for place, item in pickle.load(requests)}
