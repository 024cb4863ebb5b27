"""Every solver through every interface, beside the fastest peer for the same job.

    python tests/benchmarks/doors.py [--parts A,B] [--solvers A,B] [--inputs A,B] [--fresh SEED]

solve   `sk.solve` on each input: warm time, peak memory, and whether the support was found.
peers   The same beside each peer that does the job, and where our time goes.
doors   `solve`, `solve_each`, `compare`, the estimator and the command, on each input.
forms   `auto` with nothing declared, on each form of X and under each model, and the commands.
cold    The command in a new process, first with nothing compiled and then again.

`--fresh` redraws the sizes of every input, to shapes that nobody has profiled.
"""

from harness import race  # isort: skip

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median
from unittest import mock

import numpy as np
from door_cases import (
    INPUTS,
    JOINT,
    N_SNAPSHOTS,
    NOISE,
    REGISTRY,
    SIGNALS,
    accepts,
    make_case,
    redraw_inputs,
)

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit.sklearn import SparseRegressor

MOST_PROBLEMS = 16  # In one call of `solve_each` or `compare`.
STREAM = 300  # Solves on a prepared X before it is timed.


def timed(run):
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def warm_time(run):
    """Return the best of up to 20 runs after a first, within about 0.2 s."""
    run()  # It may load or compile kernels.
    return min(timed(run) for _ in range(int(np.clip(0.2 / timed(run), 1, 20))))


def time_solve(solver, inputs):
    cells = []
    for name in inputs:
        case = make_case(name, solver)
        if not accepts(solver, case):
            cells.append(f"{'-':>21}")
            continue
        seconds = warm_time(lambda case=case: sk.solve(case.problem(), solver))
        tracemalloc.start()
        found = sk.solve(case.problem(), solver).support
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        mark = " " if np.array_equal(found, case.support) else "✗"
        cells.append(f"{seconds * 1e3:9.1f} ms{peak:5.0f} MB{mark}")
    print(f"{solver:<24}{''.join(cells)}", flush=True)


def time_peers(solver, inputs):
    from door_peers import job_for

    for name in inputs:
        case = make_case(name, solver)
        if accepts(solver, case) and (job := job_for(solver, case)):
            print(f"{solver + ', ' + name:<36}{beside_peers(job, case)}", flush=True)


def beside_peers(job, case):
    """Race from the user's X, and with X made ready beforehand on both sides."""
    from door_peers import prepared

    def ours(X):
        problem = sk.Problem(X, case.y, **case.known | job.changes)
        return sk.solve(problem, job.spec, refit=job.refit)

    (X, y), ready = prepared(case, job), sk.prepare(case.X)
    started = time.perf_counter()
    for _ in range(STREAM):  # A prepared X keeps its Gram matrix once that has been repaid.
        if ours(ready) and time.perf_counter() - started > 2:
            break
    contenders = {
        ("ours", "raw"): lambda: ours(case.X).coef,
        ("ours", "ready"): lambda: ours(ready).coef,
        ("ours", "notes"): lambda: ours(case.X).notes,
    }
    for name, peer in job.peers.items():
        contenders[name, "raw"] = lambda peer=peer: peer(*prepared(case, job))
        contenders[name, "ready"] = partial(peer, X, y)
    times, answers = race(contenders, rounds=9, seconds=2)

    units = tk.column_norms(case.X) / tk.column_norms(X)
    our_loss = job.loss(X, y, (answers["ours", "raw"].T * units).T)
    behind = {
        name: (job.loss(X, y, answers[name, "ready"]) - our_loss) / tk.energy(y)
        for name in job.peers
    }
    # A peer that fits worse does not count, unless all do.
    counted = [name for name in behind if behind[name] < 1e-5] or list(behind)
    cells = []
    for start, words in (("raw", "from X"), ("ready", "prepared")):
        fastest = min(counted, key=lambda name, start=start: times[name, start])
        theirs, own = times[fastest, start], times["ours", start]
        cells.append(f"{words} {theirs / own:5.2f}x {fastest} ({own * 1e3:.3g} ms)")
    cells.append(f"with notes {times['ours', 'notes'] * 1e3:.3g} ms")
    cells += [
        f"{name} fits {'worse' if gap > 0 else 'BETTER'}"
        for name, gap in behind.items()
        if abs(gap) >= 1e-5
    ]
    return "; ".join([*cells, breakdown(job, case)])


def breakdown(job, case):
    """Say how our time divides among building the problem, the solver, and the rest of `solve`."""
    solver_class, parts = type(REGISTRY.solvers.create(job.spec)), defaultdict(list)
    run = solver_class.run

    def timed_run(*arguments):
        started = time.perf_counter()
        estimate = run(*arguments)
        parts["run"].append(time.perf_counter() - started)
        return estimate

    with mock.patch.object(solver_class, "run", timed_run):
        for _ in range(15):
            started = time.perf_counter()
            problem = case.problem(**job.changes)
            parts["Problem"].append(time.perf_counter() - started)
            seconds = timed(partial(sk.solve, problem, job.spec, refit=job.refit))
            parts["core"].append(seconds - parts["run"][-1])
    return " + ".join(f"{part} {median(times) * 1e3:.2f}" for part, times in parts.items())


