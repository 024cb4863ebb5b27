"""Run a plan, from where its run file left off."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TypeVar

from sparsekit.core.notices import note
from sparsekit.experiments.plan.axes import Cell
from sparsekit.experiments.plan.plan import Plan
from sparsekit.experiments.plan.screening import report_skips, screen
from sparsekit.experiments.run.pool import Pool
from sparsekit.experiments.run.runner import run_tasks
from sparsekit.experiments.store.header import Header
from sparsekit.experiments.store.records import Record, Task
from sparsekit.experiments.store.run_file import RunFile, read_run
from sparsekit.experiments.summary.totals import Totals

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
    report_skips(skips, can_run=bool(runnable))
    kept: list[Record] = []
    planned = partial(_is_planned, plan.trials, runnable)
    records: Callable[[], Iterable[Record]] = partial(iter, kept)
    if out is not None:
        records = partial(_stored, Path(out).expanduser().resolve(), planned)
    header = Header.of(plan)
    comparison = kind(header, records)
    comparison.skips = skips
    comparison.n_planned = plan.trials * sum(map(len, runnable.values()))
    with ExitStack() as stack:
        file = None if out is None else stack.enter_context(RunFile(out, header))
        tasks, n_tasks = _tasks(plan.trials, runnable), plan.trials * len(runnable)
        if file is not None and _resume(comparison, filter(planned, file.stored())):
            scored = " with these metrics" if plan.metrics else ""
            note(f"{out} holds {comparison.n_done:,} of {comparison.n_planned:,} solves{scored}.")
            n_tasks = sum(1 for _ in _missing(_tasks(plan.trials, runnable), comparison))
            tasks = _missing(tasks, comparison)
        try:
            for batch in run_tasks(plan, tasks, n_tasks, pool):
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


def _tasks(trials: int, runnable: dict[Cell, tuple[str, ...]]) -> Iterator[Task]:
    """Go trial by trial, so that all cells fill in together."""
    return (Task(cell, trial, runnable[cell]) for trial in range(trials) for cell in runnable)


def _resume(comparison: Totals, stored: Iterable[Record]) -> bool:
    """Count the records of earlier runs, and say whether there were any."""
    record = None
    for record in stored:
        comparison.add(record)
    return record is not None


def _missing(tasks: Iterable[Task], comparison: Totals) -> Iterator[Task]:
    for cell, trial, labels in tasks:
        if left := tuple(each for each in labels if not comparison.has(cell, trial, each)):
            yield Task(cell, trial, left)


def _is_planned(trials: int, runnable: dict[Cell, tuple[str, ...]], record: Record) -> bool:
    return record.trial < trials and record.solver in runnable.get(record.cell, ())


def _stored(path: Path, planned: Callable[[Record], bool]) -> Iterator[Record]:
    return (each for each in read_run(path) if isinstance(each, Record) and planned(each))
