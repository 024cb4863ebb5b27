"""Observations that are no sum of signal and noise: signs, yes/no outcomes and counts."""

from typing import Annotated, Any

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk

_LARGEST_LOG = 27  # Of a mean count: about 5e11, well within what NumPy draws accurately.


class Binomial(sk.Noise):
    """Yes/no outcomes with the log odds gain·Xθ + offset. The noise level plays no part."""

    name = "binomial"
    gain: Annotated[float, sk.Option("Multiplies Xθ.", gt=0, le=1e6)] = 1.0
    offset: Annotated[float, sk.Option("The intercept.", ge=-20, le=20)] = 0.0

    def observe(
        self, clean: tk.Array, white: tk.Array, level: float, rng: np.random.Generator
    ) -> tk.Array:
        return 1.0 * (self._predictor(clean) > rng.logistic(size=clean.shape))

    def _predictor(self, clean: tk.Array) -> tk.Array:
        return self.gain * _real(self, clean) + self.offset

    def declared(self, level: float | None) -> dict[str, Any]:
        return {"family": self.name, "intercept": bool(self.offset)}


class Poisson(Binomial):
    """Counts with the log mean gain·Xθ + offset. The noise level plays no part."""

    name = "poisson"
    overdispersion: Annotated[
        float, sk.Option("α in the variance μ + α·μ² (negative binomial).", ge=0, le=100)
    ] = 0.0

    def observe(
        self, clean: tk.Array, white: tk.Array, level: float, rng: np.random.Generator
    ) -> tk.Array:
        logs, alpha = self._predictor(clean), self.overdispersion
        if alpha:
            logs = logs + np.log(rng.gamma(1 / alpha, alpha, logs.shape) + 1e-300)
        if logs.max() > _LARGEST_LOG:
            raise sk.InvalidProblem(
                f"{self.label} has a mean of exp({logs.max():.0f}); lower gain."
            )
        return 1.0 * rng.poisson(np.exp(logs))


class OneBit(sk.Noise):
    """One-bit measurements: 1 where Xθ plus Gaussian noise of the level is above 0, and else 0.

    Solvers are told the binomial family. Signs do not determine the scale of θ.
    """

    name = "one-bit"

    def observe(
        self, clean: tk.Array, white: tk.Array, level: float, rng: np.random.Generator
    ) -> tk.Array:
        return 1.0 * (_real(self, clean) + level * white > 0)

    def declared(self, level: float | None) -> dict[str, Any]:
        return {"family": "binomial"}


def _real(noise: sk.Noise, clean: tk.Array) -> tk.Array:
    if clean.dtype.kind == "c":
        raise sk.InvalidProblem(f"{noise.name} needs a real design and signal.")
    return clean
