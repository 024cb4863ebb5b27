"""Exact-support rates of `auto` near the statistical limit, with k = 30, beside the best peers."""

import argparse

import harness  # noqa: F401  (one thread for every library)
from search_peers import Abess, L0Learn, rates

# signal, d, n, noise
ROWS = [
    ("ternary", 64, 35, 0.5),
    ("ternary", 64, 45, 1.0),
    ("ternary", 64, 50, 1.0),
    ("ternary", 256, 100, 1.0),
    ("uniform", 256, 80, 0.5),
    ("uniform", 256, 90, 0.5),
    ("uniform", 256, 100, 0.5),
]


def peers(signal, hide):
    if hide is None:
        return ["rls" if signal == "ternary" else L0Learn(), Abess()]
    return [Abess()] if "k" in hide else []


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--design", default="gaussian")
    parser.add_argument("--hide", choices=["noise", "k,noise"])
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2027)
    given = parser.parse_args()
    for signal, d, n, noise in ROWS:
        cell = {"signal": signal, "features": d, "measurements": n, "noise": noise, "sparsity": 30}
        found = rates(["auto", *peers(signal, given.hide)], **cell, **vars(given))
        listed = "  ".join(f"{name} {row['exact_rate']:.3f}" for name, row in found.items())
        print(
            f"{signal} d={d} n={n} noise={noise}: {listed}  ceiling {found['auto']['ceiling']:.3f}",
            flush=True,
        )
