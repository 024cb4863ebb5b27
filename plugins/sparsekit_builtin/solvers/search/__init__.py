"""Search for the most probable support."""

import sparsekit as sk
from sparsekit_builtin.solvers.search.auto import Auto

SOLVERS: list[type[sk.Solver]] = [Auto]
