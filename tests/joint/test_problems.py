"""Covariances, bands, groups and grids, for every joint solver."""

import tracemalloc

import numpy as np
import pytest

import sparsekit as sk
from plain_covariance import circular, planted, planted_directions, steering

SOLVERS = ["cov-ml", "cov-nnls", "co-lasso", "msbl", "somp", "music"]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("k", [4, None])
@pytest.mark.parametrize(("L", "complex_data"), [(8, False), (300, True)])
def test_a_covariance_gives_what_its_snapshots_give(solver, k, L, complex_data):
    X, Y, _ = planted(16, 30, 4, L, 0.3, seed=0, complex_data=complex_data)
    known = {"k": k, "noise_std": 0.3, "weights": np.linspace(0.8, 1.2, 16)}
    direct = sk.solve(sk.Problem(X, Y, **known), solver)
    found = sk.solve(sk.Problem.from_covariance(X, Y @ Y.conj().T / L, L, **known), solver)
    assert found.support.tolist() == direct.support.tolist()
    assert found.coef.shape == (30,)
    relative = [each.scores / each.scores.max() for each in (found, direct)]
    np.testing.assert_allclose(*relative, atol=1e-5)


@pytest.mark.parametrize("hidden", [(), ("k", "noise_std")])
def test_an_exact_covariance_gives_the_exact_powers(hidden):
    X, _, support = planted(10, 40, 15, 1, 0, seed=1)
    powers = np.zeros(40)
    powers[support] = np.logspace(-1, 1, 15)
    known = {"k": 15, "noise_std": 0.5} | dict.fromkeys(hidden)
    problem = sk.Problem.from_covariance(X, X * powers @ X.T + 0.25 * np.eye(10), 10**12, **known)
    found = sk.solve(problem, "cov-ml")
    assert found.support.tolist() == support.tolist()
    np.testing.assert_allclose(found.coef**2, powers, rtol=1e-3)


@pytest.mark.parametrize(
    ("covariance", "count", "words"),
    [
        (np.eye(4), 10, "shape"),
        (np.triu(np.ones((3, 3))), 10, "not symmetric"),
        (np.diag([1, 1, -1]), 10, "negative eigenvalue"),
        (np.eye(3), 0, "positive integer"),
    ],
)
def test_a_bad_covariance_is_refused(covariance, count, words):
    with pytest.raises(sk.InvalidProblem, match=words):
        sk.Problem.from_covariance(np.ones((3, 5)), covariance, count)


def wideband(levels, noise, seed=0):
    rng = np.random.default_rng(seed)
    X = circular(rng, len(levels), 5, 40)
    sources = circular(rng, len(levels), 2, 100) * np.reshape(levels, (-1, 1, 1))
    return X, X[..., [7, 22]] @ sources + noise * circular(rng, len(levels), 5, 100), sources


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("noise", [0.01, None])
def test_bands_of_any_loudness_share_a_support(solver, noise):
    X, Y, sources = wideband([1, 30, 0, 0.5], 0.01)
    Y[2] = 0
    found = sk.solve(sk.Problem.from_bands(X, Y, k=2, noise_std=noise), solver, refit=False)
    assert found.support.tolist() == [7, 22]
    if solver != "cov-nnls" and solver != "co-lasso":  # Their spare powers blur the estimate.
        np.testing.assert_allclose(found.coef[:, [7, 22]], sources, atol=0.05)
    problem = sk.Problem.from_covariance(X, Y @ Y.conj().mT / 100, 100, k=2, noise_std=noise)
    assert sk.solve(problem, solver).support.tolist() == [7, 22]


def test_bands_together_resolve_what_one_cannot():
    rng = np.random.default_rng(2)
    X, support = circular(rng, 12, 3, 60), [3, 11, 20, 21, 35, 40, 52, 59]
    Y = X[..., support] @ circular(rng, 12, 8, 400) + 0.3 * circular(rng, 12, 3, 400)
    for k in (8, None):
        problem = sk.Problem.from_bands(X, Y, k=k, noise_std=0.3, normalize=False)
        assert sk.solve(problem, "cov-ml").support.tolist() == support
    assert sk.solve(sk.Problem(X[0], Y[0], k=8), "cov-ml").support.tolist() != support


@pytest.mark.parametrize("solver", SOLVERS)
def test_coordinates_give_peaks_and_not_neighbours(solver):
    rng, grid, truth = np.random.default_rng(3), np.linspace(-0.9, 0.9, 181), [-0.405, 0.333]
    Y = steering(range(10), truth) @ (circular(rng, 2, 400) * [[3], [1]])
    Y += 0.3 * circular(rng, 10, 400)
    problem = sk.Problem(steering(range(10), grid), Y, k=2, coordinates=grid)
    np.testing.assert_allclose(grid[sk.solve(problem, solver).support], truth, atol=0.02)


