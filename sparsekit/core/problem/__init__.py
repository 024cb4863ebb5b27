"""What the user declares and its checks, and the standard form that a solver receives."""

from sparsekit.core.problem.declared import NO_COLUMNS, Problem, checked_problem
from sparsekit.core.problem.standard import StandardProblem

__all__ = ["NO_COLUMNS", "Problem", "StandardProblem", "checked_problem"]
