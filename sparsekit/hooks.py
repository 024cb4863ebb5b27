"""The hooks through which every solver, generator and metric arrives, built-in or not."""

from collections.abc import Iterable

import pluggy

from sparsekit.core.generators import Design, Noise, Signal
from sparsekit.core.metric import Metric
from sparsekit.core.solving.solver import Solver

PROJECT = "sparsekit"
"""The pluggy project, and the entry-point group."""

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def sparsekit_solvers() -> Iterable[type[Solver]]:
    """Return `Solver` subclasses."""
    return ()


@hookspec
def sparsekit_designs() -> Iterable[type[Design]]:
    """Return `Design` subclasses."""
    return ()


@hookspec
def sparsekit_signals() -> Iterable[type[Signal]]:
    """Return `Signal` subclasses."""
    return ()


@hookspec
def sparsekit_noises() -> Iterable[type[Noise]]:
    """Return `Noise` subclasses."""
    return ()


@hookspec
def sparsekit_metrics() -> Iterable[type[Metric]]:
    """Return `Metric` subclasses."""
    return ()
