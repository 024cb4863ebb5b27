"""Run batches on a Dask cluster. Each of its threads drives a sandbox, as a local thread would."""

import importlib.metadata
import math
import socket
import threading
import time
import uuid
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass

from sparsekit.core.errors import SparsekitError
from sparsekit.core.notices import note
from sparsekit.experiments.plan.plan import Plan
from sparsekit.experiments.run.pool import Pool
from sparsekit.experiments.run.sandbox import Outcome, Sandbox
from sparsekit.experiments.run.shipment import Shipment
from sparsekit.experiments.store.records import Task
from sparsekit.io.limits import needs_extra
from sparsekit.registry import DISTRIBUTION

_CONNECT_SECONDS = 5
_RECOUNT_SECONDS = 2
_BATCHES_PER_SECOND = 250  # Well within what one scheduler can hand out.
_IDLE_SECONDS = 30  # After which a run's worker process is closed.


class ClusterPool(Pool):
    """Keeps every thread of a cluster busy, as workers join and leave."""

    def __init__(self, address: str) -> None:
        with needs_extra("dask", "A scheduler"):
            from distributed import Client
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SparsekitError(
                f"Cannot reach a Dask scheduler at {address}: {error}. "
                "Start one with `dask scheduler`, and give the address that it prints."
            ) from error
        self._address = address
        self._executor = self._client.get_executor(pure=False)
        self._run_id = uuid.uuid4().hex
        self._versions: dict[str, str] = {}
        self._threads, self._counted = -1, -math.inf

    def load(self, plan: Plan) -> None:
        self._job = Shipment.of(plan)
        versions = {DISTRIBUTION: importlib.metadata.version(DISTRIBUTION), **plan.versions}
        for name, wanted in versions.items() - self._versions.items():
            # The function is the standard library's, so it runs even where sparsekit is missing.
            found = self._client.run(importlib.metadata.version, name, on_error="return")
            for worker, version in found.items():
                if not isinstance(version, OSError):  # It left meanwhile.
                    _check_version(worker, name, wanted, version)
        self._versions = versions

    def width(self, tasks_left: int, seconds_per_task: float) -> int:
        if time.monotonic() - self._counted > _RECOUNT_SECONDS:
            if self._client.status != "running":
                raise self._lost()
            try:
                threads = sum(self._client.nthreads().values())
            except OSError as error:
                raise self._lost(error) from error
            if self._threads and not threads:
                note(f"Waiting for a worker to join {self._address}.")
            self._threads, self._counted = threads, time.monotonic()
            self.seconds_per_batch = max(Pool.seconds_per_batch, threads / _BATCHES_PER_SECOND)
        return max(1, 2 * self._threads)

    def submit(self, tasks: list[Task]) -> Future[Outcome]:
        batch = _Batch(self._run_id, self._versions, self._job, tasks, self.seconds_per_batch)
        outcome: Future[Outcome] = Future()

        def finish(remote: Future[Outcome]) -> None:
            from distributed import KilledWorker

            error = None if remote.cancelled() else remote.exception()
            if isinstance(error, KilledWorker):  # Solvers cannot do that, so it is just bad luck.
                outcome.set_result(Outcome([], []))
            elif remote.cancelled() or error:
                known = isinstance(error, SparsekitError)
                outcome.set_exception(error if known else self._lost(error))
            else:
                outcome.set_result(remote.result())

        self._executor.submit(batch).add_done_callback(finish)
        return outcome

    def _lost(self, error: BaseException | None = None) -> SparsekitError:
        cause = "" if error is None else f" ({type(error).__name__}: {error})"
        return SparsekitError(f"The Dask cluster at {self._address} stopped working{cause}.")

    def close(self) -> None:
        self._client.close()


def _check_version(worker: str, name: str, wanted: str, found: object) -> None:
    if found != wanted:
        has = f"has version {found} of" if isinstance(found, str) else "does not have"
        raise SparsekitError(
            f"The Dask worker {worker} {has} {name}. Install version {wanted} on every worker."
        )


class _Kept(threading.local):
    """A Dask thread's sandboxes between batches, by run, each with the timer that will close it.

    Runs may share a cluster, and a client may vanish without a word. A new run gets a new process,
    since plugins may have changed.
    """

    def __init__(self) -> None:
        self.runs: dict[str, tuple[Sandbox, threading.Timer]] = {}

    def take(self, run_id: str) -> Sandbox | None:
        self.runs = {run: kept for run, kept in self.runs.items() if not kept[0].closed}
        if run_id not in self.runs:
            return None
        sandbox, timer = self.runs.pop(run_id)
        timer.cancel()
        timer.join()
        return None if sandbox.closed else sandbox

    def put(self, run_id: str, sandbox: Sandbox) -> None:
        timer = threading.Timer(_IDLE_SECONDS, sandbox.close)
        timer.daemon = True
        timer.start()
        self.runs[run_id] = sandbox, timer


_kept = _Kept()


@dataclass(frozen=True)
class _Batch:
    """A call that holds its arguments, which Dask would otherwise search for futures."""

    run_id: str
    versions: Mapping[str, str]
    job: Shipment
    tasks: list[Task]
    seconds: float

    def __call__(self) -> Outcome:
        sandbox = _kept.take(self.run_id)
        if sandbox is None:
            for name, wanted in self.versions.items():  # This worker may have joined late.
                found = next(iter(importlib.metadata.distributions(name=name)), None)
                _check_version(f"on {socket.gethostname()}", name, wanted, found and found.version)
            sandbox = Sandbox()
        try:
            return sandbox.run(self.job, self.tasks, self.seconds, note)
        finally:
            _kept.put(self.run_id, sandbox)
