"""`solve_each` on all cores beside one, in seconds on the clock. Run it on an idle machine."""

import os
import time

import numpy as np

import sparsekit as sk


def timed(problem, solver, cores):
    os.environ["OMP_NUM_THREADS"] = str(cores)
    started = time.perf_counter()
    coef = sk.solve_each(problem, solver).sparse_coef
    return time.perf_counter() - started, coef


if __name__ == "__main__":
    from threadpoolctl import threadpool_limits

    rng = np.random.default_rng(0)
    X = rng.standard_normal((64, 256))
    for solver, count in [("omp", 200_000), ("nnls", 3_000), ("lasso", 4_000), ("auto", 4_000)]:
        theta = rng.permuted(np.tile(np.arange(256) < 8, (count, 1)), axis=1).T
        problem = sk.Problem(X, X @ theta + 0.05 * rng.standard_normal((64, count)), k=8)
        sk.solve_each(problem.replace(y=problem.y[:, :100]), solver)
        with threadpool_limits(1):
            (one, first), (every, second) = (timed(problem, solver, n) for n in (1, os.cpu_count()))
        assert abs(first - second).max() < 1e-9
        print(f"{solver:<6}{count:>8,} vectors {one:6.2f} s {every:6.2f} s {one / every:5.2f}x")
