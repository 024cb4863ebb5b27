"""Designs from communications and array processing."""

from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.generators.fast import check_rows


class ComplexGaussian(sk.Design):
    """Independent circular complex normal entries."""

    name = "complex-gaussian"

    def sample(self, n_measurements: int, n_features: int, rng: np.random.Generator) -> tk.Array:
        parts = rng.normal(scale=0.5**0.5, size=(n_measurements, 2 * n_features))
        return parts.view(complex)


class PartialDCT(sk.Design):
    """Random distinct rows of the orthogonal DCT-II matrix, scaled to a mean square of 1."""

    name = "partial-dct"

    def sample(self, n_measurements: int, n_features: int, rng: np.random.Generator) -> tk.Array:
        check_rows(self.name, n_measurements, n_features)
        rows = rng.choice(n_features, n_measurements, replace=False)[:, None]
        X: tk.Array = np.cos(rows * (np.arange(n_features) + 0.5) * (np.pi / n_features))
        X *= np.where(rows > 0, np.sqrt(2), 1)
        return X


class ULA(sk.Design):
    """Steering vectors of a linear array: uniform, nested, or with given sensor positions.

    Entry (i, j) is exp(iπ·p_i·u_j), for a sensor p_i half-wavelengths along the array and a
    direction whose sine is u_j = −1 + 2j/d. The positions 0, 1, ..., n − 1 identify up to n − 1
    sources. A nested array (Pal and Vaidyanathan, 2010) has about n²/4 distinct spacings, so a
    covariance method can find more sources than sensors: try ula:positions=nested, or
    ula:positions=1/2/3/4/8/12.
    """

    name = "ula"
    positions: Annotated[
        str,
        sk.Option("uniform, nested, or half-wavelengths separated by slashes, such as 0/1/4/6."),
    ] = "uniform"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._listed()

    def sample(self, n_measurements: int, n_features: int, rng: np.random.Generator) -> tk.Array:
        sines = np.linspace(-1, 1, n_features, endpoint=False)
        X: tk.Array = np.exp(1j * np.pi * np.outer(self._sensors(n_measurements), sines))
        return X

    def _sensors(self, count: int) -> tk.Array:
        if self.positions == "uniform":
            return np.arange(count)
        if self.positions == "nested":
            inner = count // 2
            outer = (inner + 1) * np.arange(1, count - inner + 1) - 1
            return np.concatenate([np.arange(inner), outer])
        listed = self._listed()
        if len(listed) != count:
            raise sk.InvalidOption(
                f"ula was given {len(listed)} positions, so it cannot give {count} measurements. "
                f"Ask for {len(listed)} (--measurements {len(listed)})."
            )
        return listed

    def _listed(self) -> tk.Array:
        if self.positions in ("uniform", "nested"):
            return np.empty(0)
        try:
            listed = np.array(self.positions.replace("/", " ").replace(",", " ").split(), float)
        except ValueError:
            listed = np.empty(0)
        if not len(listed) or not np.isfinite(listed).all():
            raise sk.InvalidOption(
                "ula: positions must be uniform, nested, or numbers separated by slashes such as "
                f"0/1/4/6, not {self.positions!r}."
            )
        return listed
