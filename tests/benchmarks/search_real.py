"""`auto` and `best-subset` on real data. The argument is the folder that holds the data sets."""

import argparse
from pathlib import Path

import harness  # noqa: F401  (one thread for every library)
import numpy as np
from scipy.optimize import nnls

import sparsekit as sk


def load(folder, name):
    return np.load(folder / name / f"{name}.npz")


def show(title, problem, expected=None):
    for solver in ("auto", "best-subset"):
        sk.solve(problem, solver)  # Loads the kernels.
        result = sk.solve(problem, solver)
        verdict = "" if expected is None else f" as expected: {set(result.names) == set(expected)}"
        print(
            f"{title:<22}{solver:<12}{result.seconds * 1e3:6.0f} ms  {result.status:<16}"
            f"{' '.join(result.names)}{verdict}"
        )


def tables(folder):
    data = load(folder, "hitters")
    names = data["feature_names"]
    known = {"k": 7, "intercept": True, "noise_model": "gaussian"}
    problem = sk.Problem(data["X"], data["y"], names=names, **known)
    show("hitters k=7", problem, names[data["published_best7"]])

    data = load(folder, "diabetes64")
    problem = sk.Problem(data["X"], data["y"], k=4, intercept=True, names=data["feature_names"])
    show("diabetes64 k=4", problem, ["bmi", "map", "ltg", "age:sex"])

    data = load(folder, "pbest")
    for k in (2, None):
        weights = 1 / (data["y"] + 0.05) ** 2
        problem = sk.Problem(data["X"], data["y"], k=k, amplitudes="nonnegative", weights=weights)
        show(f"pbest k={k}", problem, ["x71", "x141"])

    data = load(folder, "riboflavin")
    problem = sk.Problem(data["X"], data["y"], intercept=True, names=data["feature_names"])
    show("riboflavin k=None", problem)


def mixtures(folder, trials, seed):
    """Plant three spectra, with amplitudes from 0.2 to 1, on the library's unit-norm columns."""
    X = load(folder, "usgs1995")["X"]
    X = X / np.linalg.norm(X, axis=0)
    for decibels in (20, 30, 40, 50, 60):
        rng, hits, seconds = np.random.default_rng([seed, decibels]), np.zeros(2), 0.0
        for _ in range(trials):
            truth = np.sort(rng.choice(X.shape[1], 3, replace=False))
            clean = X[:, truth] @ rng.uniform(0.2, 1, 3)
            noise = np.sqrt(np.mean(clean**2)) * 10 ** (-decibels / 20)
            y = clean + noise * rng.standard_normal(len(X))
            result = sk.solve(sk.Problem(X, y, k=3, amplitudes="nonnegative"))
            top_three = np.sort(np.argsort(-nnls(X, y, maxiter=10**5)[0])[:3])
            hits += [np.array_equal(each, truth) for each in (result.support, top_three)]
            seconds += result.seconds
        print(
            f"usgs1995 {decibels} dB: auto {hits[0] / trials:.2f} in {seconds / trials * 1e3:.0f} "
            f"ms, top three of NNLS {hits[1] / trials:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2027)
    given = parser.parse_args()
    tables(given.folder)
    mixtures(given.folder, given.trials, given.seed)
