"""Smooth relaxations of the ℓ0 penalty."""

import sparsekit as sk
from sparsekit_builtin.solvers.nonconvex.irls import IRLS
from sparsekit_builtin.solvers.nonconvex.stg import STG

SOLVERS: list[type[sk.Solver]] = [IRLS, STG]
