"""Spread independent pieces of work over the cores."""

import math
import os
import pickle
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread, active_count
from time import perf_counter
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
} | {"VECLIB_MAXIMUM_THREADS": "1"}
"""The environment of a worker process."""

# The seconds of work that repay a further process: a forked one, and one that loads the libraries.
_REPAYS_FORK, _REPAYS_START = 0.2, 2.0
_RUN_SECONDS = 0.2  # Far longer than a message waits for the GIL.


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


@contextmanager
def thread_team(size: int) -> Iterator[Callable[[Callable[[T], None], Sequence[T]], None]]:
    """Yield a way to call a function on up to `size` items at once, and to wait for them all.

    Unlike `in_threads` it suits many short rounds. The caller's thread works too, and takes back
    what no other has started, so a busy machine does not hold it up.
    """

    def call_on_each(function: Callable[[T], None], items: Sequence[T]) -> None:
        others = [(item, pool.submit(function, item)) for item in items[1:]]
        function(items[0])
        for item, future in others:
            function(item) if future.cancel() else future.result()

    with ThreadPoolExecutor(max(size - 1, 1)) as pool:
        yield call_on_each


def in_processes(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Yield `function` of each item, in order, with further processes once the work repays them.

    This process works too. It takes back whatever another fails at, so errors are raised here.
    """
    waiting, done = deque(enumerate(items)), dict[int, R]()
    returned = SimpleQueue[dict[int, R]]()
    spare_cores, seconds_each = cores_for_one_call() - 1, 0.0
    with ExitStack() as stack:
        for place in range(len(items)):
            while place not in done:
                if not returned.empty() or not (taken := _take(waiting)):
                    done |= returned.get()
                    continue
                started = perf_counter()
                done[taken[0]] = function(taken[1])
                seconds = perf_counter() - started
                if place:  # The mean of all but the first, which may also load the libraries.
                    seconds_each += (seconds - seconds_each) / place
                else:
                    seconds_each = max(seconds - _REPAYS_START, 0)
                repaying = _REPAYS_FORK if _can_fork() else _REPAYS_START
                repaid = int(seconds_each * len(waiting) / repaying)
                if (count := min(spare_cores, repaid, len(waiting) - 1)) > 0:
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


def _can_fork() -> bool:
    """Say whether a copy of this process is safe: no other thread can be holding a lock."""
    return sys.platform == "linux" and active_count() == 1


def _start_helpers(
    stack: ExitStack, count: int, function: Any, waiting: deque[Any], returned: SimpleQueue[Any]
) -> None:
    import cloudpickle

    forks, helpers, ending = _can_fork(), [], ExitStack()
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
        while run := [each for _ in range(length) if (each := _take(waiting))]:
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
    with suppress(Exception):
        function, reply = pickle.load(requests) or function, None
        while True:
            pickle.dump(reply, replies)
            replies.flush()
            reply = {place: function(item) for place, item in pickle.load(requests)}
