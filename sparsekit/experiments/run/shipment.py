"""Pack what a worker needs, including classes that it could not import."""

import contextlib
import pickle
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple, Self

from sparsekit.core.errors import InvalidOption
from sparsekit.experiments.plan.metrics import FunctionMetric
from sparsekit.experiments.plan.plan import Plan
from sparsekit.experiments.run.trials import Job
from sparsekit.registry import default_registry


class Shipment(NamedTuple):
    """A job in a form that can travel. Only the child process unpickles the plugins in it."""

    folder: str
    pickled: bytes

    @classmethod
    def of(cls, plan: Plan) -> Self:
        """Pack a plan. Classes that a worker could not import, as from a notebook, go by value."""
        import cloudpickle

        installed = [each for catalog in default_registry().catalogs for each in catalog.values()]
        used = (c.function if isinstance(c, FunctionMetric) else type(c) for c in plan.components)
        names = {getattr(each, "__module__", "") for each in used if each not in installed}
        with contextlib.ExitStack() as stack:
            for name in names - cloudpickle.list_registry_pickle_by_value():
                if name in sys.modules and not _is_on_path(name):
                    cloudpickle.register_pickle_by_value(sys.modules[name])
                    stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            try:
                pickled = cloudpickle.dumps(Job.of(plan))
            except (pickle.PicklingError, TypeError) as error:
                raise InvalidOption(
                    f"A solver, generator or metric cannot be sent to a worker ({error}). "
                    "jobs=0 runs it in this process."
                ) from error
        return cls(str(Path.cwd()), pickled)


def _is_on_path(module: str) -> bool:
    """Say whether a new process with this one's `sys.path` could import a module."""
    folders = sys.path
    for part in module.split("."):
        if (spec := PathFinder.find_spec(part, folders)) is None:
            return False
        folders = [str(Path(folder, part)) for folder in folders]
        if spec.origin:  # A regular package hides any other of its name.
            folders = [str(Path(spec.origin).parent)]
    return True
