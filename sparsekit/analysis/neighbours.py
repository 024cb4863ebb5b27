"""The posterior of every support that is one swap, addition or removal away from a given one.

Both models return a table of log posteriors, up to a constant in each row, and before the prior
on the size.
Row i is for the support without its i-th member, and the last row for the support itself. Each
column adds one choice to that, and the last column adds nothing.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sparsekit.core.arrays import Array, correlate, energy
from sparsekit.core.problem import Problem

_SHARPEST = 1e10  # Prior variance over noise variance. Beyond it, rounding decides.
_FAINTEST = 9.0  # With k unknown, a faint prior would let any column in for free.


def _log_likelihood(problem: Problem, misfit: Array, noise_variance: float | None) -> Array:
    """Return the Gaussian log likelihood, with an unknown noise level integrated out."""
    half_count = problem.n_snapshots * (1.0 if problem.is_complex else 0.5)
    if noise_variance is None:
        floor = energy(problem.y) / _SHARPEST**1.5
        return np.asarray(-half_count * problem.n_measurements * np.log(np.maximum(misfit, floor)))
    return np.asarray(misfit * (-half_count / problem.snapshots.shape[1] / noise_variance))


class AlphabetModel:
    """One vector with values from an alphabet. A choice is a column together with its value."""

    def __init__(self, problem: Problem) -> None:
        assert problem.alphabet is not None
        self._problem, self._alphabet = problem, problem.alphabet
        self.choices_each = len(self._alphabet)
        self._energies = np.outer(problem.column_norms, np.abs(self._alphabet)).ravel() ** 2
        self._slopes = lru_cache(maxsize=1024)(lambda j: correlate(problem.X, problem.X[:, j]))
        self._noise_variance = None
        if problem.noise_std is not None:
            self._noise_variance = max(problem.noise_std**2, 1 / _SHARPEST)

    def choices(self, support: Array, coef: Array) -> list[int]:
        """Return the choices that describe a solver's answer."""
        values = np.abs(coef[:, None] - self._alphabet).argmin(axis=1)
        return [int(choice) for choice in support * self.choices_each + values]

    def table(self, state: tuple[int, ...]) -> Array:
        """Return the log posteriors around `state`."""
        problem, d = self._problem, self._problem.n_features
        columns, picks = np.divmod(np.array(state, np.intp), self.choices_each)
        values = self._alphabet[picks]
        residual = problem.y - problem.X[:, columns] @ values
        slopes = np.tile(correlate(problem.X, residual), (len(state) + 1, 1))
        rss = np.full(len(slopes), energy(residual))
        rss[:-1] += self._energies[list(state)] + 2 * (values.conj() * slopes[0, columns]).real
        slopes[:-1] += np.reshape([self._slopes(j) for j in columns], (-1, d)) * values[:, None]
        misfit = np.repeat(rss[:, None], len(self._energies) + 1, axis=1)
        for pick, value in enumerate(self._alphabet):
            misfit[:, pick : -1 : self.choices_each] -= 2 * (np.conj(value) * slopes).real
        misfit[:, :-1] += self._energies
        table = _log_likelihood(problem, misfit, self._noise_variance)
        table[:, :-1] -= np.log(self.choices_each)
        return table

    def learn(self, states: list[tuple[int, ...]], weights: Array) -> None:
        """An alphabet leaves nothing to estimate."""


@dataclass(frozen=True)
class _Ridge:
    """The posterior of the coefficients on one support. The first axis is the band."""

    columns: Array
    covariance: Array
    """In units of the noise variance."""
    mean: Array
    misfit: float
    """RSS plus the prior's penalty."""
    log_volume: float
    """log det(I + ratio·AᴴA)."""


