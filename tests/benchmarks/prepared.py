"""`omp`, `ols` and `lasso` beside SPAMS, from the user's X and with X prepared on both sides.

python tests/benchmarks/prepared.py [SOLVER ...]
"""

from harness import race, report  # isort: skip

import sys
from functools import partial

import numpy as np
import spams
from door_cases import INPUTS, Input, make_case

import sparsekit as sk

PENALTY = 0.05
INPUTS["500x2000"] = Input("gaussian", 500, 2000, 50)


def for_spams(X):
    return np.asfortranarray(X / np.sqrt(np.einsum("ij,ij->j", X, X)))


def contenders(solver, case):
    X, y, k = case.X, case.y, case.known["k"]
    X, y = X.astype(float, copy=False), y.astype(float)  # In float32, SPAMS may stop short.
    if solver == "lasso":
        penalty = PENALTY * float(np.abs(y @ for_spams(X)).max())
        peer, k, solver = partial(spams.lasso, lambda1=penalty), None, f"lasso:penalty={PENALTY}"
    else:
        peer = partial(spams.omp, L=k)
    ready, prepared, Y = for_spams(X), sk.prepare(X), np.asfortranarray(y[:, None])

    def ours(X):
        return sk.solve(sk.Problem(X, y, k=k), solver, refit=k is not None).coef

    for _ in range(100):  # A stream of vectors, after which the caches stand.
        ours(prepared)
    return {
        "ours": partial(ours, X),
        "SPAMS": lambda: peer(Y, for_spams(X), numThreads=1),
        "ours, prepared": partial(ours, prepared),
        "SPAMS, prepared": lambda: peer(Y, ready, numThreads=1),
    }


def one_of_a_stream():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 5000))
    y = X[:, :10].sum(axis=1) + rng.standard_normal(500)
    given = {"prepared": sk.prepare(X), "plain": X}
    runs = {name: lambda X=X: sk.solve(sk.Problem(X, y, k=10), "omp") for name, X in given.items()}
    report("omp 500x5000 k=10", race(runs, rounds=5)[0], ours="prepared")


if __name__ == "__main__":
    print(f"{'':<20}{'from X, ms':>12}{'ratio':>7}{'prepared, ms':>14}{'ratio':>7}")
    for solver in sys.argv[1:] or ["omp", "ols", "lasso"]:
        for name in ("small", "wide", "tall", "correlated", "float32", "500x2000", "tenfold"):
            times, found = race(contenders(solver, make_case(name, solver)), seconds=2)
            assert np.count_nonzero(found["ours, prepared"]) == found["SPAMS"].nnz
            a, b, c, d = (each * 1e3 for each in times.values())
            print(
                f"{solver + ', ' + name:<20}{a:12.2f}{b / a:7.2f}{c:14.2f}{d / c:7.2f}", flush=True
            )
    one_of_a_stream()
