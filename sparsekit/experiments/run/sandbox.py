"""Run solves in child processes, so that one that hangs or crashes costs only its own trial."""

import contextlib
import io
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from sparsekit.core.errors import SparsekitError
from sparsekit.core.processes import start_python
from sparsekit.experiments.run.shipment import Shipment
from sparsekit.experiments.run.watchdog import TIMEOUT_MARK
from sparsekit.experiments.store.records import Record, Task


class Fault(NamedTuple):
    """A solve that took its process with it. `code` is the exit code, or None for a timeout."""

    task: Task
    code: int | None


class Outcome(NamedTuple):
    """What came of a batch. Any solve that it does not mention has still to be done."""

    records: list[Record]
    faults: list[Fault]


class _Died(Exception):
    def __init__(self, code: int | None) -> None:
        self.code = code


class _Child:
    """A worker process that starts when it is needed, and again after it has died."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._loaded: Shipment | None = None
        self.closed = False

    def run(
        self, job: Shipment, tasks: Sequence[Task], seconds: float, note: Callable[[str], None]
    ) -> list[Record]:
        if self._process is None or self._process.poll() is not None:
            self._start()
        if self._loaded != job:
            try:
                self._ask(("job", *job), note)
            except _Died as death:
                raise SparsekitError(
                    f"A worker process ended while it started (exit code {death.code})."
                ) from None
            self._loaded = job
        return self._ask(("batch", tasks, seconds), note)

    def _start(self) -> None:
        self._stop()
        if self.closed:
            raise SparsekitError("The run was stopped.")
        self._process = start_python("-m", "sparsekit.experiments.run.worker")
        if self.closed:  # By another thread, meanwhile.
            self._process.kill()

    def _ask(self, request: object, note: Callable[[str], None]) -> list[Record]:
        process = self._process
        assert process is not None
        assert process.stdin is not None
        replies = cast(io.BufferedReader, process.stdout)
        try:
            process.stdin.write(pickle.dumps(request))
            process.stdin.flush()
            while not replies.peek(1).startswith(TIMEOUT_MARK):
                reply: str | list[Record] | SparsekitError = pickle.load(replies)
                if isinstance(reply, SparsekitError):
                    raise reply
                if isinstance(reply, list):
                    return reply
                note(reply)
        except (OSError, EOFError, pickle.UnpicklingError):
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
            self._stop()
            raise _Died(process.returncode) from None
        self._stop()
        raise _Died(None)

    def _stop(self) -> None:
        process, self._process, self._loaded = self._process, None, None
        if process is not None:
            if sys.platform == "win32":
                process.kill()
            else:  # Programs that a solver started go too.
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            with contextlib.suppress(OSError), process:  # Closes the pipes, and reaps it.
                pass

    def close(self) -> None:
        self.closed = True
        self._stop()


class Sandbox:
    """Runs one batch at a time, for one thread.

    A solver that has taken a process down gets a second one, one solve at a time. Its faults are
    then known without a search, and the other solvers keep their loaded kernels.
    """

    def __init__(self) -> None:
        self._main, self._quarantine = _Child(), _Child()
        self._suspects: set[str] = set()

    def run(
        self, job: Shipment, tasks: Sequence[Task], seconds: float, note: Callable[[str], None]
    ) -> Outcome:
        """Do some of the tasks, at least one solve, in about `seconds`."""
        trusted, suspect = tasks, []
        if self._suspects:
            trusted = _only(tasks, lambda label: label not in self._suspects)
            suspect = _only(tasks, lambda label: label in self._suspects)
        outcome = Outcome([], [])
        try:
            outcome.records.extend(self._main.run(job, trusted, seconds, note) if trusted else [])
        except _Died:
            self._run_singly(self._main, job, trusted, 2 * seconds, note, outcome)
        self._run_singly(self._quarantine, job, suspect, seconds, note, outcome)
        return outcome

    def _run_singly(
        self,
        child: _Child,
        job: Shipment,
        tasks: Sequence[Task],
        seconds: float,
        note: Callable[[str], None],
        outcome: Outcome,
    ) -> None:
        deadline = None
        for task in tasks:
            for label in task.solvers:
                single = task._replace(solvers=(label,))
                try:
                    outcome.records.extend(child.run(job, [single], 0, note))
                except _Died as death:
                    self._suspects.add(label)
                    outcome.faults.append(Fault(single, death.code))
                    return
            deadline = deadline or time.perf_counter() + seconds  # The first paid for a start.
            if time.perf_counter() > deadline:
                return

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
        return self._main.closed

    def close(self) -> None:
        """End the processes, also from another thread and in mid-batch."""
        self._main.close()
        self._quarantine.close()


def _only(tasks: Sequence[Task], wanted: Callable[[str], bool]) -> list[Task]:
    narrowed = (task._replace(solvers=tuple(filter(wanted, task.solvers))) for task in tasks)
    return [task for task in narrowed if task.solvers]
