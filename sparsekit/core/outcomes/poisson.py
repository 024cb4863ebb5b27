"""Counts, with the log link: the mean is μ = exp(η), and the variance μ + α·μ²."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.outcomes.family import Family

_LARGEST_LOG = 300


@dataclass(frozen=True)
class Poisson(Family):
    """An `overdispersion` α above 0 makes it the negative binomial."""

    name = "poisson"
    overdispersion: float = 0.0

    def mean(self, eta: Array) -> Array:
        return np.asarray(np.exp(np.minimum(eta, _LARGEST_LOG)))

    def guess(self, y: Array) -> Array:
        return np.asarray(np.log(y + 0.01))

    def deviances(self, y: Array, eta: Array) -> Array:
        alpha, mean = self.overdispersion, self.mean(eta)
        if not alpha:
            return np.asarray(2 * (mean - y * np.minimum(eta, _LARGEST_LOG)))
        from scipy.special import gammaln

        size = 1 / alpha
        ways = gammaln(y + size) - gammaln(size) - y * np.log(size)
        tilt = y * np.minimum(eta, _LARGEST_LOG)
        return np.asarray(2 * ((y + size) * np.log1p(alpha * mean) - tilt - ways))

    def derivatives(self, y: Array, eta: Array) -> tuple[Array, Array]:
        mean = self.mean(eta)
        excess = 1 + self.overdispersion * mean
        return (y - mean) / excess, mean / excess * (1 + self.overdispersion * y) / excess

    def least_deviances(self, y: Array) -> Array:
        return Poisson().deviances(y, np.log(np.maximum(y, 1e-300)))

    def dispersed(self, y: Array, eta: Array, weights: Array) -> Self:
        """Return the likeliest α, which is 0 unless the likelihood rises from there."""
        mean = self.mean(eta)
        if weights @ ((y - mean) ** 2 - y) <= 0:
            return type(self)()
        from scipy.optimize import minimize_scalar

        def deviance(log_alpha: float) -> float:
            return float(weights @ type(self)(np.exp(log_alpha)).deviances(y, eta))

        best = minimize_scalar(deviance, bounds=(-16, 5), options={"xatol": 0.05})
        is_better = best.fun < weights @ Poisson().deviances(y, eta)
        return type(self)(float(np.exp(best.x)) * is_better)
