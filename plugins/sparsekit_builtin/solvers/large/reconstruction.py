"""Estimate θ itself, when it is only roughly sparse."""

from collections import deque
from typing import Any

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.large import vamp
from sparsekit_builtin.solvers.large.denoising import COMPRESSIBLE
from sparsekit_builtin.solvers.search.auto import Auto

_MOST_ROUNDS = 200
_FOLDS = 10
_ENOUGH_HELD_OUT = 200  # So many rows fix one proportion well, and further folds are skipped.
_SMALL_SHARE = 0.25
_SEARCH = Auto(effort=0.2)  # It runs in every fold.


def reconstruct(problem: sk.Problem, *, seed: Any = 0) -> tk.Array:
    """Return the best estimate of θ, with no entry forced to zero: shape (d,), or (d, L).

    It is the posterior mean under a prior that is learned from the data: a mixture of Gaussians
    of all sizes. Message passing finds it, and needs well-mixed columns. So unless X is large and
    has orthonormal rows, it is averaged with the sparse fit of `solve`, in the proportion that
    best predicts held-out rows. Snapshots are taken one by one.
    """
    problem = tk.checked_problem(problem)
    if problem.is_covariance or problem.n_bands > 1 or not problem.is_least_squares:
        raise sk.InvalidProblem(
            "reconstruct needs the measurements themselves, one dictionary, and Gaussian noise."
        )
    with tk.Watch("Reconstructing"):
        singles = (problem.derive(y=y, n_snapshots=1) for y in problem.snapshots.T)
        coef = np.stack([_of_vector(each, tk.make_rng(seed)) for each in singles], axis=1)
    return coef if problem.is_joint else coef[:, 0]


def _of_vector(problem: sk.Problem, rng: np.random.Generator) -> tk.Array:
    standard = tk.Standardized(problem, keep_twins=True, all_rows=not problem.matrix.is_large)
    work, coef = standard.problem.with_real_rows(), np.zeros(len(standard.columns))
    if 0 not in work.matrix.shape and work.y_energy:
        coef = _blended(work, rng)
    coef = standard.in_user_columns(coef * standard.coef_units)
    coef[problem.keep] = standard.covariates(None, coef)[1]
    return coef


def _blended(problem: sk.StandardProblem, rng: np.random.Generator) -> tk.Array:
    passed, n = _message_passing(problem, rng), len(problem.y)
    if (passed.has_orthonormal_rows and problem.matrix.is_large) or n < _FOLDS:
        return passed.means
    sparse = sk.solve(problem, _SEARCH, seed=rng)
    if sparse.status is sk.Status.EXACT_FIT and 2 * len(sparse.support) < n:
        return sparse.coef
    share = _share_of_message_passing(problem, rng)
    return np.asarray(share * passed.means + (1 - share) * sparse.coef)


def _share_of_message_passing(problem: sk.StandardProblem, rng: np.random.Generator) -> float:
    """Return its weight in the average with the sparse fit that best predicts held-out rows."""
    n, gaps, misses = len(problem.y), [], []
    folds = np.array_split(rng.permutation(n), _FOLDS)
    for held_out in folds[: 1 + _FOLDS * _ENOUGH_HELD_OUT // n]:
        weights = np.ones(n)
        weights[held_out] = 0
        rest = tk.Standardized(problem.derive(weights=weights), keep_twins=True)
        if not rest.problem.y_energy or not len(rest.columns):
            continue
        fits = (
            _message_passing(rest.problem, rng).means,
            sk.solve(rest.problem, _SEARCH, seed=rng).coef,
        )
        dense, sparse = (
            problem.matrix.times(rest.in_user_columns(each * rest.coef_units))[held_out]
            for each in fits
        )
        gaps.append(dense - sparse)
        misses.append(problem.y[held_out] - sparse)
    gap, miss = np.concatenate([[0], *gaps]), np.concatenate([[0], *misses])
    share = float(np.clip(np.vdot(gap, miss).real / (tk.energy(gap) or 1), 0, 1))
    # On coherent columns a blurred θ predicts well too, so a small share must be beyond chance.
    is_luck = share**2 * tk.energy(gap) < tk.luck(0) * tk.energy(miss) / len(miss)
    return 0.0 if share < _SMALL_SHARE and is_luck else share


def _message_passing(problem: sk.StandardProblem, rng: np.random.Generator) -> vamp.Round:
    return deque(vamp.rounds(problem, COMPRESSIBLE, rng, _MOST_ROUNDS), maxlen=1)[0]
