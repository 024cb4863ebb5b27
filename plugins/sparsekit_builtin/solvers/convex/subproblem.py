"""The one convex program that the whole ℓ1 family solves, free of units and of engines."""

from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.engine import CVXPY_ENTRIES, Engine

EngineName: TypeAlias = Literal["auto", "cvxpy", "fast"]


class ConvexSolver(sk.Solver):
    """A method whose work is done by `Subproblem`."""

    capabilities = sk.Capabilities(complex=True, unknown_k=True, any_matrix=True)
    engine: Annotated[
        EngineName,
        sk.Option(f"auto is cvxpy up to {CVXPY_ENTRIES:,} entries of X, and fast above."),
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
    Penalties and solutions are in those units, and `units` leads back.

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
        scales = norms
        if not problem.normalize:
            scales = np.full(len(norms), (tk.energy(norms) / len(norms)) ** 0.5)
        # Engines always see unit columns, so one shared unit becomes a weight for each.
        self._weights: tk.Array = scales / norms
        self.units: tk.Array = length / scales
        self.noise_std = None if noise_std is None else noise_std / length
        self.n_rows, self.n_solves = problem.n_measurements, 0

        if engine == "auto":
            engine = "cvxpy" if self.n_rows * len(norms) <= CVXPY_ENTRIES else "fast"
        self._engine = _engine_class(engine, A)(A, problem.y / length, nonnegative, max_iterations)
        strengths = self._engine.correlations / self._weights
        self.largest_penalty = max(
            0.0, float((strengths if nonnegative else np.abs(strengths)).max())
        )

    def solve(
        self, penalty: float, weights: tk.Array | float = 1.0, tilt: tk.Array | None = None
    ) -> tk.Array:
        """Return θ for weights w and tilt g, with |g| ≤ w. A penalty of 0 demands Xθ = y."""
        self.n_solves += 1
        scaled = self._weights * weights, 0.0 if tilt is None else self._weights * tilt
        if penalty == 0:
            return np.asarray(self._engine.interpolate(*scaled) * self._weights)
        return np.asarray(self._engine.solve(penalty, *scaled) * self._weights)

    def unpenalised(self) -> tk.Array:
        """Return a θ of the least residual: under θ ≥ 0, an NNLS solution."""
        self.n_solves += 1
        return np.asarray(self._engine.unpenalised() * self._weights)

    def path(self, penalties: tk.Array) -> tk.Array:
        """Return one row θ for each of the falling, positive `penalties`."""
        self.n_solves += len(penalties)
        rows = np.array(self._engine.path(penalties, self._weights))
        rows *= self._weights
        return rows

    @property
    def status(self) -> sk.Status:
        """Whether every solve so far reached its optimum."""
        return sk.Status.CONVERGED if self._engine.finished else sk.Status.ITERATION_LIMIT

    @property
    def stats(self) -> dict[str, Any]:
        """What every result of the family reports."""
        return {"engine": self._engine.name, "n_solves": self.n_solves}


def _engine_class(name: str, A: tk.Matrix) -> type[Engine]:
    if name == "cvxpy":
        from sparsekit_builtin.solvers.convex.cvxpy_engine import CvxpyEngine

        return CvxpyEngine
    if A.is_large and not A.holds_columns:
        from sparsekit_builtin.solvers.convex.product_engine import ProductEngine

        return ProductEngine
    if A.dtype.kind == "c":
        from sparsekit_builtin.solvers.convex.complex_engine import ComplexEngine

        return ComplexEngine
    from sparsekit_builtin.solvers.convex.fast_engine import FastEngine

    return FastEngine
