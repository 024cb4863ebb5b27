"""Spread independent pieces of work over the cores."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from time import perf_counter
from typing import Any, TypeVar

from sparsekit.core import processes

T = TypeVar("T")
R = TypeVar("R")

# The seconds of work that repay a further process: a forked one, and one that loads the libraries.
_REPAYS_FORK, _REPAYS_START = 0.2, 2.0
_FEWEST_FOR_THREADS = 4  # Items of a few milliseconds, which is what limiting BLAS takes.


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
    if len(items) < _FEWEST_FOR_THREADS or (cores := cores_for_one_call()) == 1:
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
                if not returned.empty() or not (taken := processes.take(waiting)):
                    done |= returned.get()
                    continue
                started = perf_counter()
                done[taken[0]] = function(taken[1])
                seconds = perf_counter() - started
                if place:  # The mean of all but the first, which may also load the libraries.
                    seconds_each += (seconds - seconds_each) / place
                else:
                    seconds_each = max(seconds - _REPAYS_START, 0)
                repaying = _REPAYS_FORK if processes.can_fork() else _REPAYS_START
                repaid = int(seconds_each * len(waiting) / repaying)
                if (count := min(spare_cores, repaid, len(waiting) - 1)) > 0:
                    spare_cores = 0
                    stack.enter_context(_one_blas_thread())
                    processes.start_helpers(stack, count, function, waiting, returned)
            yield done.pop(place)


def _one_blas_thread() -> Any:
    import scipy.linalg  # noqa: F401  (Only a BLAS that is loaded can be limited.)
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)
