"""Improve a support of known size by exchanging one source at a time.

Maximum likelihood lets any number of weak sources soak up sampling error, which blurs the line
between the k-th source and the next. Here exactly k have power. Their powers get a Gaussian prior
whose mean and spread are estimated from the support: alike powers are tied together, which rules
out weak impostors, and unlike ones stay free.
"""

from dataclasses import dataclass

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.joint.covariance.fitting import refitted
from sparsekit_builtin.solvers.joint.covariance.objectives import Likelihood, real_product

_SPREADS = np.geomspace(0.03, 30, 22) ** 2  # Prior variances, in squared mean powers.
_TIED_UNLESS = 2.0
_PROPOSALS = 3
_ROUNDS = 10


@dataclass(frozen=True)
class _Prior:
    mean: float
    stiffness: float
    """The prior adds ½·stiffness·(γ − mean)² to the cost of each source."""

    def cost(self, powers: sk.Array) -> sk.Array:
        return self.stiffness / 2 * (powers - self.mean) ** 2

    def total(self, point: Likelihood) -> float:
        return point.cost + float(self.cost(point.powers[point.active]).sum())


def swapped(point: Likelihood, support: sk.Indices) -> Likelihood:
    """Return the fit on the best support of this size that single swaps lead to."""
    size, seen = len(support), set()
    for _ in range(_ROUNDS):
        fit = _filled(refitted(point, support), size)
        seen.add(fit.active.tobytes())
        if not 0 < len(fit.active) < fit.model.n_sources:
            break
        prior, point = _shrunk(fit)
        for _ in range(2 * size):
            better = _best_swap(point, prior)
            if better is None:
                break
            point = better
        support = point.active
        if support.tobytes() in seen:
            break
    return fit


def _filled(fit: Likelihood, size: int) -> Likelihood:
    """Give the places of sources whose power fell to zero to those that most want to enter."""
    for _ in range(_ROUNDS):
        if len(fit.active) >= size:
            break
        gradient, scale = (each[: fit.model.n_sources] for each in fit.slopes)
        pulls = np.where(fit.powers > 0, 0, -gradient / scale)
        entering = np.argsort(-pulls, kind="stable")[: size - len(fit.active)]
        if pulls.max() <= 0:
            break
        fit = refitted(fit, np.union1d(fit.active, entering))
    return fit


def _shrunk(fit: Likelihood) -> tuple[_Prior, Likelihood]:
    """Fit the prior by empirical Bayes, and move the powers to their posterior mean."""
    powers, half = fit.powers[fit.active], fit.model.evidence / 2
    unit = powers.mean()
    information = next(fit.curvatures(fit.active, exact=False))[: len(powers), : len(powers)]
    # A power's error is judged as if the power were typical: its own error shrinks with it.
    precisions, basis = np.linalg.eigh(information * (half * unit**2))
    errors = 1 / np.maximum(precisions, 1e-9)
    values, ones = powers / unit @ basis, basis.sum(axis=0)
    weights = 1 / (errors + _SPREADS[:, None])
    means = weights @ (values * ones) / (weights @ ones**2)
    misses = values - means[:, None] * ones
    deviances = (weights * misses**2 - np.log(weights)).sum(axis=1)
    best = np.argmax(deviances <= deviances.min() + _TIED_UNLESS)
    posterior = basis @ (values - errors * weights[best] * misses[best])
    params = fit.params.copy()
    params[fit.active] = np.maximum(unit * posterior, powers / 2)
    prior = _Prior(max(means[best] * unit, powers.min()), 1 / (half * _SPREADS[best] * unit**2))
    return prior, fit.at(params)


def _best_swap(point: Likelihood, prior: _Prior) -> Likelihood | None:
    """Return the point after the most promising swap that does lower the cost, if one does."""
    model, leaving = point.model, point.active
    losses, expected, seen = _without_each(point)

    def per_source(values: sk.Array) -> sk.Array:
        total: sk.Array = values.sum(axis=0)
        return np.add.reduceat(total, model.starts, axis=1) if model.is_grouped else total

    # One scoring step from zero finds an entering power exactly; the prior then pulls on it.
    free = np.maximum(per_source(seen - expected), 0) / (per_source(expected**2) + 1e-300)
    everyone = np.arange(model.n_sources)
    information = per_source((expected / (1 + model.per_row(free, everyone) * expected)) ** 2)
    powers = (information * free + prior.stiffness * prior.mean) / (information + prior.stiffness)
    each = model.per_row(powers, everyone)
    changes = per_source(np.log1p(each * expected) - each * seen / (1 + each * expected))
    changes += prior.cost(powers) + (losses - prior.cost(point.powers[leaving]))[:, None]
    changes[:, leaving] = np.inf

    goal = prior.total(point) - 1e-6 / model.evidence
    for _ in range(_PROPOSALS):
        row, entering = divmod(int(changes.argmin()), model.n_sources)
        if changes[row, entering] >= 0:
            break
        params = point.params.copy()
        params[leaving[row]], params[entering] = 0, powers[row, entering]
        trial = point.at(params)
        if prior.total(trial) < goal:
            return trial
        changes[row, entering] = np.inf
    return None


def _without_each(point: Likelihood) -> tuple[sk.Array, sk.Array, sk.Array]:
    """Remove each active source in turn. Return the rise in cost, diag(A) and diag(B).

    The last two have shape (bands, active sources, columns).
    """
    n, leaving = point.model.bands[0].n_rows, point.active
    if point.model.is_grouped:
        rises, diagonals = [], []
        for source in leaving:
            rest = point.at(np.where(np.arange(len(point.params)) == source, 0, point.params))
            rises.append(rest.cost - point.cost)
            diagonals.append(rest.diagonals)
        expected, seen = np.array(diagonals)[..., :-n].transpose(2, 1, 0, 3)
        return np.array(rises), expected, seen

    powers, losses, per_band = point.powers[leaving], np.zeros(len(leaving)), []
    for (W, V), (a, b) in zip(point.white, point.diagonals, strict=True):
        A, B = W[leaving].conj() @ W[:-n].T, V[leaving].conj() @ V[:-n].T
        left = np.maximum(1 - powers * a[leaving], 1e-15)
        boost = (powers / left)[:, None]  # Sherman and Morrison: Σ⁻¹ gains boost·zzᴴ.
        losses += np.log(left) + boost[:, 0] * b[leaving]
        freed = boost * real_product(A, A)
        seen = b[:-n] + boost * (2 * real_product(A, B) + freed * b[leaving, None])
        per_band.append((a[:-n] + freed, seen))
    expected, seen = np.array(per_band).swapaxes(0, 1)
    return losses, expected, seen
