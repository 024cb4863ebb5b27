"""Matching pursuit and its relatives."""

import sparsekit as sk
from sparsekit_builtin.solvers.greedy.cosamp import CoSaMP
from sparsekit_builtin.solvers.greedy.ols import OLS
from sparsekit_builtin.solvers.greedy.omp import OMP
from sparsekit_builtin.solvers.greedy.randomp import RandOMP
from sparsekit_builtin.solvers.greedy.stomp import StOMP

SOLVERS: list[type[sk.Solver]] = [OMP, OLS, CoSaMP, StOMP, RandOMP]
