"""Yes/no outcomes and proportions, with the logit link: P(y = 1) = 1/(1 + exp(−η))."""

from dataclasses import dataclass

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.outcomes.family import Family


@dataclass(frozen=True)
class Binomial(Family):
    """y is the share of successes, and a row's weight its number of trials."""

    name = "binomial"

    def mean(self, eta: Array) -> Array:
        return np.asarray(1 / (1 + np.exp(np.minimum(-eta, 700))))

    def guess(self, y: Array) -> Array:
        return np.asarray(np.log((y + 0.01) / (1.01 - y)))

    def deviances(self, y: Array, eta: Array) -> Array:
        return np.asarray(2 * (np.log1p(np.exp(-np.abs(eta))) + ((eta > 0) - y) * eta))

    def derivatives(self, y: Array, eta: Array) -> tuple[Array, Array]:
        odds = np.exp(-np.abs(eta))
        rarer = odds / (1 + odds)  # The chance of the less likely value keeps its digits.
        return (y - (eta > 0)) + np.where(eta > 0, rarer, -rarer), rarer * (1 - rarer)

    def least_deviances(self, y: Array) -> Array:
        return np.asarray(-2 * np.log(y**y * (1 - y) ** (1 - y)))
