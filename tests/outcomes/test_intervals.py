"""Intervals against textbook ones, and probabilities under a family against enumeration."""

from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, special, stats

import sparsekit as sk
from outcome_data import planted_outcome
from sparsekit.analysis.posterior.intervals import Conditional, mixed_intervals


def test_a_certain_support_has_the_t_intervals_of_least_squares():
    X, y, theta = planted_outcome("gaussian", 30, 12, 3, 5, 0.5, offset=2)
    X, weights = X * np.geomspace(0.01, 100, 12), np.linspace(0.5, 2, 30)
    columns = [*np.flatnonzero(theta), np.flatnonzero(theta == 0)[0]]
    known = {"k": 3, "intercept": True, "weights": weights, "noise_model": "gaussian"}
    found = sk.uncertainty(sk.Problem(X, y, keep=columns[3:], **known), effort=0.02)
    A = np.column_stack([X[:, columns], np.ones(30)]) * np.sqrt(weights)[:, None]
    coef, (rss,), *_ = np.linalg.lstsq(A, y * np.sqrt(weights))
    scales, expected = np.sqrt(np.linalg.inv(A.T @ A).diagonal() * rss / 25), np.zeros((12, 2))
    expected[columns] = np.transpose(stats.t.interval(0.95, 25, coef, scales))[:4]
    assert np.allclose(found.intervals, expected, rtol=1e-5)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_with_many_rows_they_are_wald_intervals(family):
    X, y, theta = planted_outcome(family, 3000, 8, 2, 0.6, 0.5, offset=0.5)
    X, columns = 10 * X + 3, [*np.flatnonzero(theta), np.flatnonzero(theta == 0)[0]]
    problem = sk.Problem(X, y, k=2, family=family, intercept=True, keep=columns[2:])
    result, A = sk.solve(problem), np.column_stack([X[:, columns], np.ones(3000)])
    mean = result.predict(X)
    variances = mean * (1 - mean * (family == "binomial"))
    scales = np.sqrt(np.linalg.inv(A.T * variances @ A).diagonal())[:3, None]
    intervals = sk.uncertainty(problem, effort=0.02).intervals[columns]
    assert np.allclose((intervals - result.coef[columns, None]) / scales, [-1.96, 1.96], atol=0.2)


@pytest.mark.parametrize("chance", [0.02, 0.03, 0.5, 0.98, 1.0])
def test_bounds_are_quantiles_of_the_mixture(chance):
    parts = [
        Conditional(np.array([0]), np.array([m]), np.array([s]))
        for m, s in [(2.0, 1.0), (5.0, 0.5)]
    ]
    rng, n = np.random.default_rng(0), 400_000
    draws = np.where(rng.random(n) < 0.25, rng.normal(2, 1, n), rng.normal(5, 0.5, n))
    expected = np.quantile(draws * (np.arange(n) < chance * n), [0.025, 0.975])
    found = mixed_intervals(parts, np.array([1, 3]), np.array([chance]))
    assert np.allclose(found[0], expected, atol=0.06)


def test_twins_share_their_probability_and_both_reach_zero():
    X, y, theta = planted_outcome("binomial", 300, 10, 1, 2)
    j = np.flatnonzero(theta)[0]
    found = sk.uncertainty(sk.Problem(np.column_stack([X, X[:, j]]), y, k=1), effort=0.05)
    assert np.allclose(found.probabilities[[j, 10]], 0.5, atol=0.01)
    assert [each.tolist() for each in found.credible_sets] == [[j, 10]]
    assert np.allclose(np.sort(np.abs(found.intervals[[j, 10]]))[:, 0], 0)


def test_logistic_probabilities_follow_the_likelihoods_of_all_supports():
    X, y, _ = planted_outcome("binomial", 300, 7, 2, 0.8, 0.9, seed=1)
    supports, logs = list(combinations(range(7), 2)), []
    for A in (stats.zscore(X)[:, each] for each in supports):
        mode = optimize.minimize(
            lambda c, A=A: np.logaddexp(0, (1 - 2 * y) * (A @ c)).sum(), [0, 0]
        )
        p = special.expit(A @ mode.x)
        logs.append(-mode.fun - np.linalg.slogdet(A.T * p * (1 - p) @ A)[1] / 2)
    expected = special.softmax(logs) @ [np.isin(range(7), each) for each in supports]
    problem = sk.Problem(stats.zscore(X), y, k=2, family="binomial", intercept=False)
    assert 0.1 < np.sort(expected)[-3] < 0.9
    assert np.allclose(sk.uncertainty(problem, effort=0.2).probabilities, expected, atol=0.08)


def test_alphabets_and_complex_data_have_intervals_and_snapshots_none():
    rng = np.random.default_rng(0)
    X, noise = rng.standard_normal((40, 6)), 0.05 * rng.standard_normal((40, 2))
    found = sk.uncertainty(sk.Problem(X, noise[:, 0] - X[:, 2], amplitudes="ternary"), effort=0.02)
    assert np.allclose(found.intervals.T, [0, 0, -1, 0, 0, 0])
    assert sk.uncertainty(sk.Problem(X, X[:, :1] + noise), effort=0.02).intervals is None
    problem = sk.Problem(X, (1 - 2j) * X[:, 2] + noise @ [1, 1j], k=1)
    low, high = sk.uncertainty(problem, effort=0.02).intervals[2] - sk.solve(problem).coef[2]
    assert np.allclose([-low, high], (1 + 1j) * 2 * 0.05 / np.linalg.norm(X[:, 2]), rtol=0.25)


def test_holding_the_certain_columns_of_a_long_support_changes_little(monkeypatch):
    X, y, theta = planted_outcome("gaussian", 200, 100, 70, 3)
    y += X[:, np.flatnonzero(theta == 0)[:3]] @ [0.2, 0.25, 0.3]
    problem = sk.Problem(X, y, intercept=False, noise_model="gaussian")
    held = sk.uncertainty(problem, effort=0.1)
    monkeypatch.setattr("sparsekit.analysis.posterior.pool._MOST_SAMPLED", 100)
    whole = sk.uncertainty(problem, effort=0.1)
    assert np.allclose(held.probabilities, whole.probabilities, atol=0.06)
    assert np.allclose(held.intervals[theta != 0], whole.intervals[theta != 0], atol=0.03)
