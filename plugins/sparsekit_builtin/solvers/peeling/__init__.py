"""Methods that peel one entry at a time off a regularised least-squares solution."""

import sparsekit as sk
from sparsekit_builtin.solvers.peeling.rawls import RAWLS
from sparsekit_builtin.solvers.peeling.ridge_peel import RidgePeel
from sparsekit_builtin.solvers.peeling.rls import RLS

SOLVERS: list[type[sk.Solver]] = [RLS, RAWLS, RidgePeel]
