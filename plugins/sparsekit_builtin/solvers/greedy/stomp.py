"""Stagewise orthogonal matching pursuit."""

from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.greedy.unshrunk import Unshrunk
from sparsekit_builtin.solvers.tuning import BestCandidate


class StOMP(Unshrunk):
    """Stagewise OMP: at each stage admit every column whose correlation is significant, and refit.

    Under the null, √n·x_jᵀr / (‖x_j‖‖r‖) is standard normal; the Benjamini-Hochberg rule sets the
    threshold. A stage in which nothing passes admits the strongest column. False discoveries are
    expected, so the support is the largest coefficients of the stage where those fit best.

    Donoho, Tsaig, Drori and Starck, "Sparse solution of underdetermined systems of linear
    equations by stagewise orthogonal matching pursuit", IEEE Trans. Inf. Theory 58(2), 2012.
    """

    name = "stomp"
    capabilities = sk.Capabilities(complex=True, unknown_k=True, any_matrix=True)
    stages: Annotated[int, sk.Option("Most stages.", ge=1)] = 10
    fdr: Annotated[float, sk.Option("False discovery rate of a stage.", gt=0, lt=1)] = 0.5

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        X, y, (n, d) = problem.matrix, problem.y, (problem.n_measurements, problem.n_features)
        room = min(d, max(problem.k or 1, n - 1))
        best, support, residual = BestCandidate(problem), np.empty(0, np.intp), y
        for stage in range(1, self.stages + 1):
            order, p_values = _significance(problem, residual, support)
            passing = np.flatnonzero(
                p_values <= self.fdr * np.arange(1, len(order) + 1) / len(order)
            )
            # Keep pace with k, so that the last stage cannot end short of it.
            due = -(-(problem.k or 0) * stage // self.stages) - len(support)
            count = max(passing.max(initial=0) + 1, due)
            support = np.concatenate([support, order[:count]])[:room]

            coef = np.zeros(d, X.dtype)
            coef[support] = tk.least_squares(A := X.columns(support), y)
            residual = y - A @ coef[support]
            best.enter(coef, stage)
            is_explained = tk.energy(residual) <= tk.EXACT**2 * problem.y_energy
            if len(support) == room or is_explained or best.settled:
                break
        return sk.Estimate(coef=best.coef, stats={"stage": best.setting})


def _significance(
    problem: sk.StandardProblem, residual: tk.Array, support: tk.Indices
) -> tuple[tk.Indices, tk.Array]:
    """Return the columns outside `support`, most correlated first, and their p-values."""
    from scipy.special import ndtr

    spread = (tk.energy(residual) / problem.n_measurements) ** 0.5
    scores = problem.matrix.correlate(residual) / (spread * problem.column_norms)
    sizes = problem.sign * scores.real if problem.sign else np.abs(scores)
    sizes[support] = -np.inf
    order = np.argsort(-sizes, kind="stable")[: problem.n_features - len(support)]
    sizes = sizes[order]
    if problem.sign:
        return order, ndtr(-sizes * (2**0.5 if problem.is_complex else 1))
    return order, np.exp(-(sizes**2)) if problem.is_complex else 2 * ndtr(-sizes)
