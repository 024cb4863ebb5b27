"""Whole commands, each in a new process, beside the least that any numba program takes.

python tests/benchmarks/files_command.py [start|small|large|sweeps ...]
"""

import harness  # noqa: F401  # isort: skip  (one thread)

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io

FLOOR = """
import numba

@numba.njit(cache=True)
def double(x):
    return 2 * x

double(1.0)
"""
SOLVE = "-m sparsekit solve --solver omp -k 5"
COMPARE = "-m sparsekit compare --solvers rls,omp"


def write_files(folder, n, d):
    """Save one problem in each format, and 1,000 vectors for --each."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d)).round(6)
    Y = X[:, :5] @ rng.uniform(1, 2, (5, 1000)) + 0.1 * rng.standard_normal((n, 1000))
    np.savez(folder / "data.npz", X=X, y=Y[:, 0], many=Y)
    scipy.io.savemat(folder / "data.mat", {"X": X, "y": Y[:, 0]}, do_compression=True)
    table = pd.DataFrame(X).add_prefix("f").assign(y=Y[:, 0].round(6))
    table.to_csv(folder / "data.csv", index=False)
    table.iloc[:1000].to_excel(folder / "data.xlsx", index=False)


def start(folder):
    (folder / "floor.py").write_text(FLOOR)
    return ["floor.py", "-m sparsekit --help", "-m sparsekit list"]


def small(folder, n=100, d=200):
    write_files(folder, n, d)
    each = f"{SOLVE} data.npz :many --each"
    return [
        *(f"{SOLVE} data.{ending}" for ending in ("npz", "mat", "csv", "xlsx")),
        each,
        f"{each} --out answer.csv --force",
        f"{SOLVE} data.npz --plot answer.png --force",
    ]


def large(folder):
    """Ten million numbers; in the workbook, one million."""
    return small(folder, 10_000, 1000)[:5]


def sweeps(folder):
    stored = "-m sparsekit compare --solvers omp --sparsity 3 --trials 5000 --out run.jsonl"
    seconds(stored, folder)
    report = "-m sparsekit report run.jsonl"
    return [f"{COMPARE} --trials 5", COMPARE, report, f"{report} --plot rates.png --force"]


def seconds(command, folder):
    """Return the processor time of a command and its workers."""
    started = sum(os.times()[2:4])
    subprocess.run([sys.executable, *command.split()], cwd=folder, check=True, capture_output=True)
    return sum(os.times()[2:4]) - started


if __name__ == "__main__":
    parts = {each.__name__: each for each in (start, small, large, sweeps)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            for command in parts[name](Path(scratch)):
                _, *warm = (seconds(command, scratch) for _ in range(4))
                print(f"{statistics.median(warm):5.2f} s  python {command}", flush=True)
