"""Vector approximate message passing: expectation propagation with one variance for all sites.

Rangan, Schniter and Fletcher, "Vector approximate message passing", IEEE Transactions on
Information Theory 65(10), 2019.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.large.denoising import Mixture
from sparsekit_builtin.solvers.large.linear_step import LinearStep

_FIRST_NOISE = 0.02  # Of the variance of y.
_PATIENCE, _PROGRESS = 4, 0.99  # It ends after so many rounds that leave this share of the error.
_STEEPEST = 0.95  # The denoiser's mean slope. At 1 the next guess would be infinite.


class Round(NamedTuple):
    """The best that message passing has done so far."""

    seen: tk.Array
    """θ plus errors that are about Gaussian."""
    error: float
    """Their variance."""
    means: tk.Array
    """The posterior mean of θ."""
    n_products: int
    has_orthonormal_rows: bool


def rounds(
    problem: sk.StandardProblem, prior: Mixture, rng: np.random.Generator, most: int
) -> Iterator[Round]:
    """After each round yield the best so far, until the errors stop falling."""
    n, d = problem.matrix.shape
    linear = LinearStep(problem.matrix, problem.y, rng)
    guess, variance = np.zeros(d, problem.y.dtype), problem.y_energy / linear.trace
    noise, least = _FIRST_NOISE * problem.y_energy / n, tk.DEPENDENT * variance
    best, idle, stride = None, 0, 1.0
    for _ in range(most):
        seen, error, learned = linear(guess, variance, noise)
        error, noise = max(error, least), max(learned, tk.DEPENDENT * problem.y_energy / n)
        means, doubt = prior.denoise(problem, seen, error)
        idle = 0 if best is None or error < _PROGRESS * best.error else idle + 1
        if best is None or error < best.error:
            best = Round(seen, error, means, 0, linear.has_orthonormal_rows)
        elif error > best.error / _PROGRESS:  # The columns are not well mixed: take shorter steps.
            stride *= 0.7
        yield best._replace(n_products=linear.n_products)
        if idle >= _PATIENCE / max(stride, 0.4) or error <= least:
            return
        # Take out what the denoiser merely passed on, so that the next errors are new ones.
        slope = min(max(doubt / error, 1 / d), _STEEPEST)
        guess += stride * ((means - slope * seen) / (1 - slope) - guess)
        variance += stride * (error * slope / (1 - slope) - variance)
