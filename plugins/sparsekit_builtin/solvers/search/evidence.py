"""When a fit is so clearly right that further search would be wasted."""

import math
from collections.abc import Callable

import numpy as np

import sparsekit as sk

_MARGIN = 4.0  # The log of the odds by which each test must be passed.
_PROBES = 16
_SMALL_SHARE = 0.02
_RIDGE = 1e-12


def is_decisive(
    problem: sk.Problem, fit: sk.Fit, rivals_of: Callable[[sk.Fit], tuple[sk.Indices, float]]
) -> bool:
    """Say whether every part of the support is needed, and nothing is missing or in doubt.

    `rivals_of` gives the likeliest replacements, and the least rise in RSS from any swap.
    """
    size = len(fit.support)
    labels = fit.support if problem.groups is None else problem.groups[fit.support]
    members = np.unique(labels, return_inverse=True)[1]
    if not size or problem.n_measurements - size < 2 or members.max() + 1 < (problem.k or 0):
        return False
    if problem.noise_std and not sk.is_noise(problem, size, fit.rss):
        return False
    free = _FreeFit(problem, fit)
    explained = free.explained_by_weakest(members)
    if not free.beats_luck(*explained) or free.has_structure_left():
        return False
    if problem.groups is not None:  # None is missing if little is left beside the weakest.
        return bool(problem.noise_std or free.rss < _SMALL_SHARE * explained[0][0])
    rivals, least_loss = rivals_of(fit)
    chance = math.log(problem.n_features) + _MARGIN
    return free.nats(least_loss) > _MARGIN and free.nats(free.best_gain(rivals)) < chance


class _FreeFit:
    """Least squares on a support, with no constraint on the amplitudes."""

    def __init__(self, problem: sk.Problem, fit: sk.Fit) -> None:
        self._problem, self._support = problem, fit.support
        A = self._columns = fit.columns / problem.column_norms[fit.support]
        self._gram = A.conj().T @ A + _RIDGE * np.eye(A.shape[1])
        self._slopes, self._inverse = sk.correlate(A, problem.y), np.linalg.inv(self._gram)
        self._residual = problem.y - A @ (self._inverse @ self._slopes)
        self._half = 1.0 if problem.is_complex else 0.5
        self._spare = problem.n_measurements - A.shape[1]
        self.rss = max(sk.energy(self._residual), sk.EXACT**2 * sk.energy(problem.y))

    def nats(self, change: float) -> float:
        """Return the log-likelihood that a small change in RSS is worth."""
        return float(self._half * self._spare * change / self.rss)

    def explained_by_weakest(self, members: sk.Indices) -> tuple[sk.Array, sk.Indices]:
        """Return the rise in RSS without the weakest 1, 2, ... members, and how many columns."""
        from scipy.linalg import get_lapack_funcs

        losses = np.abs(self._inverse @ self._slopes) ** 2 / np.abs(self._inverse.diagonal())
        order = np.lexsort((members, -np.bincount(members, losses)[members]))
        cholesky, solve = get_lapack_funcs(("potrf", "trtrs"), [self._gram])
        factor, failed = cholesky(self._gram[np.ix_(order, order)], lower=1)
        parts = (
            0 * losses if failed else np.abs(solve(factor, self._slopes[order], lower=1)[0]) ** 2
        )
        columns = np.flatnonzero(np.diff(members[order][::-1], append=-1)) + 1
        return np.cumsum(parts[::-1])[columns - 1], columns

    def beats_luck(self, explained: sk.Array, columns: sk.Indices) -> bool:
        """Say whether each m weakest members explain more than the luckiest m absent ones would."""
        m = np.arange(1, len(explained) + 1)
        luck = np.cumsum(np.log1p((self._problem.n_candidates - len(m)) / m))
        luck += 2 * (columns - m)  # A group also gains by chance from each further column.
        earned = self._half * self._spare * np.log1p(explained / self.rss)
        return bool((earned > luck + _MARGIN).all())

    def has_structure_left(self) -> bool:
        """Say whether a few arbitrary columns together explain more of the residual than of noise.

        On a coherent design a wrong support leaves such a residual, though no one column helps.
        """
        count, d = min(_PROBES, self._spare // 3), self._problem.n_features
        probes = np.setdiff1d(np.arange(count) * d // max(count, 1), self._support)
        B = self._outside(probes)
        ridge = _RIDGE * np.eye(len(probes))
        pulls = sk.correlate(B, self._residual)
        gain = float(np.vdot(pulls, np.linalg.solve(B.conj().T @ B + ridge, pulls)).real)
        expected = self._half * len(probes)
        return self.nats(gain) > expected + _MARGIN * math.sqrt(expected)

    def best_gain(self, candidates: sk.Indices) -> float:
        """Return the largest fall in RSS from adding one of `candidates`."""
        B = self._outside(candidates)
        pulls = sk.correlate(B, self._residual)
        if self._problem.amplitude_kind == "nonnegative":
            pulls = np.maximum(pulls, 0)
        return float((np.abs(pulls) ** 2 / (sk.column_norms(B) ** 2 + _RIDGE)).max(initial=0))

    def _outside(self, columns: sk.Indices) -> sk.Array:
        """Return the part of these unit columns that the support does not span."""
        B = self._problem.X.take(columns, axis=1) / self._problem.column_norms[columns]
        return np.asarray(B - self._columns @ (self._inverse @ sk.correlate(self._columns, B)))
