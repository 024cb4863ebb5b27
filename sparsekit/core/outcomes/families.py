"""The families by name."""

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.outcomes.binomial import Binomial
from sparsekit.core.outcomes.family import Family
from sparsekit.core.outcomes.poisson import Poisson

FAMILIES: dict[str, type[Family]] = {"binomial": Binomial, "poisson": Poisson}


def expected(family: str, eta: Array) -> Array:
    """Return the expected y for a linear predictor."""
    return np.asarray(eta) if family == "gaussian" else FAMILIES[family]().mean(eta)
