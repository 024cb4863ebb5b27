"""Student's t, for outliers, heavy tails, and variance that differs from row to row.

With q = |r|²/s², a row's weight is w = (ν + 1)/(ν + q), and its influence ψ = w·r is bounded.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.model.likelihood import Gaussian, Likelihood, Squares, least_variance
from sparsekit.core.model.prior import CHANCE, DECISIVE

_DEGREES = (1.0, 2.0, 4.0, 8.0, 16.0)  # The values of ν, from Cauchy to nearly Gaussian.


@dataclass(frozen=True)
class StudentT(Likelihood):
    """`variance` is the squared scale s², and `parts` is 2 for complex data."""

    variance: float = 1.0
    parts: int = 1
    degrees: float = 4.0

    def deviances(self, y: Array, eta: Array) -> Array:
        nu, p = self.degrees, self.parts
        constant = p * math.log(nu / 2) + 2 * (math.lgamma(nu / 2) - math.lgamma((nu + p) / 2))
        tails = (nu + p) * np.log1p(np.abs(y - eta) ** 2 * (p / nu / self.variance))
        return np.asarray(tails + (constant + p * math.log(self.variance)))

    def information(self, eta: Array) -> float:
        shape = self.degrees + self.parts
        return self.parts * shape / (shape + 2) / self.variance

    def approximation(self, y: Array, eta: Array) -> Squares:
        return Squares(y, self._weights(y - eta))

    def refitted(self, y: Array, eta: Array, spare: int) -> Self:
        """Solve Σ w·q = spare for each ν, by Newton's method in log s², and keep the likeliest."""
        p, floor, squares = self.parts, least_variance(y), np.abs(y - eta) ** 2
        nu = np.array(_DEGREES)
        variances = np.full(len(nu), max(2 * float(np.median(squares)), floor))
        for _ in range(40):
            shares = squares / (squares + (nu * variances / p)[:, None])
            excess = shares.sum(axis=1) - spare * p / (nu + p)
            steps = (excess / (np.vecdot(shares, 1 - shares) + floor / variances)).clip(-2, 2)
            before, variances = variances, np.maximum(variances * np.exp(steps), floor)
            if np.abs(variances / before - 1).max() < 1e-2:
                break
        fits = (type(self)(s, p, each) for s, each in zip(variances, _DEGREES, strict=True))
        return min(fits, key=lambda each: each.deviances(y, eta).sum())

    def for_search(self, y: Array, eta: Array) -> Squares:
        """Return η + ψ/E ψ′ without weights, so that X and its caches serve every round."""
        weights = self._weights(y - eta)
        q = np.abs(y - eta) ** 2 / self.variance
        slope = np.mean(weights - 2 * weights**2 * q / (self.degrees + self.parts))
        return Squares(eta + weights * (y - eta) / max(slope, weights.mean() / 4))

    def for_report(self, y: Array, eta: Array) -> Squares:
        """Return least squares without the outliers. Unlike the t fit, it suits skewed noise.

        Outliers that gather at one end of the fit are a floor, a bend or a growing variance, and
        predictions need them. Then only those that exceed the range of the fit itself are left out.
        """
        sizes, n = np.abs(y - eta), len(y)
        is_out = sizes > outlier_limit(sizes, least_variance(y))
        ranks, count = eta.real.argsort().argsort()[is_out] - (n - 1) / 2, np.count_nonzero(is_out)
        if 12 * ranks.sum() ** 2 > DECISIVE * count * (n - count) * (n + 1):  # Wilcoxon's test.
            is_out &= sizes > np.ptp(eta.real[~is_out])
        return Squares(y, 1.0 * ~is_out)

    def evidence(self, rises: Array) -> Array:
        """Leave out the row that helps most, so that no column rests on one outlier."""
        return np.asarray(rises.sum(axis=0) - rises.max(axis=0))

    def _weights(self, residual: Array) -> Array:
        q = np.abs(residual) ** 2 / self.variance
        return np.asarray((self.degrees + self.parts) / (self.degrees + self.parts * q))


def has_heavy_tails(residual: Array) -> bool:
    """Say whether a t distribution is decisively likelier for a real vector than a Gaussian."""
    centre = np.full(len(residual), np.median(residual))
    gaussian, student = (
        each.refitted(residual, centre, len(residual)).deviances(residual, centre).sum()
        for each in (Gaussian(), StudentT())
    )
    return bool(gaussian - student > DECISIVE)


def outlier_limit(residual: Array, least: float = 0.0) -> float:
    """Return the size beyond which rows stand apart from the rest. `least` bounds their variance.

    From the smaller half, rows join while Gaussian noise like those before could reach them. So a
    long tail without a gap stays in, and a cluster of outliers cannot hide itself.
    """
    sizes, n = np.sort(np.abs(residual)), len(residual)
    reach = -NormalDist().inv_cdf(CHANCE / 2 / n)
    variances = np.maximum(np.cumsum(sizes**2) / np.arange(1, n + 1), least)
    # The smallest rows alone understate the scale, which their median does not.
    limits = reach * np.maximum(np.sqrt(variances), sizes[n // 2] / NormalDist().inv_cdf(0.75))
    return float(limits[np.append(sizes[1:] > limits[:-1], True).argmax()])
