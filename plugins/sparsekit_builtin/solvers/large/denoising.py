"""The other half: learn the distribution of the coefficients from noisy views, and denoise them.

The prior is a mixture of zero and of one slab at many scales, with weights fitted by EM. All views
have the same error variance, so the work is done on a histogram of them.
"""

import math
from dataclasses import dataclass

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.base import Shape
from sparsekit_builtin.solvers.search.slabs import Slab

_BINS_PER_UNIT = 40  # Of asinh(view / its error).
_EM_STEPS = 60


@dataclass(frozen=True)
class Mixture:
    """A slab at powers `ratio` apart, down to `faintest` times the error variance."""

    shape: Shape
    ratio: float
    faintest: float

    def denoise(self, problem: sk.Problem, seen: tk.Array, error: float) -> tuple[tk.Array, float]:
        """Return each coefficient's posterior mean, and their average posterior variance."""
        is_complex, width = seen.dtype.kind == "c", error**0.5
        places = np.arcsinh(((np.abs(seen) if is_complex else seen) / width).astype(np.float32))
        bins = np.floor(places * _BINS_PER_UNIT).astype(np.intp)
        bins -= (lowest := bins.min())
        counts = np.bincount(bins)
        centres = np.sinh((np.arange(len(counts)) + lowest + 0.5) / _BINS_PER_UNIT) * width
        means, variances = self._posterior(problem, centres.astype(seen.dtype), counts, error)
        if is_complex:
            denoised = seen * (means.real / centres)[bins]
        else:  # The slope of a posterior mean is its variance over that of the error.
            slopes = variances / error
            denoised = (means - slopes * centres)[bins] + slopes[bins] * seen
        return denoised, float(counts @ variances / len(seen))

    def _posterior(
        self, problem: sk.Problem, seen: tk.Array, counts: tk.Array, error: float
    ) -> tuple[tk.Array, tk.Array]:
        if problem.alphabet is not None and not problem.is_complex:
            slab, powers = Slab.of(problem, self.shape), [1.0]
        else:
            free = problem if problem.alphabet is None else problem.replace(amplitudes="any")
            span = max(np.abs(seen).max() ** 2 / (self.faintest * error), 1)
            steps = np.arange(math.ceil(math.log(span, self.ratio)) + 1)
            slab, powers = (
                Slab.of(free, self.shape),
                list(self.faintest * error * self.ratio**steps),
            )
        parts = [slab.observe(seen, np.asarray(error), power) for power in powers]
        logs, means, squares = np.stack([np.zeros((3, len(seen))), *parts], axis=1)
        likelihoods = np.exp(logs.real - logs.real.max(axis=0))
        weights = np.append(len(powers), np.ones(len(powers)))
        for _ in range(_EM_STEPS):
            weights = weights * (likelihoods @ (counts / (weights @ likelihoods))) + tk.EXACT
        shares = weights[:, None] * likelihoods / (weights @ likelihoods)
        mean = (shares * means).sum(axis=0)
        return mean, np.maximum((shares * squares.real).sum(axis=0) - np.abs(mean) ** 2, 0)


SPARSE = Mixture("flat", ratio=2, faintest=4)
"""Entries that are zero or stand clear of the errors."""

COMPRESSIBLE = Mixture("gaussian", ratio=4, faintest=0.1)
"""Entries of every size."""
