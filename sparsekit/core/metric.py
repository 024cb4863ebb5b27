"""The interface of a figure of merit that `compare` measures."""

from typing import ClassVar

from sparsekit.core.generators import Instance
from sparsekit.core.options import Component
from sparsekit.core.solving.result import Result


class Metric(Component):
    """A number that scores one answer against the truth. `compare` reports its mean."""

    higher_is_better: ClassVar[bool | None] = None
    """Which end a table marks as the best. None marks neither."""

    def measure(self, result: Result, truth: Instance) -> float | None:
        """Score an answer. None leaves this trial out of the mean."""
        raise NotImplementedError(f"{type(self).__name__} must define measure().")