def command(solver, case, folder, **environment):
    file, known = Path(folder) / "problem.npz", case.known
    np.savez(file, X=case.X, y=case.y)
    options = f"--amplitudes {known['amplitudes']} --solver {solver} "
    options += f"-k {known['k']} --noise {NOISE}" if known["k"] else "--intercept"
    line = [sys.executable, "-m", "sparsekit", "solve", file, *options.split()]
    return partial(
        subprocess.run, line, env=os.environ | environment, check=True, capture_output=True
    )


def time_doors(solver, inputs):
    for name in inputs:
        if accepts(solver, make_case(name, solver)):
            times = "   ".join(f"{door} {each * 1e3:.2f}" for door, each in doors(solver, name))
            print(f"{solver + ', ' + name:<36}{times}", flush=True)


def doors(solver, name):
    """Yield the seconds that one problem takes through each interface."""
    case, given = make_case(name, solver), INPUTS[name]
    seconds = warm_time(lambda: sk.solve(case.problem(), solver))
    yield "solve", seconds
    count = int(np.clip(0.5 / seconds, 2, MOST_PROBLEMS))
    if solver not in JOINT:
        many = make_case(name, solver, count)
        yield "solve_each", warm_time(lambda: sk.solve_each(many.problem(), solver)) / count
    if not case.problem().is_complex:  # scikit-learn refuses complex data.
        known = dict(case.known)
        estimator = SparseRegressor(solver, fit_intercept=known.pop("intercept", False), **known)
        yield "estimator", warm_time(lambda: estimator.fit(case.X, case.y))
    sweep = partial(
        sk.compare,
        [solver],
        design=given.design,
        signal=SIGNALS.get(solver, "uniform"),
        snapshots=N_SNAPSHOTS if solver in JOINT else 1,
        measurements=given.n,
        features=given.d,
        sparsity=given.k,
        noise=NOISE,
        hide="k,noise" if given.is_table else (),
        trials=count,
    )
    yield "compare", warm_time(sweep) / count
    with tempfile.TemporaryDirectory() as folder:
        yield "command", timed(command(solver, case, folder))


def time_forms(inputs):
    from door_forms import jobs

    rows = defaultdict(str)
    for name in inputs:
        case = make_case(name, "auto")
        with tempfile.TemporaryDirectory() as folder:
            for job, run in jobs(case, folder):
                found = run()
                is_wrong = isinstance(found, np.ndarray) and found.dtype.kind == "i"
                is_wrong = is_wrong and found.tolist() != [*case.support] * (job != "pure noise")
                rows[job] += f"{warm_time(run) * 1e3:17.1f} ms{'✗' if is_wrong else ' '}"
    print("\nforms" + " " * 19 + "".join(f"{each:>21}" for each in inputs))
    for job, cells in rows.items():
        print(f"{job:<24}{cells}")


def time_cold(solver):
    with tempfile.TemporaryDirectory() as folder:
        run = command(solver, make_case("correlated", solver), folder, NUMBA_CACHE_DIR=folder)
        print(f"{solver:<24}first run {timed(run):5.1f} s   second {timed(run):4.1f} s", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # The peers' convergence warnings: the fit is checked here.
    parser = argparse.ArgumentParser(usage=__doc__)
    for option, default in (
        ("--parts", ["solve", "peers", "doors", "forms", "cold"]),
        ("--solvers", [*REGISTRY.solvers, "cov-ml:early_stop=true"]),
        ("--inputs", list(INPUTS)),
    ):
        parser.add_argument(option, type=lambda text: text.split(","), default=default)
    parser.add_argument("--fresh", type=int)
    chosen = parser.parse_args()
    if chosen.fresh is not None:
        redraw_inputs(chosen.fresh)
    print(", ".join(f"{name} {n} × {d} k={k}" for name, (_, n, d, k, *_) in INPUTS.items()))
    parts = {
        "solve": partial(time_solve, inputs=chosen.inputs),
        "peers": partial(time_peers, inputs=chosen.inputs),
        "doors": partial(time_doors, inputs=chosen.inputs),
        "cold": time_cold,
    }
    for part in chosen.parts:
        if part == "forms":
            time_forms(
                [each for each in chosen.inputs if each not in ("complex", "float32", "table")]
            )
            continue
        print(
            f"\n{part:<24}" + "".join(f"{each:>21}" for each in chosen.inputs) * (part == "solve")
        )
        for solver in chosen.solvers:
            parts[part](solver)
