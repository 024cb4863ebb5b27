"""Ordinary data that mislead a careless rule for k, or careless arithmetic."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import sparsekit as sk
from awkward import rss
from sparsekit.sklearn import SparseRegressor


def test_a_narrow_table_that_is_mostly_signal_keeps_few_null_columns():
    rng, kept, probabilities = np.random.default_rng(0), 0, []
    for trial in range(40):
        X = rng.standard_normal((150, 12))
        y = 0.35 * X[:, :8].sum(axis=1) + rng.standard_normal(150)
        problem = sk.Problem(X, y, intercept=True)
        kept += np.count_nonzero(sk.solve(problem).support >= 8)
        if trial < 8:
            probabilities += [*sk.uncertainty(problem, effort=0.05).probabilities[8:]]
    assert kept <= 0.1 * 4 * 40
    assert np.mean(probabilities) < 0.3


@pytest.mark.parametrize("large", [[300], [1e5], [1e4, -200]])
def test_large_entries_do_not_hide_the_small_ones(large):
    rng, right = np.random.default_rng(1), 0
    for _ in range(6):
        X, theta = rng.standard_normal((80, 600)), np.r_[large, rng.choice([-1.3, 1, 1.8], 10)]
        y = X[:, : len(theta)] @ theta + 0.1 * rng.standard_normal(80)
        right += sk.solve(sk.Problem(X, y)).support.tolist() == list(range(len(theta)))
    assert right >= 5


@pytest.mark.parametrize("solver", ["auto", "omp", "lasso:engine=fast"])
@pytest.mark.parametrize("rows", [np.r_[:40, 5:20], np.r_[:40].repeat(3)], ids=["some", "all"])
def test_repeated_rows_give_the_answer_of_the_distinct_ones(solver, rows):
    rng = np.random.default_rng(2)
    X = rng.standard_normal((40, 120))
    y = X[:, [4, 9]] @ [4, -3] + rng.standard_normal(40)
    once, again = (sk.solve(sk.Problem(X[each], y[each]), solver) for each in (np.r_[:40], rows))
    assert again.support.tolist() == [4, 9]
    np.testing.assert_allclose(again.coef, once.coef)
    assert "repeat" in " ".join(again.notes)


@pytest.mark.parametrize("k", [3, None])
@pytest.mark.parametrize("solver", ["auto", "best-subset"])
@pytest.mark.parametrize(("epoch", "span"), [(1.6e9, 1e8), (1.6e12, 1e10)], ids=["s", "ms"])
def test_a_duration_is_found_between_two_timestamps(solver, k, epoch, span):
    rng = np.random.default_rng(3)
    X, wait = rng.standard_normal((150, 9)), rng.integers(0, 60, 150)
    X[:, 2] = epoch + rng.integers(0, span, 150)
    X[:, 6] = X[:, 2] + wait
    y = 0.5 * wait + 3 * X[:, 0] + rng.standard_normal(150)
    result = sk.solve(sk.Problem(X, y, k=k, intercept=True), solver)
    assert result.support.tolist() == [0, 2, 6]
    np.testing.assert_allclose(result.coef[[2, 6]], [-0.5, 0.5], atol=0.02)


@pytest.mark.parametrize("k", [2, 3, 4])
@pytest.mark.parametrize("solver", ["auto", "best-subset"])
@pytest.mark.parametrize("span", [(0, 1), (10, 20), (1950, 2020)])
def test_the_best_powers_of_one_variable_are_found(solver, k, span):
    rng = np.random.default_rng(4)
    u = rng.uniform(-1, 1, 80)
    X = np.interp(u, [-1, 1], span)[:, None] ** np.arange(8)
    y = np.sin(2 * u) + u**2 + 0.01 * rng.standard_normal(80)
    result = sk.solve(sk.Problem(X, y, k=k, noise_model="gaussian"), solver)
    least = min(rss(X, y, columns) for columns in combinations(range(8), k))
    assert rss(X, y, result.support) <= 1.0001 * least


def test_paths_between_the_points_of_a_fine_grid_are_explained():
    for seed in range(3):
        rng = np.random.default_rng(seed)
        tones = rng.choice(256, 40, replace=False)[:, None] * (-2j * np.pi / 256)
        y = np.exp(tones * rng.uniform(0, 20, 4)) @ np.exp(6j * rng.random(4))
        problem = sk.Problem(np.exp(tones * np.arange(0, 24, 0.125)), y + 0.01 * rng.random(40))
        assert sk.solve(problem, "auto:effort=0.3").explained > 0.999


@pytest.mark.parametrize("solver", ["auto", "best-subset", "omp", "lasso:engine=fast"])
@pytest.mark.parametrize("known", [{"noise_std": 1e3}, {"noise_std": 1e120}, {"k": 0}])
def test_an_empty_answer_prints_nothing(solver, known, capfd):
    X = np.random.default_rng(5).standard_normal((15, 20))
    problem = sk.Problem(X, X[:, 3], **known)
    assert not len(sk.solve(problem, solver).support)
    assert not sk.uncertainty(problem, effort=0.01).credible_sets
    assert not capfd.readouterr().out


@pytest.mark.parametrize("y", [[2, 2, 2], [2, 5, 7]])
def test_a_tiny_exact_system_is_solved_or_explained(y):
    result = sk.solve(sk.Problem(np.eye(3, 7, 2), y))
    assert result.support.tolist() == [2, 3, 4] or result.notes


@pytest.mark.parametrize(
    "call",
    [
        lambda X, y: sk.Problem(X[2:], y[:-2]),
        lambda X, y: sk.Problem(sk.prepare(X), y[::-1]),
        lambda X, y: sk.Problem(X, y.to_frame().sample(frac=1, random_state=0)),
        lambda X, y: sk.Problem(X, y, weights=y.abs().sort_values()),
        lambda X, y: sk.Problem(X.to_numpy(), y, weights=y.abs().sort_values()),
        lambda X, y: SparseRegressor().fit(X.sort_values("a"), y),
        lambda X, y: SparseRegressor().fit(X, y, sample_weight=y.abs()[::-1]),
    ],
)
def test_rows_whose_labels_disagree_are_not_paired_by_position(call):
    X = pd.DataFrame(np.random.default_rng(6).standard_normal((20, 3)), columns=[*"abc"])
    with pytest.raises(sk.InvalidProblem, match="label"):
        call(X, X.b)


def test_a_misspelt_setting_is_refused():
    with pytest.raises(sk.InvalidProblem, match="intercept"):
        sk.Problem(np.eye(4), np.ones(4)).replace(intercpt=True)


def test_advice_fits_its_case():
    rng = np.random.default_rng(7)
    X = rng.standard_normal((40, 100))
    y = X[:, :3] @ [2, 2.5, 3] + 0.01 * rng.standard_normal(40)

    def notes(y, solver, **known):
        return " ".join(sk.solve(sk.Problem(X, y, **known), solver).notes)

    assert "default solver" in notes(y, "omp", k=3, amplitudes="binary")
    advice = notes(y, "auto", k=3, amplitudes="binary")
    assert "amplitudes='any'" in advice
    assert "default solver" not in advice
    assert not notes(y, "auto:effort=1e-6", k=3)
    assert notes(rng.standard_normal(40), "auto:effort=1e-6", k=15).count("effort") == 1
