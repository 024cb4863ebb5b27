"""Backward elimination: take a support apart, least useful column or group first.

With W·Wᴴ = (AᴴA)⁻¹ the coefficients are W·z, where z is y in an orthonormal basis of the columns.
Row i of W is the direction that column i alone provides, so dropping it projects that direction
out of W and z. Unlike updates of the inverse itself, this squares no condition number.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, Indices, correlate, energy, row_sizes
from sparsekit.core.problem import Problem
from sparsekit.core.subsets.factors import UNRESOLVED
from sparsekit.core.subsets.fit import Fit, free_fit


class Step(NamedTuple):
    """An unconstrained least-squares fit on what is left of a support."""

    support: Indices
    rss: float
    drop_costs: Array | None
    """The rise in RSS from dropping each column; None with groups."""
    coef: Array

    @property
    def positive(self) -> bool:
        """Whether every coefficient is real and positive."""
        return self.coef.dtype.kind != "c" and bool(self.coef.min() > 0)


def eliminate(problem: Problem, fit: Fit) -> Iterator[Step]:
    """Yield the fit on `fit.support`, then on ever smaller parts of it, in O(k²) a step."""
    if fit.inverse is None or len(fit.support) >= problem.n_measurements:
        return
    support, root, rss = fit.support, fit.inverse.root, (fit.free or fit).rss
    z = correlate(fit.columns @ root, problem.y)
    floor = 0 if fit.inverse.is_well_posed else UNRESOLVED * fit.inverse.inflation
    while len(support):
        coef, variances = root.dot(z), np.vecdot(root, root).real
        if floor and (variances * problem.column_norms[support] ** 2).max() < floor:
            # The nearly dependent columns have gone, but their rounding errors have not.
            yield from eliminate(problem, free_fit(problem, support))
            return
        if problem.groups is None:
            drop_costs = np.square(row_sizes(coef)) / variances
            yield Step(support, rss, drop_costs, coef)
            weakest = drop_costs.argmin()
            staying = support != support[weakest]
            freed = root[[weakest]] / variances[weakest] ** 0.5
        else:
            yield Step(support, rss, None, coef)
            labels = problem.groups[support]
            groups = (labels == label for label in np.unique(labels))
            options = ((~each, np.linalg.qr(root[each].T).Q.T) for each in groups)
            staying, freed = min(options, key=lambda option: energy(option[1] @ z))
        rss += energy(freed.dot(z))
        support, root = support[staying], root[staying]
        root -= root.dot(freed.conj().T).dot(freed)
