"""Planted problems whose noise is of the kinds met in real data."""

import numpy as np
from scipy.signal import lfilter

NOISES = ("gaussian", "t3", "contaminated", "one typo", "autocorrelated", "offset", "uneven")


def autoregressive(white, rho=0.9):
    """Stationary along the first axis, with variance 1."""
    shocks = white * (1 - rho**2) ** 0.5
    shocks[0] = white[0]
    return lfilter([1], [1, -rho], shocks, axis=0)


def noisy(kind, seed, n=200, d=500, k=6, indicators=False):
    """Return X, y and the support. With `indicators`, half the columns are null and mostly 0."""
    rng = np.random.default_rng(seed)
    X, noise = rng.standard_normal((n, d)), rng.standard_normal(n)
    truth = np.sort(rng.choice(d // 2 if indicators else d, k, replace=False))
    if indicators:
        X[:, d // 2 :] = rng.random((n, d - d // 2)) < 0.015
    if kind == "t3":
        noise = rng.standard_t(3, n)
    elif kind == "contaminated":
        rows = rng.choice(n, n // 20, replace=False)
        noise[rows] += rng.uniform(10, 50, len(rows)) * rng.choice([-1, 1], len(rows))
    elif kind == "one typo":
        noise[rng.integers(n)] += 300
    elif kind == "autocorrelated":
        X, noise = autoregressive(X), autoregressive(noise)
    elif kind == "offset":
        noise += 40
    elif kind == "uneven":
        noise *= np.exp(0.5 * X[:, truth[0]])
    return X, X[:, truth] @ (rng.uniform(0.7, 1.5, k) * rng.choice([-1, 1], k)) + noise, truth
