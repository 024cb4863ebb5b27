"""Orthogonal matching pursuit."""

import numpy as np

import sparsekit as sk


class OMP(sk.Solver):
    """Orthogonal matching pursuit: add the column most correlated with the residual, and refit."""

    name = "omp"
    capabilities = sk.Capabilities(complex=True)

    def run(self, problem: sk.Problem, rng: np.random.Generator) -> sk.Estimate:
        support: list[int] = []
        residual = problem.y
        for _ in range(problem.k or 0):
            scores = np.abs(sk.correlate(problem.X, residual)) / problem.column_norms
            if scores.max() <= sk.EXACT * sk.energy(problem.y) ** 0.5:
                break
            support.append(int(scores.argmax()))
            chosen = problem.X[:, support]
            residual = problem.y - chosen @ sk.least_squares(chosen, problem.y)
        return sk.Estimate(support=support)
