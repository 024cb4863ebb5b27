"""Counts, with the log link: the mean is μ = exp(η).

Counts often vary more than μ. The two forms of the negative binomial allow for that.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.outcomes.family import Family

_LOGS = (-300, 300)  # Of a mean.


@dataclass(frozen=True)
class Poisson(Family):
    """The variance is μ."""

    name = "poisson"

    def mean(self, eta: Array) -> Array:
        return np.asarray(np.exp(eta.clip(*_LOGS)))

    def guess(self, y: Array) -> Array:
        return np.asarray(np.log(y + 0.01))

    def deviances(self, y: Array, eta: Array) -> Array:
        return np.asarray(2 * (self.mean(eta) - y * np.minimum(eta, _LOGS[1])))

    def derivatives(self, y: Array, eta: Array) -> tuple[Array, Array]:
        mean = self.mean(eta)
        return y - mean, mean

    def least_deviances(self, y: Array) -> Array:
        return Poisson().deviances(y, np.log(np.maximum(y, 1e-300)))

    def dispersed(self, y: Array, eta: Array, weights: Array) -> Family:
        """Return the likeliest of the three. A form is tried if the likelihood rises from α = 0."""
        mean = self.mean(eta)
        excess = weights * ((y - mean) ** 2 - y)
        slopes = {Heterogeneous: excess.sum(), Clustered: (excess / mean).sum()}
        forms = [form.fitted(y, eta, weights) for form, slope in slopes.items() if slope > 0]
        return min([Poisson(), *forms], key=lambda each: weights @ each.deviances(y, eta))


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    """The variance is μ·(1 + e), where the excess e grows with the `overdispersion` α."""

    overdispersion: float
    term: ClassVar[str]
    """What α multiplies in the variance."""

    @abstractmethod
    def size(self, mean: Array) -> Array | float:
        """Return μ/e."""

    @classmethod
    def fitted(cls, y: Array, eta: Array, weights: Array) -> Poisson:
        """Return it with the likeliest α."""
        from scipy.optimize import minimize_scalar

        def deviance(log_alpha: float) -> float:
            return float(weights @ cls(math.exp(log_alpha)).deviances(y, eta))

        bounds = -12, 5 + math.log1p(y.max())
        return cls(math.exp(minimize_scalar(deviance, bounds=bounds, options={"xatol": 0.1}).x))

    def deviances(self, y: Array, eta: Array) -> Array:
        from scipy.special import gammaln

        size = self.size(mean := self.mean(eta))
        ways, excess = gammaln(y + size) - gammaln(size), mean / size
        return np.asarray(2 * (size * np.log1p(excess) + y * np.log1p(1 / excess) - ways))


class Heterogeneous(NegativeBinomial):
    """Rows differ by unseen factors: the variance is μ + α·μ²."""

    term = "μ²"

    def size(self, mean: Array) -> float:
        return 1 / self.overdispersion

    def derivatives(self, y: Array, eta: Array) -> tuple[Array, Array]:
        mean = self.mean(eta)
        inflation = 1 + self.overdispersion * mean
        return (y - mean) / inflation, mean / inflation * (1 + self.overdispersion * y) / inflation


class Clustered(NegativeBinomial):
    """Events come in clusters: the variance is μ + α·μ, as the quasi-Poisson model has it."""

    term = "μ"

    def size(self, mean: Array) -> Array:
        return mean / self.overdispersion

    def derivatives(self, y: Array, eta: Array) -> tuple[Array, Array]:
        """The curvature can be negative, so this interpolates its mean from small to large μ."""
        from scipy.special import digamma

        alpha, size = self.overdispersion, self.size(self.mean(eta))
        small, large = math.log1p(alpha), alpha / (1 + alpha)
        slopes = size * (digamma(y + size) - digamma(size) - small)
        return slopes, size * (large + (small - large) / (1 + size))
