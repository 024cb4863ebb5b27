"""What to run: read from keywords or a TOML file, and checked before any work starts."""

import math
import tomllib
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeAlias

from sparsekit.core.errors import InvalidOption, did_you_mean
from sparsekit.core.solving.solver import Solver
from sparsekit.core.specs import split_specs
from sparsekit.experiments.plan.axes import MAX_CELLS, SIZES, STAND_INS, Axis
from sparsekit.experiments.plan.metrics import choose_metrics
from sparsekit.experiments.plan.plan import Plan
from sparsekit.experiments.plan.scenario import GENERATORS, HIDEABLE, Scenario
from sparsekit.experiments.plan.varying import line_up, option_axes, owner_of, points
from sparsekit.registry import Registry, default_registry

MAX_SOLVES = 10**9
_LONGEST_TIMEOUT = 10**6

DEFAULTS: dict[str, Any] = {
    "solvers": "auto,rls,omp",
    "measurements": "35:60:5",  # The sizes are those of Figure 4 of the RLS paper.
    "features": 64,
    "sparsity": 30,
    "noise": 0.5,
    "snapshots": 1,
    **{axis.option: None for axis in STAND_INS.values()},
    "vary": (),
    "design": "gaussian",
    "signal": "ternary",
    "noise_kind": None,
    "trials": 200,
    "seed": 0,
    "hide": (),
    "refit": True,
    "metric": (),
    "timeout": None,
}

Solvers: TypeAlias = str | Solver | type[Solver] | Iterable[str | Solver | type[Solver]]


def make_plan(given: Mapping[str, Any], registry: Registry) -> Plan:
    """Check the settings in `DEFAULTS`. One that is missing or None takes its default."""
    scenario = make_scenario(given, registry)
    settings = _with_defaults(given, scenario)
    named = _distinct(map(registry.solvers.create, solver_specs(settings["solvers"]))).values()
    owners = [*zip(GENERATORS, scenario.generators(), strict=True), *((s.name, s) for s in named)]
    options = option_axes(settings["vary"], owners)
    of_problems = [axis for axis in options if owner_of(axis.field) in GENERATORS]
    drawn = {axis: options.pop(axis) for axis in of_problems}  # The rest are solvers' options.
    axes = {axis: axis.parse(settings[axis.option]) for axis in _sizes(given)} | drawn
    trials = whole_number("trials", settings["trials"], least=1)
    if (n_cells := math.prod(map(len, (axes | options).values()))) > MAX_CELLS:
        raise InvalidOption(f"The sweep has {n_cells:,} cells. The limit is {MAX_CELLS:,}.")
    if (n_solves := n_cells * trials * len(named)) > MAX_SOLVES:
        raise InvalidOption(f"The sweep has {n_solves:,} solves. The limit is {MAX_SOLVES:,}.")
    for point in points(drawn):
        scenario.generators(point)  # Refuses a value that an option does not take.
    entrants, solvers = zip(*line_up(named, options), strict=True)
    shown, metrics = choose_metrics(settings["metric"], registry)
    return Plan(
        scenario=scenario,
        axes=axes,
        solver_axes=options,
        lineup=list(entrants),
        solvers=_distinct(solvers),
        shown=shown,
        metrics=metrics,
        trials=trials,
        timeout=_timeout(settings["timeout"]),
        registry=registry,
    )


def make_scenario(given: Mapping[str, Any], registry: Registry) -> Scenario:
    """Check the settings that all trials share."""
    settings = DEFAULTS | _without_none(given)
    if not isinstance(settings["refit"], bool):
        raise InvalidOption(f"refit must be true or false, not {settings['refit']!r}.")
    noises = registry.noises or default_registry().noises  # A registry need not offer any.
    return Scenario(
        registry.designs.create(settings["design"]),
        registry.signals.create(settings["signal"]),
        noises.create(settings["noise_kind"] or "gaussian"),
        whole_number("seed", settings["seed"], least=0),
        _hidden(settings["hide"]),
        settings["refit"],
    )


def _sizes(given: Mapping[str, Any]) -> list[Axis]:
    """Return the five axes of a cell, with any that were given in place of one."""
    chosen = {size: a for size, a in STAND_INS.items() if given.get(a.option) is not None}
    for size, other in chosen.items():
        if given.get(size.option) is not None:
            raise InvalidOption(f"Give {size.option} or {other.option}, not both.")
    return [chosen.get(size, size) for size in SIZES]


def _with_defaults(given: Mapping[str, Any], scenario: Scenario) -> dict[str, Any]:
    """Fill in what was not given. A design with a matrix of its own supplies the sizes."""
    matrix = scenario.design.fixed_matrix()
    sizes = {} if matrix is None else {"measurements": len(matrix), "features": matrix.shape[1]}
    return DEFAULTS | sizes | _without_none(given)


def gather(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings among a call's arguments, on top of those in its `plan` file."""
    given = _without_none({name: arguments.get(name) for name in DEFAULTS})
    stored = {} if arguments.get("plan") is None else _read_plan(arguments["plan"])
    for size, other in STAND_INS.items():
        if size.option in given or other.option in given:
            stored |= {size.option: None, other.option: None}
    return stored | given


def _without_none(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that were given."""
    return {name: value for name, value in settings.items() if value is not None}


def _read_plan(path: str | Path) -> dict[str, Any]:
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


def solver_specs(given: Any) -> Iterable[Any]:
    """Return each solver of a list, of text with commas, or the only one."""
    if isinstance(given, str):
        return split_specs(given)
    return given if isinstance(given, Iterable) else [given]


def _distinct(given: Iterable[Solver]) -> dict[str, Solver]:
    solvers: dict[str, Solver] = {}
    for solver in given:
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
