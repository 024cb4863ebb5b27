"""Exact-support rates of `auto` near the statistical limit, with k = 30."""

import argparse
import logging

import harness  # noqa: F401  (one thread for every library)
from search_peers import best_other, rates, rivals

TRIALS, SEED = 200, 2027
# signal, d, n, noise
ROWS = [
    ("ternary", 64, 35, 0.5),
    ("ternary", 64, 45, 1),
    ("ternary", 64, 50, 1),
    ("ternary", 256, 100, 1),
    ("uniform", 256, 70, 0.5),
    ("uniform", 256, 80, 0.5),
    ("uniform", 256, 90, 0.5),
    ("uniform", 256, 100, 0.5),
]


def measure(row, others=(), *, trials=TRIALS, seed=SEED, **settings):
    signal, d, n, noise = row
    cell = {"signal": signal, "features": d, "measurements": n, "noise": noise, "sparsity": 30}
    return rates(["auto", *others], trials=trials, seed=seed, **cell, **settings)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--design", default="gaussian")
    parser.add_argument("--hide", choices=["noise", "k,noise"])
    parser.add_argument("--trials", type=int, default=TRIALS)
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--rivals", action="store_true", help="Also run every other solver.")
    given = vars(parser.parse_args())
    others = rivals() if given.pop("rivals") else []
    logging.disable(logging.WARNING)  # Each solver that cannot take a row would say so.
    for row in ROWS:
        found = measure(row, others, **given)
        shown = [found["auto"], best_other(found)] if others else [found["auto"]]
        listed = "  ".join(f"{each['solver']} {each['exact_rate']:.3f}" for each in shown)
        cell = "{} d={} n={} noise={}".format(*row)
        print(f"{cell}: {listed}  ceiling {found['auto']['ceiling']:.3f}", flush=True)
