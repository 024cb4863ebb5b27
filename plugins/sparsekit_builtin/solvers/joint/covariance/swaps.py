"""Improve a support of known size by exchanging one source at a time.

Maximum likelihood lets any number of weak sources soak up sampling error, which blurs the line
between the k-th source and the next. Here exactly k have power. Their powers get a Gaussian prior
whose mean and spread are estimated from the support: alike powers are tied together, which rules
out weak impostors, and unlike ones stay free.
"""

from dataclasses import dataclass

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance.dense import real_product, row_products
from sparsekit_builtin.solvers.joint.covariance.descent import watched_count
from sparsekit_builtin.solvers.joint.covariance.fitting import refitted
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.model import Model
from sparsekit_builtin.solvers.joint.covariance.point import TINY

CLEAR_GAIN = 4.0
"""The fall in deviance that overrules a tie: by a wider prior, another unit or a rival support."""

_SPREADS = np.geomspace(0.03, 30, 22) ** 2  # Prior variances, in squared mean powers.
_MOST_LEAVING = 32  # Only this many of the weakest sources are considered for leaving.


@dataclass(frozen=True)
class _Prior:
    mean: float
    stiffness: float
    """The prior adds ½·stiffness·(γ − mean)² to the cost of each source."""
    is_tied: bool

    def cost(self, powers: tk.Array) -> tk.Array:
        return self.stiffness / 2 * (powers - self.mean) ** 2

    def total(self, point: Likelihood) -> float:
        return point.cost + float(self.cost(point.powers[point.active]).sum())


_FLAT = _Prior(0.0, TINY, is_tied=False)


def swapped(point: Likelihood, support: tk.Indices, units: tk.Array | None) -> Likelihood:
    """Return a fit on the best support of this size that single swaps lead to.

    `units` are the powers that equal coefficients would have in the user's units. The prior is
    centred on those instead, if the support's powers decisively follow them.
    """
    model, watched = point.model, point.likeliest(watched_count(point))
    if len(watched) < model.n_sources:
        point, support = point.narrowed(watched), watched.searchsorted(support)
    fit = refitted(point, support).narrowed(support)
    if not fit.powers.any():
        fit = point.narrowed(support)
    follows_units = units is not None and _follows(fit, units[watched[support]])
    if units is not None and follows_units:
        point, fit = point.in_units(units[watched]), fit.in_units(units[watched[support]])
    prior, information = _fitted_prior(fit)
    point = _shrunk(fit, prior, information).widened(point.model, support)
    while (params := _best_swap(point, prior)) is not None:
        if prior.total(moved := point.at(params)) >= prior.total(point):
            break
        point = moved
    if units is not None and follows_units:
        point = point.in_units(1 / units[watched])
    return point.widened(model, watched)


def _follows(fit: Likelihood, units: tk.Array) -> bool:
    """Say whether powers in proportion to `units` are far likelier than equal ones."""
    equal, shared = (
        fit.at(np.append(each * np.mean(fit.powers / each), fit.noise)).cost
        for each in (np.ones_like(units), units)
    )
    return fit.model.n_samples * (equal - shared) > CLEAR_GAIN


def settled(fit: Likelihood) -> Likelihood:
    """Swap sources while that raises the likelihood. On a grid, each slides to its best place."""
    while (params := _best_swap(fit, _FLAT)) is not None:
        moved = fit.at(params)
        if (moved := refitted(moved, moved.active)).cost >= fit.cost:
            break
        fit = moved
    return fit


def _fitted_prior(fit: Likelihood) -> tuple[_Prior, tk.Array]:
    """Choose the prior by empirical Bayes: the narrowest that the fitted powers do not reject.

    Also return the Fisher information at about the powers that this prior leads to.
    """
    mean, half = float(fit.powers.mean()), fit.model.n_samples / 2
    # Errors are taken at equal powers. Its own error would make a chance low value look certain.
    equal = _information(fit.at(np.concatenate([np.full_like(fit.powers, mean), fit.noise])))
    precisions, basis = np.linalg.eigh(equal * (half * mean**2))
    variances = 1 / np.maximum(precisions, 1e-9) + _SPREADS[:, None]
    deviances = (((fit.powers / mean - 1) @ basis) ** 2 / variances + np.log(variances)).sum(axis=1)
    spread = _SPREADS[np.argmax(deviances <= deviances.min() + CLEAR_GAIN)]
    prior = _Prior(mean, 1 / (half * spread * mean**2), spread == _SPREADS[0])
    return prior, equal if prior.is_tied else _information(fit)


