"""Side-by-side timing. Import this before numpy, so that every library gets one thread."""

import os
import statistics
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # For the plain transcriptions.

for variable in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"

clock = time.process_time if os.environ.get("CLOCK") == "cpu" else time.perf_counter
"""On a busy machine, `CLOCK=cpu` counts only this process's own time."""


def race(contenders, *, rounds=7, seconds=10.0):
    """Return the median seconds of each callable, and what it returned.

    After an untimed warm-up the contenders take turns, so that a noisy moment hits them all.
    Quick ones are repeated within a turn. Rounds stop early, after three, once `seconds` are spent.
    """
    answers, repeats = {}, {}
    for name, run in contenders.items():
        run()
        started = clock()
        answers[name] = run()
        repeats[name] = max(1, int(0.02 / (clock() - started)))
    times = {name: [] for name in contenders}
    deadline = clock() + seconds
    for turn in range(rounds):
        if turn >= 3 and clock() > deadline:
            break
        for name, run in contenders.items():
            started = clock()
            for _ in range(repeats[name]):
                run()
            times[name].append((clock() - started) / repeats[name])
    return {name: statistics.median(each) for name, each in times.items()}, answers


def report(job, times, ours="sparsekit", note=""):
    """Print one line: every time, and how many times faster `ours` is than the fastest other."""
    fastest_other = min(seconds for name, seconds in times.items() if name != ours)
    listed = "  ".join(f"{name} {seconds * 1e3:.3g} ms" for name, seconds in times.items())
    print(f"{job:<44} {fastest_other / times[ours]:7.2f}x  {listed}  {note}".rstrip(), flush=True)
