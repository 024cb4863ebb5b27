"""Ridge regression with a separate strength for each column."""

import numpy as np

import sparsekit as sk


def weighted_ridge(X: sk.Array, y: sk.Array, freedom: sk.Array) -> sk.Array:
    """Minimise ‖y − Xθ‖² + Σ|θ_j|² / freedom_j, by the smaller of its two linear systems.

    Columns of norm about 1 may have a freedom from 0 to 1e12.
    """
    from scipy.linalg import cho_factor, cho_solve

    roots = np.sqrt(freedom)
    B = X * roots
    tall = len(B) >= len(roots)
    system = B.conj().T @ B if tall else B @ B.conj().T
    system.flat[:: len(system) + 1] += max(1.0, 1e-14 * system.trace().real)
    factor = cho_factor(system, check_finite=False)
    if tall:
        return np.asarray(roots * cho_solve(factor, sk.correlate(B, y), check_finite=False))
    return np.asarray(roots * sk.correlate(B, cho_solve(factor, y, check_finite=False)))
