"""Matching pursuit and its relatives."""

import sparsekit as sk
from sparsekit_builtin.solvers.greedy.ols import OLS
from sparsekit_builtin.solvers.greedy.omp import OMP

SOLVERS: list[type[sk.Solver]] = [OMP, OLS]
