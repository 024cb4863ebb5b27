"""All cores beside one, in seconds on the clock. Run it on an idle machine.

Usage: python cores.py [solve_each] [uncertainty] [cross_validate]
"""

import os
import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

import sparsekit as sk

_ROUNDS = 5


def compare(job, run):
    """Time `run`, which returns an array that must not depend on the cores."""
    seconds, answers = {1: [], os.cpu_count(): []}, []
    with threadpool_limits(1):
        for cores in [*seconds] * _ROUNDS:
            os.environ["OMP_NUM_THREADS"] = str(cores)
            started = time.perf_counter()
            answers.append(run())
            seconds[cores].append(time.perf_counter() - started)
    assert abs(answers[0] - answers[1]).max() < 1e-9
    one, every = map(np.median, seconds.values())
    print(f"{job:<44} {one:6.2f} s {every:6.2f} s {one / every:5.2f}x", flush=True)


def noisy(n, d, k, snapshots=(), **known):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    y = X[:, :k] @ rng.choice([-1, 1], (k, *snapshots))
    return sk.Problem(X, y + 1.5 * rng.standard_normal(y.shape), **known)


def solve_each():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((64, 256))
    for solver, count in [("omp", 200_000), ("nnls", 3_000), ("lasso", 4_000), ("auto", 4_000)]:
        theta = rng.permuted(np.tile(np.arange(256) < 8, (count, 1)), axis=1).T
        problem = sk.Problem(X, X @ theta + 0.05 * rng.standard_normal((64, count)), k=8)
        sk.solve_each(problem.replace(y=problem.y[:, :100]), solver)
        compare(
            f"{solver}, {count:,} vectors",
            lambda problem=problem, solver=solver: sk.solve_each(problem, solver).sparse_coef,
        )


def uncertainty():
    for name, problem in {
        "60 x 100": noisy(60, 100, 5),
        "80 x 200": noisy(80, 200, 6),
        "100 x 500": noisy(100, 500, 8),
        "300 x 2000": noisy(300, 2000, 20),
        "60 x 400, ternary": noisy(60, 400, 8, amplitudes="ternary"),
        "40 x 1000, 4 snapshots": noisy(40, 1000, 8, [4]),
    }.items():
        sk.uncertainty(problem, effort=0.01)
        compare(f"uncertainty, {name}", lambda each=problem: sk.uncertainty(each).probabilities)


def cross_validate():
    for n, d, k in [(60, 100, 5), (100, 500, 25), (300, 2000, 70)]:
        problem = noisy(n, d, k)
        sk.solve(problem)
        compare(f"10 folds, {n} x {d}", lambda each=problem: sk.cross_validate(each).predictions)


if __name__ == "__main__":
    for job in sys.argv[1:] or ["solve_each", "uncertainty", "cross_validate"]:
        globals()[job]()
