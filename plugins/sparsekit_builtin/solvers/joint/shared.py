"""What the joint solvers declare and compute alike."""

from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk

EVERY_KIND = sk.Capabilities(
    snapshots=True, bands=True, complex=True, groups=True, unknown_k=True, raw_columns=True
)


class Iterative(sk.Solver):
    """A joint solver that can be given a time limit."""

    capabilities = EVERY_KIND

    seconds: Annotated[
        float | None, sk.Option("Stop after this long, with the best answer so far.", gt=0)
    ] = None

    def deadline(self, problem: sk.StandardProblem) -> float:
        """Return the reading of `perf_counter` at which the run must end."""
        return problem.started + (self.seconds or np.inf)


def per_column(problem: sk.Problem, values: tk.Array) -> tk.Array:
    """Spread one value per source (a column, or a group) over the columns."""
    return values if problem.groups is None else values[problem.groups]


def column_scales(problem: sk.Problem) -> tk.Array:
    """Return factors that give the columns norm 1: each, or in root mean square if in one unit."""
    norms = problem.column_norms
    if problem.normalize and problem.alphabet is None:
        return 1 / norms
    return np.full(len(norms), (len(norms) / tk.energy(norms)) ** 0.5)


def unit_scales(problem: sk.Problem, X: tk.Array) -> tk.Array:
    """Return one over the norm of each column in one band's X, where a column can be zero."""
    norms = problem.column_norms if problem.n_bands == 1 else tk.column_norms(X)
    return 1 / np.where(norms > 0, norms, np.inf)


def group_bases(problem: sk.Problem, X: tk.Array) -> list[tuple[tk.Indices, tk.Array]]:
    """Return an orthonormal basis for each group in one band's X, padded with zero vectors.

    Groups of one size come together: their numbers, and an array of shape (groups, size, n).
    """
    assert problem.groups is not None
    scales, batches = column_scales(problem), []
    for sources, columns in tk.groups_by_width(problem.groups):
        scaled = X.T[columns] * scales[columns, None]
        _, lengths, bases = np.linalg.svd(scaled, full_matrices=False)
        # Data are often single precision, in which a silent direction is not quite zero.
        batches.append((sources, bases * (lengths > 1e-6 * lengths[:, :1])[..., None]))
    return batches


def condensed(Y: tk.Array) -> tk.Array:
    """Return at most n snapshots with the same Y·Yᴴ."""
    return np.asarray(np.linalg.qr(Y.T, mode="r")).T if Y.shape[1] > len(Y) else Y
