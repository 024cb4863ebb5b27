"""The fast ℓ1 engine beside scikit-learn, celer, skglm and SciPy, at equal accuracy.

    python tests/benchmarks/convex.py lasso|path|sizes|cvxpy
    python tests/benchmarks/convex.py nnls ROWS
    python tests/benchmarks/convex.py each DATA_FOLDER

Each peer gets its preferred memory layout for free, and the loosest tolerance at which it passes
the same check: a duality gap (for NNLS, an excess over the optimum) of 1e-6·‖y‖²/2.
"""

from harness import race, report  # isort: skip

import sys
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import celer
import cvxpy as cp
import numpy as np
import skglm
from scipy.optimize import nnls
from skglm.solvers import AndersonCD
from sklearn import linear_model

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin import lasso_path
from sparsekit_builtin.generators.designs import Toeplitz
from sparsekit_builtin.solvers.convex.subproblem import Subproblem

ACCURACY = 1e-6


def planted(n, d, k, *, rho=0.6, positive=False, seed=7):
    rng = np.random.default_rng(seed)
    X = Toeplitz(rho=rho).sample(n, d, rng)
    X /= np.linalg.norm(X, axis=0)
    values = rng.standard_normal(k)
    clean = X[:, rng.choice(d, k, replace=False)] @ (np.abs(values) if positive else values)
    return X, clean + 0.1 * clean.std() * rng.standard_normal(n)


def duality_gap(X, y, penalty, coef):
    residual = y - X @ coef
    dual = residual / max(1, np.abs(residual @ X).max() / penalty)
    primal = residual @ residual / 2 + penalty * np.abs(coef).sum()
    return (primal - (y @ dual - dual @ dual / 2)) / (y @ y / 2)


def at_loosest_tolerance(peers, error):
    tuned = {}
    for name, run in peers.items():
        for tolerance in 10 ** -np.arange(2, 13, 0.5):
            if error(run(tolerance)) <= ACCURACY:
                tuned[name] = partial(run, tolerance)
                break
        else:
            print(f"  {name} did not reach the accuracy")
    return tuned


def compare(job, engine, door, peers, error):
    times, answers = race({"sparsekit": engine, "door": door, **peers}, seconds=2)
    errors = {name: error(answer) for name, answer in answers.items()}
    assert max(errors.values()) <= ACCURACY, errors
    whole = times.pop("door")
    best = min(seconds for name, seconds in times.items() if name != "sparsekit")
    note = f"| public call {whole * 1e3:.3g} ms, {best / whole:.2f}x | our error "
    report(job, times, note=f"{note}{errors['sparsekit']:.0e}")


def lasso(n, d, k, fraction):
    X, y = planted(n, d, k)
    columns, problem = np.asfortranarray(X), sk.Problem(X, y)
    penalty = fraction * np.abs(y @ X).max()
    error = partial(duality_gap, X, y, penalty)

    def engine():
        program = Subproblem(problem, "fast")
        return program.solve(fraction * program.largest_penalty) * program.units

    def door():
        return sk.solve(problem, f"lasso:engine=fast:penalty={fraction}", refit=False).coef

    def fit(model, tolerance):
        return model(alpha=penalty / n, fit_intercept=False, tol=tolerance).fit(columns, y).coef_

    peers = {
        "scikit-learn": partial(fit, partial(linear_model.Lasso, max_iter=10**5, copy_X=False)),
        "celer": partial(fit, celer.Lasso),
        "skglm": partial(fit, skglm.Lasso),
    }
    job = f"LASSO {n}x{d}, penalty {fraction}, {np.count_nonzero(engine())} active"
    compare(job, engine, door, at_loosest_tolerance(peers, error), error)


def path(n, d, k):
    X, y = planted(n, d, k)
    columns, problem, fractions = np.asfortranarray(X), sk.Problem(X, y), np.geomspace(1, 0.01, 100)
    penalties = fractions * np.abs(y @ X).max()
    alphas = penalties / n

    def error(rows):
        return max(duality_gap(X, y, *point) for point in zip(penalties, rows, strict=True))

    def engine():
        program = Subproblem(problem, "fast")
        return program.path(fractions * program.largest_penalty) * program.units

    def with_skglm(tol):
        solver = AndersonCD(tol=tol, fit_intercept=False)
        return solver.path(columns, y, skglm.datafits.Quadratic(), skglm.penalties.L1(1.0), alphas)

    peers = {
        "scikit-learn": lambda tol: (
            linear_model.lasso_path(
                columns, y, alphas=alphas, tol=tol, max_iter=10**5, copy_X=False
            )[1].T
        ),
        "celer": lambda tol: celer.celer_path(columns, y, "lasso", alphas=alphas, tol=tol)[1].T,
        "skglm": lambda tol: with_skglm(tol)[1].T,
    }
    compare(
        f"LASSO path {n}x{d}, 100 points to 0.01",
        engine,
        lambda: lasso_path(problem, fractions, engine="fast").coef,
        at_loosest_tolerance(peers, error),
        error,
    )


