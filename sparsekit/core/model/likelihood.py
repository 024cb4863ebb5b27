"""The likelihood of y given its linear predictor η = Xθ, row by row.

Solvers minimise a sum of squares. A likelihood reaches them as a response and weights whose sum of
squares approximates its deviance around the current η.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from sparsekit.core.arrays import Array, energy
from sparsekit.core.subsets.fit import EXACT


class Squares(NamedTuple):
    """Σ weights·|response − η|². Weights of None are all 1."""

    response: Array
    weights: Array | None = None


class Likelihood(ABC):
    """An immutable value that holds its own parameters, such as a scale."""

    @abstractmethod
    def deviances(self, y: Array, eta: Array) -> Array:
        """Return −2 log of each row's density. y and η broadcast."""

    @abstractmethod
    def information(self, eta: Array) -> Any:
        """Return each row's Fisher information on η, or one number for all."""

    @abstractmethod
    def approximation(self, y: Array, eta: Array) -> Squares:
        """Return the sum of squares whose minimum is the next step of a fit."""

    def refitted(self, y: Array, eta: Array, spare: int) -> Self:
        """Return it with the parameters that suit a fit with `spare` degrees of freedom left."""
        return self

    def for_search(self, y: Array, eta: Array) -> Squares:
        """Return the sum of squares on which a solver looks for other columns."""
        return self.approximation(y, eta)

    def for_report(self, y: Array, eta: Array) -> Squares:
        """Return the one that gives the coefficients. Rows of weight 0 are outliers."""
        return self.approximation(y, eta)

    def evidence(self, rises: Array) -> Array:
        """Return the part of each column's rises in deviance, row by row, that can be trusted."""
        return np.asarray(rises.sum(axis=0))


@dataclass(frozen=True)
class Gaussian(Likelihood):
    """The textbook model. `parts` is 2 for complex data, whose rows each hold two numbers."""

    variance: float = 1.0
    parts: int = 1

    def deviances(self, y: Array, eta: Array) -> Array:
        squares: Array = np.abs(y - eta) ** 2
        return self.parts * (math.log(self.variance) + squares / self.variance)

    def information(self, eta: Array) -> float:
        return self.parts / self.variance

    def approximation(self, y: Array, eta: Array) -> Squares:
        return Squares(y)

    def refitted(self, y: Array, eta: Array, spare: int) -> Self:
        return type(self)(max(energy(y - eta) / spare, least_variance(y)), self.parts)


def least_variance(y: Array) -> float:
    """Return the variance of rounding error in a fit of y."""
    return EXACT**2 * (energy(y) or 1.0) / len(y)
