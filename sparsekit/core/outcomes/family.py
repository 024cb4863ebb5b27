"""A likelihood whose mean is a function of the linear predictor η."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.model.likelihood import Likelihood, Squares


class Family(Likelihood):
    """The distribution of an outcome, and its link. A row's weight multiplies its deviance."""

    name: ClassVar[str]

    @abstractmethod
    def mean(self, eta: Array) -> Array:
        """Return the expected y."""

    @abstractmethod
    def guess(self, y: Array) -> Array:
        """Return a finite η whose mean is near y."""

    @abstractmethod
    def derivatives(self, y: Array, eta: Array) -> tuple[Array, Array]:
        """Return the slope of each row's log-likelihood in η, and minus its curvature."""

    @abstractmethod
    def least_deviances(self, y: Array) -> Array:
        """Return `deviances` of a fit that equals y."""

    def dispersed(self, y: Array, eta: Array, weights: Array) -> "Family":
        """Return it with the dispersion that suits this fit, if it has one."""
        return self

    def information(self, eta: Array) -> Array:
        return self.derivatives(self.mean(eta), eta)[1]

    def approximation(self, y: Array, eta: Array) -> Squares:
        slopes, curvatures = self.derivatives(y, eta)
        curvatures = np.maximum(curvatures, 1e-9 * curvatures.max() + 1e-100)
        return Squares(eta + slopes / curvatures, curvatures)
