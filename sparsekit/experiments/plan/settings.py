"""What to run: read from keywords or a TOML file, and checked before any work starts."""

import itertools
import math
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeAlias

from sparsekit.core.errors import InvalidOption, did_you_mean
from sparsekit.core.solving.solver import Solver
from sparsekit.core.specs import split_specs
from sparsekit.experiments.plan.axes import AXES, MAX_CELLS, Cell
from sparsekit.experiments.plan.scenario import HIDEABLE, Scenario
from sparsekit.registry import Registry

MAX_SOLVES = 10**9
_LONGEST_TIMEOUT = 10**6

DEFAULTS: dict[str, Any] = {
    "solvers": "auto,rls,omp",
    **{axis.option: axis.default for axis in AXES},
    "design": "gaussian",
    "signal": "ternary",
    "trials": 200,
    "seed": 0,
    "hide": (),
    "timeout": None,
}

Solvers: TypeAlias = str | Solver | type[Solver] | Iterable[str | Solver | type[Solver]]


@dataclass(frozen=True)
class Plan:
    """Every solver on the same `trials` instances of every cell."""

    scenario: Scenario
    solvers: Mapping[str, Solver]
    """By label."""
    axes: Mapping[str, list[Any]]
    """The values of each axis, by its option's name."""
    trials: int
    timeout: float | None
    versions: Mapping[str, str]
    """Of the installed distributions whose solvers, design and signal it uses."""

    @property
    def cells(self) -> list[Cell]:
        """Every combination of the axes' values."""
        values = (self.axes[axis.option] for axis in AXES)
        return [Cell(*each) for each in itertools.product(*values)]

    def settings(self) -> dict[str, Any]:
        """Return plain values from which `make_plan` builds this plan again."""
        return {
            "solvers": list(self.solvers),
            **self.axes,
            **self.scenario.settings(),
            "trials": self.trials,
            "timeout": self.timeout,
        }


def make_plan(given: Mapping[str, Any], registry: Registry) -> Plan:
    """Check the settings in `DEFAULTS`. One that is missing or None takes its default."""
    scenario = make_scenario(given, registry)
    settings = _with_defaults(given, scenario)
    solvers = _solvers(settings["solvers"], registry)
    axes = {axis.option: axis.parse(settings[axis.option]) for axis in AXES}
    trials = whole_number("trials", settings["trials"], least=1)
    n_cells = math.prod(map(len, axes.values()))
    if n_cells > MAX_CELLS:
        raise InvalidOption(f"The sweep has {n_cells:,} cells. The limit is {MAX_CELLS:,}.")
    if (n_solves := n_cells * trials * len(solvers)) > MAX_SOLVES:
        raise InvalidOption(f"The sweep has {n_solves:,} solves. The limit is {MAX_SOLVES:,}.")
    owners = {
        catalog.owners[each.name]
        for each in (*solvers.values(), scenario.design, scenario.signal)
        for catalog in registry.catalogs
        if catalog.get(each.name) is type(each)
    }
    versions = {name: version for name, version in registry.versions.items() if name in owners}
    return Plan(scenario, solvers, axes, trials, _timeout(settings["timeout"]), versions)


def make_scenario(given: Mapping[str, Any], registry: Registry) -> Scenario:
    """Check the design, signal, seed and hidden facts among the settings."""
    settings = DEFAULTS | without_none(given)
    return Scenario(
        registry.designs.create(settings["design"]),
        registry.signals.create(settings["signal"]),
        whole_number("seed", settings["seed"], least=0),
        _hidden(settings["hide"]),
    )


def _with_defaults(given: Mapping[str, Any], scenario: Scenario) -> dict[str, Any]:
    """Fill in what was not given. A design with a matrix of its own supplies the sizes."""
    matrix = scenario.design.fixed_matrix()
    sizes = {} if matrix is None else {"measurements": len(matrix), "features": matrix.shape[1]}
    return DEFAULTS | sizes | without_none(given)


def without_none(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that were given."""
    return {name: value for name, value in settings.items() if value is not None}


def read_plan(path: str | Path) -> dict[str, Any]:
    """Return the settings in a TOML file, whose keys are those of `DEFAULTS`."""
    try:
        settings = tomllib.loads(Path(path).expanduser().read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InvalidOption(f"Cannot read the plan {path}: {error}") from error
    for key in settings:
        if key not in DEFAULTS:
            raise InvalidOption(
                f"{path}: a plan has no setting {key!r}.{did_you_mean(key, DEFAULTS)} "
                f"Its settings: {', '.join(DEFAULTS)}."
            )
    return settings


def whole_number(name: str, value: Any, *, least: int) -> int:
    """Return `value`, or say that it is not a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InvalidOption(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def _solvers(given: Any, registry: Registry) -> dict[str, Solver]:
    if isinstance(given, str):
        given = split_specs(given)
    solvers: dict[str, Solver] = {}
    for spec in given if isinstance(given, Iterable) else [given]:
        solver = registry.solvers.create(spec)
        if solvers.setdefault(solver.label, solver) != solver:
            raise InvalidOption(f"Two different solvers are called {solver.label}. Rename one.")
    if not solvers:
        raise InvalidOption("Name at least one solver. `sparsekit list` shows them.")
    return solvers


def _hidden(given: Any) -> tuple[str, ...]:
    if isinstance(given, str):
        given = [word.strip() for word in given.split(",") if word.strip()]
    words = list(given) if isinstance(given, Iterable) else [given]
    for word in words:
        if word not in HIDEABLE:
            raise InvalidOption(f"hide takes k, noise or k,noise, not {word!r}.")
    return tuple(word for word in HIDEABLE if word in words)


def _timeout(seconds: Any) -> float | None:
    if seconds is None:
        return None
    if not isinstance(seconds, Real) or not 0 < float(seconds) <= _LONGEST_TIMEOUT:
        raise InvalidOption(
            f"timeout must be above 0 and at most {_LONGEST_TIMEOUT:,} seconds, not {seconds!r}."
        )
    return float(seconds)
