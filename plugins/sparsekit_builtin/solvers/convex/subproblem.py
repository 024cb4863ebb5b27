"""The one convex program that the whole ℓ1 family solves, free of units and of engines."""

from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.engine import CVXPY_ENTRIES, Blocks, Engine

EngineName: TypeAlias = Literal["auto", "cvxpy", "fast"]


class ConvexSolver(sk.Solver):
    """A method whose work is done by `Subproblem`."""

    capabilities = sk.Capabilities(complex=True, unknown_k=True, any_matrix=True)
    engine: Annotated[
        EngineName,
        sk.Option(f"auto is cvxpy up to {CVXPY_ENTRIES:,} (entries of X)·(snapshots), then fast."),
    ] = "auto"
    max_iterations: Annotated[
        int | None,
        sk.Option("Cap on the steps of one convex solve; none is far above need.", ge=1, le=10**9),
    ] = None

    def subproblem(self, problem: sk.StandardProblem) -> "Subproblem":
        """Return the convex program for a standardised problem."""
        return Subproblem(problem, self.engine, problem.sign > 0, self.max_iterations)


class Subproblem:
    """Minimise ½‖y − Xθ‖² + penalty·(Σ w_j|θ_j| − gᵀθ), optionally over θ ≥ 0.

    Here y has norm 1 and so have the columns: each under `normalize`, or else in root mean square.
    Penalties and solutions are in those units, and `units` leads back. With snapshots or groups the
    sum is over blocks: Σ √(columns in the block)·‖θ_block‖.

    Attributes:
        units: The problem's coefficient for a θ_j of 1.
        noise_std: The noise level in these units, or None.
        largest_penalty: The smallest penalty at which the plain LASSO gives θ = 0.
    """

    def __init__(
        self,
        problem: sk.StandardProblem,
        engine: EngineName = "auto",
        nonnegative: bool = False,
        max_iterations: int | None = None,
    ) -> None:
        noise_std = problem.noise_std
        if nonnegative:  # Real θ: each complex row is two real ones.
            problem = problem.replace(amplitudes="nonnegative").with_real_rows()
        A, norms, length = problem.matrix.unit(), problem.column_norms, problem.y_energy**0.5
        self.blocks, y = Blocks(problem.groups, nonnegative), problem.y / length
        scales = norms
        if not problem.normalize:
            scales = np.full(len(norms), (tk.energy(norms) / len(norms)) ** 0.5)
        # Engines see unit columns, so one shared unit becomes a weight for each. That would
        # distort the norm of a group.
        self._weights: tk.Array = scales / norms
        self._stretch = self._weights
        if problem.groups is not None:
            A, scales = (A, norms) if problem.normalize else (problem.matrix, np.ones(len(norms)))
            self._weights, self._stretch = np.sqrt(self.blocks.widths), np.ones(len(norms))
        self.units: tk.Array = length / scales
        n_vectors = y.size // len(y)
        self.noise_std = None if noise_std is None else noise_std * n_vectors**0.5 / length
        self.n_rows, self.n_solves = problem.n_measurements, 0

        self._mixing = None
        if n_vectors > len(y) and not nonnegative:  # No norm changes when snapshots are rotated.
            basis, triangle = np.linalg.qr(y.conj().T)
            y, self._mixing = np.ascontiguousarray(triangle.conj().T), basis.conj().T
        if engine == "auto":
            is_small = self.n_rows * len(norms) * n_vectors <= CVXPY_ENTRIES
            engine = "cvxpy" if is_small else "fast"
        has_blocks = A.dtype.kind == "c" or y.ndim == 2 or problem.groups is not None
        self._engine = _engine_class(engine, A, has_blocks)(A, y, self.blocks, max_iterations)
        strengths = self.blocks.strengths(self._engine.correlations)
        self.largest_penalty = float((strengths / self._weights).max())

    def solve(
        self, penalty: float, weights: tk.Array | float = 1.0, tilt: tk.Array | None = None
    ) -> tk.Array:
        """Return θ for weights w and tilt g, with |g| ≤ w. A penalty of 0 demands Xθ = y."""
        self.n_solves += 1
        scaled = self._weights * weights, 0.0 if tilt is None else self._weights * tilt
        if penalty == 0:
            return self._restored(self._engine.interpolate(*scaled))
        return self._restored(self._engine.solve(penalty, *scaled))

    def unpenalised(self) -> tk.Array:
        """Return a θ of the least residual: under θ ≥ 0, an NNLS solution."""
        self.n_solves += 1
        return self._restored(self._engine.unpenalised())

    def path(self, penalties: tk.Array) -> tk.Array:
        """Return one row θ for each of the falling, positive `penalties`."""
        self.n_solves += len(penalties)
        return np.array(
            [self._restored(each) for each in self._engine.path(penalties, self._weights)]
        )

    def _restored(self, coef: tk.Array) -> tk.Array:
        """Return an engine's solution in the units of this program."""
        coef = (coef.T * self._stretch).T
        return coef if self._mixing is None else coef @ self._mixing

    @property
    def status(self) -> sk.Status:
        """Whether every solve so far reached its optimum."""
        return sk.Status.CONVERGED if self._engine.finished else sk.Status.ITERATION_LIMIT

    @property
    def stats(self) -> dict[str, Any]:
        """What every result of the family reports."""
        return {"engine": self._engine.name, "n_solves": self.n_solves}


def _engine_class(name: str, A: tk.Matrix, has_blocks: bool) -> type[Engine]:
    if name == "cvxpy":
        from sparsekit_builtin.solvers.convex.cvxpy_engine import CvxpyEngine

        return CvxpyEngine
    if A.is_large and not A.holds_columns:
        from sparsekit_builtin.solvers.convex.product_engine import ProductEngine

        return ProductEngine
    if has_blocks:
        from sparsekit_builtin.solvers.convex.block_engine import BlockEngine

        return BlockEngine
    from sparsekit_builtin.solvers.convex.fast_engine import FastEngine

    return FastEngine
