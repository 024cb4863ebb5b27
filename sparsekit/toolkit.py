"""Numerics for solver authors, the built-in ones included."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sparsekit.core.arrays import (
    Array,
    Indices,
    check_size,
    column_norms,
    correlate,
    energy,
    frozen,
    groups_by_width,
    row_sizes,
)
from sparsekit.core.jit import interrupted
from sparsekit.core.matrix.base import MULTIPLY, READ, Matrix
from sparsekit.core.matrix.dense import Dense
from sparsekit.core.model.criterion import (
    Criterion,
    candidates_of,
    count_chosen,
    is_noise,
    largest_k,
)
from sparsekit.core.model.evidence import explain_together, is_decisive
from sparsekit.core.model.misfit import is_misfit
from sparsekit.core.model.prior import entry_cost, luck
from sparsekit.core.model.pruning import pruned
from sparsekit.core.outcomes.incumbent import OutcomeIncumbent
from sparsekit.core.outcomes.moves import Moves
from sparsekit.core.outcomes.newton import STEP_LENGTHS
from sparsekit.core.outcomes.outcome import PROGRESS, Outcome, OutcomeFit
from sparsekit.core.parallel import in_processes, in_threads
from sparsekit.core.problem import NO_COLUMNS, checked_problem
from sparsekit.core.problem.outcomes import as_binomial
from sparsekit.core.solving.incumbent import Incumbent
from sparsekit.core.solving.seeds import make_rng
from sparsekit.core.solving.selection import columns_of, contributions, ranking
from sparsekit.core.solving.sizing import ALWAYS_TRIED
from sparsekit.core.solving.solve import find_answer
from sparsekit.core.solving.solver import Solved
from sparsekit.core.solving.standardize import Standardized
from sparsekit.core.solving.watch import Watch, report
from sparsekit.core.sources.grid import manifold_of
from sparsekit.core.sources.locate import Sources, locate
from sparsekit.core.sources.misfit import misfit
from sparsekit.core.subsets.elimination import eliminate
from sparsekit.core.subsets.factors import (
    DEPENDENT,
    UNRESOLVED,
    blas,
    cholesky,
    gram_inverse,
    lapack,
    pivoted_cholesky,
    triangular_inverse,
)
from sparsekit.core.subsets.fit import EXACT, Fit
from sparsekit.core.subsets.iterative import least_squares_on
from sparsekit.core.subsets.least_squares import least_squares
from sparsekit.core.subsets.neighbourhood import Neighbourhood, swap_losses

if TYPE_CHECKING:
    from sparsekit.core.subsets import tableau

__all__ = [
    "ALWAYS_TRIED",
    "DEPENDENT",
    "EXACT",
    "MULTIPLY",
    "NO_COLUMNS",
    "PROGRESS",
    "READ",
    "STEP_LENGTHS",
    "UNRESOLVED",
    "Array",
    "Criterion",
    "Dense",
    "Fit",
    "Incumbent",
    "Indices",
    "Matrix",
    "Moves",
    "Neighbourhood",
    "Outcome",
    "OutcomeFit",
    "OutcomeIncumbent",
    "Solved",
    "Sources",
    "Standardized",
    "Watch",
    "as_binomial",
    "blas",
    "candidates_of",
    "check_size",
    "checked_problem",
    "cholesky",
    "column_norms",
    "columns_of",
    "contributions",
    "correlate",
    "count_chosen",
    "eliminate",
    "energy",
    "entry_cost",
    "explain_together",
    "find_answer",
    "frozen",
    "gram_inverse",
    "groups_by_width",
    "in_processes",
    "in_threads",
    "interrupted",
    "is_decisive",
    "is_misfit",
    "is_noise",
    "lapack",
    "largest_k",
    "least_squares",
    "least_squares_on",
    "locate",
    "luck",
    "make_rng",
    "manifold_of",
    "misfit",
    "pivoted_cholesky",
    "pruned",
    "ranking",
    "report",
    "row_sizes",
    "swap_losses",
    "tableau",
    "triangular_inverse",
]


def __getattr__(name: str) -> Any:
    if name == "tableau":  # It loads numba.
        return import_module("sparsekit.core.subsets.tableau")
    raise AttributeError(f"module 'sparsekit.toolkit' has no attribute {name!r}")
