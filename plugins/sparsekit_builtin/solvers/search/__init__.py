"""Search for the most probable support."""

import sparsekit as sk

SOLVERS: list[type[sk.Solver]] = []
