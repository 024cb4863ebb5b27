"""Run batches on this machine: in this process, or in worker processes."""

import atexit
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self

from sparsekit.core.errors import InvalidOption
from sparsekit.core.notices import note
from sparsekit.core.parallel import usable_cores
from sparsekit.experiments.plan.plan import Plan
from sparsekit.experiments.run.pool import Pool
from sparsekit.experiments.run.sandbox import Outcome, Sandbox
from sparsekit.experiments.run.shipment import Shipment
from sparsekit.experiments.run.trials import Job
from sparsekit.experiments.run.watchdog import Watchdog
from sparsekit.experiments.store.records import Task

_START_SECONDS = 0.75  # What a worker takes to load its libraries and kernels.
_TASKS_PER_START = 150  # That many typical tasks take about as long.
_PATIENCE = 8.0  # Seconds to wait for the first batch before solves are taken to be slow.


class InlinePool(Pool):
    """Runs solves in this process, where a debugger or profiler can see them."""

    def load(self, plan: Plan) -> None:
        if plan.timeout is not None:
            raise InvalidOption("A timeout needs a worker process to end: use jobs=1 or more.")
        self._job = Job.of(plan)

    def __enter__(self) -> Self:
        import scipy.linalg  # noqa: F401  (Only a BLAS that is loaded can be limited.)
        from threadpoolctl import threadpool_limits

        self._stack = ExitStack()
        self._stack.enter_context(threadpool_limits(1))
        self._watchdog = self._stack.enter_context(Watchdog())
        return self

    def submit(self, tasks: list[Task]) -> Future[Outcome]:
        done: Future[Outcome] = Future()
        done.set_result(Outcome(self._job.run(tasks, self.seconds_per_batch, self._watchdog), []))
        return done

    def close(self) -> None:
        self._stack.close()


_spare: list[Sandbox] = []
"""One warm sandbox outlives its pool, so that the next call does not load numba again."""


@atexit.register
def _close_spare() -> None:
    while _spare:
        _spare.pop().close()


if hasattr(os, "register_at_fork"):  # Two processes must not talk to one worker.
    os.register_at_fork(after_in_child=_spare.clear)


class LocalPool(Pool):
    """Has as many workers, up to `jobs`, as the work that is left makes worth starting."""

    def __init__(self, jobs: int | None) -> None:
        self._jobs = jobs or usable_cores()
        self._threads = ThreadPoolExecutor(2**16)  # One per batch in flight, started on demand.
        self._sandboxes: list[Sandbox] = []
        self._idle: list[Sandbox] = []
        self._reusable = True
        self._notes: set[str] = set()
        self._started: float | None = None
        self._warm = self._answered = False

    def load(self, plan: Plan) -> None:
        self._job = Shipment.of(plan)
        # Other code may be edited and reloaded between calls, which an old process would miss.
        self._reusable &= all(
            type(each).__module__.startswith("sparsekit_builtin.") for each in plan.components
        )

    def width(self, tasks_left: int, seconds_per_task: float) -> int:
        wanted = int(tasks_left * seconds_per_task / _START_SECONDS)
        if self._started and not self._answered:
            if time.perf_counter() - self._started > _PATIENCE:
                wanted = tasks_left
            elif not self._warm:  # Others can load their libraries while the first one does.
                wanted = tasks_left // _TASKS_PER_START
        return max(1, len(self._sandboxes), min(wanted, self._jobs))

    def submit(self, tasks: list[Task]) -> Future[Outcome]:
        self._started = self._started or time.perf_counter()
        if not self._idle:
            reused = self._reusable and bool(_spare)
            self._warm |= reused
            self._sandboxes.append(_spare.pop() if reused else Sandbox())
            self._idle.append(self._sandboxes[-1])
        return self._threads.submit(self._run, self._idle.pop(), tasks)

    def _run(self, sandbox: Sandbox, tasks: list[Task]) -> Outcome:
        outcome = sandbox.run(self._job, tasks, self.seconds_per_batch, self._note)
        self._answered = True
        self._idle.append(sandbox)
        return outcome

    def _note(self, message: str) -> None:
        if message not in self._notes:
            self._notes.add(message)
            note(message)

    def close(self) -> None:
        if self._reusable and self._idle and not _spare:
            _spare.append(self._idle.pop())
            self._sandboxes.remove(_spare[-1])
        for sandbox in self._sandboxes:
            sandbox.close()
        self._threads.shutdown()
