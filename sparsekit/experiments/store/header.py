"""The line of a run file that describes a plan, and the software that ran it."""

import hashlib
import platform
from functools import cache
from importlib import metadata
from typing import Any, NamedTuple, Self

from sparsekit.experiments.plan.axes import SIZES
from sparsekit.experiments.plan.plan import Plan
from sparsekit.experiments.plan.scenario import SHARED_SETTINGS, Scenario
from sparsekit.experiments.plan.varying import Entrant
from sparsekit.registry import DISTRIBUTION

FORMAT, VERSION = "sparsekit-run", 2

_PLAN_OF_VERSION_1 = {"noise_kind": "gaussian", "refit": True, "vary": {}, "metric": []}

installed = cache(metadata.version)


class Header(NamedTuple):
    """All that is needed to sum up the records that follow, with no plugin installed."""

    version: int
    plan: dict[str, Any]
    further: list[str]
    """The fields that the cells have beside their sizes."""
    lineup: list[Entrant]
    metrics: dict[str, bool | None]
    """Whether higher is better, for each metric that was computed."""
    matrix: str | None
    packages: dict[str, str]
    plugins: dict[str, str]

    @classmethod
    def of(cls, plan: Plan) -> Self:
        """Describe a plan as this installation runs it."""
        packages = (DISTRIBUTION, "numpy", "scipy", "numba", "cvxpy")
        return cls(
            VERSION,
            plan.settings(),
            sorted(axis.field for axis in plan.axes if axis not in SIZES),
            plan.lineup,
            {label: metric.higher_is_better for label, metric in plan.metrics.items()},
            matrix_digest(plan.scenario),
            {"python": platform.python_version(), **{name: installed(name) for name in packages}},
            dict(plan.versions),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return plain values: one line of a run file."""
        lineup = [each._asdict() | {"options": dict(each.options)} for each in self.lineup]
        return {"format": FORMAT, **self._asdict(), "lineup": lineup}

    @classmethod
    def from_dict(cls, line: dict[str, Any]) -> Self:
        """Undo `to_dict`, or read a header of version 1."""
        if line["version"] == 1:
            plan = _PLAN_OF_VERSION_1 | line["plan"]
            lineup = [{"solver": each, "options": {}, "label": each} for each in plan["solvers"]]
            line = line | {"plan": plan, "further": [], "lineup": lineup, "metrics": {}}
        header = cls._make(line[field] for field in cls._fields)
        for name in (*SHARED_SETTINGS, "timeout", "metric"):
            if name not in header.plan:
                raise KeyError(name)
        entrants = [
            Entrant(each["solver"], tuple(each["options"].items()), each["label"])
            for each in line["lineup"]
        ]
        return header._replace(lineup=entrants)

    @property
    def shared(self) -> dict[str, Any]:
        """The settings that all trials of an experiment have in common."""
        return {name: self.plan[name] for name in SHARED_SETTINGS}

    @property
    def release(self) -> str:
        """The version of sparsekit that gave the answers."""
        return "0.1.0" if self.version == 1 else self.packages.get(DISTRIBUTION, "")

    @property
    def columns(self) -> dict[str, Any]:
        """What all result rows have in common."""
        return self.shared | {"hide": ",".join(self.plan["hide"]), "version": self.release}

    @property
    def experiment(self) -> str:
        """Equal for headers whose records belong in one table."""
        return repr([self.release, self.matrix, self.shared, self.further])


def matrix_digest(scenario: Scenario) -> str | None:
    """Return the SHA-256 of a design's own matrix, whose file could change under the same name."""
    matrix = scenario.design.fixed_matrix()
    return None if matrix is None else hashlib.sha256(matrix.tobytes()).hexdigest()
