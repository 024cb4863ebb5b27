"""Exact-support rates on each kind of joint problem.

python tests/benchmarks/joint_rates.py [--solvers auto,msbl] [--trials N]
"""

import argparse
import time

import harness  # noqa: F401  # isort: skip

from joint_cases import CASES

import sparsekit as sk


def trials_for(name, trials):
    """The slow cases get a quarter of the trials."""
    slow = ("2000", "noise, untold", "correlated", "coarse", "off the grid")
    return trials // 4 if any(word in name for word in slow) else trials


def measure(case, solver, trials):
    """Return the share of right answers, and the processor's seconds for one problem."""
    problems = [case(seed) for seed in range(20_000, 20_000 + trials)]
    started = time.process_time()
    if sk.default_registry().solvers.create(solver).objection(problems[0][0]):
        return float("nan"), float("nan")
    right = sum(bool(is_right(sk.solve(each, solver).support)) for each, is_right in problems)
    return right / trials, (time.process_time() - started) / trials


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--solvers", default="auto,msbl,somp,music")
    parser.add_argument("--trials", type=int, default=200)
    arguments = parser.parse_args()
    measure(CASES["25 of 40, L=20"], "auto", 1)
    for name, case in CASES.items():
        cells = [
            measure(case, each, trials_for(name, arguments.trials))
            for each in arguments.solvers.split(",")
        ]
        print(f"{name:<32}", *(f"{rate:.2f} {1e3 * s:6.1f} ms " for rate, s in cells), flush=True)