def _shrunk(fit: Likelihood, prior: _Prior, information: tk.Array) -> Likelihood:
    """Move the fitted powers to about their posterior mean."""
    units = np.sqrt(information.diagonal() + prior.stiffness)
    precision = information / units / units[:, None]
    np.fill_diagonal(precision, 1 + 1e-12)
    pull = np.linalg.solve(precision, prior.stiffness * (prior.mean - fit.powers) / units) / units
    powers = np.maximum(fit.powers + pull, np.clip(fit.powers, 1e-15 * prior.mean, prior.mean) / 2)
    return fit.at(np.concatenate([powers, fit.noise]))


def _information(point: Likelihood) -> tk.Array:
    size = point.model.n_sources
    return next(point.curvatures(np.arange(size), exact=False))[:size, :size]


def _best_swap(point: Likelihood, prior: _Prior) -> tk.Array | None:
    """Return the parameters after the swap that promises most, if any promises a gain."""
    model, leaving = point.model, point.active
    if model.is_late or not len(leaving):
        return None
    if len(leaving) > _MOST_LEAVING:
        received = point.powers[leaving] * point.moments[0, leaving]
        leaving = leaving[received.argsort()[:_MOST_LEAVING]]
    losses, expected, seen = _without_each(point, leaving)

    def per_source(values: tk.Array) -> tk.Array:
        total: tk.Array = values.sum(axis=0) if len(values) > 1 else values[0]
        return np.add.reduceat(total, model.starts, axis=1) if model.is_grouped else total

    # One scoring step from zero finds an entering power exactly; the prior then pulls on it.
    free = np.maximum(per_source(seen - expected), 0) / (per_source(expected**2) + TINY)
    everyone = np.arange(model.n_sources)
    near = prior.mean if prior.is_tied else model.per_row(free, everyone)
    information = per_source((expected / (1 + near * expected)) ** 2)
    powers = (information * free + prior.stiffness * prior.mean) / (information + prior.stiffness)
    each = model.per_row(powers, everyone)
    changes = per_source(np.log1p(each * expected) - each * seen / (1 + each * expected))
    changes += prior.cost(powers) + (losses - prior.cost(point.powers[leaving]))[:, None]
    changes[:, point.active] = np.inf

    row, entering = divmod(int(changes.argmin()), model.n_sources)
    params = point.params.copy()
    params[leaving[row]], params[entering] = 0, powers[row, entering]
    return params if changes[row, entering] < -0.1 / model.n_samples else None


def _without_each(point: Likelihood, leaving: tk.Indices) -> tuple[tk.Array, tk.Array, tk.Array]:
    """Remove each of `leaving` in turn. Return the rise in cost, diag(A) and diag(B).

    The last two have shape (bands, leaving, columns).
    """
    count = point.model.n_columns
    if point.model.is_grouped:
        rises, diagonals = [], []
        for source in leaving:
            rest = point.at(np.where(np.arange(len(point.params)) == source, 0, point.params))
            rises.append(rest.cost - point.cost)
            diagonals.append([_decoupled(point.model, W, V) for W, V in rest.white])
        expected, seen = np.array(diagonals).transpose(2, 1, 0, 3)
        return np.array(rises), expected, seen

    powers, losses, per_band = point.powers[leaving], np.zeros(len(leaving)), []
    for W, V in point.white:
        a, b = row_products(W, W), row_products(V, V)  # 1 − γa needs every digit.
        A, B = W[leaving].conj() @ W[:count].T, V[leaving].conj() @ V[:count].T
        left = np.maximum(1 - powers * a[leaving], 1e-15)
        boost = (powers / left)[:, None]  # Sherman and Morrison: Σ⁻¹ gains boost·zzᴴ.
        losses += np.log(left) + boost[:, 0] * b[leaving]
        freed = boost * real_product(A, A)
        seen = b[:count] + boost * (2 * real_product(A, B) + freed * b[leaving, None])
        per_band.append((a[:count] + freed, seen))
    expected, seen = np.array(per_band).swapaxes(0, 1)
    return losses, expected, seen


def _decoupled(model: Model, W: tk.Array, V: tk.Array) -> tk.Array:
    """Return diag(A) and diag(B) with each group rotated so that its columns act separately."""
    diagonals = np.empty((2, model.n_columns))
    for size in np.unique(model.sizes):
        rows = model.starts[model.sizes == size, None] + np.arange(size)
        expected, rotations = np.linalg.eigh(W[rows] @ W[rows].conj().mT)
        seen = np.linalg.norm(rotations.conj().mT @ V[rows], axis=-1) ** 2
        diagonals[:, rows] = np.maximum(expected, 0), seen
    return diagonals
