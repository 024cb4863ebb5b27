"""Find plugins, and look up what they offer by name."""

import re
import warnings
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import entry_points
from typing import Any, Generic, Self, TypeVar

import pluggy

from sparsekit import hooks
from sparsekit.core.errors import InvalidOption, PluginWarning, did_you_mean
from sparsekit.core.generators import Design, Noise, Signal
from sparsekit.core.metric import Metric
from sparsekit.core.options import Component
from sparsekit.core.solving.solver import Solver
from sparsekit.core.specs import parse_spec

DISTRIBUTION = "sparsekit-recovery"

_MOST_KEPT = 256  # Solvers built from text, which a loop of small solves would build each time.

C = TypeVar("C", bound=Component)


class Catalog(Mapping[str, type[C]], Generic[C]):
    """The classes of one kind, such as the solvers, by name."""

    def __init__(self, base: type[C]) -> None:
        self.base = base
        self.kind = base.__name__.lower()
        self.owners: dict[str, str] = {}
        """The plugin that each name came from."""
        self._classes: dict[str, type[C]] = {}
        self._built: dict[str, C] = {}

    def __getitem__(self, name: str) -> type[C]:
        return self._classes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._classes)

    def __len__(self) -> int:
        return len(self._classes)

    def add(self, offered: Any, owner: str) -> None:
        """Take one class, or raise with the reason why not."""
        if not (isinstance(offered, type) and issubclass(offered, self.base)):
            raise TypeError(f"{offered!r} is not a subclass of sparsekit.{self.base.__name__}")
        name = getattr(offered, "name", None)
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w.+-]*", name):
            raise ValueError(f"{offered.__name__} needs a name of letters, digits and hyphens")
        if name in self:
            raise ValueError(
                f"both {self.owners[name]} and {owner} offer the {self.kind} {name!r}, "
                "and the first is used"
            )
        offered.options()  # Annotations that cannot be read fail here, not at first use.
        self._classes[name], self.owners[name] = offered, owner

    def create(self, spec: str | C | type[C]) -> C:
        """Build "name" or "name:option=value". Instances pass through."""
        if isinstance(spec, self.base):
            return spec
        if isinstance(spec, type) and issubclass(spec, self.base):
            return spec()
        if not isinstance(spec, str):
            raise InvalidOption(f"A {self.kind} is a name or a {self.base.__name__}, not {spec!r}.")
        built = self._built.get(spec) or self._build(spec)
        if self.base is Solver and len(self._built) < _MOST_KEPT:
            self._built[spec] = built
        return built

    def _build(self, spec: str) -> C:
        name, settings = (spec, {}) if spec in self._classes else parse_spec(spec)
        if name not in self._classes:
            raise InvalidOption(
                f"There is no {self.kind} called {name!r}.{did_you_mean(name, self)} "
                f"Available: {', '.join(sorted(self))}."
            )
        return self._classes[name].from_text(settings)


class Registry:
    """The solvers, generators and metrics of a set of plugins. `Registry()` starts empty."""

    def __init__(self) -> None:
        self.solvers = Catalog(Solver)
        self.designs = Catalog(Design)
        self.signals = Catalog(Signal)
        self.noises = Catalog(Noise)
        self.metrics = Catalog(Metric)
        self.versions: dict[str, str] = {}
        """The version of each installed distribution that offers a plugin."""
        self._manager = pluggy.PluginManager(hooks.PROJECT)
        self._manager.add_hookspecs(hooks)

    @classmethod
    def discover(cls) -> Self:
        """Return a new registry of every installed plugin, the built-in one first."""
        registry = cls()
        # pluggy's own loader drops a second entry point of the same name, and stops at the first
        # plugin that fails to import.
        found = [
            (entry.dist.name, entry.dist.version, entry)
            for entry in entry_points(group=hooks.PROJECT)
            if entry.dist is not None
        ]
        found.sort(key=lambda each: (each[0] != DISTRIBUTION, each[0], each[2].name))
        for distribution, version, entry in found:
            try:
                plugin = entry.load()
            except (Exception, SystemExit) as error:
                _warn(distribution, [f"{entry.value} failed to load ({_describe(error)})"])
            else:
                registry.versions[distribution] = version
                registry.register(plugin, distribution)
        return registry

    @property
    def catalogs(self) -> tuple[Catalog[Any], ...]:
        """One for each hook."""
        return self.solvers, self.designs, self.signals, self.noises, self.metrics

    def register(self, plugin: object, owner: str | None = None) -> None:
        """Add a module or object with hook functions. Whatever is wrong gives one warning."""
        owner = owner or str(getattr(plugin, "__name__", type(plugin).__name__))
        if self._manager.is_registered(plugin):
            return
        try:
            hash(plugin)  # pluggy keeps plugins in sets, and would fail for all later ones too.
            self._manager.register(plugin, name=f"{owner}#{id(plugin)}")
        except Exception as error:
            _warn(owner, [f"it could not be registered ({_describe(error)})"])
            return
        faults = list(self._collect(plugin, owner))
        if faults:
            _warn(owner, faults)

    def _collect(self, plugin: object, owner: str) -> Iterator[str]:
        """Add what a registered plugin offers, and yield what is wrong with it."""
        catalogs = {f"sparsekit_{catalog.kind}s": catalog for catalog in self.catalogs}
        callers = self._manager.get_hookcallers(plugin) or []
        if not callers:
            yield "it has no function marked with @sparsekit.hookimpl"
        for caller in callers:
            if caller.name not in catalogs:
                yield f"there is no hook {caller.name!r}.{did_you_mean(caller.name, catalogs)}"
                continue
            others = self._manager.get_plugins() - {plugin}
            try:
                answers = self._manager.subset_hook_caller(caller.name, others)()
                offered = [each for answer in answers for each in answer]
            except Exception as error:
                yield f"{caller.name} failed ({_describe(error)})"
                continue
            for each in offered:
                try:
                    catalogs[caller.name].add(each, owner)
                except Exception as error:
                    yield str(error)


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _warn(owner: str, faults: list[str]) -> None:
    warnings.warn(f"Plugin {owner}: {'; '.join(faults)}", PluginWarning, stacklevel=3)


@cache
def default_registry() -> Registry:
    """Return the registry of installed plugins, which is found once per process."""
    return Registry.discover()
