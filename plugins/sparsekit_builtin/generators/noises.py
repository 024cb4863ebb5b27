"""Kinds of noise. Each reshapes the same white Gaussian draw, so they share their instances."""

from typing import Annotated, Any

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.generators.designs import autoregression


class Gaussian(sk.Noise):
    """White Gaussian noise, whose standard deviation is the level. Solvers are told so."""

    name = "gaussian"

    def observe(
        self, clean: tk.Array, white: tk.Array, level: float, rng: np.random.Generator
    ) -> tk.Array:
        return clean + level * white

    def declared(self, level: float | None) -> dict[str, Any]:
        return {"noise_std": level, "noise_model": "gaussian"}


class HeavyTailed(sk.Noise):
    """Student's t, times the level. Above df = 2 its variance is level² · df / (df − 2)."""

    name = "heavy-tailed"
    df: Annotated[float, sk.Option("Degrees of freedom; 1 is Cauchy.", ge=0.5, le=1e9)] = 3.0

    def observe(
        self, clean: tk.Array, white: tk.Array, level: float, rng: np.random.Generator
    ) -> tk.Array:
        y: tk.Array = clean + level * white * np.sqrt(self.df / rng.chisquare(self.df, white.shape))
        return y


class Contaminated(sk.Noise):
    """Gaussian noise of the level, and gross errors in some of the rows.

    The share of rows, rounded and at least one, is off by a random sign times a size that is
    uniform between `smallest` and `largest` times the level.
    """

    name = "contaminated"
    share: Annotated[float, sk.Option("The share of rows that are outliers.", ge=0, le=1)] = 0.05
    smallest: Annotated[float, sk.Option("The least error, in noise levels.", ge=0, le=1e12)] = 10.0
    largest: Annotated[float, sk.Option("The most, in noise levels.", ge=0, le=1e12)] = 50.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.smallest > self.largest:
            raise sk.InvalidOption(
                f"contaminated: smallest is {self.smallest:g}, above largest, {self.largest:g}."
            )

    def observe(
        self, clean: tk.Array, white: tk.Array, level: float, rng: np.random.Generator
    ) -> tk.Array:
        count = max(round(self.share * len(white)), int(self.share > 0))
        rows, shape = rng.choice(len(white), count, replace=False), (count, *white.shape[1:])
        errors = np.zeros(white.shape)
        errors[rows] = rng.uniform(self.smallest, self.largest, shape) * rng.choice([-1, 1], shape)
        return clean + level * (white + errors)


class Autocorrelated(sk.Noise):
    """Gaussian noise of the level, in which rows i and j have correlation rho^|i − j|."""

    name = "autocorrelated"
    rho: Annotated[float, sk.Option("Correlation of neighbouring rows.", gt=-1, lt=1)] = 0.9

    def observe(
        self, clean: tk.Array, white: tk.Array, level: float, rng: np.random.Generator
    ) -> tk.Array:
        return clean + level * autoregression(white.T, self.rho).T
