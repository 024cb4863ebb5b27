"""Small designs that are hard on arithmetic."""

import numpy as np


def coherent(rng, n, d):
    return rng.standard_normal((n, 1)) + 10 ** rng.uniform(-4, 0) * rng.standard_normal((n, d))


def smooth(rng, n, d):
    return np.exp(-(((np.linspace(0, 1, n)[:, None] - rng.random(d)) / 0.25) ** 2))


def repeated_columns(rng, n, d):
    X = rng.standard_normal((n, d))
    return X[:, rng.integers(d, size=d)] * rng.choice([1, -1, 3], d)


def repeated_rows(rng, n, d):
    return rng.standard_normal((n, d))[rng.integers(1 + n // 2, size=n)]


def sums(rng, n, d):
    X = rng.standard_normal((n, d))
    X[:, -1] = X[:, 0] - X[:, d // 2]
    return X


def mostly_empty(rng, n, d):
    return 1.0 * (rng.random((n, d)) < 0.15) * (rng.random(d) < 0.8)


def badly_scaled(rng, n, d):
    return rng.standard_normal((n, d)) * 10 ** rng.uniform(-12, 12, d)


def uneven_rows(rng, n, d):
    return rng.standard_normal((n, d)) * 10 ** rng.uniform(-3, 3, (n, 1))


def offset(rng, n, d):
    return rng.standard_normal((n, d)) + 10 ** rng.uniform(0, 6, d)


DESIGNS = [
    coherent,
    smooth,
    repeated_columns,
    repeated_rows,
    sums,
    mostly_empty,
    badly_scaled,
    uneven_rows,
    offset,
]


def response(rng, X, k, noise):
    """Return k columns of like strength, plus Gaussian noise of that share of their size."""
    norms = np.linalg.norm(X, axis=0)
    chosen = rng.choice(X.shape[1], k, replace=False)
    signal = X[:, chosen] @ (rng.uniform(-2, 2, k) / np.where(norms > 0, norms, 1)[chosen])
    return signal + noise * rng.standard_normal(len(X)) / len(X) ** 0.5


def rss(X, y, columns):
    A = X[:, list(columns)]
    A = A / np.maximum(np.linalg.norm(A, axis=0), 1e-300)
    return np.linalg.norm(y - A @ np.linalg.lstsq(A, y, rcond=1e-12)[0]) ** 2
