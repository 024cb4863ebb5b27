"""Improve a support of known size by exchanging one source at a time.

Maximum likelihood lets any number of weak sources soak up sampling error, which blurs the line
between the k-th source and the next. Here exactly k have power. Their powers get a Gaussian prior
whose mean and spread are estimated from the support: alike powers are tied together, which rules
out weak impostors, and unlike ones stay free.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance.dense import real_product, row_products
from sparsekit_builtin.solvers.joint.covariance.descent import watched_count
from sparsekit_builtin.solvers.joint.covariance.fitting import refitted
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.model import Model
from sparsekit_builtin.solvers.joint.covariance.point import TINY

_SPREADS = np.geomspace(0.03, 30, 22) ** 2  # Prior variances, in squared mean powers.
_TIED_UNLESS = 4.0  # The gain in deviance that a wider prior must bring.
_PROPOSALS = 6  # Swaps queued from each support.
_SLACK = 3.0  # The search passes through supports that are up to this many nats worse,
_PATIENCE = 4  # and through this many in a row.
_ROUNDS = 5
_ROUGHLY = 0.7  # In standard errors: the prior moves the powers by as much anyway.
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


def swapped(point: Likelihood, support: tk.Indices) -> Likelihood:
    """Return a fit on the best support of this size that a search by swaps finds."""
    model, size = point.model, len(support)
    watched = point.likeliest(watched_count(point))
    if len(watched) < model.n_sources:
        point, support = point.narrowed(watched), watched.searchsorted(support)
    point = _filled(refitted(point, support, _ROUGHLY), size)
    support, seen = point.active, {point.active.tobytes()}
    while len(point.active) and len(seen) <= _ROUNDS:
        fit = point.narrowed(support)
        prior, information = _fitted_prior(fit)
        point = _search(prior, _shrunk(fit, prior, information).widened(point.model, support))
        support = point.active
        # A better support can only narrow the prior, and lower a noise level that is free.
        if support.tobytes() in seen or (prior.is_tied and not model.free_noise):
            break
        seen.add(support.tobytes())
        if len(seen) <= _ROUNDS:
            point = refitted(point, support, _ROUGHLY)
    return point.widened(model, watched)


def settled(fit: Likelihood) -> Likelihood:
    """Swap sources while that raises the likelihood. On a grid, each slides to its best place."""
    while len(fit.active):
        change, params = next(_promising_swaps(fit, _FLAT), (0.0, fit.params))
        if change > -0.1 / fit.model.evidence:
            break
        moved = fit.at(params)
        moved = refitted(moved, moved.active)
        if moved.cost >= fit.cost:
            break
        fit = moved
    return fit


def _search(prior: _Prior, best: Likelihood) -> Likelihood:
    """Search best first, which also crosses the small rises that trap plain descent."""
    slack = 2 * _SLACK / best.model.evidence
    queue: list[tuple[float, int, tk.Array]] = []
    point, tickets, seen, fruitless = best, count(), {best.active.tobytes()}, 0
    while fruitless < _PATIENCE:
        for change, params in _promising_swaps(point, prior):
            key = params[: point.model.n_sources].nonzero()[0].tobytes()
            if key not in seen:
                seen.add(key)
                heappush(queue, (prior.total(point) + change, next(tickets), params))
        if not queue or queue[0][0] > prior.total(best) + slack:
            break
        point, fruitless = best.at(heappop(queue)[2]), fruitless + 1
        if prior.total(point) < prior.total(best):
            best, fruitless = point, 0
    return best


def _filled(fit: Likelihood, size: int) -> Likelihood:
    """Give the places of sources whose power fell to zero to those that most want to enter."""
    for _ in range(_ROUNDS):
        if len(fit.active) >= size:
            break
        if fit.violations[: fit.model.n_sources][fit.powers == 0].max() <= 0:
            break
        fit = refitted(fit, fit.likeliest(size))
    return fit


def _fitted_prior(fit: Likelihood) -> tuple[_Prior, tk.Array]:
    """Choose the prior by empirical Bayes: the narrowest that the fitted powers do not reject.

    Also return the Fisher information at about the powers that this prior leads to.
    """
    mean, half = float(fit.powers.mean()), fit.model.evidence / 2
    # Errors are taken at equal powers. Its own error would make a chance low value look certain.
    equal = _information(fit.at(np.concatenate([np.full_like(fit.powers, mean), fit.noise])))
    precisions, basis = np.linalg.eigh(equal * (half * mean**2))
    variances = 1 / np.maximum(precisions, 1e-9) + _SPREADS[:, None]
    deviances = (((fit.powers / mean - 1) @ basis) ** 2 / variances + np.log(variances)).sum(axis=1)
    spread = _SPREADS[np.argmax(deviances <= deviances.min() + _TIED_UNLESS)]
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


def _promising_swaps(point: Likelihood, prior: _Prior) -> Iterator[tuple[float, tk.Array]]:
    """Yield the change in cost and the new parameters of the best few swaps."""
    model, leaving = point.model, point.active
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

    for _ in range(min(_PROPOSALS, np.isfinite(changes).sum())):
        row, entering = divmod(int(changes.argmin()), model.n_sources)
        params = point.params.copy()
        params[leaving[row]], params[entering] = 0, powers[row, entering]
        yield changes[row, entering], params
        changes[row, entering] = np.inf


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
