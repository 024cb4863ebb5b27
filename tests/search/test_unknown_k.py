"""The shared rule for unknown k."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

import sparsekit as sk
from awkward import response, smooth
from planted import planted
from sparsekit.core.subsets.elimination import eliminate

SIZES = (-2, -1.4, -0.6, 0.6, 1.4, 2)


def rss(X, y):
    return np.linalg.norm(y - X @ np.linalg.lstsq(X, y)[0]) ** 2


@pytest.mark.parametrize("noise", [None, 0.7])
def test_cost_differences_are_those_of_the_g_prior_evidence(noise):
    X, y, theta = planted(30, 50, 4, 0.7, 0)
    problem = sk.Problem(X, y, noise_std=noise)

    def deviance(support):
        projector = X[:, support] @ np.linalg.pinv(X[:, support])

        def at(log_g):
            shape = np.eye(30) + np.exp(log_g) * projector
            distance = y @ np.linalg.solve(shape, y)
            fit = 30 * np.log(distance) if noise is None else distance / noise**2
            return np.linalg.slogdet(shape)[1] + fit

        return minimize_scalar(at, bounds=(-20, 20)).fun

    right = np.flatnonzero(theta)
    wrong = np.append(right[1:], np.flatnonzero(theta == 0)[0])
    costs = [sk.support_cost(problem, each, rss(X[:, each], y)) for each in (right, wrong)]
    assert costs[1] - costs[0] == pytest.approx(deviance(wrong) - deviance(right), abs=1e-4)


@given(seed=st.integers(0, 10**6), grouped=st.booleans(), is_complex=st.booleans())
def test_elimination_drops_what_costs_least(seed, grouped, is_complex):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((14, 8)) + (1j * rng.standard_normal((14, 8)) if is_complex else 0)
    y, labels = rng.standard_normal(14), np.arange(8) // (2 if grouped else 1)
    problem = sk.Problem(X, y.astype(X.dtype), groups=labels if grouped else None)
    steps = list(eliminate(problem, sk.fit_support(problem, np.arange(8))))
    assert len(steps) == len(set(labels))
    for before, after in pairwise(steps):
        kept = before.support
        options = [rss(X[:, kept[labels[kept] != each]], y) for each in labels[kept]]
        assert after.rss == pytest.approx(min(options))
        assert after.rss == pytest.approx(rss(X[:, after.support], y))


def test_elimination_recovers_its_digits_once_dependent_columns_have_gone():
    rng = np.random.default_rng(0)
    X = smooth(rng, 40, 30)
    problem = sk.Problem(X, y := response(rng, X, 3, 0.3))
    for step in list(eliminate(problem, sk.fit_support(problem, np.arange(30))))[-6:]:
        assert step.rss == pytest.approx(rss(X[:, step.support], y))


@pytest.mark.parametrize("solver", ["auto", "best-subset", "ep", "omp"])
@pytest.mark.parametrize("noise", [None, 1.0])
def test_pure_noise_gives_nothing(solver, noise):
    rng = np.random.default_rng(11)
    problem = sk.Problem(rng.standard_normal((60, 5000)), rng.standard_normal(60), noise_std=noise)
    assert not len(sk.solve(problem, solver).support)


def test_a_beam_that_finds_nothing_better_than_no_columns_says_so():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((30, 20)), 4 * rng.standard_normal(30)
    assert not len(sk.solve(sk.Problem(X, y, amplitudes=(3.0,)), "beam:width=1").support)


def test_similar_columns_of_opposite_sign_are_found_though_neither_helps_alone():
    found, catalog = 0, sk.default_registry()
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = catalog.designs.create("toeplitz:rho=0.9").sample(110, 900, rng)
        truth = np.r_[100:900:100, 850, 851]
        y = X[:, truth] @ np.r_[rng.uniform(1, 2, 8), 1.5, -1.5] + 0.3 * rng.standard_normal(110)
        found += np.array_equal(sk.solve(sk.Problem(X, y)).support, truth)
    assert found >= 7


def test_the_luckiest_absent_column_is_left_out():
    """Without the rule for faint columns, about one of these problems in five gains a column."""
    exact = 0
    for seed in range(40):
        X, y, theta = planted(150, 256, 30, 0.5, seed, SIZES)
        exact += np.array_equal(sk.solve(sk.Problem(X, y)).support, np.flatnonzero(theta))
    assert exact >= 38


@pytest.mark.parametrize("share", [0.25, 0.1, 1e-3])
def test_a_noise_level_declared_too_low_is_doubted(share):
    X, y, theta = planted(60, 200, 5, 0.3, 0, SIZES)
    result = sk.solve(sk.Problem(X, y, noise_std=0.3 * share))
    np.testing.assert_array_equal(result.support, np.flatnonzero(theta))
    assert "declared noise level" in " ".join(result.notes)


@pytest.mark.parametrize("solver", ["auto", "best-subset"])
def test_a_search_does_not_settle_for_more_noise_than_was_declared(solver):
    found = 0
    for seed in range(500, 512):
        X, y, theta = planted(40, 64, 20, 0.1, seed, (-2, -1.4, -0.7, 0.7, 1.4, 2))
        result = sk.solve(sk.Problem(X, y, noise_std=0.1), solver)
        found += np.array_equal(result.support, np.flatnonzero(theta))
    assert found >= 10


@pytest.mark.parametrize(
    ("n", "d", "k", "solver"),
    [(100, 60, 40, "auto"), (100, 60, 40, "best-subset"), (60, 80, 20, "auto")],
)
def test_one_dominant_entry_does_not_hide_many_small_ones(n, d, k, solver):
    found = 0
    for seed in range(10):
        X, y, theta = planted(n, d, k, 0.1, seed)
        first = theta.nonzero()[0][0]
        result = sk.solve(sk.Problem(X, y + 99 * theta[first] * X[:, first]), solver)
        found += np.array_equal(result.support, np.flatnonzero(theta))
    assert found >= 9


def test_many_weak_columns_are_not_taken_for_faint():
    X, y, _ = planted(400, 12, 12, 6.0, 0)
    assert len(sk.solve(sk.Problem(X, y)).support) >= 10


def test_every_column_of_a_small_tall_problem_can_be_chosen():
    X, y, _ = planted(10, 8, 8, 1e-3, 0)
    assert len(sk.solve(sk.Problem(X, y)).support) == 8


@pytest.mark.parametrize("solver", ["auto", "omp"])
def test_rounded_data_with_no_declared_noise_is_not_padded(solver):
    X, y, theta = planted(60, 100, 4, 0, 0, SIZES)
    result = sk.solve(sk.Problem(X.astype("f4"), y.astype("f4"), noise_std=0), solver)
    np.testing.assert_array_equal(result.support, np.flatnonzero(theta))


@pytest.mark.parametrize("solver", ["auto", "ols"])
@pytest.mark.parametrize("amplitudes", ["any", "nonnegative", "binary"])
def test_the_path_holds_the_answer_at_its_lowest_cost(solver, amplitudes):
    X, y, theta = planted(50, 120, 5, 0.3, 1, values=(1.0,))
    result = sk.solve(sk.Problem(X, y, amplitudes=amplitudes), solver)
    np.testing.assert_array_equal(result.support, np.flatnonzero(theta))
    np.testing.assert_array_equal(min(result.path, key=lambda s: s.cost).support, result.support)
    assert (result.path[0].k, result.path[0].cost) == (0, 0)
    assert result.path[-1].k > 5
    assert "most probable" in result.k_rule
    assert result.noise_std == pytest.approx(0.3, rel=0.3)


@pytest.mark.parametrize("solver", ["auto", "best-subset", "omp"])
@pytest.mark.parametrize("theta", [[2.0], [1.0, 2, 3, 4], [1.0, 0, 3, 0]])
def test_a_square_system_with_no_noise_gives_its_one_solution(solver, theta):
    X = np.random.default_rng(0).standard_normal((len(theta), len(theta)))
    result = sk.solve(sk.Problem(X, X @ theta, noise_std=0), solver)
    np.testing.assert_array_equal(result.support, np.flatnonzero(theta))


def test_best_subset_does_not_doubt_a_true_noise_level_for_want_of_trying():
    cell = {"measurements": 56, "features": 128, "sparsity": 20, "noise": 0.4, "signal": "uniform"}
    [row] = sk.compare("best-subset", hide="k", trials=20, jobs=0, **cell)
    assert row["exact_rate"] >= 0.9


def test_best_subset_finds_a_support_that_fills_most_of_a_tall_design():
    X, y, theta = planted(160, 150, 140, 0.01, 0)
    result = sk.solve(sk.Problem(X, y, noise_std=0.01), "best-subset")
    assert result.support.tolist() == theta.nonzero()[0].tolist()
