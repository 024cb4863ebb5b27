"""Run a plan, from where its run file left off."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TypeVar

from sparsekit.core.errors import InvalidProblem
from sparsekit.experiments.plan.axes import Cell
from sparsekit.experiments.plan.screening import screen
from sparsekit.experiments.plan.settings import Plan
from sparsekit.experiments.run.pool import Pool
from sparsekit.experiments.run.runner import run_tasks
from sparsekit.experiments.store.header import Header
from sparsekit.experiments.store.records import Record, Task
from sparsekit.experiments.store.run_file import RunFile, read_run
from sparsekit.experiments.summary.totals import Totals

logger = logging.getLogger("sparsekit")

T = TypeVar("T", bound=Totals)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a sweep. `comparison` holds the trials that had finished."""

    def __init__(self, comparison: Totals) -> None:
        super().__init__(f"Stopped after {comparison.n_done:,} of {comparison.n_planned:,} solves.")
        self.comparison = comparison


def run_plan(
    plan: Plan,
    pool: Pool,
    kind: type[T],
    *,
    out: str | Path | None = None,
    progress: Callable[[T], object] | None = None,
    keep_records: bool = True,
) -> T:
    """Compute the solves of a plan that `out` does not hold yet, and sum up all of them.

    Records stay in memory only if `keep_records` is set and there is no file to read them from.
    """
    runnable, skips = screen(plan, plan.cells)
    if not runnable:
        raise InvalidProblem(" ".join(["Nothing can run.", *skips]))
    kept: list[Record] = []

    resumed = False
    planned = partial(_is_planned, plan.trials, runnable)

    def missing() -> Iterator[Task]:
        for trial in range(plan.trials):  # Trial by trial, so that all cells fill in together.
            for cell, labels in runnable.items():
                if resumed:
                    labels = tuple(each for each in labels if not comparison.has(cell, trial, each))
                if labels:
                    yield Task(cell, trial, labels)

    records: Callable[[], Iterable[Record]] = partial(iter, kept)
    if out is not None:
        records = partial(_stored, Path(out).expanduser().resolve(), planned)
    header = Header.of(plan)
    comparison = kind(header, records)
    comparison.skips = skips
    comparison.n_planned = plan.trials * sum(map(len, runnable.values()))
    with ExitStack() as stack:
        file = None if out is None else stack.enter_context(RunFile(out, header))
        if file is not None:
            for record in filter(planned, file.stored()):
                comparison.add(record)
                resumed = True
        if resumed:
            scored = " with these metrics" if plan.metrics else ""
            logger.warning(
                "%s",
                f"{out} holds {comparison.n_done:,} of {comparison.n_planned:,} solves{scored}.",
            )
        for skip in skips:
            logger.warning("%s", skip)
        n_tasks = sum(1 for _ in missing()) if resumed else plan.trials * len(runnable)
        try:
            for batch in run_tasks(plan, missing(), n_tasks, pool):
                for record in batch:  # First, so that Ctrl-C shows all that the file holds.
                    comparison.add(record)
                if file is not None:
                    file.append(batch)
                elif keep_records:
                    kept += batch
                if progress is not None:
                    progress(comparison)
        except KeyboardInterrupt:
            raise Interrupted(comparison) from None
    return comparison


def _is_planned(trials: int, runnable: dict[Cell, tuple[str, ...]], record: Record) -> bool:
    return record.trial < trials and record.solver in runnable.get(record.cell, ())


def _stored(path: Path, planned: Callable[[Record], bool]) -> Iterator[Record]:
    return (each for each in read_run(path) if isinstance(each, Record) and planned(each))
