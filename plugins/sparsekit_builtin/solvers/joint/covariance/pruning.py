"""Decide how many sources there are, by likelihood-ratio tests.

With finitely many snapshots, γ > 0 is never the true support: about half of the absent sources
would improve the fit a little.
"""

import numpy as np
from scipy.special import ndtri

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance.descent import watched_count
from sparsekit_builtin.solvers.joint.covariance.fitting import refitted, with_noise
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.swaps import settled


def hurdle(false_alarm: float, n_left: tk.Array | int, n_samples: float) -> tk.Array:
    """Return the fall in cost that chance gives the best of `n_left` sources at this rate."""
    return np.asarray(ndtri(false_alarm / n_left) ** 2 / n_samples)


class Significance:
    """What sources must gain, given a fit that shows how far the data miss the model.

    Each must pass its own test. But many equal sources pass for noise until most are in, and
    together would not repay so high a price. So supports that are far apart are compared with
    hurdles that fall as sources are added, as in Benjamini and Hochberg's rule.

    Attributes:
        hurdles: The fall in cost that the first, second, ... source must bring.
    """

    def __init__(self, point: Likelihood, false_alarm: float, n_candidates: int) -> None:
        n_samples = point.model.n_samples / point.dispersion
        counts = np.arange(1, n_candidates + 1)
        self.hurdles = hurdle(false_alarm, counts[::-1], n_samples)
        self._falling = hurdle(false_alarm, n_candidates / counts, n_samples)

    def criterion(self, fit: Likelihood) -> float:
        """Return the cost by which supports are compared."""
        return fit.cost + float(self._falling[: len(fit.active)].sum())

    def pruned(self, point: Likelihood) -> Likelihood:
        """Return the likeliest fit on the active sources in which each passes its test."""
        whole, watched = point.model, point.likeliest(watched_count(point))
        slides = not whole.is_grouped and whole.is_fine_grid(point.active)
        # An overfit that leaves no noise makes all of its sources look needed, so this goes on
        # to the empty support.
        best = _thinned(point.narrowed(watched), self._falling, slides, to_the_end=True)
        # The noise is held, or each source that joined it would make the next one fail.
        passed = _thinned(with_noise(best, best.noise), self.hurdles, slides, to_the_end=False)
        if len(passed.active) < len(best.active):
            best = refitted(best.at(passed.params), passed.active)
        if whole.is_late and len(best.active):  # Test the rest at once, without refitting.
            losses, params = _losses(best), best.params.copy()
            params[best.active[losses < self.hurdles[len(losses) - 1]]] = 0
            best = best.at(params)
        return best.widened(whole, watched)


def _thinned(point: Likelihood, hurdles: tk.Array, slides: bool, to_the_end: bool) -> Likelihood:
    """Drop the weakest sources, in growing strides once none is in doubt. Return the best fit."""

    def criterion(fit: Likelihood) -> float:
        return fit.cost + float(hurdles[: len(fit.active)].sum())

    best, stride = point, 1
    while len(point.active) and not point.model.is_late:
        losses = _losses(point)
        doubtful = int((losses < hurdles[len(losses) - 1]).sum())
        leaving = max(1, doubtful // 2) if doubtful else min(stride, (len(losses) + 1) // 2)
        point = refitted(point, np.sort(point.active[losses.argsort()[leaving:]]))
        if slides:  # A neighbour may have to move to take over from a dropped source.
            point = settled(point)
        stride *= 1 if doubtful else 4
        if criterion(point) < criterion(best):
            best, stride = point, 1
        elif not (to_the_end or doubtful):
            break
    return best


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
