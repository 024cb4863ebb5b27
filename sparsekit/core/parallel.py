"""Spread independent pieces of work over the cores."""

import math
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from time import perf_counter
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
} | {"VECLIB_MAXIMUM_THREADS": "1"}
"""The environment of a worker process."""

_START_UP = 1.0  # About the seconds that a new process takes to load the libraries.


def usable_cores(quota: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """Return the cores that this process may run on, or a container's quota if that is less."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):  # No such file, or "max" for no quota.
        allowed, period = map(int, quota.read_text().split())
        return min(cores or 1, math.ceil(allowed / period))
    return cores or 1


def cores_for_one_call() -> int:
    """Return the usable cores, or `OMP_NUM_THREADS`, which sweeps, joblib and Dask set."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(usable_cores(), int(limit) or 1) if limit.isdigit() else usable_cores()


def in_threads(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Yield `function` of each item, in order. It must spend its time in kernels or BLAS."""
    if len(items) < 8 or (cores := cores_for_one_call()) == 1:
        yield from map(function, items)
        return
    with ExitStack() as stack:
        stack.enter_context(_one_blas_thread())
        pool = ThreadPoolExecutor(cores)
        stack.callback(pool.shutdown, cancel_futures=True)
        yield from pool.map(function, items)


def in_processes(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Yield `function` of each item, in order, with further processes once the work repays them.

    This process works too. It takes back whatever another fails at, so errors are raised here.
    """
    waiting, done = deque(enumerate(items)), dict[int, R]()
    returned = SimpleQueue[dict[int, R]]()
    spare_cores, quickest = cores_for_one_call() - 1, math.inf
    with ExitStack() as stack:
        for place in range(len(items)):
            while place not in done:
                if not returned.empty() or not (taken := _take(waiting)):
                    done |= returned.get()
                    continue
                started = perf_counter()
                done[taken[0]] = function(taken[1])
                if place < 2:  # The first also loads the libraries.
                    quickest = min(quickest, perf_counter() - started)
                else:
                    quickest += (perf_counter() - started - quickest) / place
                if place and (count := min(spare_cores, int(quickest * len(waiting) / _START_UP))):
                    spare_cores = 0
                    stack.enter_context(_one_blas_thread())
                    _start_helpers(stack, count, function, waiting, returned)
            yield done.pop(place)


def _one_blas_thread() -> Any:
    import scipy.linalg  # noqa: F401  (Only a BLAS that is loaded can be limited.)
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)


def _take(waiting: deque[T]) -> T | None:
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


def _start_helpers(
    stack: ExitStack, count: int, function: Any, waiting: deque[Any], returned: SimpleQueue[Any]
) -> None:
    import cloudpickle

    try:
        job = cloudpickle.dumps(function)
    except (pickle.PicklingError, TypeError):
        return
    for _ in range(count):
        process = start_python("-c", f"from {__name__} import _serve; _serve()")
        feeder = Thread(target=_feed, args=(process, job, waiting, returned), daemon=True)
        feeder.start()
        stack.callback(feeder.join)
        stack.callback(process.kill)


def _feed(process: Any, job: bytes, waiting: deque[Any], returned: SimpleQueue[Any]) -> None:
    """Hand one process item after item. If it ends, its item goes back to the queue."""

    def ask(request: bytes) -> Any:
        process.stdin.write(request)
        process.stdin.flush()
        return pickle.load(process.stdout)

    taken = None
    with suppress(Exception), process:
        ask(job)
        while taken := _take(waiting):
            returned.put({taken[0]: ask(pickle.dumps(taken[1]))})
    if taken:
        waiting.appendleft(taken)
        returned.put({})


def _serve() -> None:
    """Answer `_feed`, until the pipe closes or the function fails."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a solver prints must not reach the pipe.
    with suppress(Exception):
        function, reply = pickle.load(sys.stdin.buffer), None
        while True:
            pickle.dump(reply, replies)
            replies.flush()
            reply = function(pickle.load(sys.stdin.buffer))
