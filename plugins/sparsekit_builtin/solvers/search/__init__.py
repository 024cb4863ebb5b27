"""Search for the most probable support."""

import sparsekit as sk
from sparsekit_builtin.solvers.search.auto import Auto
from sparsekit_builtin.solvers.search.beam import Beam
from sparsekit_builtin.solvers.search.best_subset import BestSubset
from sparsekit_builtin.solvers.search.ep import EP

SOLVERS: list[type[sk.Solver]] = [Auto, Beam, EP, BestSubset]
