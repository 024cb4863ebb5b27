"""The interface of a place where batches run."""

from concurrent.futures import Future
from typing import Self

from sparsekit.experiments.plan.plan import Plan
from sparsekit.experiments.run.sandbox import Outcome
from sparsekit.experiments.store.records import Task


class Pool:
    """Runs batches of one plan at a time. Use it as a context manager."""

    seconds_per_batch = 0.25
    """Long enough to hide the messages, and short enough that a kill loses next to nothing."""

    def load(self, plan: Plan) -> None:
        """Make `plan` the one that tasks refer to."""
        raise NotImplementedError

    def width(self, tasks_left: int, seconds_per_task: float) -> int:
        """Return how many batches to keep in flight. `seconds_per_task` is 0 until it is known."""
        return 1

    def submit(self, tasks: list[Task]) -> Future[Outcome]:
        """Start a batch."""
        raise NotImplementedError

    def close(self) -> None:
        """Abandon whatever is still running."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
