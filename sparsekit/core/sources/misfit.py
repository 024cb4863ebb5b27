"""How far a sample covariance is from a fitted one, beside what sampling error explains."""

from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array

_CHANCE = 1e-4  # How often a model that holds may show a misfit.


class Misfit(NamedTuple):
    """John's statistic, which is χ² under the model for any number of snapshots."""

    ratio: float
    """Over the most that chance gives, and at least 1. A false source gains this much more."""
    excess: float
    """Less its mean."""


def misfit(whitened: Array, n_snapshots: int, n_params: int, noise_is_bound: Array) -> Misfit:
    """Measure ‖Σ^-½·R·Σ^-½ − I‖², given a factor of that matrix for each band: (bands, m, n).

    Where the noise may not fall any lower, too little variance is no fault of the sources.
    """
    from scipy.special import chdtri

    (bands, m, n), parts = whitened.shape, 2 if whitened.dtype.kind == "c" else 1
    narrow = whitened if m <= n else whitened.mT
    gaps = np.linalg.eigvalsh(narrow @ narrow.conj().mT) - 1
    gaps = np.pad(gaps, [(0, 0), (0, max(n - m, 0))], constant_values=-1)
    gaps[noise_is_bound[:, None] & (gaps < 0)] = 0
    statistic = n_snapshots * parts / 2 * float(np.sum(gaps**2))
    freedom = max(bands * (parts * n * (n - 1) // 2 + n) - n_params, bands * n)
    return Misfit(max(1.0, statistic / float(chdtri(freedom, _CHANCE))), statistic - freedom)
