"""The one loop that hands tasks to a pool, whatever its kind, and collects the records."""

import itertools
import math
import signal
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from sparsekit.core.errors import InvalidOption
from sparsekit.experiments.plan.plan import Plan
from sparsekit.experiments.plan.settings import whole_number
from sparsekit.experiments.run.cluster import ClusterPool
from sparsekit.experiments.run.local import InlinePool, LocalPool
from sparsekit.experiments.run.pool import Pool
from sparsekit.experiments.run.sandbox import Fault, Outcome
from sparsekit.experiments.store.records import Record, Task

_LARGEST_BATCH = 4096
_POLL_SECONDS = 0.25


def open_pool(jobs: int | None, scheduler: str | None) -> Pool:
    """Return the pool that the options ask for. No process starts before the first batch."""
    if scheduler is not None:
        if jobs is not None:
            raise InvalidOption("Give jobs or scheduler, not both: a cluster sets its own size.")
        return ClusterPool(scheduler)
    if jobs is not None and whole_number("jobs", jobs, least=0) == 0:
        return InlinePool()
    return LocalPool(jobs)


def run_tasks(
    plan: Plan, tasks: Iterable[Task], n_tasks: int, pool: Pool, *, n_later: int = 0
) -> Iterator[list[Record]]:
    """Yield a record for every solve in `tasks`, batch by batch and in no fixed order.

    Workers stop after a slice of time and hand back what they have not done, so batches need no
    good guess of what a solve costs. Only the batches in flight are in memory. While there is
    nothing to report, an empty list comes a few times a second. `n_later` guesses how many
    tasks later calls will bring, which may make more workers worth starting.
    """
    if not n_tasks:
        return
    pool.load(plan)
    fresh, handed_back = iter(tasks), deque[Task]()
    running: dict[Future[Outcome], tuple[list[Task], float]] = {}
    waiting, pace = n_tasks, _Pace()
    records: list[Record] = []
    while True:
        while waiting:
            width = pool.width(waiting + n_later, pace.seconds_per_task)
            if len(running) >= width:
                break
            size = min(pace.batch_size, math.ceil(waiting / width))
            batch = [handed_back.popleft() for _ in range(min(size, len(handed_back)))]
            batch += itertools.islice(fresh, size - len(batch))
            waiting -= len(batch)
            running[pool.submit(batch)] = batch, time.perf_counter()
        yield records  # Only now, so that workers are busy while the caller stores them.
        if not running:
            return
        records = []
        for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
            batch, started = running.pop(future)
            outcome = future.result()
            done = outcome.records + [_fault_record(plan, fault) for fault in outcome.faults]
            undone = _undone(batch, done)
            handed_back.extendleft(reversed(undone))
            waiting += len(undone)
            pace.update(len(batch) - len(undone), not undone, done, time.perf_counter() - started)
            records += done


class _Pace:
    """How large a batch fills a worker's slice of time, and how long a task takes."""

    def __init__(self) -> None:
        self.batch_size = 1
        self._seconds, self._tasks = 0.0, 0

    @property
    def seconds_per_task(self) -> float:
        """The mean so far, or 0 while that rests on too little to start a worker for."""
        return self._seconds / max(1, self._tasks) if self._seconds > 0.05 else 0.0

    def update(self, finished: int, whole: bool, records: list[Record], seconds: float) -> None:
        """Grow the batch quickly while all of it gets done, and else to twice what was."""
        grown = max(self.batch_size, 8 * finished) if whole else 2 * finished
        self.batch_size = max(1, min(grown, _LARGEST_BATCH))
        # The clock alone would count a worker's start, and the solves alone not their instances.
        if all(record.seconds is not None for record in records):
            seconds = min(seconds, 1.5 * sum(record.seconds or 0 for record in records))
        self._seconds += seconds
        self._tasks += finished


def _undone(batch: list[Task], records: list[Record]) -> list[Task]:
    if len(records) == sum(len(task.solvers) for task in batch):
        return []
    done = {record[:3] for record in records}
    left = (
        Task(cell, trial, tuple(label for label in labels if (cell, trial, label) not in done))
        for cell, trial, labels in batch
    )
    return [task for task in left if task.solvers]


def _fault_record(plan: Plan, fault: Fault) -> Record:
    (cell, trial, (label,)), code = fault
    if code is None:
        status, error = "timeout", f"It gave no answer within {plan.timeout:g} s."
    elif code < 0:
        status, error = "crash", f"Its process died of signal {-code} ({signal.strsignal(-code)})."
    else:
        status, error = "crash", f"Its process ended with exit code {code}."
    seed = plan.scenario.solver_seed(cell, trial, label)
    return Record(cell, trial, label, seed, status, error=error)
