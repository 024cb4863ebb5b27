"""Methods for snapshots that share a support."""

import sparsekit as sk
from sparsekit_builtin.solvers.joint.cov_ml import CovML

SOLVERS: list[type[sk.Solver]] = [CovML]
