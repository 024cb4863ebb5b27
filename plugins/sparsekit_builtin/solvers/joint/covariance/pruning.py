"""Decide how many sources there are, by likelihood-ratio tests.

With finitely many snapshots, γ > 0 is never the true support: about half of the absent sources
would improve the fit a little.
"""

import numpy as np
from scipy.special import ndtri

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance.descent import watched_count
from sparsekit_builtin.solvers.joint.covariance.fitting import refitted
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.swaps import settled


def hurdle(false_alarm: float, n_left: tk.Indices | int, evidence: float) -> tk.Array:
    """Return the fall in cost that chance gives the best of `n_left` sources at this rate."""
    return np.asarray(ndtri(false_alarm / n_left) ** 2 / evidence)


def hurdles_at(point: Likelihood, false_alarm: float, n_candidates: int) -> tk.Array:
    """Return the fall in cost that the first, second, ... source must bring, given a full fit."""
    n_left = np.arange(n_candidates, 0, -1)
    return hurdle(false_alarm, n_left, point.model.evidence) * point.dispersion


def pruned(point: Likelihood, hurdles: tk.Array) -> Likelihood:
    """Return the fit on the sources that each raise the likelihood by more than chance would."""
    whole, watched = point.model, point.likeliest(watched_count(point))
    is_fine_grid = not whole.is_grouped and whole.is_fine_grid(point.active)
    point = point.narrowed(watched)
    charges = np.concatenate([[0], hurdles.cumsum()])

    def criterion(fit: Likelihood) -> float:
        return fit.cost + float(charges[len(fit.active)])

    # Go all the way down, in growing strides: where the noise is unknown, an overfit that leaves
    # none of it makes every one of its sources look needed.
    best, stride = point, 1
    while len(point.active) and not whole.is_late:
        losses = _losses(point)
        doubtful = int((losses < hurdles[len(losses) - 1]).sum())
        leaving = max(1, doubtful // 2) if doubtful else min(stride, (len(losses) + 1) // 2)
        point = refitted(point, np.sort(point.active[losses.argsort()[leaving:]]))
        if is_fine_grid:  # A neighbour may have to move to take over from a dropped source.
            point = settled(point)
        stride *= 1 if doubtful else 4
        if criterion(point) < criterion(best):
            best, stride = point, 1
    if whole.is_late and len(best.active):  # Test the rest at once, without refitting.
        losses, params = _losses(best), best.params.copy()
        params[best.active[losses < hurdles[len(losses) - 1]]] = 0
        best = best.at(params)
    return best.widened(whole, watched)


def _losses(point: Likelihood) -> tk.Array:
    """Estimate the rise in cost when each active source is dropped and the others refitted."""
    model, count = point.model, len(point.active)
    information = next(point.curvatures(point.active, exact=False))
    units = np.sqrt(information.diagonal())
    correlation = information / units / units[:, None] + 1e-9 * np.eye(len(units))
    errors = (np.sqrt(np.abs(np.linalg.inv(correlation).diagonal())) / units)[:count]
    # Wald's statistic levels off for a strong source; this is exact for one that stands alone.
    dimensions = model.sizes[point.active] * len(model.bands)
    share = np.minimum(point.powers[point.active] / errors / np.sqrt(dimensions), 1 - 1e-15)
    losses: tk.Array = dimensions * (np.log1p(-share) + share / (1 - share))
    return losses
