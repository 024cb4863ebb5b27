"""Kinds of joint problem, each as a function from a seed to a problem and a test of its answer."""

from functools import partial

import numpy as np

import sparsekit as sk
from plain_covariance import circular, planted, planted_directions, steering
from plain_sources import spread_out

NESTED = [0, 1, 2, 3, 7, 11]


def _exactly(support):
    return lambda found: np.array_equal(found, support)


def gaussian(n, d, k, L, noise, told, seed, complex_data=False, **known):
    X, Y, support = planted(n, d, k, L, noise, seed, complex_data)
    known |= {name: {"k": k, "noise_std": noise}[name] for name in told}
    return sk.Problem(X, Y, **known), _exactly(support)


def unusual(kind, told, seed):
    """Six sources among 60 columns, from 20 rows, with one thing out of the ordinary."""
    rng, known, L = np.random.default_rng(seed), {}, 60
    X, support = rng.standard_normal((20, 60)), np.sort(rng.choice(60, 6, replace=False))
    sources, noise = rng.standard_normal((6, L)), 0.7 * rng.standard_normal((20, L))
    if kind == "unequal":
        sources *= np.logspace(-0.8, 1, 6)[:, None]
    elif kind == "dominated":
        support, noise = np.sort(rng.choice(60, 12, replace=False)), noise[:, : 10 + seed % 20] / 7
        sources = rng.standard_normal((12, noise.shape[1])) * np.c_[[30] * 2 + [1] * 10]
    elif kind == "correlated":
        sources = 0.3 * sources + rng.standard_normal(L)
    elif kind == "uneven":
        noise *= np.exp(rng.uniform(-1, 1, (20, 1)))
    elif kind == "autocorrelated":
        noise = np.linalg.cholesky(0.8 ** np.abs(np.subtract.outer(*[range(20)] * 2))) @ noise
    elif kind == "collinear":
        X = X @ np.linalg.cholesky(0.95 ** np.abs(np.subtract.outer(*[range(60)] * 2))).T
        sources, noise = sources[:, :12], noise[:, :12] / 2
    elif kind == "nonnegative":
        X, known = 1.0 * (X > 0.6), {"amplitudes": "nonnegative"}
        sources, noise = np.abs(sources[:, :8]), noise[:, :8] / 1.5
    elif kind == "groups":
        support = (2 * np.sort(rng.choice(30, 6, replace=False))[:, None] + [0, 1]).ravel()
        sources, noise, known = (
            rng.standard_normal((12, 4)),
            noise[:, :4],
            {"groups": np.arange(60) // 2},
        )
    problem = sk.Problem(X, X[:, support] @ sources + noise, k=6 if told else None, **known)
    return problem, _exactly(support)


def array(sensors, d, k, L, noise, seed, on_grid=False, gain_error=0):
    """Each source must be found once, within a third of a beamwidth."""
    X, Y, grid, truth = planted_directions(sensors, d, k, L, noise, seed, on_grid)
    Y *= 1 + gain_error * circular(np.random.default_rng([seed, 1]), len(Y), 1)
    within = 2 / (max(sensors) + 1) / 3
    problem = sk.Problem(X, Y, coordinates=None if on_grid else grid)
    return problem, lambda found: len(found) == k and np.abs(grid[found] - truth).max() < within


def dominated(seed):
    """Two strong sources and nine weak ones, in two snapshots."""
    rng = np.random.default_rng(seed)
    X, sources = rng.standard_normal((30, 80)), rng.standard_normal((11, 2))
    Y = X[:, :11] @ (sources * np.c_[[30] * 2 + [1] * 9]) + 0.1 * rng.standard_normal((30, 2))
    return sk.Problem(X, Y), _exactly(np.arange(11))


def tones(seed):
    """Twenty equal tones in 64 samples."""
    rng, grid = np.random.default_rng(seed), np.arange(-1, 1, 1 / 128)
    truth = spread_out(rng, 20, -0.98, 0.98, 3 / 64)
    y = steering(range(64), truth) @ np.sign(circular(rng, 20)) + 0.1 * circular(rng, 64)
    problem = sk.Problem(steering(range(64), grid), y, coordinates=grid)
    return problem, lambda found: len(found) == 20 and np.abs(grid[found] - truth).max() < 0.01


def coarse(seed):
    """A grid too coarse to interpolate, with the sources a little off its points."""
    rng, grid = np.random.default_rng(seed), np.linspace(-1, 1, 13, endpoint=False)
    support = np.array([1, 5, 9]) + rng.integers(0, 2, 3)
    Y = steering(range(12), grid[support] + rng.uniform(-0.04, 0.04, 3)) @ circular(rng, 3, 100)
    problem = sk.Problem(steering(range(12), grid), Y + circular(rng, 12, 100), coordinates=grid)
    return problem, _exactly(support)


BOTH = ("k", "noise_std")
CASES = {
    "25 of 40, L=20": partial(gaussian, 20, 40, 25, 20, 0.45, BOTH, normalize=False),
    "25 of 70, L=50": partial(gaussian, 20, 70, 25, 50, 0.45, BOTH),
    "25 of 70, L=50, no noise level": partial(gaussian, 20, 70, 25, 50, 0.45, ["k"]),
    "25 of 70, L=100, untold": partial(gaussian, 20, 70, 25, 100, 0.45, []),
    "25 of 70, L=100, no k": partial(gaussian, 20, 70, 25, 100, 0.45, ["noise_std"]),
    "8 of 60, L=3": partial(gaussian, 20, 60, 8, 3, 0.45, BOTH),
    "8 of 60, L=5, untold": partial(gaussian, 20, 60, 8, 5, 0.45, []),
    "5 of 200, easy, untold": partial(gaussian, 60, 200, 5, 30, 0.3, []),
    "30 of 60, square, untold": partial(gaussian, 60, 60, 30, 5, 0.4, []),
    "noise alone": partial(gaussian, 20, 60, 0, 8, 1, []),
    "60 of 600, complex": partial(gaussian, 30, 600, 60, 120, 2.0, BOTH, complex_data=True),
    "250 of 2000, complex": partial(gaussian, 80, 2000, 250, 600, 3, BOTH, complex_data=True),
    "60 of 120, square": partial(gaussian, 120, 120, 60, 5, 0.3, ["k"]),
    "2 strong and 10 weak, untold": partial(unusual, "dominated", False),
    "2 strong and 9 weak, L=2, untold": dominated,
    "unequal powers": partial(unusual, "unequal", True),
    "unequal powers, untold": partial(unusual, "unequal", False),
    "correlated sources, untold": partial(unusual, "correlated", False),
    "uneven noise, untold": partial(unusual, "uneven", False),
    "autocorrelated noise, untold": partial(unusual, "autocorrelated", False),
    "collinear columns": partial(unusual, "collinear", True),
    "non-negative": partial(unusual, "nonnegative", True),
    "groups": partial(unusual, "groups", True),
    "array, on its grid": partial(array, range(8), 181, 3, 100, 0.5, on_grid=True),
    "array, 6 on its grid": partial(array, range(8), 64, 6, 300, 0.3, on_grid=True),
    "array, coarse grid": coarse,
    "array, off the grid": partial(array, range(8), 180, 3, 1000, 0.03),
    "2% gain errors, off the grid": partial(array, range(8), 180, 3, 200, 0.2, gain_error=0.02),
    "20 tones, off the grid": tones,
    "nested array, off the grid": partial(array, NESTED, 250, 9, 2000, 0.5),
}
