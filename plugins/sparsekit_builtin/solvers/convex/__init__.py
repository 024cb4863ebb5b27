"""Methods built on one weighted ℓ1 subproblem."""

import sparsekit as sk

SOLVERS: list[type[sk.Solver]] = []
