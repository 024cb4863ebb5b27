"""Calibration of `sk.uncertainty`: of the columns given probability about p, how many are true?

Arguments: the number of trials, then the names of the cases to run (by default, all).
"""

import sys
import time

import harness  # noqa: F401
import numpy as np

import sparsekit as sk

# design, signal, n, d, k, noise, snapshots, what is hidden
CASES = {
    "noisy": ("gaussian", "gaussian", 50, 100, 5, 2.0, 1, ()),
    "correlated": ("toeplitz:rho=0.95", "uniform", 80, 200, 5, 1.5, 1, ()),
    "hidden": ("toeplitz:rho=0.9", "uniform", 80, 200, 5, 1.5, 1, ("k", "noise_std")),
    "dense": ("gaussian", "uniform", 90, 256, 30, 1.0, 1, ()),
    "nonnegative": ("toeplitz:rho=0.8", "nonnegative", 50, 100, 5, 2.5, 1, ()),
    "ternary": ("gaussian", "ternary", 40, 64, 10, 2.0, 1, ()),
    "paper": ("gaussian", "ternary", 40, 64, 30, 1.0, 1, ()),
    "snapshots": ("gaussian", "gaussian", 20, 40, 15, 2.0, 10, ()),
}
EDGES = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.001])


def calibrate(name, trials):
    design, signal, n, d, k, noise, n_snapshots, hidden = CASES[name]
    registry = sk.default_registry()
    design, signal = registry.designs.create(design), registry.signals.create(signal)
    claims, truths, covered, started = [], [], [], time.process_time()
    for trial in range(trials):
        rng = np.random.default_rng([trials, trial])
        X, support = design.sample(n, d, rng), rng.choice(d, k, replace=False)
        y = X[:, support] @ signal.sample((k, n_snapshots), rng)
        y += noise * rng.standard_normal(y.shape)
        known = {key: v for key, v in {"k": k, "noise_std": noise}.items() if key not in hidden}
        problem = sk.Problem(X, y, amplitudes=signal.amplitudes, normalize=False, **known)
        found = sk.uncertainty(problem)
        claims.append(found.probabilities)
        truths.append(np.isin(np.arange(d), support))
        covered += [np.isin(members, support).any() for members in found.credible_sets]
    outcome = np.concatenate(claims), np.concatenate(truths), np.array(covered)
    summarise(name, *outcome, note=f"{(time.process_time() - started) / trials:.1f} s each")
    return outcome


def summarise(name, claims, truths, covered, note=""):
    bins = [np.digitize(claims, EDGES) == each for each in range(1, len(EDGES))]
    cells = [f"{claims[b].mean():.2f}:{truths[b].mean():.2f}({b.sum()})" for b in bins if b.any()]
    print(
        f"{name:<12} sets cover {covered.mean():.3f} of {len(covered)}  "
        f"claimed:true(count) {' '.join(cells)}  {note}",
        flush=True,
    )


if __name__ == "__main__":
    n_trials = int(sys.argv[1]) if len(sys.argv) > 1 else 30
    outcomes = [calibrate(case, n_trials) for case in sys.argv[2:] or CASES]
    summarise("all", *map(np.concatenate, zip(*outcomes, strict=True)))