def nonnegative(name, X, y):
    columns, problem = np.asfortranarray(X), sk.Problem(X, y, amplitudes="nonnegative")
    least = nnls(X, y)[1] ** 2

    def error(coef):
        assert coef.min() >= 0
        return (tk.energy(y - X @ coef) - least) / (y @ y)

    def engine():
        program = Subproblem(problem, "fast", nonnegative=True)
        return program.unpenalised() * program.units

    def with_sklearn(epochs):  # Its gap does not close at alpha = 0, so it is told when to stop.
        model = linear_model.Lasso(
            0, fit_intercept=False, positive=True, max_iter=epochs, tol=0, copy_X=False
        )
        return model.fit(columns, y).coef_

    def with_skglm(tol):
        parts = skglm.datafits.Quadratic(), skglm.penalties.PositiveConstraint()
        solver = AndersonCD(tol=tol, fit_intercept=False, max_epochs=1000, max_iter=20)
        return solver.solve(columns, y, *parts)[0]

    peers = {"SciPy": lambda: nnls(X, y)[0]} | at_loosest_tolerance({"skglm": with_skglm}, error)
    for epochs in np.unique(np.geomspace(2, 3000, 30).astype(int)):
        if error(with_sklearn(epochs)) <= ACCURACY:
            peers["scikit-learn"] = partial(with_sklearn, epochs)
            break
    compare(
        f"NNLS {X.shape[0]}x{X.shape[1]} {name}, {np.count_nonzero(engine())} active",
        engine,
        lambda: sk.solve(problem, "nnls:prune=false", refit=False).coef,
        peers,
        error,
    )


def nnls_jobs(n, d):
    X, y = planted(n, d, 50, positive=True)
    nonnegative("Toeplitz", X, y)
    X, y = planted(n, d, 50, rho=0, positive=True)
    nonnegative("Gaussian", X, y)
    rng = np.random.default_rng(7)
    X = rng.random((n, d))
    clean = X[:, :50] @ rng.random(50)
    nonnegative("uniform", X, clean + 0.1 * clean.std() * rng.standard_normal(n))


def against_plain_cvxpy(n, d):
    """Build a program and solve it for five sets of weights, as reweighting does."""
    X, y = planted(n, d, min(n, d) // 5)
    y /= np.linalg.norm(y)
    problem = sk.Problem(X, y)
    rounds = 0.05 * np.abs(y @ X).max() * np.random.default_rng(7).uniform(0.5, 1.5, (5, d))

    def ours():
        program = Subproblem(problem, "cvxpy")
        return [program.solve(1.0, weights) for weights in rounds][-1]

    def by_hand():
        coef, weights = cp.Variable(d), cp.Parameter(d, nonneg=True)
        program = cp.Problem(cp.Minimize(cp.sum_squares(X @ coef - y) / 2 + weights @ cp.abs(coef)))
        for weights.value in rounds:
            program.solve(cp.CLARABEL)
        return coef.value

    def peak(run):
        tracemalloc.start()
        run()
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        return megabytes

    times, answers = race({"sparsekit": ours, "by hand": by_hand}, seconds=3)
    assert np.allclose(*answers.values(), atol=1e-3)
    report(f"cvxpy {n}x{d}", times, note=f"| peak {peak(ours):.1f} MB against {peak(by_hand):.1f}")


def each(folder):
    data = np.load(Path(folder) / "jasper" / "jasper.npz")
    X, Y = data["X"].astype(float), data["Y"] / 5000

    def ours():
        return sk.solve_each(sk.Problem(X, Y, amplitudes="nonnegative"), "nnls").coef

    def loop():
        return np.transpose([nnls(X, y)[0] for y in Y.T])

    times, answers = race({"sparsekit": ours, "SciPy loop": loop}, rounds=3)
    mine, theirs = (np.linalg.norm(Y - X @ coef, axis=0) for coef in answers.values())
    worst = (np.abs(mine - theirs) / np.linalg.norm(Y, axis=0)).max()
    report("NNLS, 2,500 Jasper Ridge pixels", times, note=f"| residuals within {worst:.0e}·‖y‖")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # The peers' convergence warnings: accuracy is checked here.
    jobs = {
        "lasso": lambda: [lasso(500, 5000, 50, fraction) for fraction in (0.05, 0.01)],
        "path": lambda: path(500, 5000, 50),
        "nnls": lambda rows: nnls_jobs(int(rows), 1000),
        "sizes": lambda: [
            lasso(*size, 0.02) for size in ((50, 64, 10), (5000, 300, 30), (1000, 20_000, 100))
        ],
        "cvxpy": lambda: [
            against_plain_cvxpy(*size) for size in ((50, 64), (100, 400), (20, 2000), (20, 4000))
        ],
        "each": each,
    }
    jobs[sys.argv[1]](*sys.argv[2:])
