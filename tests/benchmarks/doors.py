"""Every solver through every interface, beside the fastest peer for the same job.

    python tests/benchmarks/doors.py [--parts solve,peers,doors,cold] [--solvers A,B] [--inputs A,B]

solve   `sk.solve` on each input: warm time, peak memory, and whether the support was found.
peers   The same beside each peer that does the job. A peer that does worse is not counted.
doors   `solve`, `solve_each`, `compare`, the estimator and the command, on one input.
cold    The command in a new process, first with nothing compiled and then again.
"""

from harness import race, report  # isort: skip

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import sparsekit as sk
from sparsekit.sklearn import SparseRegressor

REGISTRY = sk.default_registry()
NOISE, PENALTY, N_SNAPSHOTS, N_VECTORS = 0.3, 0.05, 25, 16
# design, n, d, k, dtype
INPUTS = {
    "small": ("gaussian", 48, 90, 5, None),
    "wide": ("gaussian", 150, 1500, 11, None),
    "tall": ("gaussian", 2500, 110, 13, None),
    "correlated": ("toeplitz:rho=0.85", 220, 700, 9, None),
    "complex": ("complex-gaussian", 110, 450, 9, None),
    "float32": ("gaussian", 260, 900, 17, np.float32),
    "tenfold": ("gaussian", 480, 4700, 35, None),  # Ten times the entries of "wide".
}
SIGNALS = {"beam": "ternary", "nnls": "nonnegative"}
JOINT = ("cov-ml", "cov-nnls", "co-lasso", "msbl", "somp", "music")


@dataclass
class Case:
    X: np.ndarray
    y: np.ndarray
    support: np.ndarray
    known: dict

    def problem(self, **changes):
        return sk.Problem(self.X, self.y, **self.known | changes)


def make_case(input_name, solver, n_vectors=1):
    design, n, d, k, dtype = INPUTS[input_name]
    rng = np.random.default_rng(n * d)
    X = REGISTRY.designs.create(design).sample(n, d, rng)
    X *= np.sqrt(n) / np.linalg.norm(X, axis=0)  # Some peers need equal norms.
    signal = REGISTRY.signals.create(SIGNALS.get(solver, "uniform"))
    support = np.sort(rng.choice(d, k, replace=False))
    y = X[:, support] @ signal.sample((k, N_SNAPSHOTS if solver in JOINT else n_vectors), rng)
    y = (y + NOISE * rng.standard_normal(y.shape)).squeeze()
    known = {"k": k, "noise_std": NOISE, "amplitudes": signal.amplitudes}
    return Case(X.astype(dtype or X.dtype), y.astype(dtype or y.dtype), support, known)


def accepts(solver, case):
    return REGISTRY.solvers.create(solver).objection(case.problem()) is None


def time_solve(solver, inputs):
    cells = []
    for name in inputs:
        case = make_case(name, solver)
        if not accepts(solver, case):
            cells.append(f"{'-':>21}")
            continue
        tracemalloc.start()
        sk.solve(case.problem(), solver)
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        found = sk.solve(case.problem(), solver).support
        peak = (tracemalloc.get_traced_memory()[1] - before) / 1e6
        tracemalloc.stop()
        seconds = min(timed(lambda c=case: sk.solve(c.problem(), solver)) for _ in range(2))
        mark = " " if np.array_equal(found, case.support) else "✗"
        cells.append(f"{seconds * 1e3:9.1f} ms{peak:5.0f} MB{mark}")
    print(f"{solver:<14}{''.join(cells)}", flush=True)


def timed(run):
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def peers_for(solver, case):
    """Return our call, the peers' calls, and a loss by which their coefficients are judged."""
    import abess
    import celer
    import fastsparsegams
    import pylops
    import skglm
    import spams
    from scipy.optimize import nnls
    from sklearn import linear_model

    n, k = len(case.y), case.known["k"]
    X = np.asfortranarray(case.X / np.sqrt(n).astype(case.X.dtype))
    y = case.y / np.sqrt(n).astype(case.X.dtype)
    column, wide_X, wide_y = np.asfortranarray(y[:, None]), X.astype(float), y.astype(float)
    penalty = PENALTY * float(np.abs(y @ X.conj()).max())
    spec, changes, refit = solver, {}, True

    def loss(coef):
        return sk.energy(y - X @ coef)

    def l0learn():
        model = fastsparsegams.fit(wide_X, wide_y, max_support_size=k + 1, intercept=False)
        fits = [coef for coef in model.coeffs[0].toarray().T if np.count_nonzero(coef) <= k]
        return min(fits, key=loss)

    def lasso(model, **settings):
        return model(penalty / n, fit_intercept=False, **settings).fit(X, y).coef_

    greedy = {
        "scikit-learn": lambda: linear_model.orthogonal_mp(X, y, n_nonzero_coefs=k),
        "spams": lambda: spams.omp(column, X, L=k, numThreads=1).toarray()[:, 0],
    }
    subsets = {
        "abess": lambda: (
            abess.LinearRegression(support_size=k, fit_intercept=False).fit(X, y).coef_
        ),
        "fastsparsegams": l0learn,
    }
    peers = {"omp": greedy, "ols": greedy, "best-subset": subsets, "auto": subsets}.get(solver, {})
    if case.problem().is_complex:
        operator = pylops.MatrixMult(X, dtype=complex)
        pursuit = partial(pylops.optimization.sparsity.omp, niter_outer=k, niter_inner=k, sigma=0)
        peers = {"pylops": lambda: pursuit(operator, y)[0]} if solver == "omp" else {}
    elif solver == "nnls":
        spec, changes, refit = "nnls:prune=false", {"k": None}, False
        peers = {"scipy": lambda: nnls(case.X, case.y)[0]}
    elif solver == "lasso":
        homotopy = partial(spams.lasso, lambda1=penalty, numThreads=1)
        spec, changes, refit = f"lasso:penalty={PENALTY}", {"k": None}, False
        peers = {
            "scikit-learn": partial(lasso, linear_model.Lasso, tol=1e-6, max_iter=10**5),
            "celer": partial(lasso, celer.Lasso, tol=1e-6),
            "skglm": partial(lasso, skglm.Lasso, tol=1e-4 * penalty / n),
            "spams": lambda: homotopy(np.asfortranarray(wide_y[:, None]), wide_X).toarray()[:, 0],
        }
        residual_loss = loss

        def loss(coef):
            return residual_loss(coef) + 2 * penalty * np.abs(coef).sum()

    return lambda: sk.solve(case.problem(**changes), spec, refit=refit).coef, peers, loss


