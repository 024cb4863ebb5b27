"""Numerics for solver authors, the built-in ones included."""

from sparsekit.core.arrays import Array, Indices, column_norms, correlate, energy
from sparsekit.core.model.criterion import beyond_chance, is_noise, largest_k
from sparsekit.core.model.misfit import is_misfit
from sparsekit.core.solving.selection import contributions, ranking
from sparsekit.core.solving.standardize import Standardized
from sparsekit.core.sources.locate import Sources, locate, manifold_of
from sparsekit.core.sources.misfit import misfit
from sparsekit.core.subsets.fit import EXACT, Fit
from sparsekit.core.subsets.least_squares import least_squares
from sparsekit.core.subsets.substitutes import swap_losses

__all__ = [
    "EXACT",
    "Array",
    "Fit",
    "Indices",
    "Sources",
    "Standardized",
    "beyond_chance",
    "column_norms",
    "contributions",
    "correlate",
    "energy",
    "is_misfit",
    "is_noise",
    "largest_k",
    "least_squares",
    "locate",
    "manifold_of",
    "misfit",
    "ranking",
    "swap_losses",
]
