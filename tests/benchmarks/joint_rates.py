"""Exact-support rates on each kind of joint problem.

python tests/benchmarks/joint_rates.py [--solvers auto,msbl] [--trials N]
"""

import argparse
import time

import harness  # noqa: F401  # isort: skip

from joint_cases import CASES

import sparsekit as sk


def measure(case, solver, trials):
    """Return the share of right answers, and the processor's seconds for one problem."""
    problems = [case(seed) for seed in range(20_000, 20_000 + trials)]
    started = time.process_time()
    right = sum(bool(is_right(sk.solve(each, solver).support)) for each, is_right in problems)
    return right / trials, (time.process_time() - started) / trials


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--solvers", default="auto,msbl,somp,music")
    parser.add_argument("--trials", type=int, default=100)
    arguments = parser.parse_args()
    measure(CASES["25 of 40, L=20"], "auto", 1)
    for name, case in CASES.items():
        cells = [measure(case, each, arguments.trials) for each in arguments.solvers.split(",")]
        print(f"{name:<32}", *(f"{rate:.2f} {1e3 * s:6.1f} ms " for rate, s in cells), flush=True)
