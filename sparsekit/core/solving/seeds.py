"""The random generator that a solver draws from."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random.bit_generator import SeedSequence

from sparsekit.core.arrays import Array, frozen
from sparsekit.core.errors import InvalidOption


def make_rng(seed: Any) -> np.random.Generator:
    """Return `np.random.default_rng(seed)`."""
    try:
        if type(seed) is int:
            return np.random.Generator(np.random.PCG64(_Seed(seed)))
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise InvalidOption(f"seed is {seed!r}; it must be a whole number, 0 or more.") from error


class _Seed(SeedSequence):
    """Remembers the state of each seed, since hashing one takes a tenth of a small solve."""

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Array:
        return _state(self.entropy, self.spawn_key, n_words, dtype)


@lru_cache(maxsize=64)
def _state(entropy: int, spawn_key: tuple[int, ...], n_words: int, dtype: Any) -> Array:
    return frozen(SeedSequence(entropy, spawn_key=spawn_key).generate_state(n_words, dtype))
