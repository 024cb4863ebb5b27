"""Sparse support recovery: find which entries of θ are not zero in y = Xθ + noise."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sparsekit import atoms
from sparsekit.core.errors import (
    IncompatibleSolver,
    InvalidOption,
    InvalidProblem,
    PluginWarning,
    SolverError,
    SparsekitError,
)
from sparsekit.core.generators import Design, Instance, Noise, Signal
from sparsekit.core.matrix.forms import Prepared, prepare
from sparsekit.core.metric import Metric
from sparsekit.core.model.criterion import support_cost
from sparsekit.core.options import Option
from sparsekit.core.problem import Problem, StandardProblem
from sparsekit.core.solving.batch_result import BatchResult
from sparsekit.core.solving.result import Result
from sparsekit.core.solving.solver import BatchEstimate, Capabilities, Estimate, Solver
from sparsekit.core.solving.status import Status
from sparsekit.core.solving.substitutes import possible_rivals
from sparsekit.core.subsets.fit import fit_support
from sparsekit.facade import solve, solve_each
from sparsekit.hooks import hookimpl
from sparsekit.registry import DISTRIBUTION, Registry, default_registry

if TYPE_CHECKING:
    from sparsekit.analysis.diagnosis import Diagnosis
    from sparsekit.analysis.diagnostics import diagnose
    from sparsekit.analysis.uncertainty import Uncertainty, uncertainty
    from sparsekit.analysis.uniqueness import Verdict, is_unique_nonnegative, sign_condition
    from sparsekit.analysis.validation import HeldOut, cross_validate
    from sparsekit.comparing import Comparison, compare, load_runs
    from sparsekit.core.jit import kernel
    from sparsekit.experiments.ranking import leaderboard
    from sparsekit.experiments.thresholds.finding import threshold
    from sparsekit.io.sources import read_array
    from sparsekit.plotting.spectrum import plot_spectrum

# Loaded at first use, so that `import sparsekit` and `sparsekit --help` stay quick.
_LAZY = {
    "kernel": "sparsekit.core.jit",
    "plot_spectrum": "sparsekit.plotting.spectrum",
    "Diagnosis": "sparsekit.analysis.diagnosis",
    "diagnose": "sparsekit.analysis.diagnostics",
    "Verdict": "sparsekit.analysis.uniqueness",
    "is_unique_nonnegative": "sparsekit.analysis.uniqueness",
    "sign_condition": "sparsekit.analysis.uniqueness",
    "Uncertainty": "sparsekit.analysis.uncertainty",
    "uncertainty": "sparsekit.analysis.uncertainty",
    "HeldOut": "sparsekit.analysis.validation",
    "cross_validate": "sparsekit.analysis.validation",
    "Comparison": "sparsekit.comparing",
    "load_runs": "sparsekit.comparing",
    "leaderboard": "sparsekit.experiments.ranking",
    "threshold": "sparsekit.experiments.thresholds.finding",
    "compare": "sparsekit.comparing",
    "read_array": "sparsekit.io.sources",
    # The names that built-in plugins lend to the top level.
    "lasso_path": "sparsekit_builtin.solvers.convex.path",
    "reconstruct": "sparsekit_builtin.solvers.large.reconstruction",
}

__all__ = [
    "BatchEstimate",
    "BatchResult",
    "Capabilities",
    "Comparison",
    "Design",
    "Diagnosis",
    "Estimate",
    "HeldOut",
    "IncompatibleSolver",
    "Instance",
    "InvalidOption",
    "InvalidProblem",
    "Metric",
    "Noise",
    "Option",
    "PluginWarning",
    "Prepared",
    "Problem",
    "Registry",
    "Result",
    "Signal",
    "Solver",
    "SolverError",
    "SparsekitError",
    "StandardProblem",
    "Status",
    "Uncertainty",
    "Verdict",
    "atoms",
    "compare",
    "cross_validate",
    "default_registry",
    "diagnose",
    "fit_support",
    "hookimpl",
    "is_unique_nonnegative",
    "kernel",
    "lasso_path",
    "leaderboard",
    "load_runs",
    "plot_spectrum",
    "possible_rivals",
    "prepare",
    "read_array",
    "reconstruct",
    "sign_condition",
    "solve",
    "solve_each",
    "support_cost",
    "threshold",
    "uncertainty",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(DISTRIBUTION)
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    raise AttributeError(f"module 'sparsekit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
