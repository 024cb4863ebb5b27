"""Gibbs sampling for groups, snapshots and bands: Gaussian coefficients of one learnt variance.

This is the model of `cov-ml`. Unlike a g-prior, it also holds for more columns than rows.
"""

import numpy as np

from sparsekit.analysis.posterior import slab_kernel
from sparsekit.analysis.posterior.gibbs import EMPTY, FAINTEST, SHARPEST, Likelihood, Sweep
from sparsekit.core.arrays import Array, Indices, energy
from sparsekit.core.model.criterion import candidates_of
from sparsekit.core.problem import Problem
from sparsekit.core.solving.selection import columns_of


class SlabSampler:
    """A slot holds a column or a group, whose coefficients are integrated out."""

    is_compiled = True

    def __init__(self, problem: Problem, empty_odds: Array) -> None:
        self._problem, self._empty_odds = problem, empty_odds
        self._labels, self.n_choices = candidates_of(problem), problem.n_candidates
        self._widths = widths = np.bincount(self._labels)
        self._layers = layers = slab_kernel.Layers.of(widths)
        self._X = problem.matrix.dense().reshape(problem.n_bands, -1, problem.n_features)
        self._Y = Y = problem.snapshots.reshape(problem.n_bands, self._X.shape[1], -1)
        if Y.shape[2] > Y.shape[1]:  # Only Y·Yᴴ matters.
            self._Y = Y = np.linalg.qr(Y.conj().mT).R.conj().mT
        order = self._labels.argsort(kind="stable")
        layer = np.arange(len(order)) - (widths.cumsum() - widths).repeat(widths)
        X = self._X[..., order[np.lexsort((layers.ranks.repeat(widths), layer))]]
        self._gram = X.conj().mT @ np.concatenate([X, Y], axis=2)
        self._slopes = self._gram[..., X.shape[2] :].mT
        entries = [
            self._gram[:, left + np.arange(count), right + np.arange(count)]
            for a, (left, count) in enumerate(zip(layers.starts, layers.counts, strict=True))
            for right in layers.starts[: a + 1]
        ]
        self._room = np.concatenate(entries, axis=1)
        costs = widths * (5 + widths * Y.shape[2] / 2 + (widths - 1) ** 2 / 6)
        self.cost_per_candidate = problem.n_bands * float(costs.mean())
        self.ratio = SHARPEST
        """The prior variance, in noise variances."""

    def choices(self, support: Array, coef: Array) -> Array:
        """Return the slot contents that describe a solver's answer, and fit the prior to it."""
        chosen = np.unique(self._labels[support])
        if 2 * len(support) * self._problem.n_bands > self._problem.n_measurements:
            self.ratio = 100.0  # Least squares is erratic on so many columns.
        self.learn(chosen[None])
        return chosen

    def learn(self, supports: Array) -> None:
        """Set the prior variance to what these supports imply (MacKay's fixed-point step)."""
        problem, n_vectors = self._problem, self._problem.snapshots.shape[1]
        power = determined = rss = 0.0
        for slots in supports:
            A = self._X[..., columns_of(problem, slots[slots != EMPTY])]
            system = A.conj().mT @ A + np.eye(A.shape[2]) / self.ratio
            mean = np.linalg.solve(system, A.conj().mT @ self._Y)
            spread = np.einsum("bii->", np.linalg.inv(system)).real / self.ratio
            determined += (len(A) * A.shape[2] - spread) / len(supports)
            power += energy(mean) / n_vectors / len(supports)
            rss += energy(self._Y - A @ mean) / n_vectors / len(supports)
        variance = power / determined if determined > 1e-9 else 0.0
        noise = rss / max(problem.n_measurements - determined, 1)
        if problem.noise_std is not None:
            noise = problem.noise_std**2
        noise = max(noise, (variance or 1) / SHARPEST)
        faintest = (FAINTEST if problem.k is None else 1) / problem.n_snapshots**0.5
        self.ratio = float(max(variance / noise, faintest))
        self._model = slab_kernel.Model(
            self._gram,
            self._layers,
            Likelihood.of(problem, None if problem.noise_std is None else float(noise)),
            ridge=1 / self.ratio,
            volume_weight=problem.n_snapshots * (1.0 if problem.is_complex else 0.5),
            empty_odds=self._empty_odds,
        )

    def start(self, slots: Array) -> None:
        n_places = int(np.sort(self._widths)[-slots.shape[1] :].sum())
        self._state = self._empty(len(slots), n_places, n_places)
        self._trials = self._empty(len(slots), int(self._widths.max()), n_places)
        slab_kernel.fill(self._model, self._state, slots)

    def _empty(self, n_replicas: int, n_rows: int, n_places: int) -> slab_kernel.Replica:
        n_bands, _, n_data = self._gram.shape
        table = np.zeros((n_bands, n_rows, n_data + n_places), self._gram.dtype)
        totals, unused = np.array([energy(self._Y), 0.0]), np.full(n_rows, EMPTY)
        one = table, self._room, self._slopes, totals, unused, unused
        return slab_kernel.Replica(*(np.array([each] * n_replicas) for each in one))

    def sweep(self, sweep: Sweep, replicas: Indices) -> None:
        slab_kernel.sweep(self._model, self._state, self._trials, sweep, replicas)
