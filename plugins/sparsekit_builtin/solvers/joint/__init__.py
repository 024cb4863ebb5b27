"""Methods for snapshots that share a support."""

import sparsekit as sk

SOLVERS: list[type[sk.Solver]] = []
