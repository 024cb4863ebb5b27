"""Planted problems, as a pure function of the seed, the cell and the trial's number."""

import hashlib
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, Indices, check_size
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.generators import Design, Signal
from sparsekit.core.problem import Problem
from sparsekit.experiments.plan.axes import Cell

HIDEABLE = ("k", "noise")


class Instance(NamedTuple):
    """A problem and, kept apart from it, the truth."""

    problem: Problem
    support: Indices
    coef: Array
    """Zero off the support: shape (d,) or (d, L)."""
    noise_std: float


@dataclass(frozen=True)
class Scenario:
    """What all trials of a run have in common."""

    design: Design
    signal: Signal
    seed: int
    hide: tuple[str, ...]

    def settings(self) -> dict[str, Any]:
        """Return plain values from which `make_scenario` builds this scenario again."""
        labels = {"design": self.design.label, "signal": self.signal.label}
        return {**labels, "seed": self.seed, "hide": list(self.hide)}

    def instance(self, cell: Cell, trial: int) -> Instance:
        """Draw one trial's problem. Hiding k or the noise level does not change its data."""
        return self.plant(cell, self.generator(cell, trial))

    def generator(self, cell: Cell, trial: int) -> np.random.Generator:
        """Return the source of one trial's data."""
        return np.random.default_rng(self._hashed(cell, trial, "", size=16))

    def plant(self, cell: Cell, rng: np.random.Generator) -> Instance:
        """Draw a design, a signal and noise."""
        check_cell(cell)
        X = self.matrix(cell, rng)
        support = np.sort(rng.choice(cell.n_features, cell.k, replace=False))
        columns = () if cell.n_snapshots == 1 else (cell.n_snapshots,)
        noise = rng.standard_normal((cell.n_measurements, *columns))
        if X.dtype.kind == "c":
            noise = (noise + 1j * rng.standard_normal(noise.shape)) / math.sqrt(2)
        sample = self.signal.sample_complex if X.dtype.kind == "c" else self.signal.sample
        values = _shaped(self.signal, sample((cell.k, *columns), rng), (cell.k, *columns))
        coef = np.zeros((cell.n_features, *columns), np.result_type(values, float))
        coef[support] = values
        problem = Problem(
            X,
            X[:, support] @ values + cell.noise_std * noise,
            k=None if "k" in self.hide else cell.k,
            noise_std=None if "noise" in self.hide else cell.noise_std,
            amplitudes=self.signal.amplitudes,
            normalize=False,
        )
        return Instance(problem, support, coef, cell.noise_std)

    def matrix(self, cell: Cell, rng: np.random.Generator) -> Array:
        """Draw a design of the cell's shape."""
        shape = cell.n_measurements, cell.n_features
        return _shaped(self.design, self.design.sample(*shape, rng), shape)

    def solver_seed(self, cell: Cell, trial: int, label: str) -> int:
        """Return a solver's seed for one trial. It has 48 bits, so JSON readers keep it exact."""
        return self._hashed(cell, trial, label, size=6)

    def _hashed(self, cell: Cell, trial: int, label: str, size: int) -> int:
        text = "/".join(map(str, (self.seed, *cell, trial, label)))
        return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=size).digest())


@lru_cache
def check_cell(cell: Cell) -> None:
    """Refuse a cell in which no signal can be planted, before memory is taken for it."""
    if cell.k > cell.n_features:
        raise InvalidProblem(f"k is {cell.k}, above the number of columns, {cell.n_features}.")
    check_size("X", (cell.n_measurements, cell.n_features))
    check_size("y", (cell.n_measurements, cell.n_snapshots))
    check_size("The signal", (cell.n_features, cell.n_snapshots))


def _shaped(generator: Design | Signal, drawn: Array, shape: tuple[int, ...]) -> Array:
    if np.shape(drawn) != shape:
        raise InvalidProblem(
            f"{generator.label} drew an array of shape {np.shape(drawn)}, not {shape}."
        )
    return np.asarray(drawn)
