"""What `auto` runs, what it finds, and when it stops."""

import numpy as np
import pytest

import sparsekit as sk
from planted import planted

SIZES = (-2, -1.4, -0.6, 0.6, 1.4, 2)


@pytest.mark.parametrize(
    ("n", "d", "noise", "signal", "hide", "least"),
    [
        (35, 64, 0.5, "ternary", None, 0.9),
        (35, 64, 0.5, "ternary", "noise", 0.85),
        (50, 64, 1.0, "ternary", None, 0.9),
        (50, 64, 1.0, "ternary", "k,noise", 0.7),
        (45, 64, 0.7, "ternary", "k,noise", 0.9),
        (100, 256, 1.0, "ternary", None, 0.85),
        (90, 256, 0.5, "uniform", None, 0.9),
        (100, 256, 0.5, "uniform", "k,noise", 0.85),
    ],
)
def test_recovery_far_past_greedy_methods(n, d, noise, signal, hide, least):
    settings = {"measurements": n, "features": d, "noise": noise, "signal": signal, "hide": hide}
    [row] = sk.compare("auto", sparsity=30, trials=20, seed=5, jobs=0, **settings)
    assert row["exact_rate"] >= least


@pytest.mark.parametrize("known", [{"k": 4}, {"noise_std": 0.01}, {}])
def test_an_easy_problem_takes_one_cheap_attempt(known):
    X, y, theta = planted(60, 100, 4, 0.01, 0, SIZES)
    result = sk.solve(sk.Problem(X, y, **known))
    np.testing.assert_array_equal(result.support, np.flatnonzero(theta))
    # With nothing known, one run of ep looks for many small entries under the noise.
    assert result.stats["ran"] == (["swap search"] if known else ["swap search", "ep"])
    assert result.stats["budget_used"] < 0.02
    assert result.status == "converged"


def test_a_noisy_table_with_rows_to_spare_takes_one_attempt():
    X, y, theta = planted(300, 20, 3, 2.0, 0)
    result = sk.solve(sk.Problem(X, y + 5, intercept=True))
    np.testing.assert_array_equal(result.support, np.flatnonzero(theta))
    assert result.explained < 0.6
    assert result.stats["ran"] == ["swap search"]


def test_a_wrong_local_optimum_is_not_taken_as_decisive():
    for seed in range(10):
        X, y, theta = planted(85, 256, 30, 0.1, seed, SIZES)
        result = sk.solve(sk.Problem(X, y, k=30), "auto:effort=1e-6")
        is_right = np.array_equal(result.support, np.flatnonzero(theta))
        assert result.status == ("converged" if is_right else "iteration limit")


@pytest.mark.parametrize("solver", ["auto", "beam", "ep", "best-subset"])
@pytest.mark.parametrize(
    ("cap", "status"), [("effort=1e-6", "iteration limit"), ("seconds=1e-9", "time limit")]
)
def test_a_cap_gives_the_best_so_far_and_says_so(solver, cap, status):
    X, y, _ = planted(28, 128, 20, 1.0, 0)
    result = sk.solve(sk.Problem(X, y, k=20, amplitudes="ternary"), f"{solver}:{cap}")
    assert result.status == status
    assert len(result.support) == 20
    assert "effort" in " ".join(result.notes)


def test_the_answer_depends_on_the_seed_and_not_on_the_clock():
    X, y, _ = planted(40, 128, 20, 1.0, 0, SIZES)
    problem = sk.Problem(X, y, k=20)
    first, second = (sk.solve(problem, "auto:effort=0.1", seed=3) for _ in range(2))
    assert len(first.stats["ran"]) > 2
    assert first.stats == second.stats
    np.testing.assert_array_equal(first.coef, second.coef)


def test_coherent_non_negative_mixtures():
    rng = np.random.default_rng(0)
    X = np.cumsum(np.cumsum(rng.standard_normal((80, 150)), axis=0), axis=0)
    X = X / np.abs(X).max(axis=0) + 3
    for _ in range(5):
        truth = np.sort(rng.choice(150, 4, replace=False))
        y = X[:, truth] @ rng.uniform(0.3, 1, 4) + 1e-4 * rng.standard_normal(80)
        result = sk.solve(sk.Problem(X, y, k=4, amplitudes="nonnegative"))
        np.testing.assert_array_equal(result.support, truth)


def test_real_amplitudes_use_both_parts_of_complex_rows():
    rng, found = np.random.default_rng(0), 0
    for _ in range(10):
        X = rng.standard_normal((12, 40)) + 1j * rng.standard_normal((12, 40))
        y = X[:, :9] @ rng.uniform(0.5, 2, 9) + 0.01 * rng.standard_normal(12)
        result = sk.solve(sk.Problem(X, y, k=9, amplitudes="nonnegative"))
        found += result.support.tolist() == list(range(9))
    assert found >= 8


@pytest.mark.parametrize("k", [5, None])
def test_groups(k):
    rng = np.random.default_rng(0)
    X, groups = rng.standard_normal((50, 200)), np.arange(200) % 50
    truth = np.flatnonzero(groups < 5)
    y = X[:, truth] @ rng.standard_normal(20) + 0.1 * rng.standard_normal(50)
    np.testing.assert_array_equal(sk.solve(sk.Problem(X, y, k=k, groups=groups)).support, truth)


def test_a_strong_source_between_grid_points_counts_once():
    grid = np.linspace(-1, 1, 101)[:-1]

    def steering(positions):
        return np.exp(1j * np.pi * np.outer(np.arange(24), positions))

    y = steering([grid[30] + 0.01, grid[70]]) @ [20, 1]
    result = sk.solve(sk.Problem(steering(grid), y, k=2, coordinates=grid))
    assert result.support.tolist() in ([30, 70], [31, 70])


def test_snapshots_go_to_covariance_fitting():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((12, 30))
    y = X[:, :14] @ rng.standard_normal((14, 300)) + 0.1 * rng.standard_normal((12, 300))
    result = sk.solve(sk.Problem(X, y, k=14))
    assert result.support.tolist() == list(range(14))
    assert result.stats["ran"] == ["cov-ml"]
    assert sk.solve(sk.Problem(X, y, k=14), "auto:seconds=1e-9").status == "time limit"


@pytest.mark.parametrize(
    ("d", "k", "noise", "snapshots", "least"), [(60, 8, 0.7, 8, 0.7), (40, 14, 0.5, 35, 1)]
)
def test_few_snapshots_with_k_and_noise_unknown(d, k, noise, snapshots, least):
    cell = {"measurements": 20, "features": d, "sparsity": k, "noise": noise, "signal": "gaussian"}
    [row] = sk.compare("auto", snapshots=snapshots, hide="k,noise", trials=10, jobs=0, **cell)
    assert row["exact_rate"] >= least


def test_noise_on_a_tall_x_ends_the_search_after_one_check():
    stages = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        result = sk.solve(sk.Problem(rng.standard_normal((400, 40)), rng.standard_normal(400)))
        stages.append((len(result.support), len(result.stats["ran"])))
    assert stages.count((0, 2)) >= 8
