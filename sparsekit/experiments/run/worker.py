"""The process in which solvers run: `python -m sparsekit.experiments.run.worker`.

It reads pickled requests from stdin: a job (its folder and its own pickle), or a batch (tasks and
seconds). It answers each on stdout with a list of records or a `SparsekitError`, and before that
with any number of notes for the user, as strings.
"""

import logging
import os
import pickle
import queue
import signal
import socket
import threading
import warnings
from typing import Any, BinaryIO

from sparsekit.core.errors import SparsekitError
from sparsekit.core.startup import spare_the_collector
from sparsekit.experiments.run.trials import Job
from sparsekit.experiments.run.watchdog import Watchdog
from sparsekit.experiments.store.records import Record


class _Replies(logging.Handler):
    def __init__(self, stream: BinaryIO) -> None:
        super().__init__()
        self.stream = stream

    def send(self, reply: str | list[Record] | SparsekitError) -> None:
        self.stream.write(pickle.dumps(reply))
        self.stream.flush()

    def emit(self, record: logging.LogRecord) -> None:
        self.send(record.getMessage())


def _listen(stream: BinaryIO, requests: queue.SimpleQueue[Any]) -> None:
    """Pass requests on, and end the process when the runner is gone, even in mid-solve."""
    try:
        while True:
            requests.put(pickle.load(stream))
    finally:
        os._exit(0)


def _load(folder: str, pickled: bytes) -> Job:
    try:
        if os.path.isdir(folder):  # noqa: PTH112  (on another machine it may not be)
            os.chdir(folder)
        job: Job = pickle.loads(pickled)
    except Exception as error:
        raise SparsekitError(
            f"A worker on {socket.gethostname()} cannot load the solvers, generators and metrics "
            f"({type(error).__name__}: {error}). Install the same plugins on every worker."
        ) from error
    return job


def main() -> None:
    """Serve requests until stdin closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    spare_the_collector()
    incoming, replies = os.fdopen(os.dup(0), "rb"), _Replies(os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # What a solver reads or prints must not
    os.dup2(2, 1)  # touch the messages.
    logging.getLogger("sparsekit").addHandler(replies)
    warnings.showwarning = lambda message, *_, **__: replies.send(f"Warning: {message}")
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()

    with Watchdog(replies.stream) as watchdog:
        while True:
            kind, *arguments = requests.get()
            try:
                if kind == "job":
                    job = _load(*arguments)
                    replies.send([])
                else:
                    replies.send(job.run(arguments[0], arguments[1], watchdog))
            except Exception as error:  # Not a solver's: those became records.
                known = isinstance(error, SparsekitError)
                cause = f"Could not make a problem: {type(error).__name__}: {error}"
                replies.send(SparsekitError(str(error) if known else cause))


if __name__ == "__main__":
    main()
