"""Exact equations out of 20, beside PySINDy's STLSQ: python equations.py [SAMPLES] [SEED]."""

import sys
import warnings

from harness import clock  # isort: skip

import numpy as np
import pysindy

from dynamics import SYSTEMS, library, trajectory
from sparsekit.sindy import SparseOptimizer

warnings.simplefilter("ignore")

THRESHOLDS = (0.02, 0.05, 0.1, 0.15, 0.5)


def main(n_samples=2000, seed=0):
    """Noise is a share of each state's standard deviation. Derivatives are central differences."""
    paths = {name: trajectory(name, n_samples) for name in SYSTEMS}
    for noise in (0, 0.001, 0.01, 0.02, 0.05):
        rng, exact, seconds = np.random.default_rng(seed), [], 0.0
        for name, (clean, step) in paths.items():
            states = clean + noise * clean.std(axis=0) * rng.standard_normal(clean.shape)
            for degree in (3, 5):
                truth, counts = library(name, states, degree)[1] != 0, []
                for optimizer in *(pysindy.STLSQ(t) for t in THRESHOLDS), SparseOptimizer():
                    model = pysindy.SINDy(optimizer, pysindy.PolynomialLibrary(degree))
                    started, found = clock(), model.fit(states, t=step).coefficients() != 0
                    counts.append((found == truth).all(axis=1).sum())
                seconds += clock() - started
                exact.append(counts)
        exact = np.array(exact)
        print(
            f"noise {noise:.1%}: sparsekit {exact[:, -1].sum()} ({seconds / len(exact):.2f} s), "
            f"STLSQ {exact[:, THRESHOLDS.index(0.1)].sum()}, "
            f"STLSQ at each system's best threshold {exact[:, :-1].max(axis=1).sum()}",
            exact[:, -1],
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
