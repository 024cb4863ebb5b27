"""Run batches on a Dask cluster. Each of its threads drives a sandbox, as a local thread would."""

import importlib.metadata
import logging
import math
import socket
import threading
import time
import uuid
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any

from sparsekit.core.errors import InvalidOption, SparsekitError
from sparsekit.experiments.plan import Plan
from sparsekit.experiments.pools import Pool
from sparsekit.experiments.records import Task
from sparsekit.experiments.sandbox import Outcome, Sandbox, Shipment
from sparsekit.registry import DISTRIBUTION

logger = logging.getLogger("sparsekit")

_CONNECT_SECONDS = 5
_RECOUNT_SECONDS = 2
_BATCHES_PER_SECOND = 250  # Well within what one scheduler can hand out.


class ClusterPool(Pool):
    """Keeps every thread of a cluster busy, as workers join and leave."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InvalidOption(
                'A scheduler needs the dask extra: run `pip install ".[dask]"` in the clone.'
            ) from error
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
        self._warm = False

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

    def width(self, seconds_left: float) -> int:
        if time.monotonic() - self._counted > _RECOUNT_SECONDS:
            if self._client.status != "running":
                raise self._lost()
            try:
                threads = sum(self._client.nthreads().values())
            except OSError as error:
                raise self._lost(error) from error
            if self._threads and not threads:
                logger.warning("Waiting for a worker to join %s.", self._address)
            self._threads, self._counted = threads, time.monotonic()
            self.seconds_per_batch = max(Pool.seconds_per_batch, threads / _BATCHES_PER_SECOND)
        # The first batch runs alone, so that it compiles for all who share its file system.
        return max(1, 2 * self._threads) if self._warm else 1

    def submit(self, tasks: list[Task]) -> Future[Outcome]:
        arguments = self._run_id, self._versions, self._job, tasks, self.seconds_per_batch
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
                self._warm = True
                outcome.set_result(remote.result())

        self._executor.submit(_Batch(arguments)).add_done_callback(finish)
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


class _Batch:
    """A call with its arguments hidden, which Dask would otherwise search for futures."""

    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self.arguments = arguments

    def __call__(self) -> Outcome:
        return _run_batch(*self.arguments)


_thread = threading.local()


def _run_batch(
    run_id: str, versions: Mapping[str, str], job: Shipment, tasks: list[Task], seconds: float
) -> Outcome:
    if getattr(_thread, "run_id", None) != run_id:  # Plugins may have changed since the last run.
        for name, wanted in versions.items():  # This worker may have joined after the check.
            found = next(iter(importlib.metadata.distributions(name=name)), None)
            _check_version(f"on {socket.gethostname()}", name, wanted, found and found.version)
        if hasattr(_thread, "sandbox"):
            _thread.sandbox.close()
        _thread.run_id, _thread.sandbox = run_id, Sandbox()
    outcome: Outcome = _thread.sandbox.run(job, tasks, seconds, logger.warning)
    return outcome
