"""Time and memory of `auto` and `best-subset`. Arguments: any of easy, rls and large."""

import sys
import time
import tracemalloc
from pathlib import Path

from harness import race, report

sys.path.append(str(Path(__file__).parents[1]))
import abess
import numpy as np

import sparsekit as sk
from plain_rls import plain_rls
from planted import planted


def toeplitz_problem(n, d, k, seed):
    catalog, rng = sk.default_registry(), np.random.default_rng(seed)
    X = catalog.designs.create("toeplitz:rho=0.6").sample(n, d, rng)
    values = catalog.signals.create("uniform").sample((k,), rng)
    truth = np.sort(rng.choice(d, k, replace=False))
    return X, X[:, truth] @ values + rng.standard_normal(n), truth


def by_abess(X, y, k):
    model = abess.LinearRegression(support_size=k, fit_intercept=False)
    return np.flatnonzero(model.fit(X, y).coef_)


def beside_abess(n, d, k, seed, solvers=("best-subset", "auto"), hide_k=False):
    """Each time runs from the arrays to the support, so ours includes building the Problem."""
    X, y, _ = toeplitz_problem(n, d, k, seed)
    given = None if hide_k else k
    contenders = {"abess": lambda: by_abess(X, y, given)}
    for name in solvers:
        contenders[name] = lambda name=name: sk.solve(sk.Problem(X, y, k=given), name).support
    times, supports = race(contenders, seconds=2)
    rss = {name: np.linalg.lstsq(X[:, each], y)[1][0] for name, each in supports.items()}
    for name in solvers:
        note = f"RSS / abess's {rss[name] / rss['abess']:.4f}"
        pair = {name: times[name], "abess": times["abess"]}
        report(f"{n}x{d} k={k}{' hidden' * hide_k} seed {seed}", pair, name, note)


def easy():
    for seed in range(3):
        beside_abess(500, 5000, 20, seed)
    beside_abess(500, 5000, 20, 0, ["auto"], hide_k=True)
    beside_abess(100, 300, 5, 0)
    beside_abess(5000, 200, 20, 0)


def rls():
    """Mean times over many instances, since the search takes longer on some than on others."""
    for n, noise in ((35, 0.5), (45, 1.0), (50, 1.0)):
        instances = [planted(n, 64, 30, noise, seed)[:2] for seed in range(101)]
        times = []
        for X, y in instances:
            started = time.perf_counter()
            sk.solve(sk.Problem(X, y, k=30, noise_std=noise, amplitudes="ternary"))
            times.append(time.perf_counter() - started)
        started = time.perf_counter()
        plain_rls(*instances[0], 30, np.random.default_rng(0))
        plain = time.perf_counter() - started
        report(f"{n}x64 k=30 noise {noise}", {"auto": np.mean(times[1:]), "plain": plain}, "auto")


def large():
    for k in (100, 500):
        X, y, truth = toeplitz_problem(2000, 10000, k, 0)
        sk.solve(sk.Problem(X[:50, :80], y[:50], k=10))  # Loads the kernels.
        tracemalloc.start()
        result = sk.solve(sk.Problem(X, y, k=k))
        peak = 1 + tracemalloc.get_traced_memory()[1] / X.nbytes
        tracemalloc.stop()
        print(
            f"2000x10000 k={k}: auto {result.seconds:.2f} s, peak memory {peak:.2f} times X (X "
            f"included), exact: {np.array_equal(result.support, truth)}, ran {result.stats['ran']}"
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("easy", "rls", "large"):
        {"easy": easy, "rls": rls, "large": large}[part]()
