"""Sources in noise that is correlated from row to row, when snapshots are too few to show that.

The noise is a first-order autoregression. Filtering the data and the atoms by its inverse makes it
white, and the search then runs as before.
"""

import math
from functools import partial

import numpy as np
from scipy.special import chdtri

from sparsekit.core.arrays import Array, energy
from sparsekit.core.sources.correlated import Correlated
from sparsekit.core.sources.fit import SourceFit
from sparsekit.core.sources.noise import FALSE_COLOUR
from sparsekit.core.sources.search import Judge

_STRONGEST = 0.995  # A correlation. At 1 the filter would erase the first row.


def in_autocorrelated_noise(
    white: SourceFit, k: int | None, is_declared: bool
) -> Correlated | None:
    """Return the best fit in such noise, if that is declared or decisively better than `white`."""
    if not isinstance(white, Correlated) or len(white.noise) > 1:
        return None
    judge, scene = Judge(k), white.scene
    price = float(chdtri(scene.parts, FALSE_COLOUR))
    # False sources absorb the correlation, so it is looked for in every smaller fit too.
    best = min((_filtered(white, each) for each in white.down_to(k or 0)), key=judge)
    if not is_declared and judge(best).score + price >= judge(white).score:
        return None
    for _ in range(2):  # The sources and the correlation are fitted in turn.
        best = _filtered(white, judge.improved(best.refined())).refined()
    return best


def _filtered(white: Correlated, fit: Correlated) -> Correlated:
    """Return the fit at the same locations, under the correlation that its residual has."""
    residual = Correlated(white.scene, fit.locations).residual
    rho = np.vdot(residual[..., :-1], residual[..., 1:]) / (energy(residual) or 1)
    rho /= max(abs(rho) / _STRONGEST, 1)
    # Scaled so that the filter has determinant 1, and the deviances of all scenes compare.
    gain = (1 - abs(rho) ** 2) ** (-0.5 / residual.shape[-1])
    return Correlated(white.scene.filtered(partial(_innovations, rho, gain)), fit.locations)


def _innovations(rho: complex, gain: float, rows: Array) -> Array:
    first = math.sqrt(1 - abs(rho) ** 2) * rows[..., :1]
    rest = rows[..., 1:] - rho * rows[..., :-1]
    return np.asarray(gain * np.concatenate([first, rest], axis=-1))
