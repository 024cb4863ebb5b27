"""OMP and OLS through `sk.solve` and `sk.solve_each`, beside scikit-learn and SPAMS."""

import sys
import tracemalloc

from harness import race, report  # isort: skip

import numpy as np
import spams
from sklearn.linear_model import orthogonal_mp

import sparsekit as sk


def instance(n, d, k, n_vectors):
    rng = np.random.default_rng(n + d)
    X = rng.standard_normal((n, d))
    X /= np.linalg.norm(X, axis=0)
    theta = np.zeros((d, n_vectors))
    for column in theta.T:
        column[rng.choice(d, k, replace=False)] = rng.uniform(0.5, 2, k) * rng.choice([-1, 1], k)
    return X, X @ theta + 0.01 * rng.standard_normal((n, n_vectors))


def one_vector(n, d, k):
    X, Y = instance(n, d, k, 1)
    y, prepared = Y[:, 0], sk.prepare(X)

    def for_peers():
        return np.asfortranarray(X / np.sqrt(np.einsum("ij,ij->j", X, X)))

    times, answers = race(
        {
            "sparsekit": lambda: sk.solve(sk.Problem(X, y, k=k), "omp"),
            "scikit-learn": lambda: orthogonal_mp(for_peers(), y, n_nonzero_coefs=k),
            "spams": lambda: spams.omp(np.asfortranarray(Y), for_peers(), L=k, numThreads=1),
        }
    )
    ready = for_peers()
    again, _ = race(
        {
            "sparsekit": lambda: sk.solve(sk.Problem(prepared, y, k=k), "omp"),
            "scikit-learn": lambda: orthogonal_mp(ready, y, n_nonzero_coefs=k),
            "spams": lambda: spams.omp(np.asfortranarray(Y), ready, L=k, numThreads=1),
        }
    )
    assert np.allclose(answers["sparsekit"].coef, answers["scikit-learn"])
    tracemalloc.start()
    sk.solve(sk.Problem(X, y, k=k), "omp")
    peak = 1 + tracemalloc.get_traced_memory()[1] / X.nbytes
    tracemalloc.stop()
    report(f"omp {n}x{d} k={k}", times, note=f"peak {peak:.2f} X")
    report("  prepared on both sides", again)


def many_vectors(solver, n=64, d=256, k=8, n_vectors=10_000):
    X, Y = instance(n, d, k, n_vectors)
    fortran = np.asfortranarray(Y), np.asfortranarray(X)
    times, answers = race(
        {
            "sparsekit": lambda: sk.solve_each(sk.Problem(X, Y, k=k), solver),
            "spams": lambda: spams.omp(*fortran, L=k, numThreads=1),
        }
    )
    assert solver != "ols" or np.allclose(answers["sparsekit"].coef, answers["spams"].toarray())
    report(f"solve_each {solver} {n}x{d} k={k}, {n_vectors} vectors", times)


if __name__ == "__main__":
    one_vector(500, 2000, 50)
    many_vectors("omp")
    many_vectors("ols")
    if "--quick" not in sys.argv:
        one_vector(2000, 10_000, 200)
