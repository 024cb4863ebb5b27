"""On a grid, treat the points round each peak as one source.

A source between grid points spreads its power over several of them. Judged point by point, it
would look weaker than it is, or take two of the k places.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance.fitting import refitted
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.shared import per_column


def clustered(problem: sk.Problem, fit: Likelihood) -> tuple[Likelihood, tk.Indices]:
    """Return the same fit with one source for each peak, and each one's central grid point."""
    model, positions, members = fit.model, _positions(problem), _members(problem, fit)
    middles = _middles(fit, positions, members)
    centres = [
        points[np.linalg.norm(positions[points] - middle, axis=1).argmin()]
        for points, middle in zip(members, middles, strict=True)
    ]
    order = np.concatenate(members)
    totals = np.array([fit.powers[points].sum() for points in members])
    shares = fit.powers[order] / totals.repeat([len(points) for points in members])
    merged, roots = model.only(order), np.sqrt(model.per_row(shares, order))
    for band in merged.bands:
        band.atoms[: len(roots)] *= roots[:, None]
    merged = replace(merged, sizes=np.array([model.sizes[points].sum() for points in members]))
    return fit.at(np.concatenate([totals, fit.noise]), merged), np.array(centres)


def unsplit(problem: sk.Problem, fit: Likelihood, hurdles: tk.Array) -> Likelihood:
    """Join the two nearest peaks, while one source between them explains the data as well.

    Sampling error can split a source into two peaks. Neither can then be dropped, as the other
    is off the mark.
    """
    positions = _positions(problem)
    while len(fit.active) > 1 and len(members := _members(problem, fit)) > 1:
        middles = _middles(fit, positions, members)
        distances, nearest = KDTree(middles).query(middles, k=[2])
        first = int(distances.argmin())
        pair = np.union1d(members[first], members[nearest[first, 0]])
        middle = _middles(fit, positions, [pair])[0]
        cell = np.linalg.norm(positions - middle, axis=1).argsort()[: positions.shape[1] + 1]
        params = fit.params.copy()
        params[pair] = 0
        params[cell] += fit.powers[pair].sum() / len(cell)
        joined = fit.at(params)
        joined = refitted(joined, joined.active)
        is_one = len(_members(problem, joined)) < len(members)
        if not is_one or joined.cost - fit.cost > hurdles[len(members) - 1]:
            break
        fit = joined
    return fit


def _positions(problem: sk.Problem) -> tk.Array:
    """Return the coordinates of each source."""
    assert problem.coordinates is not None
    if problem.groups is None:
        return problem.coordinates
    return problem.coordinates[np.unique(problem.groups, return_index=True)[1]]


def _members(problem: sk.Problem, fit: Likelihood) -> list[tk.Indices]:
    """Return for each peak the active points that are nearest to it."""
    positions = _positions(problem)
    peaks = tk.ranking(problem, per_column(problem, np.sqrt(fit.powers / fit.model.sizes)))
    owners = KDTree(positions[peaks]).query(positions[fit.active])[1]
    return [fit.active[owners == peak] for peak in range(len(peaks))]


def _middles(fit: Likelihood, positions: tk.Array, members: list[tk.Indices]) -> tk.Array:
    return np.array([np.average(positions[each], 0, fit.powers[each]) for each in members])
