"""Distributions for the non-zero coefficients."""

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk


class Ternary(sk.Signal):
    """−1 or 1 with equal probability. Solvers are told the alphabet."""

    name = "ternary"

    @property
    def amplitudes(self) -> str:
        return "ternary"

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> tk.Array:
        return 2.0 * rng.integers(2, size=shape) - 1


class Binary(sk.Signal):
    """Always 1. Solvers are told the alphabet."""

    name = "binary"

    @property
    def amplitudes(self) -> str:
        return "binary"

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> tk.Array:
        return np.ones(shape)


class Gaussian(sk.Signal):
    """Standard normal; circular complex normal with a complex design."""

    name = "gaussian"

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> tk.Array:
        return rng.standard_normal(shape)

    def sample_complex(self, shape: tuple[int, ...], rng: np.random.Generator) -> tk.Array:
        return (self.sample(shape, rng) + 1j * self.sample(shape, rng)) / 2**0.5


class Uniform(sk.Signal):
    """A size uniform on 0.5 to 2, and a random sign (a random phase with a complex design)."""

    name = "uniform"

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> tk.Array:
        values = Nonnegative().sample(shape, rng)
        values *= Ternary().sample(shape, rng)
        return values

    def sample_complex(self, shape: tuple[int, ...], rng: np.random.Generator) -> tk.Array:
        phases: tk.Array = np.exp(2j * np.pi * rng.random(shape))
        phases *= Nonnegative().sample(shape, rng)
        return phases


class Nonnegative(sk.Signal):
    """Uniform on 0.5 to 2. Solvers are told that it is not negative."""

    name = "nonnegative"

    @property
    def amplitudes(self) -> str:
        return "nonnegative"

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> tk.Array:
        return rng.uniform(0.5, 2, shape)
