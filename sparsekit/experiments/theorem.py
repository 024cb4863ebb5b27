"""Figure 3 of the RLS paper: how least squares amplifies noise, beside its theorem."""

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.experiments.summary.intervals import Z
from sparsekit.experiments.summary.tables import Row

_FEATURES = 300
_MEASUREMENTS = range(10, 291, 10)
_NOISES_PER_MATRIX = 8


def amplified_noise(X: Array, noise: Array) -> Array:
    """Return ‖pinv(X[:n]) · noise[:n]‖ for n = 1, 2, ..., one row each, and each column of noise.

    With X·Xᵀ = L·Lᵀ that norm is ‖L⁻¹ω‖. The factor for the first n rows is a corner of L, so one
    substitution serves every n.
    """
    from scipy.linalg import solve_triangular

    whitened = solve_triangular(np.linalg.cholesky(X @ X.T), noise, lower=True)
    norms: Array = np.sqrt(np.cumsum(whitened**2, axis=0))
    return norms


def theorem_rows(trials: int, seed: int) -> list[Row]:
    """Measure E‖pinv(X)·ω‖ beside the theorem's sqrt(n / (d − n)), with a 95% interval."""
    rng, d, most = np.random.default_rng(seed), _FEATURES, _MEASUREMENTS[-1]
    total, squares = np.zeros(most), np.zeros(most)
    for _ in range(trials):
        X, noise = rng.standard_normal((most, d)), rng.standard_normal((most, _NOISES_PER_MATRIX))
        norms = amplified_noise(X, noise).mean(axis=1)
        total += norms
        squares += norms**2
    mean = total / trials
    half = Z * np.sqrt((squares / trials - mean**2) / (trials - 1)) if trials > 1 else mean * np.nan
    return [
        {
            "n_measurements": n,
            "n_features": d,
            "trials": trials,
            "measured": float(mean[n - 1]),
            "ci_low": float(mean[n - 1] - half[n - 1]),
            "ci_high": float(mean[n - 1] + half[n - 1]),
            "theorem": (n / (d - n)) ** 0.5,
        }
        for n in _MEASUREMENTS
    ]
