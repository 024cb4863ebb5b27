"""What the engines of the weighted ℓ1 subproblem have in common."""

from abc import ABC, abstractmethod

import numpy as np

from sparsekit import toolkit as tk

CVXPY_ENTRIES = 64 * 64
"""`auto` means cvxpy up to this many entries of X, which covers the papers' experiments."""

FAINTEST = 1e-9
"""The smallest penalty that differs reliably from none."""

NO_RESIDUAL = 1e-9
"""What an interior-point method may leave of an exact fit, as a share of ‖y‖²."""


class Blocks:
    """Which coefficients are penalised together: a row across snapshots, or a group's rows.

    Attributes:
        widths: The number of columns in each column's block.
    """

    def __init__(self, groups: tk.Indices | None, nonnegative: bool) -> None:
        self.groups, self.nonnegative = groups, nonnegative
        self.widths: tk.Array | int = 1 if groups is None else np.bincount(groups)[groups]

    def sizes(self, values: tk.Array, columns: tk.Indices | slice = slice(None)) -> tk.Array:
        """Return for each row of `values`, those of `columns`, the norm of its block."""
        is_flat = values.size == len(values)
        sizes = np.abs(values.ravel()) if is_flat else np.sqrt(np.vecdot(values, values).real)
        if self.groups is None:
            return sizes
        return np.asarray(
            np.sqrt(np.bincount(self.groups[columns], sizes**2))[self.groups[columns]]
        )

    def admissible(self, values: tk.Array) -> tk.Array:
        """Return the nearest values that θ may take."""
        return np.maximum(values, 0) if self.nonnegative else values

    def strengths(self, slopes: tk.Array) -> tk.Array:
        """Return for each column the weight that keeps its block at zero under these slopes."""
        return self.sizes(self.admissible(slopes))

    def whole(self, columns: tk.Indices) -> tk.Indices:
        """Return all columns of the blocks that `columns` touch, block by block."""
        if self.groups is None:
            return columns
        members = np.isin(self.groups, self.groups[columns]).nonzero()[0]
        return np.asarray(members[self.groups[members].argsort(kind="stable")])

    def starts(self, columns: tk.Indices) -> tk.Indices:
        """Return where each block begins among `columns`, and then their number."""
        if self.groups is None:
            return np.arange(len(columns) + 1)
        labels = np.concatenate([[-1], self.groups[columns], [-1]])
        return np.flatnonzero(labels[1:] != labels[:-1])


class Engine(ABC):
    """Minimises ½‖y − Aθ‖² + penalty·(Σ w_j|θ_j| − gᵀθ) for unit columns A and ‖y‖ = 1.

    Every |g_j| is at most w_j, which keeps the minimum finite. With snapshots or groups, the sum
    is over blocks and |θ_j| is a block's norm; each column then carries its block's weight.

    Attributes:
        name: What has run so far.
        finished: Whether every solve so far met its stopping rule.
    """

    name: str

    def __init__(self, A: tk.Matrix, y: tk.Array, blocks: Blocks, limit: int | None) -> None:
        self.A, self.y = A, y
        self.blocks, self.nonnegative, self.limit = blocks, blocks.nonnegative, limit
        self.correlations: tk.Array = A.correlate(y)
        self.finished = True

    @abstractmethod
    def solve(self, penalty: float, weights: tk.Array, tilt: tk.Array | float) -> tk.Array:
        """Return the minimiser, with exact zeros off its support."""

    @abstractmethod
    def interpolate(self, weights: tk.Array, tilt: tk.Array | float) -> tk.Array:
        """Minimise the penalty subject to Aθ = y; failing that, the residual."""

    def unpenalised(self) -> tk.Array:
        """Return a least-squares solution, of which there may be many."""
        return self.solve(0.0, np.ones(self.A.shape[1]), 0.0)

    def path(self, penalties: tk.Array, weights: tk.Array) -> list[tk.Array]:
        """Return the minimiser at each of the falling `penalties`."""
        return [self.solve(penalty, weights, 0.0) for penalty in penalties]
