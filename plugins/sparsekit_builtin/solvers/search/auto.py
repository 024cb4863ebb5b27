"""Pick solvers from a problem's shape and what is declared about it."""

import numpy as np

import sparsekit as sk


class Auto(sk.Solver):
    """Pick and combine solvers, and keep the most probable answer."""

    name = "auto"
    capabilities = sk.Capabilities(complex=True, snapshots=True)

    def run(self, problem: sk.Problem, rng: np.random.Generator) -> sk.Estimate:
        X, residual = problem.X / problem.column_norms, problem.snapshots
        support: list[int] = []
        for _ in range(min(problem.k or 0, problem.n_measurements)):
            slopes, room = sk.correlate(X, residual), sk.column_norms(X) ** 2
            if problem.amplitude_kind == "nonnegative":
                slopes = np.maximum(slopes.real, 0)
            gains = np.where(room > 1e-12, (abs(slopes) ** 2).sum(axis=1), 0) / (room + 1e-12)
            if gains.max() <= sk.EXACT**2 * sk.energy(problem.y):
                break
            support.append(int(gains.argmax()))
            direction = X[:, support[-1]] / room[support[-1]] ** 0.5
            X = X - np.outer(direction, direction.conj() @ X)
            residual = residual - np.outer(direction, direction.conj() @ residual)
        return sk.Estimate(support=support, stats={"ran": ["forward selection"]})
