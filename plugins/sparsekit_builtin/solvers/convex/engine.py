"""What the two engines of the weighted ℓ1 subproblem have in common."""

from abc import ABC, abstractmethod

import numpy as np

from sparsekit import toolkit as tk

CVXPY_ENTRIES = 64 * 64
"""`auto` means cvxpy up to this many entries of X, which covers the papers' experiments."""

FAINTEST = 1e-9
"""The smallest penalty that differs reliably from none."""

NO_RESIDUAL = 1e-9
"""What an interior-point method may leave of an exact fit, as a share of ‖y‖²."""


class Engine(ABC):
    """Minimises ½‖y − Aθ‖² + penalty·(Σ w_j|θ_j| − gᵀθ) for unit columns A and ‖y‖ = 1.

    Every |g_j| is at most w_j, which keeps the minimum finite.

    Attributes:
        name: What has run so far.
        finished: Whether every solve so far met its stopping rule.
    """

    name: str

    def __init__(self, A: tk.Matrix, y: tk.Array, nonnegative: bool, limit: int | None) -> None:
        self.A, self.y = A, y
        self.nonnegative, self.limit = nonnegative, limit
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
