"""Real random designs."""

from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk

_BLOCK = 32


def autoregression(white: tk.Array, rho: float) -> tk.Array:
    """Return x_j = rho·x_(j−1) + e_j along the last axis, with the variance of `white`."""
    # One product carries it through a block of steps, from the last step of the previous block.
    series, length = white.copy("K"), white.shape[-1]
    series[..., 1:] *= np.sqrt(1 - rho**2)
    lags = np.arange(min(_BLOCK + 1, length))
    decay = np.triu((rho**lags)[lags - lags[:, None]])
    for start in range(0, length, _BLOCK):
        block = series[..., start : start + _BLOCK + 1]
        block[:] = block @ decay[: block.shape[-1], : block.shape[-1]]
    return series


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
        return autoregression(rng.standard_normal((n_measurements, n_features)), self.rho)


class TimeSeries(sk.Design):
    """Independent Gaussian columns in which rows i and j have correlation rho^|i − j|."""

    name = "time-series"
    rho: Annotated[float, sk.Option("Correlation of neighbouring rows.", gt=-1, lt=1)] = 0.9

    def sample(self, n_measurements: int, n_features: int, rng: np.random.Generator) -> tk.Array:
        return autoregression(rng.standard_normal((n_measurements, n_features)).T, self.rho).T


class Bernoulli(sk.Design):
    """Independent entries that are −1 or 1 with equal probability."""

    name = "bernoulli"

    def sample(self, n_measurements: int, n_features: int, rng: np.random.Generator) -> tk.Array:
        return 2.0 * rng.integers(2, size=(n_measurements, n_features)) - 1
