"""Priors for a coefficient that is not zero, and what a Gaussian observation makes of them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import erfcx, log_ndtr

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.base import Shape

_FLAT_SPREAD = 0.12  # Of the mean square, as for sizes that vary by a factor of four.
_PHASES = 8


@dataclass(frozen=True)
class Slab:
    """An equal mixture of Gaussians, as column vectors. Alphabets have variances of 0."""

    means: tk.Array
    variances: tk.Array
    positive: bool = False
    """Whether each Gaussian is cut off at 0."""

    @classmethod
    def of(cls, problem: sk.Problem, shape: Shape) -> Self:
        """Return the problem's alphabet, or else a slab whose mean square is 1.

        "flat" keeps away from 0, and "heavy" spans two orders of magnitude in variance.
        """
        if problem.alphabet is not None:
            return cls(problem.alphabet[:, None], np.zeros((1, 1)))
        positive = problem.sign > 0
        if shape == "gaussian":
            return cls(np.zeros((1, 1)), np.ones((1, 1)), positive)
        if shape == "heavy":
            return cls(np.zeros((3, 1)), np.array([[0.027], [0.27], [2.7]]), positive)
        directions = np.array([1.0] if positive else [-1.0, 1.0])
        if problem.is_complex:
            directions = np.exp(2j * np.pi * np.arange(_PHASES) / _PHASES)
        means = math.sqrt(1 - _FLAT_SPREAD) * directions[:, None]
        return cls(means, np.full((1, 1), _FLAT_SPREAD), positive)

    def observe(
        self, seen: tk.Array, error: tk.Array, power: float
    ) -> tuple[tk.Array, tk.Array, tk.Array]:
        """Observe θ_j as `seen`, with variance `error`, under this slab times √power.

        Return the log likelihood ratio of slab to zero, and E θ and E |θ|² given the slab.
        """
        half = 1.0 if seen.dtype.kind == "c" else 0.5
        centres, spreads = self.means * math.sqrt(power), self.variances * power
        total = error + spreads
        logs = half * (np.abs(seen) ** 2 / error - np.abs(seen - centres) ** 2 / total)
        logs += half * np.log(error / total)
        means, variances = (seen * spreads + centres * error) / total, error * spreads / total
        if self.positive:
            widths = np.sqrt(variances)
            z = means / widths
            logs += log_ndtr(z) - log_ndtr(centres / np.sqrt(spreads))
            hazard = math.sqrt(2 / math.pi) / erfcx(np.maximum(-z / math.sqrt(2), -20))
            means = means + widths * hazard
            variances = variances * np.clip(1 - hazard * (hazard + z), 0, 1)
        top = logs.max(axis=0)
        weights = np.exp(logs - top)
        sums = weights.sum(axis=0)
        weights /= sums
        squares = (weights * (np.abs(means) ** 2 + variances)).sum(axis=0)
        return top + np.log(sums / len(logs)), (weights * means).sum(axis=0), squares
