"""Swap search and branch and bound, against brute force."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

import sparsekit as sk
from planted import planted
from sparsekit.toolkit import tableau as swaps
from sparsekit_builtin._kernels.branch import Cursor, Stack, branch_and_bound


def correlated(n, d, seed, is_complex=False):
    """Columns that share factors, and a y that is not sparse: greedy choices go wrong here."""
    rng = np.random.default_rng(seed)

    def normal(*shape):
        return rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if is_complex else 0)

    X = normal(n, 3) @ normal(3, d) + 0.4 * normal(n, d)
    return X / np.linalg.norm(X, axis=0), X @ normal(d) + normal(n)


def rss(X, y, support, positive=False):
    A = X[:, list(support)]
    if positive and A.size:
        return nnls(A, y)[1] ** 2
    return np.linalg.norm(y - A @ np.linalg.lstsq(A, y)[0]) ** 2


def least_rss(X, y, k, positive=False):
    return min(rss(X, y, each, positive) for each in combinations(range(X.shape[1]), k))


def augmented_gram(X, y):
    A = np.column_stack([X, y])
    return A.conj().T @ A


@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([8, 30]),
    k=st.integers(2, 6),
    kind=st.sampled_from(["real", "complex", "positive"]),
)
def test_branch_and_bound_finds_the_optimum_with_no_incumbent(seed, n, k, kind):
    X, y = correlated(n, 10, seed, kind == "complex")
    gram, found = augmented_gram(X, y), np.zeros(k, np.intp)
    stack = Stack.root(gram, np.linalg.inv(gram[:10, :10]) if n > 10 else None, k)
    cursor = Cursor(0, True, float(gram[10, 10].real), 0)
    while cursor.depth >= 0:  # In slices, as a time limit has it.
        cursor, _ = branch_and_bound(stack, kind == "positive", cursor, found, 500.0)
    size = cursor.size
    best = least_rss(X, y, k, kind == "positive")
    assert rss(X, y, found[:size], kind == "positive") == pytest.approx(best)


@pytest.mark.parametrize("imaginary", [0, 1j])
@pytest.mark.parametrize("k", [2, 3, 4])
def test_no_bound_cuts_off_a_narrow_winner(k, imaginary):
    """The incumbent is all but as good as the optimum, so that the bounds are at their tightest."""
    rng = np.random.default_rng(k)
    for _ in range(60):
        A = rng.standard_normal((12, 15)) + imaginary * rng.standard_normal((12, 15))
        A /= np.linalg.norm(A, axis=0)
        gram, found = A.conj().T @ A, np.zeros(k, np.intp)
        every = np.array(list(combinations(range(14), k)))
        slopes = gram[every, -1, None]
        coefs = np.linalg.solve(gram[every[:, :, None], every[:, None]], slopes)
        gains = (slopes.conj() * coefs).real.sum(axis=(1, 2))
        cursor = Cursor(0, True, 1 - gains.max() + 1e-9, 0)
        branch_and_bound(Stack.root(gram, None, k), False, cursor, found, 1e9)
        assert sorted(found) == every[gains.argmax()].tolist()


def test_a_wide_problem_is_proven_without_listing_its_supports():
    X, y, _ = planted(48, 90, 5, 0.3, 0)  # 44 million supports, or a fifth of the budget.
    result = sk.solve(sk.Problem(X, y, k=5), "best-subset")
    assert result.status == "proven optimal"
    assert result.stats["budget_used"] < 0.01


@pytest.mark.parametrize(("amplitudes", "values"), [("ternary", (-1.0, 1.0)), ("binary", (1.0,))])
def test_an_alphabet_steers_the_search(amplitudes, values):
    """With free amplitudes, wrong columns fit these data better than the true ones."""
    for seed in range(3):
        X, y, theta = planted(36, 64, 28, 0.3, seed, values)
        result = sk.solve(sk.Problem(X, y, k=28, amplitudes=amplitudes), "best-subset")
        np.testing.assert_array_equal(result.coef, theta)


@given(seed=st.integers(0, 10**6), kind=st.sampled_from(["real", "complex", "positive"]))
def test_descent_ends_where_no_swap_helps(seed, kind):
    X, y = correlated(15, 20, seed, kind == "complex")
    positive = kind == "positive"
    tableau = swaps.Tableau.empty(augmented_gram(X, y), 7, positive)
    swaps.load(tableau, np.arange(7), True)
    swaps.descend(tableau, 4, True, 300)
    members = tableau.members[: tableau.size[0]].tolist()
    reached = rss(X, y, members, positive)
    assert tableau.outside[-1] == pytest.approx(reached)
    for leaving in members:
        for entering in set(range(20)) - set(members):
            swapped = [entering if each == leaving else each for each in members]
            if not positive or np.linalg.lstsq(X[:, swapped], y)[0].min() > 0:
                assert rss(X, y, swapped) >= reached * (1 - 1e-8)


@pytest.mark.parametrize("solver", ["best-subset", "auto"])
@pytest.mark.parametrize("n", [9, 40])
@pytest.mark.parametrize("k", [1, 2, 4])
@pytest.mark.parametrize("amplitudes", ["any", "nonnegative"])
def test_the_answer_is_the_best_subset(solver, n, k, amplitudes):
    X, y = correlated(n, 12, seed=n + k)
    result = sk.solve(sk.Problem(X, y, k=k, amplitudes=amplitudes), solver)
    best = least_rss(X, y, k, amplitudes == "nonnegative")
    assert np.linalg.norm(y - X @ result.coef) ** 2 == pytest.approx(best)
    if solver == "best-subset" and amplitudes == "any":
        assert result.status == "proven optimal"


@pytest.mark.parametrize("n", [12, 40])
@pytest.mark.parametrize("amplitudes", ["any", "nonnegative"])
@pytest.mark.parametrize("seed", range(3))
def test_the_answer_is_the_best_set_of_groups(n, amplitudes, seed):
    X, y = correlated(n, 18, seed)
    groups = np.array([0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 0, 1, 2, 0])
    problem = sk.Problem(X, y, k=3, groups=groups, amplitudes=amplitudes)
    result = sk.solve(problem, "best-subset")
    best = min(
        rss(X, y, np.flatnonzero(np.isin(groups, each)), amplitudes == "nonnegative")
        for each in combinations(range(8), 3)
    )
    assert np.linalg.norm(y - X @ result.coef) ** 2 == pytest.approx(best)
    if amplitudes == "any":
        assert result.status == "proven optimal"


def test_bounds_prove_what_could_never_be_listed():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 60))
    y = X[:, :25].sum(axis=1) + 2 * rng.standard_normal(200)
    result = sk.solve(sk.Problem(X, y, k=25), "best-subset")  # 5e16 supports.
    assert result.status == "proven optimal"
    assert result.support.tolist() == list(range(25))


def test_an_unfinished_search_claims_no_proof():
    rng = np.random.default_rng(0)
    problem = sk.Problem(rng.standard_normal((70, 60)), rng.standard_normal(70), k=20)
    result = sk.solve(problem, "best-subset:effort=0.02")
    assert "branch and bound" in result.stats["ran"]
    assert result.status != "proven optimal"


def test_a_swap_outside_the_pool_is_found():
    """The true column hides behind a near copy, with no correlation to give it away."""
    rng = np.random.default_rng(1)
    X = rng.standard_normal((100, 3000))
    X[:, 2999] = X[:, 0] + 0.02 * rng.standard_normal(100)
    X[:, 0] += 0.02 * X[:, 1:6].sum(axis=1)
    truth = [1, 2, 3, 4, 5, 2999]
    y = X[:, truth].sum(axis=1) + 1e-3 * rng.standard_normal(100)
    assert sk.solve(sk.Problem(X, y, k=6), "best-subset").support.tolist() == truth
