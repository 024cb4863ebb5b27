"""The denoiser of message passing, which learns the distribution of the coefficients as it goes.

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
_REACH = 3  # Entries on each side that make up the context of one.
_MOST_GRADES, _LEAST_IN_GRADE = 24, 500  # Each grade of context needs entries to fit its weights.


@dataclass(frozen=True)
class Mixture:
    """A slab at powers `ratio` apart, down to `faintest` times the error variance."""

    shape: Shape
    ratio: float
    faintest: float
    reads_order: bool = False
    """Whether the weights may depend on the entries beside one, which in a transform are alike."""

    def denoise(self, problem: sk.Problem, seen: tk.Array, error: float) -> tuple[tk.Array, float]:
        """Return each coefficient's posterior mean, and their average posterior variance."""
        is_complex, width = seen.dtype.kind == "c", error**0.5
        places = np.arcsinh(((np.abs(seen) if is_complex else seen) / width).astype(np.float32))
        bins = np.floor(places * _BINS_PER_UNIT).astype(np.intp)
        bins -= (lowest := bins.min())
        n_bins = int(bins.max()) + 1
        centres = np.sinh((np.arange(n_bins) + lowest + 0.5) / _BINS_PER_UNIT) * width
        if self.reads_order and (contexts := _contexts(np.abs(places))) is not None:
            bins += n_bins * contexts
        counts = np.bincount(bins, minlength=-(-(bins.max() + 1) // n_bins) * n_bins)
        counts = counts.reshape(-1, n_bins)
        means, variances = self._posterior(problem, centres.astype(seen.dtype), counts, error)
        if is_complex:
            denoised = seen * (means.real / centres).take(bins)
        else:  # The slope of a posterior mean is its variance over that of the error.
            slopes = variances / error
            denoised = (means - slopes * centres).take(bins) + slopes.take(bins) * seen
        return denoised, float(np.vdot(counts, variances) / len(seen))

    def _posterior(
        self, problem: sk.Problem, seen: tk.Array, counts: tk.Array, error: float
    ) -> tuple[tk.Array, tk.Array]:
        if problem.alphabet is not None and not problem.is_complex:
            slab, powers = Slab.of(problem, self.shape), [1.0]
        else:
            free = problem if problem.alphabet is None else problem.replace(amplitudes="any")
            span = max(np.abs(seen).max() ** 2 / (self.faintest * error), 1)
            steps = np.arange(math.ceil(math.log(span, self.ratio)) + 1)
            slab = Slab.of(free, self.shape)
            powers = list(self.faintest * error * self.ratio**steps)
        parts = [slab.observe(seen, np.asarray(error), power) for power in powers]
        logs, means, squares = np.stack([np.zeros((3, len(seen))), *parts], axis=1)
        likelihoods = np.exp(logs.real - logs.real.max(axis=0))
        weights = np.tile(np.append(len(powers), np.ones(len(powers))), (len(counts), 1))
        for _ in range(_EM_STEPS):
            weights = weights * ((counts / (weights @ likelihoods)) @ likelihoods.T) + tk.EXACT
        evidence = weights @ likelihoods
        mean, square = (weights @ (likelihoods * each) / evidence for each in (means, squares.real))
        return mean, np.maximum(square - np.abs(mean) ** 2, 0)


def _contexts(sizes: tk.Array) -> tk.Indices | None:
    """Grade each entry by the sizes of those beside it, or return None if these say nothing."""
    sums = np.pad(sizes.cumsum(dtype=float), (_REACH + 1, 0))
    sums = np.pad(sums, (0, _REACH), mode="edge")
    around = sums[2 * _REACH + 1 :] - sums[: len(sizes)] - sizes
    n_grades = min(_MOST_GRADES, len(sizes) // _LEAST_IN_GRADE)
    if n_grades < 2 or np.corrcoef(sizes, around)[0, 1] < 4 * (2 / len(sizes)) ** 0.5:
        return None
    return np.asarray((around * (n_grades / (1.001 * around.max()))).astype(np.intp))


SPARSE = Mixture("flat", ratio=2, faintest=4)
"""Entries that are zero or stand clear of the errors."""

COMPRESSIBLE = Mixture("gaussian", ratio=4, faintest=0.1, reads_order=True)
"""Entries of every size."""
