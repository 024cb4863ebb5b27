"""`leaderboard`: rank every solver on one fixed suite of problems."""

import statistics
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from sparsekit.core.errors import InvalidOption, InvalidProblem, did_you_mean
from sparsekit.core.solving.solver import Solver
from sparsekit.core.text import counted
from sparsekit.experiments.plan.metrics import EXACT_RATE, TIME, Measure, find_measure
from sparsekit.experiments.plan.screening import screen
from sparsekit.experiments.plan.settings import Solvers, make_plan, solver_specs
from sparsekit.experiments.plan.suite import SUITE, TRIALS
from sparsekit.experiments.run.runner import open_pool
from sparsekit.experiments.summary.markup import TextTable
from sparsekit.experiments.summary.tables import NO_TRIALS, Row, Summary, as_text, contest, facts
from sparsekit.experiments.summary.totals import Totals
from sparsekit.experiments.sweep import run_plan
from sparsekit.io.output import make_folder
from sparsekit.registry import Registry, default_registry


class Leaderboard(Summary):
    """How each solver did on each problem of the suite. Iterating over it gives `rows`.

    A row is that of `compare`, with its `problem` and its `rank` there: by the exact rate, and
    among equal rates by time.
    """

    def __init__(self, results: dict[str, Totals]) -> None:
        self.skips = []
        self._results = results

    def __iter__(self) -> Iterator[Row]:
        for problem, totals in self._results.items():
            ranked = sorted(totals, key=lambda row: _merit([row]))
            for rank, row in enumerate(ranked, 1):
                yield {"problem": problem, "rank": rank} | row

    @property
    def failures(self) -> list[str]:
        results = self._results.items()
        return [f"On {name}, {each}" for name, totals in results for each in totals.failures]

    @property
    def legend(self) -> list[str]:
        """A line for each problem that says what it is."""
        return [
            f"{name}: {', '.join(facts(totals[0], totals.axes))}"
            for name, totals in self._results.items()
            if len(totals)
        ]

    def table(self) -> TextTable:
        table, rows = self._table(EXACT_RATE), self._by_solver().values()
        times = ([row[TIME.key] for row in own.values() if row[TIME.key]] for own in rows)
        means = [as_text(TIME, {TIME.key: statistics.mean(t) if t else None}) for t in times]
        lines = [[*line, mean] for line, mean in zip(table.lines, means, strict=True)]
        return table._replace(headers=[*table.headers, "mean time"], lines=lines)

    def paper_tables(self, metric: str | None = None) -> list[TextTable]:
        measures = [EXACT_RATE, TIME] if metric is None else [find_measure(metric, {})]
        return [self._table(measure) for measure in measures]

    def _by_solver(self) -> dict[str, dict[str, Row]]:
        """Return each solver's rows by problem, the best solver first."""
        found: dict[str, dict[str, Row]] = {}
        for row in self:
            found.setdefault(row["solver"], {})[row["problem"]] = row
        return dict(sorted(found.items(), key=lambda item: _merit([*item[1].values()])))

    def _table(self, measure: Measure) -> TextTable:
        """Lay out the solvers down and the problems across."""
        if not (solvers := self._by_solver()):
            return NO_TRIALS
        lines, best = [[f"{rank}. {solver}"] for rank, solver in enumerate(solvers, 1)], set()
        for column, problem in enumerate(self._results, 1):
            texts, winners = contest([own.get(problem) for own in solvers.values()], measure)
            for line, entry in zip(lines, texts, strict=True):
                line.append(entry)
            best |= {(winner, column) for winner in winners}
        caption = f"{measure.title}, {counted(max(row['trials'] for row in self), 'trial')}"
        return TextTable(caption, ["solver", *self._results], lines, frozenset(best))


def _merit(rows: list[Row]) -> tuple[float, float]:
    """Order by the sum of the exact rates, and then by time. Lower is better."""
    seconds = (float("inf") if row[TIME.key] is None else row[TIME.key] for row in rows)
    return -round(sum(row[EXACT_RATE.key] for row in rows), 9), sum(seconds)


def leaderboard(
    solvers: Solvers = (),
    *,
    against: Solvers | None = None,
    problems: str | Iterable[str] | None = None,
    trials: int = TRIALS,
    seed: int = 0,
    timeout: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    registry: Registry | None = None,
    progress: Callable[[str, Totals], object] | None = None,
) -> Leaderboard:
    """Rank solvers beside every installed one, by recovery and time, on a fixed suite.

    Arguments not listed here are those of `compare`.

    Args:
        solvers: Solvers to add, such as one with other options, or one from a notebook.
        against: The field to rank them in; by default, every installed solver.
        problems: The names of the problems to run; by default, all.
        out: A folder with a run file for each problem. What they hold is not computed again.
        progress: Called with a problem's name and its unfinished totals a few times a second.
    """
    registry = registry or default_registry()
    field = installed(registry) if against is None else solver_specs(against)
    shared: dict[str, Any] = {"trials": trials, "seed": seed, "timeout": timeout}
    shared["solvers"] = [*solver_specs(solvers), *field]
    plans = {}
    for name in _names(problems):
        plan = make_plan(SUITE[name] | shared, registry)
        labels = screen(plan, plan.cells).runnable.get(plan.cells[0], ())
        if able := [plan.solvers[label] for label in labels]:
            plans[name] = make_plan(SUITE[name] | shared | {"solvers": able}, registry)
    if not plans:
        raise InvalidProblem("None of these solvers takes any of these problems.")
    folder, results = None if out is None else make_folder(out), {}
    with open_pool(jobs, scheduler) as pool:
        for name, plan in plans.items():
            results[name] = run_plan(
                plan,
                pool,
                Totals,
                out=None if folder is None else folder / f"{name}.jsonl",
                progress=None if progress is None else partial(progress, name),
                keep_records=False,
            )
    return Leaderboard(results)


def installed(registry: Registry) -> Iterator[Solver]:
    """Yield every solver at its defaults, but with its compiled engine where it has a choice."""
    for kind in registry.solvers.values():
        engine = kind.options().get("engine")
        with suppress(InvalidOption):  # It has an option without a default.
            yield kind.from_text({"engine": "fast"} if engine and "fast" in engine.kinds else {})


def _names(given: str | Iterable[str] | None) -> list[str]:
    if given is None:
        return list(SUITE)
    names = [name.strip() for name in (given.split(",") if isinstance(given, str) else given)]
    for name in names:
        if name not in SUITE:
            raise InvalidOption(
                f"The suite has no problem {name!r}.{did_you_mean(name, SUITE)} "
                f"It has {', '.join(SUITE)}."
            )
    return names
