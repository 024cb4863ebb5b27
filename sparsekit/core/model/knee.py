"""Where a few columns leave almost nothing, and many tiny ones explain the rest.

Such terms are often the error of a model, as when derivatives are finite differences. No test can
tell them from small true terms, since they are far above the noise.
"""

import math

import numpy as np

from sparsekit.core.arrays import Array

ALMOST_NOTHING = 1e-5
"""A share of the energy of y that is not worth explaining."""

WORTH_A_TERM = math.log(2.2)
"""The fall in the log of what is left that a term must bring."""


def knee_costs(shares: Array, price: float = WORTH_A_TERM) -> Array:
    """Return a cost for each size, lowest at the knee. `shares[k]` is what k columns leave of y."""
    return np.asarray(np.log(shares + ALMOST_NOTHING) + price * np.arange(len(shares)))