class SlabModel:
    """Gaussian coefficients of one variance, integrated out. A choice is a column or a group."""

    choices_each = 1

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._labels = np.arange(problem.n_features) if problem.groups is None else problem.groups
        X = problem.X.reshape(problem.n_bands, -1, problem.n_features)
        self._width = width = int(np.bincount(self._labels).max())
        if problem.groups is not None:  # Zero columns, which change nothing, even out the sizes.
            order = self._labels.argsort(kind="stable")
            labels = self._labels[order]
            places = labels * width + np.arange(len(order)) - np.searchsorted(labels, labels)
            padded = np.zeros((*X.shape[:2], problem.n_candidates * width), X.dtype)
            padded[:, :, places] = X[:, :, order]
            X = padded
        Y = problem.snapshots.reshape(problem.n_bands, X.shape[1], -1)
        if Y.shape[2] > Y.shape[1]:  # Only Y·Yᴴ matters.
            Y = np.linalg.qr(Y.conj().mT).R.conj().mT
        self._slopes = (Y.conj().mT @ X).conj().mT
        blocks = X.reshape(*X.shape[:2], -1, width)
        self._grams = np.einsum("bngi,bngj->bgij", blocks.conj(), blocks)
        self._gram_rows = lru_cache(maxsize=1024)(lambda g: blocks[:, :, g].conj().mT @ X)
        self._ratio = _FAINTEST
        self._noise_variance: float | None = None

    def choices(self, support: Array, coef: Array) -> list[int]:
        """Return the choices that describe a solver's answer, and start the prior from it."""
        state = sorted(set(self._labels[support].tolist()))
        self._ratio = _SHARPEST if len(support) < self._problem.n_measurements / 2 else 100.0
        self.learn([tuple(state)], np.ones(1))
        return state

    def learn(self, states: list[tuple[int, ...]], weights: Array) -> None:
        """Set the prior variance to what these supports imply (MacKay's fixed-point step)."""
        problem, n_vectors = self._problem, self._problem.snapshots.shape[1]
        power = determined = misfit = 0.0
        for state, weight in zip(states, weights / weights.sum(), strict=True):
            ridge = self._ridge(state)
            spread = np.trace(ridge.covariance, axis1=1, axis2=2).real.sum()
            determined += weight * (len(ridge.columns) * problem.n_bands - spread / self._ratio)
            power += weight * energy(ridge.mean) / n_vectors
            misfit += weight * (ridge.misfit - energy(ridge.mean) / self._ratio) / n_vectors
        variance = power / determined if determined > 1e-9 else 0.0
        noise = misfit / max(problem.n_measurements - determined, 1)
        if problem.noise_std is not None:
            noise = problem.noise_std**2
        noise = max(noise, (variance or 1) / _SHARPEST)
        self._noise_variance = None if problem.noise_std is None else noise
        faintest = (_FAINTEST if problem.k is None else 1) / np.sqrt(problem.n_snapshots)
        self._ratio = max(variance / noise, faintest)

    def _rows(self, state: tuple[int, ...]) -> Array:
        rows = [self._gram_rows(choice) for choice in state]
        return np.concatenate(rows, axis=1) if rows else self._slopes.mT[:, :0]

    def _ridge(self, state: tuple[int, ...]) -> _Ridge:
        columns = np.add.outer(np.array(state, np.intp) * self._width, np.arange(self._width))
        columns = columns.ravel()
        system = self._rows(state)[:, :, columns] + np.eye(len(columns)) / self._ratio
        covariance, slopes = np.linalg.inv(system), self._slopes[:, columns]
        mean = np.linalg.solve(system, slopes)  # The inverse would lose the digits of a tiny RSS.
        misfit = energy(self._problem.y) - np.vdot(mean, slopes).real
        log_volume = np.linalg.slogdet(system * self._ratio)[1].sum()
        return _Ridge(columns, covariance, mean, float(misfit), float(log_volume))

    def table(self, state: tuple[int, ...]) -> Array:
        """Return the log posteriors around `state`. Axes: band, member left out, choice, block."""
        problem, ridge, rows = self._problem, self._ridge(state), self._rows(state)
        (n_bands, n_choices, width, _), k = self._grams.shape, len(state)
        shares = ridge.covariance @ rows
        rows, shares = (each.reshape(n_bands, -1, n_choices, width) for each in (rows, shares))
        # What each choice has outside the support, and its correlation with the residual.
        room = self._grams - np.einsum("bsgi,bsgj->bgij", rows.conj(), shares)
        slopes = self._slopes - rows.reshape(n_bands, -1, n_choices * width).conj().mT @ ridge.mean

        # Leaving a member out frees directions: the choices have `along` there, and y `freed`.
        blocks = ridge.covariance.reshape(n_bands, k, width, k, width)
        roots = np.linalg.cholesky(np.einsum("bkikj->bkij", blocks))
        unmix = np.zeros((n_bands, k + 1, width, width), roots.dtype)
        unmix[:, :k] = np.linalg.inv(roots)
        freed = _times(unmix, _by_member(ridge.mean, k, width))
        along = _times(unmix, _by_member(shares.reshape(n_bands, -1, n_choices * width), k, width))
        cross = freed.reshape(n_bands, (k + 1) * width, -1) @ slopes.conj().mT
        along, cross = (
            each.reshape(n_bands, k + 1, width, n_choices, width).swapaxes(2, 3)
            for each in (along, cross)
        )
        slopes = slopes.reshape(n_bands, n_choices, width, -1)
        cross = cross + _times((freed @ freed.conj().mT)[:, :, None] / 2, along)
        pull = _times(along.conj().mT, cross)
        pull = pull + pull.conj().mT + (slopes @ slopes.conj().mT)[:, None]
        room = _times(along.conj().mT, along) + (room + np.eye(width) / self._ratio)[:, None]

        misfit, volume = np.zeros((2, k + 1, n_choices + 1))
        if width == 1:
            room = np.maximum(room[..., 0, 0].real, 1 / self._ratio)
            misfit[:, :-1] -= (pull[..., 0, 0].real / room).sum(axis=0)
            volume[:, :-1] = np.log(room * self._ratio).sum(axis=0)
        else:
            misfit[:, :-1] -= np.einsum("bkgii->kg", np.linalg.solve(room, pull)).real
            volume[:, :-1] = np.linalg.slogdet(room * self._ratio)[1].sum(axis=0)
        misfit += ridge.misfit + (np.abs(freed) ** 2).sum(axis=(0, 2, 3))[:, None]
        diagonals = np.einsum("bkii->bki", roots).real
        volume[:k] += np.log(diagonals**2 / self._ratio).sum(axis=(0, 2))[:, None]

        table = _log_likelihood(problem, misfit, self._noise_variance)
        table -= (
            problem.n_snapshots * (1 if problem.is_complex else 0.5) * (volume + ridge.log_volume)
        )
        if problem.sign and width == 1 and not problem.is_joint:
            slope = slopes[0, :, 0, 0] + along[0, :, :, 0, 0].conj() * freed[0, :, 0]
            table[:, :-1] += self._log_odds_of_sign(slope.real / np.sqrt(room[0]), misfit[:, :-1])
        return table

    def _log_odds_of_sign(self, strength: Array, misfit: Array) -> Array:
        """Halve the prior for the entering coefficient, taking the others' signs as settled."""
        from scipy.special import log_ndtr

        problem = self._problem
        noise = self._noise_variance or np.maximum(misfit, 1 / _SHARPEST) / problem.n_measurements
        return np.asarray(np.log(2) + log_ndtr(problem.sign * strength / np.sqrt(noise)))


def _by_member(values: Array, k: int, width: int) -> Array:
    """Split the rows by member, and add a member of zeros for the row that leaves none out."""
    split = np.zeros((len(values), k + 1, width, values.shape[2]), values.dtype)
    split[:, :k] = values.reshape(len(values), k, width, values.shape[2])
    return split


def _times(a: Array, b: Array) -> Array:
    """Multiply stacks of matrices; `@` is slow when they are 1×1."""
    return np.asarray(a * b if a.shape[-1] == 1 else a @ b)
