"""`compare`: run solvers on the same planted problems."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from sparsekit.core.errors import InvalidProblem
from sparsekit.core.generators import Design, Signal
from sparsekit.experiments.axes import Cell, Values
from sparsekit.experiments.comparison import Comparison
from sparsekit.experiments.plan import Plan, Solvers, make_plan, read_plan, without_none
from sparsekit.experiments.pools import Pool, open_pool
from sparsekit.experiments.records import Record, Task
from sparsekit.experiments.runner import run_tasks
from sparsekit.experiments.screening import screen
from sparsekit.experiments.store import RunFile, read_run
from sparsekit.registry import Registry, default_registry

logger = logging.getLogger("sparsekit")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a sweep. `comparison` holds the trials that had finished."""

    def __init__(self, comparison: Comparison) -> None:
        super().__init__(f"Stopped after {comparison.n_done:,} of {comparison.n_planned:,} solves.")
        self.comparison = comparison


def compare(
    solvers: Solvers | None = None,
    *,
    features: Values | None = None,
    measurements: Values | None = None,
    sparsity: Values | None = None,
    noise: Values | None = None,
    snapshots: Values | None = None,
    design: str | Design | None = None,
    signal: str | Signal | None = None,
    trials: int | None = None,
    seed: int | None = None,
    hide: str | Iterable[str] | None = None,
    timeout: float | None = None,
    plan: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    plot: str | Path | None = None,
    curves: bool = False,
    force: bool = False,
    registry: Registry | None = None,
    progress: Callable[[Comparison], object] | None = None,
) -> Comparison:
    """Measure how often each solver finds the exact support of the same planted problems.

    Each of the five axes takes a number, a sequence, or text such as "40:60:5". The numbers
    depend on the seed alone: not on the workers, nor on which other solvers and cells run.

    Args:
        solvers: Names with options, as in "rls:n_subsets=50,omp", or a list of names and `Solver`s.
        features: The columns, d. By default 64.
        measurements: The rows, n. By default 35 to 60 in steps of 5.
        sparsity: The true columns, k. By default 30.
        noise: The standard deviation of the noise. By default 0.5.
        snapshots: The vectors that share a support, L. By default 1.
        design: By default "gaussian".
        signal: By default "ternary".
        trials: Instances per cell. By default 200.
        seed: By default 0.
        hide: What solvers are not told: "k", "noise" or both.
        timeout: The seconds after which a solve is ended and counts as a failure.
        plan: A TOML file with any of the settings above. Arguments override it.
        jobs: The most worker processes to use; by default, one per core. 0 solves in this process.
        scheduler: The address of a Dask scheduler, to use instead of local workers.
        out: A run file that records every trial. What it already holds is not computed again.
        plot: An image file to draw the result in.
        curves: Plot curves, also when two swept axes would give heat maps.
        force: Allow `plot` to replace a file.
        registry: Where names are looked up; by default, among the installed plugins.
        progress: Called with the unfinished comparison a few times a second.
    """
    given = {
        "solvers": solvers,
        "features": features,
        "measurements": measurements,
        "sparsity": sparsity,
        "noise": noise,
        "snapshots": snapshots,
        "design": design,
        "signal": signal,
        "trials": trials,
        "seed": seed,
        "hide": hide,
        "timeout": timeout,
    }
    settings = (read_plan(plan) if plan is not None else {}) | without_none(given)
    checked = make_plan(settings, registry or default_registry())
    if plot is not None:
        from sparsekit.plotting.style import check_image
        from sparsekit.plotting.sweep import check_panels

        check_image(plot, force=force)
        check_panels(checked, curves=curves)
    with open_pool(jobs, scheduler) as pool:
        comparison = run_plan(checked, pool, out=out, progress=progress)
    if plot is not None:
        comparison.plot(plot, curves=curves, force=force)
    return comparison


def run_plan(
    plan: Plan,
    pool: Pool,
    *,
    out: str | Path | None = None,
    progress: Callable[[Comparison], object] | None = None,
    keep_records: bool = True,
) -> Comparison:
    """Compute the solves of a plan that `out` does not hold yet, and sum up all of them.

    Records stay in memory only if `keep_records` is set and there is no file to read them from.
    """
    runnable, skips = screen(plan, plan.cells)
    if not runnable:
        raise InvalidProblem(" ".join(["Nothing can run.", *skips]))
    kept: list[Record] = []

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
    comparison = Comparison(plan.settings(), plan.solvers, records)
    comparison.skips = skips
    comparison.n_planned = plan.trials * sum(map(len, runnable.values()))
    with ExitStack() as stack:
        file = None if out is None else stack.enter_context(RunFile(out, plan))
        if file is not None:
            for record in filter(planned, file.stored()):
                comparison.add(record)
        resumed = comparison.n_done > 0
        if resumed:
            logger.warning(
                "%s", f"{out} holds {comparison.n_done:,} of {comparison.n_planned:,} solves."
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
