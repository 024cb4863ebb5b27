"""The interfaces that make synthetic problems."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.options import Component
from sparsekit.core.problem import Problem
from sparsekit.core.problem.amplitudes import Amplitudes


class Design(Component):
    """A random matrix whose entries have unit variance."""

    is_dense: ClassVar[bool] = True
    """If not, `sample` returns a sparse matrix or an operator, and no limit on n × d applies."""

    def sample(self, n_measurements: int, n_features: int, rng: np.random.Generator) -> Array:
        """Draw an (n_measurements, n_features) matrix."""
        raise NotImplementedError(f"{type(self).__name__} must define sample().")

    def fixed_matrix(self) -> Array | None:
        """Return the given matrix whose rows `sample` draws, if any: it sets a sweep's sizes."""
        return None


class Signal(Component):
    """A distribution for the non-zero coefficients."""

    @property
    def amplitudes(self) -> Amplitudes:
        """What solvers are told about the values, as in `Problem(amplitudes=...)`."""
        return "any"

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        """Draw non-zero values: shape (k,), or (k, n_snapshots)."""
        raise NotImplementedError(f"{type(self).__name__} must define sample().")

    def sample_complex(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        """Draw the values that go with a complex design; by default, the same real ones."""
        return self.sample(shape, rng)


class Noise(Component):
    """How the observations y come from the clean Xθ, and what solvers are told about that."""

    def observe(self, clean: Array, white: Array, level: float, rng: np.random.Generator) -> Array:
        """Return y, of the shape of `clean`. `white` is standard normal, and of that shape too."""
        raise NotImplementedError(f"{type(self).__name__} must define observe().")

    def declared(self, level: float | None) -> dict[str, Any]:
        """Return keywords for `Problem`. `level` is None when it is hidden from solvers.

        Only white Gaussian noise may declare `noise_std`, which says that the noise is so.
        """
        return {}


class Instance(NamedTuple):
    """A planted problem and, kept apart from it, the truth."""

    problem: Problem
    support: Indices
    coef: Array
    """Zero off the support: shape (d,) or (d, L)."""
    noise_std: float
    """The noise level, also when it is hidden or an SNR set it."""
