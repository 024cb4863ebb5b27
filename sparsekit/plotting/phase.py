"""The Donoho-Tanner curve: where ℓ1 minimisation stops recovering a noiseless signal."""

import math

import numpy as np

from sparsekit.core.arrays import Array


def donoho_tanner(*, signed: bool = True) -> tuple[Array, Array]:
    """Return δ = n/d, rising, and the ρ = k/n below which a large real Gaussian problem is solved.

    With the normal density φ and tail Q at a threshold z ≥ 0, and s = 2 for signed entries or 1
    for non-negative ones,

        δ = s·φ / (z + s·(φ − z·Q)),    ρ = 1 − z·Q / φ.
    """
    z, sides = np.linspace(6, 0, 600), 2 if signed else 1
    density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    tail = np.array([math.erfc(each / math.sqrt(2)) / 2 for each in z])
    return sides * density / (z + sides * (density - z * tail)), 1 - z * tail / density
