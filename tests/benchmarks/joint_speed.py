"""cov-ml against the published loop and coordinate descent.

python tests/benchmarks/joint_speed.py [published] [activity] [wide] [snapshots]
"""

import sys
import time
import tracemalloc

import harness  # isort: skip

import numpy as np
from scipy.linalg import blas

import sparsekit as sk
from plain_covariance import likelihood_cost, planted, published_loop


def ours(X, Y, k, noise):
    return sk.solve(sk.Problem(X, Y, k=k, noise_std=noise, normalize=False), "cov-ml")


def coordinate_descent(X, Y, noise_variance, sweeps=10):
    """Exact coordinate steps in random order, with rank-one BLAS updates of Σ⁻¹."""
    rng, (n, d) = np.random.default_rng(0), X.shape
    R = np.asfortranarray(Y @ Y.conj().T / Y.shape[1])
    inverse = np.eye(n, dtype=complex, order="F") / noise_variance
    atoms, powers = list(np.ascontiguousarray(X.T)), [0.0] * d
    for _ in range(sweeps):
        for j in rng.permutation(d).tolist():
            z = blas.zhemv(1.0, inverse, atoms[j])
            a, q = blas.zdotc(atoms[j], z).real, blas.zdotc(z, blas.zhemv(1.0, R, z)).real
            step = max((q - a) / a**2, -powers[j])
            if step:
                powers[j] += step
                inverse = blas.zher(-step / (1 + step * a), z, a=inverse, overwrite_a=True)
    return np.array(powers)


def against(job, rival, X, Y, support, noise):
    k = len(support)
    times, answers = harness.race(
        {"sparsekit": lambda: ours(X, Y, k, noise).powers, "rival": lambda: rival(X, Y, noise**2)},
        seconds=4,
    )
    costs = {name: likelihood_cost(X, Y, powers, noise**2) for name, powers in answers.items()}
    harness.report(job, times, note=f"cost minus rival's {costs['sparsekit'] - costs['rival']:.1e}")


def published():
    for n, d, k, L in [(20, 70, 25, 50), (50, 200, 60, 100)]:
        for seed in (7001, 7002):
            against(
                f"published loop n={n} d={d}",
                published_loop,
                *planted(n, d, k, L, 0.45, seed),
                0.45,
            )


def activity():
    for n, d, k, L in [(100, 2000, 200, 200)] * 2 + [(40, 500, 50, 100), (150, 4000, 300, 128)]:
        seed = next(SEEDS)
        data = planted(n, d, k, L, 3.0, seed, complex_data=True)
        against(f"coordinate descent n={n} d={d} k={k}", coordinate_descent, *data, 3.0)


def wide():
    X, Y, support = planted(100, 20_000, 200, 200, 3.0, 7010, complex_data=True)
    ours(X[:, :50], Y, 5, 3.0)
    started = time.perf_counter()
    exact = np.array_equal(ours(X, Y, 200, 3.0).support, support)
    seconds = time.perf_counter() - started
    tracemalloc.start()
    ours(X, Y, 200, 3.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"d=20,000: {seconds:.2f} s, {exact=}, peak {peak / 1e6:.0f} MB, X {X.nbytes / 1e6:.0f} MB"
    )


def snapshots():
    for L in (100, 10_000, 1_000_000):
        X, Y, _ = planted(20, 70, 25, L, 0.45, 7020)
        problem = sk.Problem.from_covariance(X, Y @ Y.T / L, L, k=25, noise_std=0.45)
        times, _ = harness.race({"ours": lambda problem=problem: sk.solve(problem, "cov-ml")})
        print(f"from a covariance of {L:,} snapshots: {times['ours'] * 1e3:.1f} ms")


SEEDS = iter(range(7003, 7010))

if __name__ == "__main__":
    for part in (published, activity, wide, snapshots):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
