"""What sweeps cost: `python tests/benchmarks/sweeps.py [NAME...]` runs the functions named."""

import harness  # noqa: F401  # isort: skip

import logging
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import psutil

import sparsekit as sk
from sparsekit.experiments.plan.settings import make_plan
from sparsekit.experiments.run.pool import Pool
from sparsekit.experiments.run.sandbox import Outcome
from sparsekit.experiments.store.records import Record
from sparsekit.experiments.sweep import run_plan
from sparsekit.experiments.thresholds.locator import Locator


def processor_seconds(run):
    """The processor time that a call takes, in this process and in its workers."""

    def used():
        children = psutil.Process().children()
        return time.process_time() + sum(sum(each.cpu_times()[:2]) for each in children)

    started = used()
    run()
    return used() - started


def overhead(trials=3000, rounds=7):
    """The runner and the store, against a loop that only draws problems and solves them."""
    for solver, n, d, k in [("omp", 10, 12, 2), ("omp", 40, 64, 8), ("omp", 40, 64, 30)]:

        def bare(solver=solver, n=n, d=d, k=k):
            rng = np.random.default_rng(0)
            for trial in range(trials):
                X, support = rng.standard_normal((n, d)), rng.choice(d, k, replace=False)
                y = X[:, support] @ (2.0 * rng.integers(2, size=k) - 1)
                y += 0.5 * rng.standard_normal(n)
                known = {"k": k, "noise_std": 0.5, "amplitudes": "ternary", "normalize": False}
                sk.solve(sk.Problem(X, y, intercept=False, **known), solver, seed=trial)

        def stored(solver=solver, n=n, d=d, k=k):
            with tempfile.TemporaryDirectory() as folder:
                sizes = {"measurements": n, "features": d, "sparsity": k}
                sk.compare(solver, trials=trials, jobs=1, out=Path(folder, "run.jsonl"), **sizes)

        turns = [(processor_seconds(bare), processor_seconds(stored)) for _ in range(1 + rounds)]
        loop, ours = np.median(turns[1:], axis=0) / trials * 1e6  # The first turn warms up.
        print(f"{solver} {n}x{d} k={k}: {loop:.0f} µs bare, {ours:.0f} µs, {ours - loop:+.0f} µs")


def runner(trials=10_000):
    """The processor time of the runner's own process, which bounds how many workers it can feed."""
    with tempfile.TemporaryDirectory() as folder:
        sk.compare("omp", trials=1, jobs=1)
        started, sizes = time.process_time(), {"measurements": 10, "features": 12, "sparsity": 2}
        sk.compare("omp", trials=trials, jobs=1, out=Path(folder, "run.jsonl"), **sizes)
        print(f"runner: {(time.process_time() - started) / trials * 1e6:.0f} µs a record")


def command(*arguments):
    started = time.perf_counter()
    words = [sys.executable, "-m", "sparsekit", "compare", *map(str, arguments)]
    subprocess.run(words, check=True, capture_output=True)
    return time.perf_counter() - started


def workers(trials=600):
    """The whole command, start included, on a long sweep."""
    one, two = (command("--solvers=rls,omp", "--trials", trials, "--jobs", n) for n in (1, 2))
    print(f"{trials} trials: one worker {one:.1f} s, two {two:.1f} s, {one / two:.2f}x")


def short():
    """The same on sweeps around the length at which a second worker starts to pay."""
    for trials in (5, 25, 60):
        times = {1: [], 2: []}
        for _ in range(3):
            for jobs, each in times.items():
                each.append(command("--solvers=rls,omp", "--trials", trials, "--jobs", jobs))
        one, two = map(statistics.median, times.values())
        print(f"{trials} trials: one worker {one:.2f} s, two {two:.2f} s, {one / two:.2f}x")


class InstantPool(Pool):
    """Stands in for workers, whose memory is their own, and answers every task at once."""

    def load(self, plan):
        pass

    def submit(self, tasks):
        records = [
            Record(*task[:2], "omp", 0, "finished", True, 30, 0, 0.0, False, 1e-3) for task in tasks
        ]
        done = Future()
        done.set_result(Outcome(records, []))
        return done


def memory():
    """The peak memory of the runner's process, as one stored sweep grows to a million trials."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "run.jsonl")
        for trials in (100_000, 1_000_000):
            settings = {"solvers": "omp", "measurements": 40, "trials": trials}
            run_plan(
                make_plan(settings, sk.default_registry()), InstantPool(), sk.Comparison, out=out
            )
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"{trials:,} trials: {peak:.1f} MiB, file {out.stat().st_size / 2**20:.0f} MiB")
        started = time.process_time()
        sk.load_runs(out)
        print(f"reading it back: {time.process_time() - started:.1f} s")


def threshold(solver="ridge-peel", rate=0.9, seeds=range(200, 208)):
    """Solves until the interval is as narrow, for a grid that is fitted with the same model."""
    logging.getLogger("sparsekit").setLevel(logging.ERROR)  # Each grid resumes many times.
    for first, last in [(35, 60), (30, 90), (20, 140)]:
        rungs, adaptive, gridded, answers = list(range(first, last + 1)), [], [], []
        for seed in seeds:
            (row,) = sk.threshold(solver, measurements=rungs, rate=rate, seed=seed, jobs=0)
            trials, answer = 0, None
            with tempfile.TemporaryDirectory() as folder:
                while answer is None:
                    trials += max(4, trials // 6)
                    settings = {"trials": trials, "seed": seed, "out": Path(folder, "grid.jsonl")}
                    locator = Locator(rungs, rate)
                    for cell in sk.compare(solver, measurements=rungs[::5], jobs=0, **settings):
                        successes = round(cell["exact_rate"] * trials)
                        locator.observe(cell["n_measurements"] - first, successes, trials)
                    low, middle, high = (first + p for p in locator.quantiles([0.025, 0.5, 0.975]))
                    if high - low <= row["ci_high"] - row["ci_low"]:
                        answer = middle
            adaptive.append(row["trials"])
            gridded.append(trials * len(rungs[::5]))
            answers.append((row["threshold"], answer))
        ours, grid = statistics.mean(adaptive), statistics.mean(gridded)
        print(f"n={first}..{last}: {ours:.0f} solves, grid {grid:.0f}, {ours / grid:.2f}", answers)


def phase(seeds=range(3)):
    """How far in k/n the LASSO's 50% contour is from the Donoho-Tanner curve, as they are drawn."""
    settings = {"delta": "0.1:0.9:0.1", "rho": "0.05:0.95:0.05", "features": 200, "noise": 0}
    for seed in seeds:
        result = sk.compare(
            "lasso:engine=fast", signal="gaussian", trials=50, seed=seed, **settings
        )
        panel = result.plot().axes[0]
        delta, rho = panel.collections[1].get_paths()[0].vertices.T
        gaps = abs(rho - np.interp(delta, *panel.get_lines()[0].get_data()))
        print(f"seed {seed}: at most {gaps.max():.3f}, {gaps.mean():.3f} on average")


if __name__ == "__main__":
    jobs = {
        each.__name__: each for each in (overhead, runner, workers, short, memory, threshold, phase)
    }
    for name in sys.argv[1:] or jobs:
        jobs[name]()
