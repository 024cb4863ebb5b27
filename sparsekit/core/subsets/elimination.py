"""Backward elimination: take a support apart, least useful column or group first."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, Indices, correlate, energy, row_sizes
from sparsekit.core.problem import Problem
from sparsekit.core.subsets.fit import Fit

_RIDGE = 1e-12  # Keeps the Gram matrix of unit columns invertible when they are dependent.


class Step(NamedTuple):
    """An unconstrained least-squares fit on what is left of a support."""

    support: Indices
    rss: float
    losses: Array | None
    """The rise in RSS from dropping each column; None with groups."""
    coef: Array
    """For unit columns."""

    @property
    def positive(self) -> bool:
        """Whether every coefficient is real and positive."""
        return self.coef.dtype.kind != "c" and bool(self.coef.min() > 0)


def eliminate(problem: Problem, fit: Fit) -> Iterator[Step]:
    """Yield the fit on `fit.support`, then on ever smaller parts of it, in O(k²) a step."""
    support = fit.support
    if not 0 < len(support) < problem.n_measurements or problem.n_bands > 1:
        return
    A, norms = fit.columns, problem.column_norms[support]
    if fit.inverse is not None and fit.inverse.inflation < 1 / _RIDGE**0.5:
        root, free = fit.inverse.root * norms[:, None], fit.free or fit
        inverse, coef, rss = root @ root.conj().T, (free.coef.T * norms).T, free.rss
    else:
        A = A / norms
        inverse = np.linalg.inv(A.conj().T @ A + _RIDGE * np.eye(len(support)))
        coef = inverse @ correlate(A, problem.y)
        rss = energy(problem.y - A @ coef)
    left, pivots = np.arange(len(support)), inverse.diagonal().real
    while len(left):
        kept, columns = coef[left], support[left]
        if problem.groups is None:
            losses = np.square(row_sizes(kept)) / np.maximum(pivots[left], 1)
            yield Step(columns, rss, losses, kept)
            staying = left != left[losses.argmin()]
        else:
            yield Step(columns, rss, None, kept)
            labels = problem.groups[columns]
            staying = min(
                (labels != label for label in np.unique(labels)),
                key=lambda others: _group_loss(inverse, coef, left[~others]),
            )
        for entry in left[~staying].tolist():
            pivot = max(float(pivots[entry]), 1)  # Only rounding takes it below 1.
            rss += energy(coef[entry]) / pivot
            link = inverse[:, entry] / pivot
            coef -= np.multiply.outer(link, coef[entry])
            inverse -= link[:, None].dot(inverse[None, entry])
        left = left[staying]


def _group_loss(inverse: Array, coef: Array, members: Indices) -> float:
    block = inverse[np.ix_(members, members)] + _RIDGE * np.eye(len(members))
    return float(np.vdot(coef[members], np.linalg.solve(block, coef[members])).real)
