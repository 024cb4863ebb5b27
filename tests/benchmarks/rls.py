"""RLS through `sk.solve`, beside one `lstsq` per subset. Arguments: the values of n to time."""

import sys
from pathlib import Path

from harness import clock, race, report

sys.path.append(str(Path(__file__).parents[1]))
import numpy as np

import sparsekit as sk
from plain_rls import plain_rls
from planted import planted


def time_rls(n, d, k, plain_share=1):
    """The transcription is linear in its subsets, so a share of them gives its time."""
    X, y, _ = planted(n, d, k, 0.5, seed=n)

    def fast():
        return sk.solve(sk.Problem(X, y, k=k, noise_std=0.5, amplitudes="ternary"), "rls")

    times, _ = race({"sparsekit": fast})
    started = clock()
    plain_rls(X, y, k, np.random.default_rng(0), n_subsets=int(100 * plain_share))
    times["plain"] = (clock() - started) / plain_share
    note = "" if plain_share == 1 else f"(plain: scaled from {plain_share:.0%} of the subsets)"
    report(f"rls n={n} d={d} k={k}", times, note=note)


if __name__ == "__main__":
    for n in map(int, sys.argv[1:] or [*range(35, 65), 200]):
        if n <= 64:
            time_rls(n, 64, 30)
        else:
            time_rls(n, 1000, 50, plain_share=0.02)
