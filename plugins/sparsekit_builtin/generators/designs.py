"""The real designs of the RLS paper."""

from typing import Annotated

import numpy as np

import sparsekit as sk


class Gaussian(sk.Design):
    """Independent standard normal entries."""

    name = "gaussian"

    def sample(self, n_measurements: int, n_features: int, rng: np.random.Generator) -> sk.Array:
        return rng.standard_normal((n_measurements, n_features))


class Toeplitz(sk.Design):
    """Gaussian rows in which columns i and j have correlation rho^|i − j|."""

    name = "toeplitz"
    rho: Annotated[float, sk.Option("Correlation of neighbouring columns.", gt=-1, lt=1)] = 0.3

    def sample(self, n_measurements: int, n_features: int, rng: np.random.Generator) -> sk.Array:
        # An autoregression has this covariance and needs no d×d factor. Doubling the lag sums
        # x_j = Σ rho^i e_(j−i) in a few array operations.
        X = rng.standard_normal((n_measurements, n_features))
        X[:, 1:] *= np.sqrt(1 - self.rho**2)
        lag = 1
        while lag < n_features and abs(self.rho) ** lag > np.finfo(float).eps:
            X[:, lag:] += self.rho**lag * X[:, :-lag]
            lag *= 2
        return X


class Bernoulli(sk.Design):
    """Independent entries that are −1 or 1 with equal probability."""

    name = "bernoulli"

    def sample(self, n_measurements: int, n_features: int, rng: np.random.Generator) -> sk.Array:
        return 2.0 * rng.integers(2, size=(n_measurements, n_features)) - 1
