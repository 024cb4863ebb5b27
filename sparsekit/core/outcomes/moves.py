"""What adding, dropping and swapping would gain, by the quadratic approximation around a fit.

With C the fit's covariance, a column x with slope g has v = C·AᵀWx, the free curvature
s = xᵀWx + 1/τ² − xᵀWA·v, and the gain g²/s: the score test. Dropping column j costs θ_j²/C_jj,
and adds v_j·θ_j/C_jj to g and v_j²/C_jj to s.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, Indices, groups_by_width
from sparsekit.core.matrix.base import in_blocks
from sparsekit.core.model.prior import ABOUT_AS_LIKELY
from sparsekit.core.outcomes.outcome import Outcome, OutcomeFit
from sparsekit.core.problem import NO_COLUMNS

_POOL = 32  # Candidates that are scored exactly, beyond those asked for.
_EXACTLY_SCORED = 2**15  # Entries of X that cost less to score than the calls do.
_RIVALS = 5  # Candidates for the place of each chosen column that are scored exactly.


class _Scored(NamedTuple):
    pool: Indices
    weighted: Array
    """√W times its columns."""
    cross: Array
    """AᵀWx."""
    shifts: Array
    """v."""
    slopes: Array
    curvatures: Array
    """s."""


class Moves:
    """The neighbours of one fit. Only a pool of promising columns is taken out of the matrix."""

    def __init__(self, outcome: Outcome, fit: OutcomeFit) -> None:
        self.outcome, self.fit = outcome, fit
        self._groups, self._sign = outcome.problem.groups, outcome.problem.sign

    @cached_property
    def slopes(self) -> Array:
        """The slope of the log-likelihood along each column that may enter, and otherwise 0."""
        slopes = self._all_slopes.clip(0) if self._sign else self._all_slopes.copy()
        slopes[self.fit.support] = 0
        return slopes

    @cached_property
    def _all_slopes(self) -> Array:
        return self.outcome.matrix.correlate(self.fit.mode.slopes)

    def additions(self, count: int, *, rivals: bool = False) -> list[tuple[float, Indices]]:
        """Return the gain and the columns of up to `count` candidates, best first.

        Each is chosen given the ones before it, unless they are `rivals` for one place.
        """
        if self._groups is not None:
            return self._best_groups(self._groups, count)
        pool, weighted, cross, shifts, slopes, curvatures = self._scored(
            _largest(np.abs(self.slopes), 2 * count + _POOL)
        )
        chosen, factor = list[tuple[float, Indices]](), np.zeros((count, len(pool)))
        for step in range(min(count, len(pool))):
            gains = self._gains(slopes, curvatures)
            if gains[best := gains.argmax()] <= 0:
                break
            chosen.append((float(gains[best]), pool[best : best + 1]))
            if not rivals and step + 1 < count:
                overlaps = weighted[:, best] @ weighted - cross[:, best] @ shifts
                factor[step] = (overlaps - factor[:, best] @ factor) / curvatures[best] ** 0.5
                slopes = slopes - factor[step] * slopes[best] / curvatures[best] ** 0.5
                curvatures = np.maximum(curvatures - factor[step] ** 2, 1 / self.fit.variance)
            curvatures[best] = np.inf
        return chosen

    @cached_property
    def removals(self) -> list[tuple[float, Indices]]:
        """The cost of dropping each member, and its places in the support, cheapest first."""
        fit, costs = self.fit, list[tuple[float, Indices]]()
        if self._groups is None:
            return [(fit.drop_costs[j], np.array([j])) for j in fit.drop_costs.argsort()]
        labels = self._groups[fit.support]
        for places in (np.flatnonzero(labels == each) for each in np.unique(labels)):
            block = fit.covariance[np.ix_(*[places + fit.n_covariates] * 2)]
            costs.append(
                (float(fit.coef[places] @ np.linalg.solve(block, fit.coef[places])), places)
            )
        return sorted(costs, key=lambda each: each[0])

    def weakest(self, count: int) -> Indices:
        """Return the places of `count` members, each the cheapest once those before have gone."""
        if self._groups is not None or count == 1:
            return np.concatenate([places for _, places in self.removals[:count]])
        first = self.fit.n_covariates
        coef, covariance = self.fit.coef.copy(), self.fit.covariance[first:, first:].copy()
        left, places = np.ones(len(coef), bool), []
        for _ in range(count):
            costs = coef[left] ** 2 / covariance.diagonal()[left]
            places.append(j := left.nonzero()[0][costs.argmin()])
            along, left[j] = covariance[j] / covariance[j, j], False
            coef -= along * coef[j]
            covariance -= np.outer(along, covariance[j])
        return np.array(places, np.intp)

    @cached_property
    def swaps(self) -> list[tuple[float, int, int]]:
        """The rise, place and new column of the single swaps that are about as likely, or more."""
        fit, matrix = self.fit, self.outcome.matrix
        if self._groups is not None or not len(fit.support):
            return []
        first, pools = fit.n_covariates, [NO_COLUMNS]
        spreads = fit.covariance.diagonal()[first:]
        for places in in_blocks(np.arange(len(spreads)), max(matrix.shape)):
            lost = fit.covariance[:, first + places] * (fit.coef / spreads)[places]
            slopes = matrix.correlate(fit.design @ lost * fit.mode.curvatures[:, None]).T
            slopes += self._all_slopes
            slopes[:, fit.support] = 0
            pools += [_largest(each if self._sign else np.abs(each), _RIVALS) for each in slopes]
        found = []
        for pool in in_blocks(np.unique(np.concatenate(pools)), matrix.shape[0]):
            scored = self._scored(pool)
            shifts = scored.shifts[first:]
            rises = fit.drop_costs[:, None] - self._gains(
                scored.slopes + shifts * (fit.coef / spreads)[:, None],
                scored.curvatures + shifts**2 / spreads[:, None],
            )
            for place, j in zip(*np.nonzero(rises < ABOUT_AS_LIKELY), strict=True):
                found.append((float(rises[place, j]), int(place), int(pool[j])))
        return sorted(found)

    def evidence_gains(self) -> Array:
        """Return the fall in `Outcome.evidence` from adding each candidate."""
        fit, (n, d) = self.fit, self.outcome.matrix.shape
        if self._groups is not None:
            gains, volumes = self._group_gains(self._scored(np.arange(d)), self._groups)
            return np.asarray(gains - volumes)
        # Faint columns all have about the same curvature, so on a wide X theirs is not worked out.
        curvatures = np.full(d, 1 / fit.least_variance + 1 / fit.variance)
        pool = _largest(np.abs(self._all_slopes), max(4 * _POOL, _EXACTLY_SCORED // n))
        curvatures[pool] = self._scored(pool).curvatures
        gains = self._gains(self._all_slopes, curvatures) - np.log(curvatures * fit.variance)
        return np.asarray(gains)

    def _gains(self, slopes: Array, curvatures: Array) -> Array:
        return np.asarray((np.maximum(slopes, 0) if self._sign else slopes) ** 2 / curvatures)

    def _scored(self, pool: Indices) -> _Scored:
        fit = self.fit
        roots = np.sqrt(fit.mode.curvatures)[:, None]
        weighted = self.outcome.matrix.columns(pool) * roots
        cross = (fit.design * roots).T @ weighted
        shifts = fit.covariance @ cross
        free = np.vecdot(weighted.T, weighted.T) - np.vecdot(cross.T, shifts.T)
        curvatures = np.maximum(free, 0) + 1 / fit.variance
        return _Scored(pool, weighted, cross, shifts, self._all_slopes[pool], curvatures)

    def _best_groups(self, groups: Indices, count: int) -> list[tuple[float, Indices]]:
        strengths = np.bincount(groups, self.slopes**2) / np.sqrt(np.bincount(groups))
        scored = self._scored(np.isin(groups, _largest(strengths, count + _POOL)).nonzero()[0])
        labels = np.unique(groups[scored.pool], return_inverse=True)[1]
        gains = self._group_gains(scored, labels)[0]
        best = np.argsort(-gains, kind="stable")[:count]
        return [(float(gains[each]), scored.pool[labels == each]) for each in best]

    def _group_gains(self, scored: _Scored, labels: Indices) -> tuple[Array, Array]:
        """Return each group's joint gain, and the log det of its free curvature times τ²."""
        (gains, volumes), variance = np.empty((2, labels.max(initial=-1) + 1)), self.fit.variance
        for alike, places in groups_by_width(labels):
            weighted, slopes = scored.weighted.T[places], self.slopes[scored.pool[places]]
            free = weighted @ weighted.mT - scored.cross.T[places] @ scored.shifts.T[places].mT
            free += np.eye(places.shape[1]) / variance
            gains[alike] = np.vecdot(slopes, np.linalg.solve(free, slopes[..., None])[..., 0])
            volumes[alike] = np.linalg.slogdet(free * variance)[1]
        return gains, volumes


def _largest(values: Array, count: int) -> Indices:
    """Return the sorted places of the largest values that are above 0."""
    places = np.arange(len(values))
    if count < len(values):
        places = np.sort(np.argpartition(values, -count)[-count:])
    return places[values[places] > 0]
