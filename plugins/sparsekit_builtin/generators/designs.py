"""The real designs of the RLS paper."""

from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk

_BLOCK = 32


class Gaussian(sk.Design):
    """Independent standard normal entries."""

    name = "gaussian"

    def sample(self, n_measurements: int, n_features: int, rng: np.random.Generator) -> tk.Array:
        return rng.standard_normal((n_measurements, n_features))


class Toeplitz(sk.Design):
    """Gaussian rows in which columns i and j have correlation rho^|i − j|."""

    name = "toeplitz"
    rho: Annotated[float, sk.Option("Correlation of neighbouring columns.", gt=-1, lt=1)] = 0.3

    def sample(self, n_measurements: int, n_features: int, rng: np.random.Generator) -> tk.Array:
        # The autoregression x_j = rho·x_(j−1) + e_j has this covariance and needs no d×d factor.
        # One product carries it through a block of columns, from the last column of the previous.
        X = rng.standard_normal((n_measurements, n_features))
        X[:, 1:] *= np.sqrt(1 - self.rho**2)
        lags = np.arange(min(_BLOCK + 1, n_features))
        decay = np.triu((self.rho**lags)[lags - lags[:, None]])
        for start in range(0, n_features, _BLOCK):
            block = X[:, start : start + _BLOCK + 1]
            block[:] = block @ decay[: block.shape[1], : block.shape[1]]
        return X


class Bernoulli(sk.Design):
    """Independent entries that are −1 or 1 with equal probability."""

    name = "bernoulli"

    def sample(self, n_measurements: int, n_features: int, rng: np.random.Generator) -> tk.Array:
        return 2.0 * rng.integers(2, size=(n_measurements, n_features)) - 1