def time_peers(solver, inputs):
    for name in inputs:
        case = make_case(name, solver)
        if case.y.ndim > 1 or not accepts(solver, case):
            continue
        ours, peers, loss = peers_for(solver, case)
        if not peers:
            continue
        times, answers = race({"sparsekit": ours, **peers}, rounds=5, seconds=1)
        slack = 1e-5 * loss(0 * answers["sparsekit"])
        behind = {each: loss(coef) - loss(answers["sparsekit"]) for each, coef in answers.items()}
        worse = [each for each in peers if behind[each] > slack]
        better = [each for each in peers if behind[each] < -slack]
        counted = {each: times[each] for each in times if each not in worse or worse == [*peers]}
        notes = [f"{each} fits worse" for each in worse] + [f"{b} fits BETTER" for b in better]
        report(f"{solver}, {name}", counted, note="; ".join(notes))


def command(solver, case, folder, **environment):
    file = Path(folder) / "problem.npz"
    np.savez(file, X=case.X, y=case.y)
    known = case.known
    options = (
        f"-k {known['k']} --noise {NOISE} --amplitudes {known['amplitudes']} --solver {solver}"
    )
    line = [sys.executable, "-m", "sparsekit", "solve", file, *options.split()]
    return partial(
        subprocess.run, line, env=os.environ | environment, check=True, capture_output=True
    )


def time_doors(solver, name="correlated"):
    case, many = make_case(name, solver), make_case(name, solver, N_VECTORS)
    design, n, d, k, _ = INPUTS[name]
    sweep = {
        "design": design,
        "signal": SIGNALS.get(solver, "uniform"),
        "snapshots": N_SNAPSHOTS if solver in JOINT else 1,
        "noise": NOISE,
    }
    estimator = SparseRegressor(solver, fit_intercept=False, **case.known)
    doors = {
        "solve": (lambda: sk.solve(case.problem(), solver), 1),
        "estimator": (lambda: estimator.fit(case.X, case.y), 1),
        "compare, each": (
            lambda: sk.compare([solver], measurements=n, features=d, sparsity=k, trials=8, **sweep),
            8,
        ),
    }
    if solver not in JOINT:
        doors["solve_each, each"] = (lambda: sk.solve_each(many.problem(), solver), N_VECTORS)
    for run, _ in doors.values():
        run()
    with tempfile.TemporaryDirectory() as folder:
        doors["command"] = (command(solver, case, folder), 1)
        cells = [
            f"{door} {timed(run) / count * 1e3:.1f} ms" for door, (run, count) in doors.items()
        ]
    print(f"{solver:<14}{'   '.join(cells)}", flush=True)


def time_cold(solver):
    with tempfile.TemporaryDirectory() as folder:
        run = command(solver, make_case("correlated", solver), folder, NUMBA_CACHE_DIR=folder)
        print(f"{solver:<14}first run {timed(run):5.1f} s   second {timed(run):4.1f} s", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # The peers' convergence warnings: the fit is checked here.
    parser = argparse.ArgumentParser(usage=__doc__)
    for option, default in (
        ("--parts", ["solve", "peers", "doors", "cold"]),
        ("--solvers", list(REGISTRY.solvers)),
        ("--inputs", list(INPUTS)),
    ):
        parser.add_argument(option, type=lambda text: text.split(","), default=default)
    chosen = parser.parse_args()
    parts = {
        "solve": partial(time_solve, inputs=chosen.inputs),
        "peers": partial(time_peers, inputs=chosen.inputs),
        "doors": time_doors,
        "cold": time_cold,
    }
    for part in chosen.parts:
        print(
            f"\n{part:<14}" + "".join(f"{each:>21}" for each in chosen.inputs) * (part == "solve")
        )
        for solver in chosen.solvers:
            parts[part](solver)
