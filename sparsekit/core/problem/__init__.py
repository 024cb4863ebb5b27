"""What the user declares, and its checks."""

from sparsekit.core.problem.declared import Problem

__all__ = ["Problem"]
