"""The built-in solvers, designs and signals. They arrive through the same hooks as anyone's.

Modules that define them import scipy, numba and cvxpy only inside their methods, so that listing
them stays quick.
"""

import sparsekit as sk
from sparsekit_builtin.generators import DESIGNS, NOISES, SIGNALS
from sparsekit_builtin.solvers import convex, greedy, joint, nonconvex, peeling, search
from sparsekit_builtin.solvers.convex.path import LassoPath, lasso_path

__all__ = ["LassoPath", "lasso_path"]


@sk.hookimpl
def sparsekit_solvers() -> list[type[sk.Solver]]:
    """Offer every family's solvers."""
    families = (search, peeling, greedy, convex, nonconvex, joint)
    return [solver for family in families for solver in family.SOLVERS]


@sk.hookimpl
def sparsekit_designs() -> list[type[sk.Design]]:
    """Offer the designs."""
    return DESIGNS


@sk.hookimpl
def sparsekit_signals() -> list[type[sk.Signal]]:
    """Offer the signals."""
    return SIGNALS


@sk.hookimpl
def sparsekit_noises() -> list[type[sk.Noise]]:
    """Offer the kinds of noise."""
    return NOISES
