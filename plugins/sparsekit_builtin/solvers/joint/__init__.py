"""Methods for snapshots that share a support."""

import sparsekit as sk
from sparsekit_builtin.solvers.joint.co_lasso import CoLasso
from sparsekit_builtin.solvers.joint.cov_ml import CovML
from sparsekit_builtin.solvers.joint.cov_nnls import CovNNLS
from sparsekit_builtin.solvers.joint.msbl import MSBL
from sparsekit_builtin.solvers.joint.music import MUSIC
from sparsekit_builtin.solvers.joint.somp import SOMP

SOLVERS: list[type[sk.Solver]] = [CovML, CovNNLS, CoLasso, MSBL, SOMP, MUSIC]
