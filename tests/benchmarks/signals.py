"""Coding to an error target, the multi-task LASSO and complex basis pursuit, beside their peers.

python tests/benchmarks/signals.py [patches] [multitask] [groups] [pursuit]
"""

from harness import race, report  # isort: skip

import sys
import warnings
from functools import partial

import celer
import numpy as np
import pywt
import spams
from celer.homotopy import mtl_path
from sklearn.linear_model import MultiTaskLasso
from spgl1 import spg_bp

import sparsekit as sk


def image_patches(count):
    """Return an overcomplete DCT, and 8 × 8 patches of a photograph with their means removed."""
    waves = np.cos(np.outer(np.arange(8), np.arange(16)) * np.pi / 16)
    waves[:, 1:] -= waves[:, 1:].mean(axis=0)
    X = np.kron(waves, waves)
    windows = np.lib.stride_tricks.sliding_window_view(pywt.data.camera(), (8, 8)).reshape(-1, 64)
    Y = windows[np.random.default_rng(0).choice(len(windows), count, replace=False)].T.astype(float)
    return X / np.linalg.norm(X, axis=0), np.ascontiguousarray(Y - Y.mean(axis=0))


def patches():
    X, Y = image_patches(100_000)
    by_column = np.asfortranarray(Y), np.asfortranarray(X)
    for error in (10, 5):  # Grey levels per pixel.
        for solver in ("omp", "ols"):
            r = 8 * error
            times, found = race(
                {
                    "sparsekit": partial(coded, X, Y, r, solver),
                    "SPAMS": partial(spams.omp, *by_column, eps=r * r, numThreads=1),
                },
                rounds=7,
            )
            assert np.linalg.norm(Y - X @ found["sparsekit"], axis=0).max() <= r
            atoms = " and ".join(f"{each.nnz / Y.shape[1]:.2f}" for each in found.values())
            report(f"{solver}, {error} grey levels", times, note=f"atoms per patch: {atoms}")


def coded(X, Y, r, solver):
    return sk.solve_each(sk.Problem(X, Y, max_residual=r), solver).sparse_coef


def instance(n, d, k, n_vectors, rho, width=1):
    rng = np.random.default_rng(n + d)
    X = rng.standard_normal((n, d))
    for j in range(1, d):
        X[:, j] = rho * X[:, j - 1] + (1 - rho**2) ** 0.5 * X[:, j]
    X /= np.linalg.norm(X, axis=0)
    rows = (width * rng.choice(d // width, k, replace=False)[:, None] + np.arange(width)).ravel()
    Y = X[:, rows] @ rng.standard_normal((len(rows), n_vectors))
    return X, (Y + 0.2 * Y.std() * rng.standard_normal(Y.shape)).squeeze()


def block_norms(values, width):
    return np.linalg.norm(values.reshape(len(values) // width, -1), axis=1)


def beside(job, X, Y, fraction, peers, width=1):
    """Give each peer the loosest tolerance at which its duality gap is below 1e-6·‖Y‖²/2."""
    penalty = fraction * block_norms(X.T @ Y, width).max()

    def gap(coef):
        residual = Y - X @ coef
        dual = residual * min(1, penalty / block_norms(X.T @ residual, width).max())
        primal = np.sum(residual**2) / 2 + penalty * block_norms(coef, width).sum()
        return (primal - np.sum(dual * (Y - dual / 2))) / (np.sum(Y**2) / 2)

    def ours():
        groups = np.arange(X.shape[1]) // width if width > 1 else None
        return sk.solve(
            sk.Problem(X, Y, groups=groups), f"lasso:penalty={fraction}", refit=False
        ).coef

    def fitted(model, tol):
        if model is mtl_path:  # celer's estimator for this does not run with today's scikit-learn.
            return mtl_path(by_column, Y, alphas=[penalty / len(X)], tol=tol)[1][..., 0].T
        return model(alpha=penalty / len(X), fit_intercept=False, tol=tol).fit(by_column, Y).coef_.T

    by_column, contenders = np.asfortranarray(X), {"sparsekit": ours}
    for name, model in peers.items():
        tolerances = (
            tol for tol in 10.0 ** -np.arange(2, 12, 0.5) if gap(fitted(model, tol)) < 1e-6
        )
        contenders[name] = partial(fitted, model, next(tolerances))
    times, found = race(contenders, rounds=5, seconds=3)
    used = np.count_nonzero(block_norms(found["sparsekit"], width))
    report(job, times, note=f"{used} blocks, our gap {gap(found['sparsekit']):.0e}")


def multitask():
    peers = {"scikit-learn": partial(MultiTaskLasso, max_iter=10**5), "celer": mtl_path}
    for *shape, fraction in [
        (100, 500, 10, 10, 0, 0.1),
        (300, 3000, 30, 20, 0.6, 0.05),
        (200, 2000, 10, 50, 0.95, 0.05),
        (2000, 300, 30, 5, 0.6, 0.02),
    ]:
        job = "{}x{} k={} L={} rho={} penalty={}".format(*shape, fraction)
        beside(job, *instance(*shape), fraction, peers)


def groups():
    for n, d, k, width, fraction in [(200, 1000, 10, 5, 0.1), (500, 6000, 30, 3, 0.03)]:
        peers = {"celer": partial(celer.GroupLasso, groups=width)}
        job = f"{n}x{d} in groups of {width} penalty={fraction}"
        beside(job, *instance(n, d, k, 1, 0.6, width), fraction, peers, width)


def pursuit():
    for k in (20, 60, 120):
        rng = np.random.default_rng(k)
        X = rng.standard_normal((400, 1600)) + 1j * rng.standard_normal((400, 1600))
        X /= np.linalg.norm(X, axis=0)
        theta = np.zeros(1600, complex)
        theta[:k] = rng.standard_normal(k) + 1j * rng.standard_normal(k)
        y = X @ theta
        times, found = race(
            {
                "sparsekit": partial(basis_pursuit, X, y),
                "SPGL1": lambda X=X, y=y: spg_bp(X, y, iscomplex=True)[0],
            },
            rounds=5,
            seconds=3,
        )
        errors = (np.linalg.norm(each - theta) / np.linalg.norm(theta) for each in found.values())
        report(f"complex 400x1600 k={k}", times, note="errors {:.0e} and {:.0e}".format(*errors))


def basis_pursuit(X, y):
    return sk.solve(sk.Problem(X, y, noise_std=0), "lasso", refit=False).coef


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # The peers' convergence warnings: the gap is checked here.
    for part in (patches, multitask, groups, pursuit):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
