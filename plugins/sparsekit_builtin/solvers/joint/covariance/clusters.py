"""On a grid, treat the points round each peak as one source.

A source between grid points spreads its power over several of them. Judged point by point, it
would look weaker than it is, or take two of the k places.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

import sparsekit as sk
from sparsekit_builtin.solvers.joint.covariance.objectives import Likelihood
from sparsekit_builtin.solvers.joint.shared import per_column


def clustered(problem: sk.Problem, fit: Likelihood) -> tuple[Likelihood, sk.Indices]:
    """Return the same fit with one source for each peak, and each one's central grid point."""
    assert problem.coordinates is not None
    model, active = fit.model, fit.active
    labels = per_column(problem, np.arange(model.n_sources))
    positions = problem.coordinates[np.unique(labels, return_index=True)[1]]
    peaks = sk.ranking(problem, np.sqrt(fit.powers / model.sizes)[labels])
    owners = KDTree(positions[peaks]).query(positions[active])[1]

    members = [active[owners == peak] for peak in range(len(peaks))]
    centres = np.zeros(len(peaks), np.intp)
    for peak, points in enumerate(members):
        middle = np.average(positions[points], axis=0, weights=fit.powers[points])
        centres[peak] = points[np.linalg.norm(positions[points] - middle, axis=1).argmin()]

    order, totals = np.concatenate(members), np.bincount(owners, fit.powers[active])
    shares = model.per_row(fit.powers[order] / totals[np.sort(owners)], order)
    merged = model.only(order)
    for band in merged.bands:
        band.atoms[: len(shares)] *= np.sqrt(shares)[:, None]
    merged = replace(merged, sizes=np.array([model.sizes[points].sum() for points in members]))
    return fit.at(np.concatenate([totals, fit.noise]), merged), centres
