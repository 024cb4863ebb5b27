"""Run solves and score them. This is the code that every kind of worker ends up in."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sparsekit.core.arrays import energy
from sparsekit.core.errors import IncompatibleSolver
from sparsekit.core.result import Result
from sparsekit.core.solve import solve_with
from sparsekit.core.solver import Solver
from sparsekit.experiments.axes import Cell
from sparsekit.experiments.ceiling import beats_truth
from sparsekit.experiments.records import SKIPPED, Record, Task
from sparsekit.experiments.scenario import Instance, Scenario
from sparsekit.experiments.watchdog import Watchdog

_LONGEST_ERROR = 300
_DRAW_AHEAD_SECONDS = 0.002


@dataclass(frozen=True)
class Job:
    """All that a worker needs besides its tasks: specs and a seed, and no matrices."""

    scenario: Scenario
    solvers: Mapping[str, Solver]
    timeout: float | None

    def run(self, tasks: Sequence[Task], seconds: float, watchdog: Watchdog) -> list[Record]:
        """Do tasks in order, at least one, until they are done or `seconds` have passed."""
        records = []
        deadline = time.perf_counter() + seconds
        for (cell, trial, labels), instance in zip(tasks, self._instances(tasks), strict=True):
            records += [self._attempt(instance, cell, trial, label, watchdog) for label in labels]
            if time.perf_counter() > deadline:
                break
        return records

    def _instances(self, tasks: Sequence[Task]) -> Iterator[Instance]:
        """Draw a few milliseconds ahead: tiny problems go faster while the code is in cache."""
        position = 0
        while position < len(tasks):
            drawn: list[Instance] = []
            deadline = time.perf_counter() + _DRAW_AHEAD_SECONDS
            while position < len(tasks) and (not drawn or time.perf_counter() < deadline):
                drawn.append(self.scenario.instance(*tasks[position][:2]))
                position += 1
            yield from drawn

    def _attempt(
        self, instance: Instance, cell: Cell, trial: int, label: str, watchdog: Watchdog
    ) -> Record:
        seed = self.scenario.solver_seed(cell, trial, label)
        try:
            result = watchdog.warm_call(
                lambda: solve_with(self.solvers[label], instance.problem, seed, refit=True),
                self.timeout,
            )
        except IncompatibleSolver as error:
            return Record(cell, trial, label, seed, SKIPPED, error=str(error))
        except (Exception, SystemExit) as error:
            message = f"{type(error).__name__}: {error}"[:_LONGEST_ERROR]
            return Record(cell, trial, label, seed, "error", error=message)

        n_found = len(set(instance.support.tolist()).intersection(result.support.tolist()))
        exact = n_found == cell.k == len(result.support)
        return Record(
            cell,
            trial,
            label,
            seed,
            result.status.value,
            exact,
            n_found,
            len(result.support) - n_found,
            _coef_error(instance, result),
            beats_truth(instance, result, exact),
            round(result.seconds, 7),
        )


def _coef_error(instance: Instance, result: Result) -> float | None:
    """Return the relative error, rounded so that the last bits of a BLAS do not show."""
    error = math.sqrt(energy(result.coef - instance.coef) / (energy(instance.coef) or 1))
    return round(error, 6) if math.isfinite(error) else None
