"""Smooth relaxations of the ℓ0 penalty."""

import sparsekit as sk

SOLVERS: list[type[sk.Solver]] = []
