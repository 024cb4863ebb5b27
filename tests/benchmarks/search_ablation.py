"""`auto` without each of its stages, and with each tuned number set to a neutral value.

Counts the instances on which the answer gets worse or better by the search's own cost, which needs
no truth and so works on real data too.
"""

import argparse
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import harness  # noqa: F401  (one thread for every library)
import numpy as np
from search_grid import CELLS

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search import (
    annealing,
    auto,
    beams,
    propagation,
    schedule,
    stages,
    swapping,
)

HARD = [
    ("gaussian", "uniform", 80, 256, 30, 0.5, 1, None),
    ("gaussian", "ternary", 100, 256, 30, 1.0, 1, None),
    ("gaussian", "uniform", 160, 150, 130, 0.1, 1, "k,noise"),
]
NEUTRAL = [
    (schedule, "_AGREEMENTS", 1),
    (schedule, "_UNEXPLAINED", 1.0),
    (stages, "_SHAPES", ("gaussian",)),
    (stages, "GLANCE", 60),
    (stages, "_DOMINANT", np.inf),
    (swapping, "_KICKS", 1),
    (annealing, "_ALIKE", annealing._ANY_SIZE),
    (annealing, "_ANY_SIZE", annealing._ALIKE),
    (annealing, "_GROWTH", 1),
    (swapping, "_SPARE_ROOM", 0),
    (propagation, "_DAMPING", 1.0),
    (propagation, "_MOST_POWER", np.inf),
    (propagation, "_DECIDED", 0.0),
    (propagation, "_STILL", 0.0),
    (beams, "_SURE", np.inf),
]


def planted(rng, design, signal, n, d, k, noise, _, hide):
    registry, hide = sk.default_registry(), hide or ""
    X, signal = registry.designs.create(design).sample(n, d, rng), registry.signals.create(signal)
    y = X[:, rng.choice(d, k, replace=False)] @ signal.sample((k,), rng)
    y = y + noise * rng.standard_normal(n)
    known = {"k": None if "k" in hide else k, "noise_std": None if "noise" in hide else noise}
    return sk.Problem(X, y, amplitudes=signal.amplitudes, normalize=False, **known)


def problems(trials, data):
    rng = np.random.default_rng(0)
    for trial in range(trials):
        for cell in [*(each for each in CELLS if each[6] == 1), *HARD]:
            yield "{} {} {}×{}".format(*cell), planted(rng, *cell)
        X, noise = rng.standard_normal((100, 700)), 0.1 * rng.standard_normal(100)
        yield "one large entry", sk.Problem(X, X[:, :15].sum(axis=1) + 1e3 * X[:, 0] + noise)
        y = X[:48, :24] @ rng.standard_normal(24) + noise[:48]
        yield "groups", sk.Problem(X[:48, :180], y, k=8, groups=np.arange(180) // 3)
        stamps = 1.7e9 + np.c_[X[:, 0], X[:, 0] + X[:, 1], X[:, 2:9] - 1.7e9]
        yield "timestamps", sk.Problem(stamps, X[:, 1] + X[:, 2] + noise)
        if data:
            jasper, genes = (next((data / each).glob("*.npz")) for each in ("jasper", "riboflavin"))
            with np.load(jasper) as scene, np.load(genes) as table:
                pixel = scene["Y"][:, 97 * trial % 2500] / 5000
                yield "jasper", sk.Problem(scene["X"], pixel, k=4, amplitudes="nonnegative")
                yield (
                    "riboflavin",
                    sk.Problem(table["X"], table["y"], k=2 + trial % 5, intercept=True),
                )


def own_cases(trials):
    """Problems made for the parts that the wide set seldom needs."""
    rng = np.random.default_rng(1)
    for _ in range(trials):
        X, values = rng.standard_normal((100, 400)), rng.choice([-1, 1], 28) * rng.uniform(1, 2, 28)
        y = X[:, :28] @ values + 0.1 * rng.standard_normal(100)
        yield "many hidden entries", sk.Problem(X, y)
        yield "one large entry", sk.Problem(X, y + 1e3 * X[:, 0])


def attempt(problem):
    start = time.process_time()
    answer = tk.find_answer(auto.Auto(), problem, np.random.default_rng(0))
    estimate, fit = answer.estimate, answer.fit
    cost = tk.Criterion(problem).of_fit(fit) if problem.k is None else np.log(fit.rss + 1e-18)
    return cost, time.process_time() - start, estimate.stats["ran"]


def report(label, cases, before, matters=lambda ran: True):
    after = [
        attempt(p) if matters(old[2]) else old for (_, p), old in zip(cases, before, strict=True)
    ]
    rises = np.array([new[0] - old[0] for new, old in zip(after, before, strict=True)])
    worse = Counter(name for (name, _), rise in zip(cases, rises, strict=True) if rise > 1e-6)
    ratio = sum(each[1] for each in after) / sum(each[1] for each in before)
    most = "{} ({})".format(*worse.most_common(1)[0]) if worse else ""
    print(
        f"| {label} | {worse.total()} | {(rises < -1e-6).sum()} | {ratio:.2f} | {most} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="The folder of real data.")
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument(
        "--own-cases", nargs="+", metavar="PART", help="Only these, on their cases."
    )
    given = parser.parse_args()
    drawn = own_cases(given.trials) if given.own_cases else problems(given.trials, given.data)
    cases = [(name, tk.Standardized(problem).problem) for name, problem in drawn]
    for _, problem in cases[: len(cases) // given.trials]:  # Compiles the kernels.
        attempt(problem)
    before = [attempt(problem) for _, problem in cases]
    print(f"{len(cases)} instances\n| Without | Worse | Better | Time | Most often worse |")
    names = dict.fromkeys(stage.name for stage in (*auto.CONTINUOUS, *auto.ON_ALPHABET))
    for name in (each for each in names if each in (given.own_cases or names)):
        tables = {
            table: tuple(stage for stage in getattr(auto, table) if stage.name != name)
            for table in ("CONTINUOUS", "ON_ALPHABET")
        }
        with patch.multiple(auto, **tables):
            report(name, cases, before, lambda ran, name=name: name in ran)
    for module, name, value in (each for each in NEUTRAL if each[1] in (given.own_cases or each)):
        with patch.object(module, name, value):
            report(f"`{name}`", cases, before)


if __name__ == "__main__":
    main()
