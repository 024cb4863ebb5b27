"""Bring a fit back to the problem's own columns and units."""

from typing import Any, NamedTuple

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance import dense
from sparsekit_builtin.solvers.joint.covariance.descent import Descent
from sparsekit_builtin.solvers.joint.covariance.model import band_gains, data_level
from sparsekit_builtin.solvers.joint.shared import column_scales, per_column


class Choice(NamedTuple):
    """The chosen sources, all powers in a fit on them alone, and the noise left in each band."""

    sources: tk.Indices
    powers: tk.Array
    noise: tk.Array


def estimate(
    problem: sk.Problem,
    powers: tk.Array,
    noise: tk.Array,
    chosen: Choice | None = None,
    **fields: Any,
) -> sk.Estimate:
    """Return the answer for one power a source and one noise variance a band, in model units.

    Sources rank by power, after any `chosen` ones. The coefficients are the posterior mean, under
    the fit on the chosen sources if there is one.
    """
    gains, scales, scores = band_gains(problem), column_scales(problem), np.sqrt(powers)
    if chosen is not None:
        in_support = np.bincount(chosen.sources, minlength=len(powers))
        scores += in_support * scores.max()
        fields["support"] = per_column(problem, in_support).nonzero()[0]

    deviations = per_column(problem, np.sqrt(powers if chosen is None else chosen.powers)) * scales
    used = deviations.nonzero()[0]
    shape = (problem.n_bands, problem.n_features, problem.snapshots.shape[1])
    coef, bands = np.zeros(shape, problem.X.dtype), problem.bands
    for index, variance in zip(gains.nonzero()[0], noise, strict=True) if len(used) else ():
        X, Y = bands[index]
        scaled = X.take(used, axis=1)
        scaled *= deviations[used]
        coef[index, used] = deviations[used, None] * _ridge(scaled, Y, variance)
    return sk.Estimate(
        scores=per_column(problem, scores),
        powers=per_column(problem, powers) * (scales * data_level(problem) ** 0.5) ** 2,
        coef=coef if problem.n_bands > 1 else coef.reshape(-1, *problem.y.shape[1:]),
        noise_std=float(np.sqrt(np.mean(noise * gains[gains > 0]))),
        **fields,
    )


def estimate_of(problem: sk.Problem, found: Descent[Any]) -> sk.Estimate:
    """Return the answer for the powers at which a descent ended."""
    point, stats = found.point, {"iterations": len(found.costs) - 1}
    return estimate(problem, point.powers, point.noise, status=found.status, stats=stats)


def _ridge(A: tk.Array, Y: tk.Array, variance: float) -> tk.Array:
    """Return Aᴴ(AAᴴ + variance·I)⁻¹Y, through the smaller of AAᴴ and AᴴA."""
    solve = tk.lapack("potrs", A.dtype.char)
    if A.shape[1] > len(A):
        return tk.correlate(A, solve(dense.root_of_covariance(A, variance), Y, lower=1)[0])
    root = dense.root_of_covariance(A.conj().T, variance)
    return np.asarray(solve(root, tk.correlate(A, Y), lower=1)[0])
