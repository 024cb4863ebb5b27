"""Credible sets from summary statistics and from individual data, beside pysusie.

python tests/benchmarks/fine_mapping.py DATA [cases] [borrowed] [individual]
DATA holds susie_rss/ and n3finemapping/, from the susieR package.
"""

import sys
import time
from pathlib import Path

import harness  # noqa: F401
import numpy as np
import pysusie

import sparsekit as sk


def timed(run):
    started = time.process_time()
    return run(), time.process_time() - started


def susie_sets(fit):
    return [np.asarray(each) for each in fit.sets["cs"] or ()]


def cases(data):
    for name in "local_optimum", "allele_flip", "real_gwas_mismatch":
        case = np.load(data / "susie_rss" / f"{name}.npz")
        R = next(case[key] for key in ("XtX", "ldref", "R") if key in case)
        R = R / np.sqrt(np.outer(R.diagonal(), R.diagonal()))
        n = int(case.get("n", 10_000))
        problem = sk.Problem.from_summary(case["z"], R, n)
        found = sk.uncertainty(problem)
        print(name, sk.solve(problem).support, [each.tolist() for each in found.credible_sets])
        print(*(f"  {note}\n" for note in found.notes), end="")


def planted(X, rng):
    """Three effects that explain 20% of the variance together."""
    support = rng.choice(X.shape[1], 3, replace=False)
    signal = X[:, support] @ (rng.choice([-1, 1], 3) * rng.uniform(0.7, 1.3, 3))
    y = signal / signal.std() * 0.2**0.5 + 0.8**0.5 * rng.standard_normal(len(X))
    return support, y - y.mean()


def tally(name, trials):
    sets = [(members, truth) for found, truth, _ in trials for members in found]
    sizes = [len(members) for members, _ in sets]
    true = sum(bool(np.isin(members, truth).any()) for members, truth in sets)
    print(
        f"{name:<22} {true} of {len(sets)} sets hold a true column ({true / len(sets):.0%}); "
        f"size median {np.median(sizes):g}, mean {np.mean(sizes):.1f}; "
        f"median {np.median([each[2] for each in trials]):.2f} s",
        flush=True,
    )


def genotypes(data):
    X = np.load(data / "n3finemapping" / "n3finemapping.npz")["X"].astype(float)
    return (X - X.mean(axis=0)) / X.std(axis=0)


def borrowed(data, trials=30):
    X, ours, theirs = genotypes(data), [], []
    for trial in range(trials):
        rng, n = np.random.default_rng(trial), len(X)
        panel = X[rng.permutation(n)[: int(0.8 * n)]]
        varies = np.ptp(panel, axis=0) > 0
        support, y = planted(X[:, varies], rng)
        r = X[:, varies].T @ y / n / y.std()
        z, R = r * np.sqrt((n - 2) / (1 - r**2)), np.corrcoef(panel[:, varies].T)
        found, seconds = timed(lambda: sk.uncertainty(sk.Problem.from_summary(z, R, n)))  # noqa: B023
        ours.append((found.credible_sets, support, seconds))
        fit, seconds = timed(lambda: pysusie.susie_rss(z=z, R=R, n=n))  # noqa: B023
        theirs.append((susie_sets(fit), support, seconds))
    tally("from_summary", ours)
    tally("pysusie.susie_rss", theirs)


def individual(data, trials=30):
    X, ours, theirs = genotypes(data), [], []
    for trial in range(trials):
        support, y = planted(X, np.random.default_rng(trial))
        found, seconds = timed(lambda: sk.uncertainty(sk.Problem(X, y)))  # noqa: B023
        ours.append((found.credible_sets, support, seconds))
        fit, seconds = timed(lambda: pysusie.susie(X, y))  # noqa: B023
        theirs.append((susie_sets(fit), support, seconds))
    tally("uncertainty", ours)
    tally("pysusie.susie", theirs)
    shared = [
        (len(mine), len(other))
        for (found, *_), (others, *_) in zip(ours, theirs, strict=True)
        for mine in found
        for other in others
        if np.isin(mine, other).any()
    ]
    print(f"mean size of the {len(shared)} sets that both find: {np.mean(shared, axis=0).round(2)}")


if __name__ == "__main__":
    for job in sys.argv[2:] or ["cases", "borrowed", "individual"]:
        globals()[job](Path(sys.argv[1]))
