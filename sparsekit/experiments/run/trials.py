"""Run solves and score them. This is the code that every kind of worker ends up in."""

import math
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np

from sparsekit.core.arrays import energy
from sparsekit.core.errors import IncompatibleSolver
from sparsekit.core.generators import Instance
from sparsekit.core.metric import Metric
from sparsekit.core.problem import Problem
from sparsekit.core.solving.deferral import finished
from sparsekit.core.solving.result import Result
from sparsekit.core.solving.solver import Solver
from sparsekit.core.solving.watch import Watch
from sparsekit.experiments.plan.axes import Cell
from sparsekit.experiments.plan.plan import Plan
from sparsekit.experiments.plan.scenario import Scenario
from sparsekit.experiments.run.ceiling import beats_truth
from sparsekit.experiments.run.watchdog import Watchdog
from sparsekit.experiments.store.records import ERROR_DECIMALS, SKIPPED, Record, Task
from sparsekit.facade import solve
from sparsekit.registry import Registry

_LONGEST_ERROR = 300
_AHEAD, _AHEAD_SECONDS = 24, 0.005  # How many instances are drawn at once, and for how long.
_NO_PLUGINS = Registry()  # Solvers arrive as objects, so a worker need not look for any.

_Answer: TypeAlias = Result | tuple[str, str]
"""A result, or the status and the message of a solve that gave none."""


@dataclass(frozen=True)
class Job:
    """All that a worker needs besides its tasks: specs and a seed, and no matrices."""

    scenario: Scenario
    solvers: Mapping[str, Solver]
    metrics: Mapping[str, Metric]
    timeout: float | None

    @classmethod
    def of(cls, plan: Plan) -> Self:
        """Return the part of a plan that a worker needs."""
        return cls(plan.scenario, plan.solvers, plan.metrics, plan.timeout)

    def run(self, tasks: Sequence[Task], seconds: float, watchdog: Watchdog) -> list[Record]:
        """Do tasks in order, at least one, until they are done or `seconds` have passed.

        Tiny problems are seeded, drawn, solved and scored a few at a time. Each step's code then
        stays in the processor's cache, which makes it quicker.
        """
        records: list[Record] = []
        deadline = time.perf_counter() + seconds
        for drawn in self._drawn(tasks):
            solved = []
            for (cell, trial, labels), instance in drawn:
                for label in labels:
                    seed = self.scenario.solver_seed(cell, trial, label)
                    answer = self._solve(instance.problem, label, seed, watchdog)
                    solved.append(((cell, trial, label, seed), instance, answer))
                if time.perf_counter() > deadline:
                    break
            records += [self._scored(*each) for each in solved]
            if time.perf_counter() > deadline:
                break
        return records

    def _drawn(self, tasks: Sequence[Task]) -> Iterator[list[tuple[Task, Instance]]]:
        """Yield the tasks with their instances, as many at once as a few milliseconds give."""
        for start in range(0, len(tasks), _AHEAD):
            few = tasks[start : start + _AHEAD]
            seeded = deque((task, self.scenario.rng(*task[:2])) for task in few)
            while seeded:
                drawn: list[tuple[Task, Instance]] = []
                deadline = time.perf_counter() + _AHEAD_SECONDS
                while seeded and (not drawn or time.perf_counter() < deadline):
                    task, rng = seeded.popleft()
                    drawn.append((task, self.scenario.draw(task.cell, rng)))
                yield drawn

    def _solve(self, problem: Problem, label: str, seed: int, watchdog: Watchdog) -> _Answer:
        solver, refit = self.solvers[label], self.scenario.refit
        call = partial(solve, problem, solver, seed=seed, refit=refit, registry=_NO_PLUGINS)
        try:  # A result is finished here, or the next solver would spend its timeout on that.
            with Watch():  # The sweep shows its own progress, and Ctrl-C ends all of it.
                return watchdog.warm_call(lambda: finished(call()), self.timeout)
        except IncompatibleSolver as error:
            return SKIPPED, str(error)
        except (Exception, SystemExit) as error:
            return "error", _described(error)

    def _scored(self, key: tuple[Cell, int, str, int], truth: Instance, answer: _Answer) -> Record:
        if not isinstance(answer, Result):
            return Record(*key, status=answer[0], error=answer[1])
        n_found = len(set(truth.support.tolist()).intersection(answer.support.tolist()))
        exact = n_found == len(truth.support) == len(answer.support)
        error = math.sqrt(energy(answer.coef - truth.coef) / (energy(truth.coef) or 1))
        scenario, stats = self.scenario, answer.stats.items()
        judged = scenario.is_gaussian
        return Record(
            *key,
            status=answer.status.value,
            exact=exact,
            n_found=n_found,
            n_false=len(answer.support) - n_found,
            coef_error=round(error, ERROR_DECIMALS) if math.isfinite(error) else None,
            beats_truth=beats_truth(truth, answer, exact, scenario.refit) if judged else None,
            seconds=round(answer.seconds, 7),
            stats={str(name): float(value) for name, value in stats if _is_number(value)} or None,
            metrics={name: _measured(m, answer, truth) for name, m in self.metrics.items()} or None,
        )


def _measured(metric: Metric, result: Result, truth: Instance) -> float | str | None:
    """Return a metric's value, or why it has none. It cannot change what others are scored on."""
    for array in (truth.support, truth.coef, result.support, result.coef):
        array.setflags(write=False)
    try:
        value = metric.measure(result, truth)
        if value is None or _is_number(value):
            return None if value is None else float(value)
        raise ValueError(f"it returned {value!r}, which is not a finite number")
    except (Exception, SystemExit) as error:
        return _described(error)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | np.bool_) and abs(float(value)) < math.inf


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:_LONGEST_ERROR]
