"""Methods that peel one entry at a time off a regularised least-squares solution."""

import sparsekit as sk

SOLVERS: list[type[sk.Solver]] = []
