"""How much work a search may do."""

import math
from time import perf_counter

import sparsekit as sk

# Work is in the units of `Matrix.cost`: about a nanosecond on one core, from sizes alone.
_BASE, _PASSES = 4e8, 700
_CALL = 5e4  # What a step costs in Python, however small it is.

SLICE = 2e8
"""The most work in one call of a kernel, so that a time limit or Ctrl-C acts soon."""

LARGEST_POOL = 2048
"""The most columns whose Gram matrix a search holds."""


class Budget:
    """Counts work and not seconds, so that an answer depends on the seed and not on the machine."""

    def __init__(self, problem: sk.StandardProblem, effort: float, seconds: float | None) -> None:
        # A few hundred passes over X, and a few products of X with itself.
        matrix, side = problem.matrix, min(*problem.matrix.shape, LARGEST_POOL)
        self.total = effort * (_BASE + _PASSES * matrix.cost() + 7 * matrix.cost(side))
        self.spent, self._deadline = 0.0, problem.started + (seconds or math.inf)

    def spend(self, work: float) -> None:
        """Count one step."""
        self.spent += _CALL + work

    @property
    def is_late(self) -> bool:
        """Whether the wall-clock limit has passed."""
        return perf_counter() > self._deadline

    @property
    def left(self) -> float:
        """The work that may still be done."""
        return min(self.total - self.spent, 1e9 * (self._deadline - perf_counter()))
