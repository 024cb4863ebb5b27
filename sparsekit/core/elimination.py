"""Backward elimination: take a support apart, least useful column or group first."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, Indices, correlate, energy, row_sizes
from sparsekit.core.problem import Problem

_RIDGE = 1e-12  # Keeps the Gram matrix of unit columns invertible when they are dependent.


class Step(NamedTuple):
    """An unconstrained least-squares fit on what is left of a support."""

    support: Indices
    rss: float
    losses: Array | None
    """The rise in RSS from dropping each column; None with groups."""
    positive: bool
    """Whether every coefficient is real and positive."""


def eliminate(problem: Problem, support: Indices) -> Iterator[Step]:
    """Yield the fit on `support`, then on ever smaller parts of it, in O(k²) a step."""
    if not 0 < len(support) < problem.n_measurements or problem.n_bands > 1:
        return
    A = problem.X.take(support, axis=1) / problem.column_norms[support]
    inverse = np.linalg.inv(A.conj().T @ A + _RIDGE * np.eye(len(support)))
    coef = inverse @ correlate(A, problem.snapshots)
    rss = energy(problem.snapshots - A @ coef)
    left = np.arange(len(support))
    while len(left):
        kept = coef[left]
        positive = kept.dtype.kind != "c" and bool(kept.min() > 0)
        if problem.groups is None:
            losses = row_sizes(kept) ** 2 / np.maximum(inverse.diagonal()[left].real, 1)
            yield Step(support[left], rss, losses, positive)
            leaving = left == left[losses.argmin()]
        else:
            yield Step(support[left], rss, None, positive)
            labels = problem.groups[support[left]]
            leaving = min(
                (labels == label for label in np.unique(labels)),
                key=lambda members: _group_loss(inverse, coef, left[members]),
            )
        for entry in left[leaving]:
            pivot = max(inverse[entry, entry].real, 1)  # Only rounding takes it below 1.
            rss += energy(coef[entry]) / pivot
            link = inverse[:, entry, None] / pivot
            coef -= link * coef[entry]
            inverse -= link * inverse[entry]
        left = left[~leaving]


def _group_loss(inverse: Array, coef: Array, members: Indices) -> float:
    block = inverse[np.ix_(members, members)] + _RIDGE * np.eye(len(members))
    return float(np.vdot(coef[members], np.linalg.solve(block, coef[members])).real)
