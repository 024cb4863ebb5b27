"""Find where a success rate crosses a target, by putting each trial where the crossing may be.

The rate at a setting u (the logarithm of the measurements, say) is modelled as

    p(u) = top · logistic((u − crossing) / width + logit(target / top)),

so that p(crossing) = target. The posterior of (crossing, width, top) is kept on a grid, as in
Watson and Pelli's QUEST, and trials go to the quantiles of the crossing. They soon gather around
it, so the shape of the curve far away hardly matters.
"""

from collections.abc import Sequence

import numpy as np

from sparsekit.core.arrays import Array

_CROSSINGS = 1500
_RULED_OUT = 30  # Crossings this far behind in log-likelihood are dropped, which saves time.
_WIDTHS = np.geomspace(0.005, 2, 20)
_LAPSES = np.array([0.002, 0.1, 0.5])  # How far `top` is from 1 towards the target.


class Locator:
    """A search along rungs that are ordered from the hardest to the easiest.

    Its answers are positions: of the first rung at which the target is met, or one past the last.
    """

    def __init__(self, rungs: Sequence[float], target: float) -> None:
        logs = np.log(rungs)
        self._settings = logs if logs[0] <= logs[-1] else -logs
        first, last = self._settings[[0, -1]]
        margin = 0.1 + 0.15 * (last - first)  # The crossing may lie outside of the rungs.
        self._crossings = np.linspace(first - margin, last + margin, _CROSSINGS)
        self._tops = 1 - _LAPSES * (1 - target)
        self._offsets = np.log(target / (self._tops - target))
        self._log_posterior = np.zeros((_CROSSINGS, len(_WIDTHS), len(_LAPSES)))

    def observe(self, position: int, successes: int, trials: int) -> None:
        """Learn from trials at one rung."""
        distances = (self._settings[position] - self._crossings)[:, None] / _WIDTHS
        logits = (distances[..., None] + self._offsets).astype(np.float32)  # Much quicker.
        # Even the hardest setting has the odd lucky success, which must not rule out a steep curve.
        rates = np.maximum(self._tops.astype(np.float32) / 2 * (1 + np.tanh(logits / 2)), 1e-4)
        self._log_posterior += successes * np.log(rates) + (trials - successes) * np.log1p(-rates)
        best = self._log_posterior.reshape(len(self._crossings), -1).max(axis=1)
        alive = (best > best.max() - _RULED_OUT).nonzero()[0]
        window = slice(alive[0], alive[-1] + 1)
        self._crossings, self._log_posterior = self._crossings[window], self._log_posterior[window]

    def quantiles(self, levels: Sequence[float] | Array) -> list[int]:
        """Return the positions below which the answer lies with these probabilities."""
        positions: list[int] = np.searchsorted(self._settings, self._crossing_at(levels)).tolist()
        return positions

    def propose(self, count: int) -> list[int]:
        """Return the positions for the next `count` trials."""
        crossings = self._crossing_at(np.linspace(0.025, 0.975, count))
        nearest = np.interp(crossings, self._settings, np.arange(len(self._settings))).round()
        positions: list[int] = nearest.astype(int).tolist()
        return positions

    def _crossing_at(self, levels: Sequence[float] | Array) -> Array:
        mass = np.exp(self._log_posterior - self._log_posterior.max()).sum(axis=(1, 2)).cumsum()
        return np.asarray(self._crossings[np.searchsorted(mass, np.multiply(levels, mass[-1]))])
