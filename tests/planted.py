"""Problems with a known answer, drawn without the library's own generators."""

import numpy as np


def planted(n, d, k, noise, seed, values=(-1.0, 1.0)):
    """Return a Gaussian X, y, and the true coefficients, drawn from `values`."""
    rng = np.random.default_rng(seed)
    X, theta = rng.standard_normal((n, d)), np.zeros(d, np.result_type(*values, float))
    theta[rng.choice(d, k, replace=False)] = rng.choice(values, k)
    return X, X @ theta + noise * rng.standard_normal(n), theta
