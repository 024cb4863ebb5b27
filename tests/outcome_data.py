"""Planted yes/no and count outcomes."""

import numpy as np


def drawn(kind, eta, rng):
    """Draw y for a linear predictor. The last three kinds are overdispersed counts."""
    mean, n = np.exp(np.minimum(eta, 30)), len(eta)
    draws = {
        "gaussian": lambda: eta + rng.standard_normal(n),
        "binomial": lambda: rng.random(n) < mean / (1 + mean),
        "poisson": lambda: rng.poisson(mean),
        "gamma": lambda: rng.poisson(mean * rng.exponential(size=n)),
        "clustered": lambda: rng.poisson(rng.gamma(mean / 4, 4)),
        "zeros": lambda: rng.poisson(mean) * (rng.random(n) > 0.3),
    }
    return 1.0 * draws[kind]()


def planted_outcome(kind, n, d, k, effect, rho=0.0, *, offset=0.0, seed=0):
    """Toeplitz columns, and k coefficients of either sign within 30% of `effect`."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    for j in range(1, d if rho else 0):
        X[:, j] = rho * X[:, j - 1] + (1 - rho**2) ** 0.5 * X[:, j]
    support, theta = np.sort(rng.choice(d, k, replace=False)), np.zeros(d)
    theta[support] = effect * rng.uniform(0.7, 1.3, k) * rng.choice([-1, 1], k)
    return X, drawn(kind, X @ theta + offset, rng), theta
