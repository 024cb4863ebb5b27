"""Methods built on one weighted ℓ1 subproblem."""

import sparsekit as sk
from sparsekit_builtin.solvers.convex.irl1 import IRL1
from sparsekit_builtin.solvers.convex.isd import ISD
from sparsekit_builtin.solvers.convex.lasso import Lasso
from sparsekit_builtin.solvers.convex.nnls import NNLS
from sparsekit_builtin.solvers.convex.scad import SCAD
from sparsekit_builtin.solvers.convex.trimmed_lasso import TrimmedLasso

SOLVERS: list[type[sk.Solver]] = [Lasso, IRL1, ISD, NNLS, TrimmedLasso, SCAD]
