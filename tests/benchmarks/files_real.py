"""`sparsekit solve` on public data sets, each in a new process, as a user would run it.

python tests/benchmarks/files_real.py DATA_FOLDER [PYTHON_OF_ANOTHER_VERSION]
"""

import harness  # noqa: F401  # isort: skip  (one thread)

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import nnls

import sparsekit as sk


def solve(*arguments):
    """Return the command's JSON answer, and its wall time including start-up."""
    command = [sys.executable, "-m", "sparsekit", "solve", *map(str, arguments), "--format", "json"]
    started = time.perf_counter()
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    return json.loads(printed), time.perf_counter() - started


def show(job, *arguments):
    answer, seconds = solve(*arguments)
    terms = [*zip(answer["names"], answer["coef"], strict=True), ("1", answer["intercept"])]
    print(f"{job} ({seconds:.1f} s):", *(f"{name} {coef:.7f}" for name, coef in terms), sep="  ")
    for note in answer["notes"]:
        print("   ", note)


def hitters(path, folder):
    table = pd.read_csv(path)
    table.to_csv(folder / "semicolons.csv", sep=";", decimal=",", index=False)
    (folder / "title.csv").write_text("Major League Baseball, 1986\n" + table.to_csv(index=False))
    table.to_excel(folder / "sheet.xlsx", index=False)
    for each in (path, *sorted(folder.iterdir())):
        show(each.name, each, "--target", "Salary", "-k", 7, "--noise-model", "gaussian")


def start_up(path, pythons):
    """Print the processor time of a first run, with no kernel compiled, and of later ones."""

    def spent(python, cache):
        command = [python, "-m", "sparsekit", "solve", path.resolve(), "--target", "Salary"]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run(command, env=environment, cwd=cache, capture_output=True, check=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    with tempfile.TemporaryDirectory() as cache:
        turns = [[spent(python, cache) for python in pythons] for _ in range(12)]
    for python, (first, *later) in zip(pythons, zip(*turns, strict=True), strict=True):
        print(f"{python}: first {first:.2f} s, later {statistics.median(later):.2f} s")


def mice(path):
    answer, seconds = solve(path)
    X = sk.read_array(path)[:, answer["support"]]
    strongest = np.argsort(-np.abs(answer["coef"]) * X.std(axis=0))[:3]
    places = [f"{answer['names'][j]} on {answer['chromosome'][j]}" for j in strongest]
    print(f"mice ({seconds:.1f} s): {len(X.T)} variants; the strongest are", ", ".join(places))


def jasper(path):
    options = ("--each", "--solver", "nnls", "--amplitudes", "nonnegative")
    answer, whole = solve(path, *options, "--transform", "y/max_value")
    with np.load(path) as held:
        X, Y = held["X"], held["Y"] / held["max_value"]
    started = time.perf_counter()
    theirs = np.array([nnls(X, y, maxiter=10 * X.shape[1])[1] for y in Y.T])
    loop = time.perf_counter() - started
    problem = sk.Problem(X, Y, amplitudes="nonnegative")
    sk.solve_each(problem, "nnls")
    warm = sk.solve_each(problem, "nnls").seconds
    fits = zip(answer["support"], answer["coef"], Y.T, strict=True)
    ours = np.array([np.linalg.norm(y - X[:, support] @ coef) for support, coef, y in fits])
    gap = np.max(abs(ours - theirs) / np.linalg.norm(Y, axis=0))
    print(
        f"jasper: scipy's loop {loop:.2f} s; kernels loaded {warm:.2f} s ({loop / warm:.1f}x); "
        f"whole command {whole:.2f} s ({loop / whole:.1f}x); "
        f"residuals differ by at most {gap:.0e} of ‖y‖"
    )


if __name__ == "__main__":
    data = Path(sys.argv[1])
    start_up(data / "hitters/Hitters.csv", [sys.executable, *sys.argv[2:]])
    with tempfile.TemporaryDirectory() as scratch:
        hitters(data / "hitters/Hitters.csv", Path(scratch))
    show("diabetes", data / "diabetes64/diabetes64.npz", "-k", 4, "--solver", "omp", "--intercept")
    show(
        "pbest",
        *(data / "pbest/poolingMatrix.mat", data / "pbest/ExpTwoCarriersResults.xlsx"),
        *("--transform", "where(y>0, 2^(max(y)-y), 0)", "--weights", "1/(y+0.05)^2"),
        *("--amplitudes", "nonnegative"),
    )
    show("riboflavin", data / "riboflavin/riboflavin.npz", "--intercept")
    mice(data / "mouse_hs1940/mouse_hs1940.bed")
    jasper(data / "jasper/jasper.npz")
