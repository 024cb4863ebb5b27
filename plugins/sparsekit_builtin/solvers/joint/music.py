"""Multiple signal classification."""

from dataclasses import replace
from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.shared import (
    EVERY_KIND,
    condensed,
    group_bases,
    per_column,
    unit_scales,
)


class MUSIC(sk.Solver):
    """MUSIC: choose the columns that lie closest to the span of the leading eigenvectors.

    Column x scores 1 / sin²(its angle to the signal subspace of the sample covariance). A group
    scores by its smallest such angle, and sin² is averaged over any bands. It needs fewer sources
    than rows, at least as many snapshots as sources, and sources that are not coherent.

    Schmidt, Multiple Emitter Location and Signal Parameter Estimation (1986).
    """

    name = "music"
    capabilities = replace(EVERY_KIND, single_vector=False)

    rank: Annotated[
        int | None,
        sk.Option(
            "The dimension of the signal subspace. By default k, or with groups or unknown k, "
            "the one of minimum description length.",
            ge=1,
        ),
    ] = None

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        scores, ranks = self.spectrum(problem)
        support, notes = None, []
        if problem.k is None and problem.groups is None:
            support = tk.ranking(problem, scores)[: int(np.ceil(np.median(ranks)))]
        if problem.k and problem.k > max(ranks):
            notes = [f"The signal subspace has {max(ranks)} dimensions, fewer than k."]
        stats = {"k_rule": "the dimension of the signal subspace", "ranks": ranks}
        return sk.Estimate(support=support, scores=scores, notes=notes, stats=stats)

    def spectrum(self, problem: sk.Problem) -> tuple[tk.Array, list[int]]:
        """Return each column's score, and the dimension of each band's signal subspace."""
        squared_sines, ranks = np.zeros(problem.n_candidates), []
        for X, Y in problem.bands:
            directions, lengths, _ = np.linalg.svd(condensed(Y), full_matrices=False)
            ranks.append(self._rank(problem, lengths, len(Y)))
            squared_sines += 1 - _squared_cosines(problem, X, directions[:, : ranks[-1]])
        return per_column(problem, 1 / np.maximum(squared_sines / problem.n_bands, 1e-15)), ranks

    def _rank(self, problem: sk.Problem, lengths: tk.Array, n_rows: int) -> int:
        lengths = lengths[lengths > tk.EXACT * lengths[0]]
        most = min(len(lengths), max(n_rows - 1, 1))
        if self.rank is not None or (problem.k and problem.groups is None):
            return min(self.rank or problem.k or 0, most)
        if problem.k and problem.groups is not None:  # A group's columns may or may not cohere.
            most = min(most, int(np.sort(np.bincount(problem.groups))[-problem.k :].sum()))
        fewest = min(problem.k or 0, most)
        if len(lengths) < min(n_rows, problem.n_snapshots) or not most:  # There is no noise.
            return most
        lengths_of_code = _description_lengths(lengths**2, max(n_rows, problem.n_snapshots))
        return fewest + int(np.append(lengths_of_code, np.inf)[fewest : most + 1].argmin())


def _squared_cosines(problem: sk.Problem, X: tk.Array, signal: tk.Array) -> tk.Array:
    """Return cos² of each source's smallest angle to the span of the orthonormal `signal`."""
    if problem.groups is None:
        return np.asarray((tk.column_norms(signal.conj().T @ X) * unit_scales(problem, X)) ** 2)
    cosines = np.empty(problem.n_candidates)
    for sources, bases in group_bases(problem, X):
        overlaps = (bases.reshape(-1, len(X)) @ signal.conj()).reshape(*bases.shape[:2], -1)
        cosines[sources] = np.linalg.eigvalsh(overlaps @ overlaps.conj().mT)[:, -1]
    return cosines


def _description_lengths(eigenvalues: tk.Array, samples: int) -> tk.Array:
    """Return the MDL criterion of Wax and Kailath (1985) for 0, 1, ... signals."""
    left = np.arange(len(eigenvalues), 0, -1)
    means = eigenvalues[::-1].cumsum()[::-1] / left
    unevenness = left * np.log(means) - np.log(eigenvalues)[::-1].cumsum()[::-1]
    return np.asarray(samples * unevenness + (left[0] ** 2 - left**2) / 2 * np.log(samples))
