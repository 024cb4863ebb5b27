"""The figures that decide when a search stops, against refitting."""

from itertools import pairwise

import numpy as np
import pytest

import sparsekit as sk
from planted import planted
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.state import SearchState


def rss(X, y, columns):
    A = X[:, list(columns)]
    return tk.energy(y - A @ np.linalg.lstsq(A, y)[0])


@pytest.mark.parametrize("imaginary", [0, 1j])
@pytest.mark.parametrize("has_gram", [False, True])
def test_every_figure_equals_a_refit(imaginary, has_gram):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((30, 40)) + imaginary * rng.standard_normal((30, 40))
    X[:, 20] = X[:, 0] + 0.05 * X[:, 20]
    support, others = [0, 1, 2, 3], range(4, 40)
    y = X[:, support] @ [1, -2, 1.5, 3] + 0.2 * rng.standard_normal(30)
    X = X * np.logspace(-2, 2, 40)
    problem = tk.Standardized(sk.Problem(X, y)).problem
    y = problem.y
    if has_gram:
        problem.matrix.gram()
    fit = sk.fit_support(problem, np.array(support))
    near = tk.Neighbourhood(problem, fit)

    without = [[j for j in support if j != i] for i in support]
    np.testing.assert_allclose(fit.drop_costs, [rss(X, y, each) - fit.rss for each in without])
    order = np.array([2, 0, 3, 1])
    left = [rss(X, y, order[i:]) for i in range(5)]
    np.testing.assert_allclose(near.drop_costs_in_turn(order), [b - a for a, b in pairwise(left)])
    gains = [fit.rss - rss(X, y, [*support, j]) for j in others]
    np.testing.assert_allclose(near.add_gains, [0, 0, 0, 0, *gains], atol=1e-8)
    together = fit.rss - rss(X, y, [*support, 7, 20, 33])
    assert near.joint_gain(np.array([7, 20, 33])) == pytest.approx(together)
    rises = {j: min(rss(X, y, [*each, j]) for each in without) - fit.rss for j in others}
    margin = 12 * fit.rss / 26
    columns, found, _ = near.best_swaps(margin)
    assert columns[found < margin].tolist() == [j for j in others if rises[j] < margin] == [20]
    assert found.min() == pytest.approx(rises[20])


@pytest.mark.parametrize("fault", [None, "missing", "spare", "twin", "hidden", "noise"])
def test_any_one_doubt_keeps_a_fit_from_being_decisive(fault):
    X, y, theta = planted(80, 200, 5, 0.2, 1)
    support, absent = np.flatnonzero(theta), np.flatnonzero(theta == 0)
    if fault in ("twin", "hidden"):
        if fault == "hidden":  # Only beside a chosen column does this one explain anything.
            y = y + 0.3 * X[:, absent[3]]
        X[:, absent[3]] = X[:, support[0]] + 1e-3 * X[:, absent[3]]
    chosen = {"missing": support[1:], "spare": np.union1d(support, absent[3])}.get(fault, support)
    problem = sk.Problem(X, y, noise_std=0.1 if fault == "noise" else None)
    assert tk.is_decisive(tk.Neighbourhood(problem, sk.fit_support(problem, chosen))) == (
        fault is None
    )


@pytest.mark.parametrize("small", [0, 0.05])
def test_many_small_entries_are_not_taken_for_noise(small):
    X, y, _ = planted(600, 280, 280, 0, 0)
    y = X[:, :3].sum(axis=1) + small * y + 0.3 * np.random.default_rng(1).standard_normal(600)
    state = SearchState(tk.Standardized(sk.Problem(X, y)).problem, np.random.default_rng(0))
    state.incumbent.offer(state.fit(np.arange(3)))
    assert state.leaves_only_noise() == (not small)


def test_a_group_may_hold_dependent_columns():
    X, _, _ = planted(60, 90, 1, 0, 0)
    X[:, 2] = X[:, 0] - X[:, 1]
    y = X[:, :6].sum(axis=1) + 0.01 * np.random.default_rng(1).standard_normal(60)
    problem = sk.Problem(X, y, groups=np.arange(90) // 3)
    assert tk.is_decisive(tk.Neighbourhood(problem, sk.fit_support(problem, np.arange(6))))
