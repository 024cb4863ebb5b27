"""Randomised orthogonal matching pursuit."""

from typing import Annotated

import numpy as np

import sparsekit as sk

_BASIS_ENTRIES = 2**22  # Runs advance together, as many as keep their bases within this size.


class RandOMP(sk.Solver):
    """Random OMP: average many OMP runs that draw each column instead of taking the best.

    Column j is drawn with probability ∝ exp(|x_jᴴr|² / (2·T·v·‖x_j‖²)). The variance v is that of
    the residual r, as entries not yet found act as noise. Runs may go past k, to make up for wrong
    draws. The mean of their least-squares fits approximates the posterior mean, and its largest
    entries are the support.

    Elad and Yavneh, "A plurality of sparse representations is better than the sparsest one
    alone", IEEE Trans. Inf. Theory 55(10), 2009.
    """

    name = "randomp"
    capabilities = sk.Capabilities(complex=True, randomized=True)
    n_runs: Annotated[int, sk.Option("Random runs averaged.", ge=1)] = 100
    temperature: Annotated[float, sk.Option("T: near 0 it is OMP.", ge=1e-9, le=1e9)] = 0.15
    depth: Annotated[
        float, sk.Option("Columns drawn per run, in multiples of k.", ge=1, le=1e6)
    ] = 2.0

    def run(self, problem: sk.Problem, rng: np.random.Generator) -> sk.Estimate:
        (n, d), k = problem.X.shape, problem.k
        assert k is not None
        steps = min(n, d, max(k, min(round(self.depth * k), (k + 3 * n) // 4)))
        together = max(1, _BASIS_ENTRIES // (steps * n + d))
        total = np.zeros(d, problem.X.dtype)
        for done in range(0, self.n_runs, together):
            columns, values = self._draw(problem, min(together, self.n_runs - done), steps, rng)
            np.add.at(total, columns, values)
        return sk.Estimate(coef=total / self.n_runs)

    def _draw(
        self, problem: sk.Problem, n_runs: int, steps: int, rng: np.random.Generator
    ) -> tuple[sk.Indices, sk.Array]:
        """Return each run's columns and their least-squares coefficients, one run to a row."""
        A, n = problem.X / problem.column_norms, problem.n_measurements
        residuals, floor = np.tile(problem.y, (n_runs, 1)), sk.EXACT**2 * sk.energy(problem.y)
        columns, runs = np.zeros((n_runs, steps), np.intp), np.arange(n_runs)[:, None]
        bases = np.zeros((n_runs, steps, n), A.dtype)  # Each run's A_S = basesᵀ·triangle.
        triangles = np.zeros((n_runs, steps, steps), A.dtype)
        for step in range(steps):
            slopes = residuals.conj() @ A
            pulls = np.maximum(problem.sign * slopes.real, 0) if problem.sign else np.abs(slopes)
            variances = (sk.column_norms(residuals.T) ** 2 + floor) / (n - step)
            logits = pulls**2 / (2 * self.temperature * variances[:, None])
            logits[runs, columns[:, :step]] = -np.inf
            odds = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1)
            columns[:, step] = (odds > rng.random((n_runs, 1)) * odds[:, -1:]).argmax(axis=1)

            new, basis = A.T[columns[:, step]], bases[:, :step]
            overlaps = (basis @ new.conj()[:, :, None])[:, :, 0].conj()
            new -= (overlaps[:, None] @ basis)[:, 0]
            lengths = sk.column_norms(new.T)
            independent = lengths > 1e-6  # Otherwise the column's coefficient comes out as 0.
            lengths[~independent] = 1
            bases[:, step] = new = new * (independent / lengths)[:, None]
            triangles[:, :step, step], triangles[:, step, step] = overlaps, lengths
            residuals -= new * (new.conj() * residuals).sum(axis=1, keepdims=True)
        values = np.linalg.solve(triangles, (bases @ problem.y.conj()).conj()[:, :, None])[:, :, 0]
        return columns, values / problem.column_norms[columns]
