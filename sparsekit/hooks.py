"""The hooks through which every solver, design and signal arrives, built-in or not."""

from collections.abc import Iterable

import pluggy

from sparsekit.core.generators import Design, Signal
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
