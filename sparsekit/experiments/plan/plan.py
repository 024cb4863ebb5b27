"""A sweep whose settings have been checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sparsekit.core.metric import Metric
from sparsekit.core.options import Component
from sparsekit.core.solving.solver import Solver
from sparsekit.experiments.plan.axes import AXES, Axis, Cell
from sparsekit.experiments.plan.scenario import Scenario
from sparsekit.experiments.plan.varying import Entrant, points
from sparsekit.registry import Registry


@dataclass(frozen=True)
class Plan:
    """Every solver on the same `trials` instances of every cell."""

    scenario: Scenario
    axes: Mapping[Axis, list[Any]]
    """The values of each axis that sets the cells."""
    solver_axes: Mapping[Axis, list[Any]]
    """The values of each solver's option that varies. These make more solvers, not more cells."""
    lineup: list[Entrant]
    solvers: Mapping[str, Solver]
    """By label."""
    shown: list[str]
    """The names of the metrics that were asked for."""
    metrics: Mapping[str, Metric]
    """Those of them that are not built in, by label."""
    trials: int
    timeout: float | None
    registry: Registry

    @property
    def cells(self) -> list[Cell]:
        """Every combination of the axes' values."""
        return [Cell.at(dict(point)) for point in points(self.axes)]

    @property
    def components(self) -> list[Component]:
        """Every plugin object that a worker needs."""
        return [*self.solvers.values(), *self.scenario.generators(), *self.metrics.values()]

    @property
    def versions(self) -> dict[str, str]:
        """The version of each installed distribution that offers one of the components."""
        owners = {
            catalog.owners[each.name]
            for each in self.components
            for catalog in self.registry.catalogs
            if catalog.get(each.name) is type(each)
        }
        return {name: each for name, each in self.registry.versions.items() if name in owners}

    def settings(self) -> dict[str, Any]:
        """Return plain values from which `make_plan` builds this plan again."""
        axes = {**self.axes, **self.solver_axes}
        return {
            "solvers": list(dict.fromkeys(each.solver for each in self.lineup)),
            **{axis.option: values for axis, values in axes.items() if axis in AXES},
            "vary": {axis.field: values for axis, values in axes.items() if axis not in AXES},
            **self.scenario.settings(),
            "metric": self.shown,
            "trials": self.trials,
            "timeout": self.timeout,
        }
