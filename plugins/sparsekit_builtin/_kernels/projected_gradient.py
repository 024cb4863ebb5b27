"""Spectral projected gradient for NNLS: one pass over X a step, and no Gram matrix.

Birgin, Martínez and Raydan, "Nonmonotone spectral projected gradient methods on convex sets",
SIAM Journal on Optimization 10(4), 2000.
"""

import numpy as np

from sparsekit import Array
from sparsekit_builtin._kernels.jit import kernel

_STIFF = 40.0  # Unit columns with more curvature than this along the gradient are too alike.
_MEMORY = 8  # A step must improve on the worst of this many before it.
_STRETCH = 50  # It gives up after this many steps without a tenfold gain.


def descend_by_gradient(
    X: Array, norms: Array, y: Array, slopes: Array, tolerance: float
) -> Array | None:
    """Minimise ‖y − Aθ‖ over θ ≥ 0 with A = X / norms, until optimality holds to `tolerance`.

    `slopes` is Aᵀy. Returns None if that would take long, which one pass often shows.
    """
    coef, losses, step = np.zeros(len(norms)), [float(y @ y)], 1.0
    milestone, deadline = np.inf, _STRETCH
    while True:
        violation = np.abs(np.maximum(slopes, -coef)).max()
        if violation < milestone / 10:
            milestone, deadline = violation, len(losses) + _STRETCH
        if violation <= tolerance:
            return coef
        if len(losses) > deadline:
            return None
        move = np.maximum(step * slopes, -coef)
        ahead = np.zeros(len(norms))
        loss = _slopes_in_one_pass(X, y, (coef + move) / norms, ahead)
        bend = slopes - ahead / norms  # AᵀA·move, which gives the whole line for free.
        curvature, gain = move @ bend, move @ slopes
        if curvature <= 0 or (len(losses) == 1 and curvature > _STIFF * (move @ move)):
            return None
        share = 1.0
        if loss > max(losses[-_MEMORY:]) - 1e-4 * gain:
            share = min(1.0, gain / curvature)
            loss = losses[-1] - share * (2 * gain - share * curvature)
        coef, slopes = coef + share * move, slopes - share * bend
        losses.append(loss)
        free = bend[move != 0]
        step = move @ move / curvature if len(losses) % 2 else curvature / (free @ free)


@kernel
def _slopes_in_one_pass(X: Array, y: Array, coef: Array, out: Array) -> float:
    """Add Xᵀ(y − Xθ) to `out` and return the RSS, using each row twice while it is in the cache."""
    n, d = X.shape
    whole, rss = n - n % 4, 0.0
    for i in range(0, whole, 4):
        p, q, r, s = y[i], y[i + 1], y[i + 2], y[i + 3]
        for j in range(d):
            p -= X[i, j] * coef[j]
            q -= X[i + 1, j] * coef[j]
            r -= X[i + 2, j] * coef[j]
            s -= X[i + 3, j] * coef[j]
        rss += p * p + q * q + r * r + s * s
        for j in range(d):
            out[j] += p * X[i, j] + q * X[i + 1, j] + r * X[i + 2, j] + s * X[i + 3, j]
    for i in range(whole, n):
        p = y[i]
        for j in range(d):
            p -= X[i, j] * coef[j]
        rss += p * p
        for j in range(d):
            out[j] += p * X[i, j]
    return rss
