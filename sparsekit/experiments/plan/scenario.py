"""Planted problems, as a pure function of the seed, the cell and the trial's number."""

import hashlib
import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, check_size, energy
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.generators import Design, Instance, Noise, Signal
from sparsekit.core.options import Component
from sparsekit.core.problem import Problem
from sparsekit.core.problem.amplitudes import sign_of
from sparsekit.experiments.plan.axes import Cell, Point
from sparsekit.experiments.plan.varying import set_options

HIDEABLE = ("k", "noise")
GENERATORS = ("design", "signal", "noise")
"""How `vary` names the owners of options that belong to the problems."""
SHARED_SETTINGS = ("design", "signal", "noise_kind", "seed", "hide", "refit")
"""Trials that differ in one of these are different experiments."""
_DECLARED: dict[str, Any] = {"intercept": False, "normalize": False, "family": "gaussian"}
"""What every planted problem declares, unless its kind of noise says otherwise."""


@dataclass(frozen=True)
class Scenario:
    """What all trials of a run have in common."""

    design: Design
    signal: Signal
    noise: Noise
    seed: int
    hide: tuple[str, ...]
    refit: bool
    _varied: dict[Point, tuple[Design, Signal, Noise]] = field(default_factory=dict, compare=False)

    def settings(self) -> dict[str, Any]:
        """Return plain values from which `make_scenario` builds this scenario again."""
        labels = self.design.label, self.signal.label, self.noise.label
        values = *labels, self.seed, list(self.hide), self.refit
        return dict(zip(SHARED_SETTINGS, values, strict=True))

    def generators(self, point: Point = ()) -> tuple[Design, Signal, Noise]:
        """Return the design, the signal and the noise, with any options that `point` sets."""
        if point not in self._varied:
            self._varied[point] = (
                set_options(self.design, "design", point),
                set_options(self.signal, "signal", point),
                set_options(self.noise, "noise", point),
            )
        return self._varied[point]

    @cached_property
    def is_gaussian(self) -> bool:
        """Whether the noise is white and Gaussian, so that least squares is the likelihood."""
        return "noise_std" in self.noise.declared(1.0)

    def instance(self, cell: Cell, trial: int) -> Instance:
        """Draw one trial's problem. Hiding k or the noise level does not change its data."""
        return self.draw(cell, self.rng(cell, trial))

    def rng(self, cell: Cell, trial: int) -> np.random.Generator:
        """Return the source of one trial's data. No option or SNR enters it, so those pair."""
        return np.random.default_rng(self._hashed(cell, trial, "", size=16))

    def draw(self, cell: Cell, rng: np.random.Generator) -> Instance:
        """Draw a design, a signal and noise."""
        check_cell(cell, self.design.is_dense)
        return self.plant(self.matrix(cell, rng), cell, rng)

    def matrix(self, cell: Cell, rng: np.random.Generator) -> Array:
        """Draw a design of the cell's shape."""
        design, shape = self.generators(cell.further)[0], cell[:2]
        return _shaped(design, design.sample(*shape, rng), shape)

    def plant(self, X: Array, cell: Cell, rng: np.random.Generator) -> Instance:
        """Draw a signal and noise for a given matrix."""
        _, signal, noise = self.generators(cell.further)
        support = rng.choice(cell.n_features, cell.k, replace=False)
        support.sort()
        columns = () if cell.n_snapshots == 1 else (cell.n_snapshots,)
        white = rng.standard_normal((cell.n_measurements, *columns))
        if X.dtype.kind == "c":
            white = (white + 1j * rng.standard_normal(white.shape)) / math.sqrt(2)
        sample = signal.sample_complex if X.dtype.kind == "c" else signal.sample
        values = _shaped(signal, sample((cell.k, *columns), rng), (cell.k, *columns))
        coef = np.zeros((cell.n_features, *columns), np.promote_types(values.dtype, float))
        coef[support] = values
        clean = X[:, support] @ values if isinstance(X, np.ndarray) else X @ coef
        level = cell.noise_std
        if level is None:
            level = math.sqrt(energy(clean) / clean.size) * 10 ** (-dict(cell.further)["snr"] / 20)
        y = _shaped(noise, noise.observe(clean, white, level, rng), clean.shape)
        told = _DECLARED | noise.declared(None if "noise" in self.hide else level)
        k = None if "k" in self.hide else cell.k
        amplitudes = signal.amplitudes
        if told["family"] != "gaussian":  # An outcome takes no alphabet, but can use its sign.
            amplitudes = "nonnegative" if sign_of(amplitudes) > 0 else "any"
        problem = Problem(X, y, k=k, amplitudes=amplitudes, **told)
        return Instance(problem, support, coef, level)

    def solver_seed(self, cell: Cell, trial: int, label: str) -> int:
        """Return a solver's seed for one trial. It has 48 bits, so JSON readers keep it exact."""
        return self._hashed(cell, trial, label, size=6)

    def _hashed(self, cell: Cell, trial: int, label: str, size: int) -> int:
        n, d, k, level, n_snapshots, _ = cell
        noise = "snr" if level is None else level
        text = f"{self.seed}/{n}/{d}/{k}/{noise}/{n_snapshots}/{trial}/{label}"
        return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=size).digest())


@lru_cache
def check_cell(cell: Cell, is_dense: bool) -> None:
    """Refuse a cell in which no signal can be planted, before memory is taken for it."""
    if cell.k > cell.n_features:
        raise InvalidProblem(f"k is {cell.k}, above the number of columns, {cell.n_features}.")
    if cell.noise_std is None and not cell.k:
        raise InvalidProblem("k is 0, so there is no signal to have an SNR.")
    # An operator or a sparse matrix takes about as much as a few dense rows.
    check_size("X", (cell.n_measurements if is_dense else 16, cell.n_features))
    check_size("y", (cell.n_measurements, cell.n_snapshots))
    check_size("The signal", (cell.n_features, cell.n_snapshots))


def _shaped(generator: Component, drawn: Array, shape: tuple[int, ...]) -> Array:
    drawn = np.asarray(drawn) if getattr(generator, "is_dense", True) else drawn
    if drawn.shape != shape:
        raise InvalidProblem(
            f"{generator.label} drew an array of shape {drawn.shape}, not {shape}."
        )
    return drawn
