"""Beam search, against listing every vector over the alphabet."""

from itertools import combinations, product

import numpy as np
import pytest

import sparsekit as sk
from planted import planted
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.budget import Budget
from sparsekit_builtin.solvers.search.propagation import Propagation
from sparsekit_builtin.solvers.search.trees import Tree

ALPHABETS = [(-1.0, 1.0), (1.0,), (-0.25, 0.5, 1.0), (1, 1j, -1, -1j)]


def least_rss(X, y, k, values):
    grid = np.array(list(product(values, repeat=k))).T
    return min(
        (np.abs(y[:, None] - X[:, each] @ grid) ** 2).sum(axis=0).min()
        for each in combinations(range(X.shape[1]), k)
    )


@pytest.mark.parametrize("values", ALPHABETS)
@pytest.mark.parametrize("n", [4, 15])
@pytest.mark.parametrize("seed", range(3))
def test_a_wide_tree_is_maximum_likelihood_before_any_polish(values, n, seed):
    X, y, _ = planted(n, 9, 3, 1.5, seed, values)
    problem = tk.Standardized(sk.Problem(X, y, k=3, noise_std=1.5, amplitudes=values)).problem
    beliefs = Propagation(problem, Budget(problem, 1, None)).run(rounds=2)
    [(support, coef)], odds = Tree(problem, beliefs, problem.noise_std**2, 384).search(20_000)
    found = tk.energy(problem.y - problem.X[:, support] @ coef)
    assert found == pytest.approx(least_rss(problem.X, problem.y, 3, values))
    assert odds > 10  # Nothing of any weight was dropped.


def test_the_odds_tell_a_narrow_miss_from_a_hit():
    outcomes = []
    for seed in range(20):
        X, y, theta = planted(35, 64, 30, 0.5, seed)
        given = sk.Problem(X, y, k=30, noise_std=0.5, amplitudes="ternary")
        problem = tk.Standardized(given).problem
        beliefs = Propagation(problem, Budget(problem, 1, None)).run(rounds=2)
        [(support, _)], odds = Tree(problem, beliefs, problem.noise_std**2, 384).search(128)
        outcomes.append((odds > 4, set(support) == set(np.flatnonzero(theta))))
    assert outcomes.count((True, True)) >= 5
    assert outcomes.count((False, False)) >= 5
    assert (True, False) not in outcomes


def test_widening_finds_what_a_fixed_width_misses():
    hits = {"beam:width=4": 0, "beam": 0}
    for seed in range(10):
        X, y, theta = planted(35, 64, 30, 0.5, seed)
        problem = sk.Problem(X, y, k=30, noise_std=0.5, amplitudes="ternary")
        for solver in hits:
            hits[solver] += np.array_equal(sk.solve(problem, solver).coef, theta)
    assert hits["beam"] >= 9
    assert hits["beam:width=4"] <= 5


def test_more_entries_than_rows():
    X, y, theta = planted(12, 24, 14, 0.01, 0, values=(1.0,))
    result = sk.solve(sk.Problem(X, y, k=14, amplitudes="binary"), "beam")
    np.testing.assert_array_equal(result.coef, theta)


def test_more_columns_than_levels():
    X, y, theta = planted(70, 900, 8, 0.3, 0)
    result = sk.solve(sk.Problem(X, y, k=8, amplitudes="ternary"), "beam")
    np.testing.assert_array_equal(result.coef, theta)


def test_columns_of_wildly_different_size_keep_the_tree_finite():
    X, _, theta = planted(3, 60, 2, 0, 0)
    X *= np.logspace(-8, 8, 60)
    result = sk.solve(sk.Problem(X, X @ theta, k=2, amplitudes="ternary"), "beam:effort=0.02")
    assert result.explained > 0.99


def test_continuous_amplitudes_are_refused():
    X, y, _ = planted(20, 10, 2, 0.1, 0)
    with pytest.raises(sk.IncompatibleSolver, match="alphabet"):
        sk.solve(sk.Problem(X, y, k=2), "beam")
