"""Gibbs sampling for groups, snapshots and bands: Gaussian coefficients of one learnt variance.

This is the model of `cov-ml`. Unlike a g-prior, it also holds for more columns than rows.
"""

import numpy as np

from sparsekit.analysis.posterior import slab_kernel
from sparsekit.analysis.posterior.gibbs import EMPTY, FAINTEST, SHARPEST, Likelihood, Sweep
from sparsekit.core.arrays import Array, Indices, energy
from sparsekit.core.model.criterion import candidates_of
from sparsekit.core.problem import Problem


class SlabSampler:
    """A slot holds a column or a group, whose coefficients are integrated out."""

    is_compiled = True

    def __init__(self, problem: Problem, empty_odds: Array) -> None:
        self._problem, self._empty_odds = problem, empty_odds
        self._labels = candidates_of(problem)
        self.n_choices = count = problem.n_candidates
        self._width = width = int((sizes := np.bincount(self._labels)).max())
        X = problem.matrix.dense().reshape(problem.n_bands, -1, problem.n_features)
        Y = problem.snapshots.reshape(problem.n_bands, X.shape[1], -1)
        if Y.shape[2] > Y.shape[1]:  # Only Y·Yᴴ matters.
            Y = np.linalg.qr(Y.conj().mT).R.conj().mT
        # Zero columns, which change nothing, give all groups the same width.
        order, within = self._labels.argsort(kind="stable"), np.empty_like(self._labels)
        within[order] = np.arange(len(order)) - (sizes.cumsum() - sizes).repeat(sizes)
        data = np.zeros((*X.shape[:2], width * count + Y.shape[2]), X.dtype)
        data[:, :, within * count + self._labels] = X
        data[:, :, width * count :] = self._Y = Y
        self._gram = data[:, :, : width * count].conj().mT @ data
        self._blocks = data[:, :, : width * count].reshape(*X.shape[:2], width, count)
        self._room = np.einsum("bnig,bnjg->bijg", self._blocks.conj(), self._blocks)
        self._slopes = (Y.conj().mT @ data[:, :, : width * count]).conj()
        self.cost_per_candidate = problem.n_bands * width * (5 + width * Y.shape[2] / 2)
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
            A = np.concatenate(self._blocks[..., slots[slots != EMPTY]].transpose(2, 0, 1, 3), 2)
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
            Likelihood.of(problem, None if problem.noise_std is None else float(noise)),
            ridge=1 / self.ratio,
            volume_weight=problem.n_snapshots * (1.0 if problem.is_complex else 0.5),
            empty_odds=self._empty_odds,
        )

    def start(self, slots: Array) -> None:
        n_rows = slots.shape[1] * self._width
        self._state = self._empty(len(slots), n_rows, n_rows)
        self._trials = [self._empty(1, self._width, n_rows) for _ in slots]
        slab_kernel.fill(self._model, self._gram, self._state, slots)

    def _empty(self, n_replicas: int, n_rows: int, n_places: int) -> slab_kernel.Replicas:
        n_bands, _, n_data = self._gram.shape
        return slab_kernel.Replicas(
            np.zeros((n_replicas, n_bands, n_rows, n_data + n_places), self._room.dtype),
            np.repeat(self._room[None], n_replicas, axis=0).copy(),
            np.repeat(self._slopes[None], n_replicas, axis=0).copy(),
            np.tile([energy(self._Y), 0.0], (n_replicas, 1)),
        )

    def sweep(self, sweep: Sweep, replicas: Indices) -> None:
        trial = self._trials[replicas[0]]
        slab_kernel.sweep(self._model, self._gram, self._state, trial, sweep, replicas)
