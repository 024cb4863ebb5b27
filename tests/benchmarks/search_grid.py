"""`auto` beside every other built-in solver and the peers, on a wide grid.

Noise and sizes are set so that most cells are neither trivial nor hopeless.
"""

import argparse
import logging

import harness  # noqa: F401  (one thread for every library)
from search_peers import rates, rivals

# design, signal, n, d, k, noise, snapshots, hidden
CELLS = [
    ("gaussian", "uniform", 40, 64, 10, 1.0, 1, None),
    ("gaussian", "uniform", 20, 100, 5, 0.3, 1, None),
    ("gaussian", "uniform", 60, 30, 15, 1.5, 1, None),
    ("gaussian", "uniform", 200, 50, 10, 3.0, 1, None),
    ("gaussian", "uniform", 60, 2000, 8, 0.5, 1, None),
    ("gaussian", "uniform", 150, 500, 10, 2.2, 1, None),
    ("gaussian", "gaussian", 50, 128, 16, 0.05, 1, None),
    ("gaussian", "gaussian", 32, 64, 18, 0.0, 1, None),
    ("gaussian", "nonnegative", 40, 128, 16, 0.4, 1, None),
    ("gaussian", "nonnegative", 40, 64, 10, 1.3, 1, None),
    ("gaussian", "binary", 36, 128, 20, 0.7, 1, None),
    ("gaussian", "ternary", 40, 64, 10, 1.7, 1, None),
    ("gaussian", "ternary", 60, 1000, 10, 0.7, 1, None),
    ("gaussian", "ternary", 120, 40, 20, 2.5, 1, None),
    ("toeplitz:rho=0.6", "uniform", 64, 128, 20, 0.6, 1, None),
    ("toeplitz:rho=0.9", "uniform", 60, 200, 10, 0.6, 1, None),
    ("toeplitz:rho=0.9", "uniform", 200, 50, 12, 1.3, 1, None),
    ("toeplitz:rho=0.99", "uniform", 80, 200, 6, 0.25, 1, None),
    ("toeplitz:rho=0.9", "ternary", 50, 100, 15, 0.7, 1, None),
    ("toeplitz:rho=0.95", "nonnegative", 50, 200, 8, 0.35, 1, None),
    ("toeplitz:rho=0.8", "binary", 40, 200, 12, 0.7, 1, None),
    ("bernoulli", "uniform", 36, 100, 12, 0.5, 1, None),
    ("bernoulli", "ternary", 24, 64, 10, 0.8, 1, None),
    ("partial-dct", "uniform", 40, 128, 14, 0.4, 1, None),
    ("complex-gaussian", "uniform", 26, 100, 12, 0.4, 1, None),
    ("complex-gaussian", "ternary", 20, 64, 20, 1.0, 1, None),
    ("ula", "uniform", 20, 60, 4, 0.5, 1, None),
    ("gaussian", "uniform", 60, 200, 6, 1.0, 1, "k,noise"),
    ("gaussian", "uniform", 100, 30, 12, 1.3, 1, "k,noise"),
    ("gaussian", "uniform", 56, 128, 20, 0.4, 1, "k"),
    ("gaussian", "gaussian", 60, 128, 10, 0.1, 1, "k,noise"),
    ("gaussian", "nonnegative", 44, 128, 14, 0.4, 1, "k,noise"),
    ("gaussian", "ternary", 45, 64, 30, 0.7, 1, "k,noise"),
    ("toeplitz:rho=0.8", "uniform", 80, 200, 10, 0.8, 1, "k,noise"),
    ("gaussian", "gaussian", 20, 40, 25, 0.45, 30, None),
    ("gaussian", "gaussian", 20, 60, 10, 0.3, 3, None),
    ("gaussian", "uniform", 24, 80, 10, 0.5, 2, None),
    ("gaussian", "ternary", 20, 60, 12, 0.7, 3, None),
    ("gaussian", "nonnegative", 20, 60, 10, 0.5, 4, None),
    ("gaussian", "gaussian", 20, 60, 8, 0.7, 8, "k,noise"),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--cells", type=int, nargs="*", default=range(len(CELLS)))
    parser.add_argument("--without", nargs="*", default=[], help="Solvers to leave out.")
    parser.add_argument("--only", nargs="*", help="The only solvers to set beside auto.")
    given = parser.parse_args()
    logging.disable(logging.WARNING)  # Each solver that cannot take a cell would say so.
    named = {each.name: each for each in rivals()}
    others = [named[name] for name in given.only or named if name not in given.without]
    print("| # | design | signal | n | d | k | noise | L | hidden | auto | ms | best other | gap |")
    print("|---" * 13 + "|")
    for number in given.cells:
        design, signal, n, d, k, noise, snapshots, hide = CELLS[number]
        found = rates(
            ["auto", *others],
            **{"design": design, "signal": signal, "measurements": n, "features": d},
            **{"sparsity": k, "noise": noise, "snapshots": snapshots, "hide": hide},
            trials=given.trials,
            seed=given.seed,
        )
        auto = found.pop("auto")
        best = max(found.values(), key=lambda row: row["exact_rate"])
        fields = [number, *CELLS[number][:-1], hide or "", f"{auto['exact_rate']:.2f}"]
        fields += [f"{auto['seconds'] * 1e3:.0f}"]
        fields += [f"{best['exact_rate']:.2f} {best['solver'].partition(':')[0]}"]
        fields += [f"{auto['exact_rate'] - best['exact_rate']:+.2f}"]
        print("| " + " | ".join(map(str, fields)) + " |", flush=True)


if __name__ == "__main__":
    main()
