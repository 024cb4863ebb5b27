"""Problems with a known answer, drawn without the library's own generators."""

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk


def planted(n, d, k, noise, seed, values=(-1.0, 1.0)):
    """Return a Gaussian X, y, and the true coefficients, drawn from `values`."""
    rng = np.random.default_rng(seed)
    X, theta = rng.standard_normal((n, d)), np.zeros(d, np.result_type(*values, float))
    theta[rng.choice(d, k, replace=False)] = rng.choice(values, k)
    return X, X @ theta + noise * rng.standard_normal(n), theta


def unscaled(X, y):
    """What a solver receives, but with X and y as they are."""
    return tk.Standardized(sk.Problem(X, y)).problem.replace(X=X, y=y)