@pytest.mark.parametrize("known", [{"k": 3}, {"k": 3, "noise_std": 0.01}, {"noise_std": 0.01}])
def test_a_weak_source_survives_a_strong_one_between_grid_points(known):
    rng, grid, truth = np.random.default_rng(4), np.linspace(-0.9, 0.9, 91), [-0.61, 0.01, 0.55]
    Y = steering(range(8), truth) @ (circular(rng, 3, 100) * [[0.1], [1], [0.02]])
    Y += 0.01 * circular(rng, 8, 100)
    problem = sk.Problem(steering(range(8), grid), Y, coordinates=grid, **known)
    np.testing.assert_allclose(grid[sk.solve(problem, "cov-ml").support], truth, atol=0.035)


def test_a_nested_array_finds_more_sources_than_sensors():
    rng, grid, truth = (
        np.random.default_rng(5),
        np.linspace(-0.95, 0.95, 191),
        np.linspace(-0.8, 0.8, 9),
    )
    sensors = [0, 1, 2, 3, 7, 11]
    Y = steering(sensors, truth) @ circular(rng, 9, 1000) + 0.5 * circular(rng, 6, 1000)
    problem = sk.Problem(steering(sensors, grid), Y, k=9, coordinates=grid)
    np.testing.assert_allclose(grid[sk.solve(problem, "cov-ml").support], truth, atol=0.021)


def is_near(found, truth, within):
    return len(found) == len(truth) and np.abs(found - truth).max() < within


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize(
    "case", [(range(8), 181, 6, 300, 0.3), ([0, 1, 2, 3, 7, 11], 281, 8, 1000, 0.5)]
)
def test_sources_between_grid_points_are_counted(case, declared):
    right = 0
    for seed in range(8):
        X, Y, grid, truth = planted_directions(*case, seed)
        problem = sk.Problem(X, Y, coordinates=grid, noise_std=case[-1] if declared else None)
        right += is_near(grid[sk.solve(problem, "cov-ml").support], truth, 0.04)
    assert right >= 7


@pytest.mark.parametrize("case", [(range(8), 64, 6, 300, 0.3), (range(8), 181, 3, 100, 0.5)])
def test_sources_on_grid_points_are_counted_without_coordinates(case):
    right = 0
    for seed in range(20):
        X, Y, grid, truth = planted_directions(*case, seed, on_grid=True)
        found = sk.solve(sk.Problem(X, Y), "cov-ml")
        right += (
            is_near(grid[found.support], truth, 0.04) and abs(found.noise_std / case[-1] - 1) < 0.1
        )
    assert right >= 18


@pytest.mark.parametrize(
    ("solver", "noise"), [("cov-ml", 0.05), ("cov-ml", None), ("msbl", 0.05), ("music", 0.05)]
)
def test_dipoles_in_a_volume_with_coloured_noise(solver, noise):
    rng = np.random.default_rng(6)
    places = np.indices((6, 6, 3)).reshape(3, -1).T / 5 - [0.5, 0.5, 0]
    sensors = rng.standard_normal((60, 3))
    sensors[:, 2] = np.abs(sensors[:, 2])
    offsets = 1.3 * sensors[:, None] / np.linalg.norm(sensors, axis=1)[:, None, None] - places
    X = (offsets / np.linalg.norm(offsets, axis=2, keepdims=True) ** 3).reshape(60, -1)
    truth, mixing = [23, 86], rng.standard_normal((60, 90)) / 9
    fields = np.column_stack([X[:, 3 * j : 3 * j + 3] @ rng.standard_normal(3) for j in truth])
    Y = fields @ rng.standard_normal((2, 80)) + 0.05 * mixing @ rng.standard_normal((90, 80))
    known = {"groups": np.arange(324) // 3, "coordinates": places, "noise_cov": mixing @ mixing.T}
    found = sk.solve(sk.Problem(X, Y, k=2, noise_std=noise, normalize=False, **known), solver)
    assert found.noise_std == pytest.approx(0.05, rel=0.05)
    assert found.support.tolist() == [69, 70, 71, 258, 259, 260]


def test_one_wide_group_costs_no_more_than_its_columns_when_the_model_misses():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 360))
    coherent = X[:, :3] @ np.ones((3, 1)) @ rng.standard_normal((1, 30))
    Y = coherent + rng.standard_normal((300, 30)) * rng.uniform(0.2, 2, (300, 1))
    problem = sk.Problem(X, Y, k=3, groups=np.minimum(np.arange(360), 300))
    sk.solve(problem, "cov-nnls")  # Loads the libraries.
    tracemalloc.start()
    support = sk.solve(problem, "cov-ml").support
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert support.tolist() == [0, 1, 2]
    assert peak < 40e6  # With every group 60 wide, one copy of X would take 43 MB.
