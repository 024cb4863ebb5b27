"""Designs that are never held as a dense array, so that a sweep can have a million columns."""

from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk


def check_rows(name: str, n_measurements: int, n_features: int) -> None:
    """Refuse more rows than a square matrix has."""
    if n_measurements > n_features:
        raise sk.InvalidOption(
            f"{name} has only as many rows as features, {n_features}, "
            f"so it cannot give {n_measurements} measurements."
        )


class PartialTransform(sk.Design):
    """Random signs, a fast orthogonal transform, then random distinct rows, as an operator."""

    name = "partial-transform"
    is_dense = False
    transform: Annotated[Literal["dct", "fourier"], sk.Option("fourier is complex.")] = "dct"

    def sample(self, n_measurements: int, n_features: int, rng: np.random.Generator) -> Any:
        from scipy import fft
        from scipy.sparse.linalg import LinearOperator

        check_rows(self.name, n_measurements, n_features)
        signs = rng.choice([-1.0, 1.0], n_features) * n_features**0.5
        rows = np.sort(rng.choice(n_features, n_measurements, replace=False))
        there, back = (fft.dct, fft.idct) if self.transform == "dct" else (fft.fft, fft.ifft)
        return LinearOperator(
            (n_measurements, n_features),
            partial(_forward, there, signs, rows),
            partial(_backward, back, signs, rows),
            dtype=float if self.transform == "dct" else complex,
        )


def _forward(transform: Any, signs: tk.Array, rows: tk.Indices, coef: tk.Array) -> Any:
    return transform(signs * coef.ravel(), norm="ortho")[rows]


def _backward(inverse: Any, signs: tk.Array, rows: tk.Indices, vector: tk.Array) -> Any:
    full = np.zeros(len(signs), vector.dtype)
    full[rows] = vector.ravel()
    return signs * inverse(full, norm="ortho")


class Convolution(sk.Design):
    """Evenly spaced samples of θ convolved with a pulse, as a sparse matrix of mean square 1.

    ricker is the wavelet of seismology, gaussian a blur, and exponential a decay after each spike.
    """

    name = "convolution"
    is_dense = False
    pulse: Annotated[Literal["ricker", "gaussian", "exponential"], sk.Option("Its shape.")] = (
        "ricker"
    )
    width: Annotated[float, sk.Option("Its scale, in columns.", ge=0.1, le=1000)] = 2.0

    def sample(self, n_measurements: int, n_features: int, rng: np.random.Generator) -> Any:
        from scipy.sparse import coo_array

        check_rows(self.name, n_measurements, n_features)
        if self.pulse == "exponential":  # Each pulse is cut at about a millionth of its peak.
            lags = np.arange(int(14 * self.width) + 1)
            pulse = np.exp(-lags / self.width)
        else:
            lags = np.arange(-int(6 * self.width), int(6 * self.width) + 1)
            squares = (lags / self.width) ** 2
            pulse = np.exp(-squares / 2) * (1 - squares * (self.pulse == "ricker"))
        tk.check_size("The pulses", (4 * n_measurements, len(lags)))
        columns = (np.arange(n_measurements) * n_features // n_measurements)[:, None] - lags
        rows, taps = ((columns >= 0) & (columns < n_features)).nonzero()
        values = pulse[taps] * (n_measurements * n_features / tk.energy(pulse[taps])) ** 0.5
        shape = n_measurements, n_features
        return coo_array((values, (rows, columns[rows, taps])), shape).tocsc()
