"""What the joint solvers declare and compute alike."""

import numpy as np

import sparsekit as sk

EVERY_KIND = sk.Capabilities(snapshots=True, bands=True, complex=True, groups=True, unknown_k=True)


def per_column(problem: sk.Problem, values: sk.Array) -> sk.Array:
    """Spread one value per source (a column, or a group) over the columns."""
    return values if problem.groups is None else values[problem.groups]


def status_of(converged: bool) -> sk.Status:
    """Name the reason why an iteration stopped."""
    return sk.Status.CONVERGED if converged else sk.Status.ITERATION_LIMIT


def source_bases(X: sk.Array, groups: sk.Indices | None) -> list[tuple[sk.Indices, sk.Array]]:
    """Return an orthonormal basis for the span of each source, padded with zero vectors.

    Sources of one size come together: their numbers, and an array of shape (sources, size, n).
    """
    if groups is None:
        norms = sk.column_norms(X)
        return [(np.arange(len(norms)), (X / np.where(norms > 0, norms, 1)).T[:, None])]
    sizes, order = np.bincount(groups), groups.argsort(kind="stable")
    batches = []
    for size in np.unique(sizes):
        sources = (sizes == size).nonzero()[0]
        columns = order[(sizes.cumsum() - sizes)[sources, None] + np.arange(size)]
        _, lengths, bases = np.linalg.svd(X.T[columns], full_matrices=False)
        # Data are often single precision, in which a silent direction is not quite zero.
        batches.append((sources, bases * (lengths > 1e-6 * lengths[:, :1])[..., None]))
    return batches


def condensed(Y: sk.Array) -> sk.Array:
    """Return at most n snapshots with the same Y·Yᴴ."""
    return np.asarray(np.linalg.qr(Y.T, mode="r")).T if Y.shape[1] > len(Y) else Y
