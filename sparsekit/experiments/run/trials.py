"""Run solves and score them. This is the code that every kind of worker ends up in."""

import math
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from sparsekit.core.arrays import energy
from sparsekit.core.errors import IncompatibleSolver
from sparsekit.core.problem import Problem
from sparsekit.core.solving.result import Result
from sparsekit.core.solving.solve import solve_with
from sparsekit.core.solving.solver import Solver
from sparsekit.experiments.plan.axes import Cell
from sparsekit.experiments.plan.scenario import Instance, Scenario
from sparsekit.experiments.run.ceiling import beats_truth
from sparsekit.experiments.run.watchdog import Watchdog
from sparsekit.experiments.store.records import SKIPPED, Record, Task

_LONGEST_ERROR = 300
_AHEAD, _AHEAD_SECONDS = 24, 0.005

_Answer: TypeAlias = Result | tuple[str, str]
"""A result, or the status and the message of a solve that gave none."""


@dataclass(frozen=True)
class Job:
    """All that a worker needs besides its tasks: specs and a seed, and no matrices."""

    scenario: Scenario
    solvers: Mapping[str, Solver]
    timeout: float | None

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
            records += [_scored(*each) for each in solved]
            if time.perf_counter() > deadline:
                break
        return records

    def _drawn(self, tasks: Sequence[Task]) -> Iterator[list[tuple[Task, Instance]]]:
        """Yield the tasks with their instances, as many at once as a few milliseconds give."""
        for start in range(0, len(tasks), _AHEAD):
            few = tasks[start : start + _AHEAD]
            seeded = deque((task, self.scenario.generator(*task[:2])) for task in few)
            while seeded:
                drawn: list[tuple[Task, Instance]] = []
                deadline = time.perf_counter() + _AHEAD_SECONDS
                while seeded and (not drawn or time.perf_counter() < deadline):
                    task, rng = seeded.popleft()
                    drawn.append((task, self.scenario.plant(task.cell, rng)))
                yield drawn

    def _solve(self, problem: Problem, label: str, seed: int, watchdog: Watchdog) -> _Answer:
        solver = self.solvers[label]
        try:
            return watchdog.warm_call(lambda: solve_with(solver, problem, seed, True), self.timeout)
        except IncompatibleSolver as error:
            return SKIPPED, str(error)
        except (Exception, SystemExit) as error:
            return "error", f"{type(error).__name__}: {error}"[:_LONGEST_ERROR]


def _scored(solve: tuple[Cell, int, str, int], instance: Instance, answer: _Answer) -> Record:
    if not isinstance(answer, Result):
        return Record(*solve, status=answer[0], error=answer[1])
    n_found = len(set(instance.support.tolist()).intersection(answer.support.tolist()))
    exact = n_found == len(instance.support) == len(answer.support)
    return Record(
        *solve,
        status=answer.status.value,
        exact=exact,
        n_found=n_found,
        n_false=len(answer.support) - n_found,
        coef_error=_coef_error(instance, answer),
        beats_truth=beats_truth(instance, answer, exact),
        seconds=round(answer.seconds, 7),
    )


def _coef_error(instance: Instance, result: Result) -> float | None:
    """Return the relative error, rounded so that the last bits of a BLAS do not show."""
    error = math.sqrt(energy(result.coef - instance.coef) / (energy(instance.coef) or 1))
    return round(error, 6) if math.isfinite(error) else None
