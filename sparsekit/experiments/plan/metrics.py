"""What can be plotted or tabulated: the built-in measures, solvers' stats, and users' metrics."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, NamedTuple, TypeAlias

from sparsekit.core.errors import InvalidOption, did_you_mean
from sparsekit.core.generators import Instance
from sparsekit.core.metric import Metric
from sparsekit.core.solving.result import Result
from sparsekit.core.specs import split_specs
from sparsekit.experiments.plan.axes import AXES
from sparsekit.registry import Registry

STATS = "stats."
"""What starts the name of a number that a solver reports itself."""
NAMELESS = "anonymous"

_OneMetric: TypeAlias = str | Metric | type[Metric] | Callable[[Result, Instance], float | None]
Metrics: TypeAlias = _OneMetric | Iterable[_OneMetric]


class Measure(NamedTuple):
    """A column of the result rows, as options, tables and plots call it."""

    key: str
    name: str
    title: str
    higher_is_better: bool | None = None
    is_share: bool = False


EXACT_RATE = Measure("exact_rate", "exact", "share of supports recovered exactly", True, True)
FOUND = Measure("support_found", "found", "share of the true columns found", True, True)
FALSE = Measure(
    "false_discovery", "false", "share of the chosen columns that are false", False, True
)
ERROR = Measure("coef_error", "error", "relative error", False)
ERROR_DB = Measure("coef_error_db", "error-db", "normalised MSE (dB)", False)
TIME = Measure("seconds", "time", "seconds a solve", False)
BUILT_IN = (EXACT_RATE, FOUND, FALSE, ERROR, ERROR_DB, TIME)

_BY_NAME = {name: each for each in BUILT_IN for name in (each.key, each.name)}
_OTHER_COLUMNS = {
    *(axis.field for axis in AXES),
    *("solver", "trials", "ci_low", "ci_high", "failures", "ceiling", "band", "version"),
    *("design", "signal", "noise_kind", "seed", "hide", "refit"),
    *("baseline", "difference", "difference_low", "difference_high"),
}


class FunctionMetric(Metric):
    """A plain function of the result and the truth."""

    name: ClassVar[str] = "function"
    function: Any

    def measure(self, result: Result, truth: Instance) -> float | None:
        value: float | None = self.function(result, truth)
        return value

    @property
    def label(self) -> str:
        name = str(getattr(self.function, "__name__", ""))
        return name if name.isidentifier() else NAMELESS


def find_measure(name: str, metrics: Mapping[str, bool | None]) -> Measure:
    """Return the measure of that name. `metrics` has the direction of each user's metric."""
    if name in metrics or name.startswith(STATS):
        return Measure(name, name, name.removeprefix(STATS), metrics.get(name))
    if built_in := _built_in(name):
        return built_in
    known = [*(each.name for each in BUILT_IN), *metrics]
    raise InvalidOption(
        f"There is no metric {name!r}.{did_you_mean(name, known)} Available: {', '.join(known)}, "
        "and stats.NAME for a number that a solver reports, such as stats.iterations."
    )


def _built_in(name: str) -> Measure | None:
    return _BY_NAME.get(name) or _BY_NAME.get(name.replace("_", "-"))


def choose_metrics(given: Any, registry: Registry) -> tuple[list[str], dict[str, Metric]]:
    """Return the names of all that was asked for, and the metrics that workers must compute."""
    if isinstance(given, str):
        given = split_specs(given)
    names: list[str] = []
    metrics: dict[str, Metric] = {}
    for spec in given if isinstance(given, Iterable) else [given]:
        if isinstance(spec, str) and spec.partition(":")[0] not in registry.metrics:
            names.append(find_measure(spec, dict.fromkeys(registry.metrics)).name)
            continue
        is_function = callable(spec) and not isinstance(spec, type | Metric)
        metric = FunctionMetric(function=spec) if is_function else registry.metrics.create(spec)
        label = metric.label
        if _built_in(label) or label in _OTHER_COLUMNS or label.startswith(STATS):
            raise InvalidOption(f"The rows already have a column {label}. Rename the metric.")
        if metrics.setdefault(label, metric) != metric:
            raise InvalidOption(f"Two different metrics are called {label}. Rename one.")
        names.append(label)
    return list(dict.fromkeys(names)), metrics
