"""The random generator that a solver draws from."""

from functools import cached_property, lru_cache
from numbers import Integral
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence, SeedSequence

from sparsekit.core.arrays import Array, frozen
from sparsekit.core.errors import InvalidOption


def make_rng(seed: Any) -> np.random.Generator:
    """Return `np.random.default_rng(seed)`."""
    try:
        if type(seed) is int:
            return np.random.Generator(np.random.PCG64(_Seed(seed)))  # type: ignore[arg-type]
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise InvalidOption(f"seed is {seed!r}; it must be a whole number, 0 or more.") from error


def shared_seed(seed: Any) -> int:
    """Return a seed for many solves. A generator's state would depend on which core ran which."""
    return int(seed if isinstance(seed, Integral) else make_rng(seed).integers(2**63))


class _Seed(ISpawnableSeedSequence):
    """A `SeedSequence` whose state is remembered, since hashing takes a tenth of a small solve."""

    def __init__(self, seed: int) -> None:
        self.entropy = seed

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Array:
        return _state(self.entropy, n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        return self._parent.spawn(n_children)

    @cached_property
    def _parent(self) -> SeedSequence:
        return SeedSequence(self.entropy)


@lru_cache(maxsize=64)
def _state(seed: int, n_words: int, dtype: Any) -> Array:
    return frozen(SeedSequence(seed).generate_state(n_words, dtype))
