from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import sparsekit as sk


def fewest_signs(X):
    """Try every sign pattern by LP; return the smallest k at which "or" and "and" fail."""
    smallest = {"or": np.inf, "and": np.inf}
    bounds = {1: (1, None), 0: (0, 0), -1: (None, -1)}
    for signs in product((1, 0, -1), repeat=X.shape[1]):
        up, down = signs.count(1), signs.count(-1)
        if up < max(down, 1) or (up >= smallest["or"] and down >= smallest["and"]):
            continue
        limits = [bounds[sign] for sign in signs]
        if linprog(np.zeros(len(signs)), A_eq=X, b_eq=np.zeros(len(X)), bounds=limits).success:
            smallest = {"or": min(smallest["or"], up), "and": min(smallest["and"], down)}
    return smallest


def check_witness(X, verdict, k, kind):
    v = verdict.witness
    assert np.abs(X @ v).max() <= 1e-9 * (np.abs(X) @ np.abs(v)).max()
    counts = (v > 0).sum(), (v < 0).sum()
    assert v.any()
    assert (max if kind == "or" else min)(counts) <= k


@pytest.mark.parametrize("seed", range(15))
def test_sign_conditions_agree_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 5), 5
    X = [rng.standard_normal(shape), rng.integers(0, 2, shape), rng.integers(-1, 2, shape)][
        seed % 3
    ]
    for kind, fails_from in fewest_signs(X).items():
        for k in range(6):
            verdict = sk.sign_condition(X, k, kind)
            assert verdict.holds is bool(k < fails_from)
            if not verdict.holds:
                check_witness(X, verdict, k, kind)


@pytest.mark.parametrize("seed", range(4))
def test_sign_conditions_agree_with_every_circuit(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((8, 13)) if seed % 2 else rng.standard_normal((8, 13))
    circuits = np.array([np.linalg.svd(X[:, each])[2][-1] for each in combinations(range(13), 9)])
    up, down = (circuits > 0).sum(axis=1), (circuits < 0).sum(axis=1)
    for k in range(6):
        assert sk.sign_condition(X, k, "or").holds is bool(k < np.maximum(up, down).min())
        assert sk.sign_condition(X, k, "and").holds is bool(k < np.minimum(up, down).min())


def test_condition_one_can_hold_with_fewer_than_2k_rows():
    X = np.eye(3, 4) - np.eye(3, 4, 1)
    assert sk.sign_condition(X, 3, "or")
    assert not sk.sign_condition(X, 4, "or")
    assert not sk.sign_condition(X, 0, "and")


def test_the_moment_curve_is_neighbourly():
    # A real trigonometric polynomial of degree 3 has at most 3 double roots.
    X = np.exp(2j * np.pi * np.outer(range(4), range(18)) / 18)
    assert sk.sign_condition(X, 3, "and").holds is True
    assert sk.sign_condition(X, 3, "or").holds is True
    check_witness(X, sk.sign_condition(X, 4, "and"), 4, "and")


def test_a_planted_dependence_is_found_whatever_the_units():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((12, 30))
    X[:, 29] = X[:, 20] + X[:, 25] - 2 * X[:, 27]
    X *= np.logspace(-8, 8, 30) * np.logspace(-6, 6, 12)[:, None]
    assert sk.sign_condition(X, 1, "or").holds is True
    verdict = sk.sign_condition(X, 2, "or")
    assert verdict.witness.nonzero()[0].tolist() == [20, 25, 27, 29]
    check_witness(X, verdict, 2, "or")


def test_a_search_that_runs_out_of_time_is_undecided():
    X = np.random.default_rng(0).random((60, 80))
    for kind in ("or", "and"):
        verdict = sk.sign_condition(X, 5, kind, time_limit=0.02)
        assert (verdict.holds, verdict.witness) == (None, None)
    with pytest.raises(ValueError, match="undecided"):
        bool(verdict)


@pytest.mark.parametrize(("kind", "n_positive"), [("or", 5), ("and", 12)])
def test_a_witness_is_found_far_beyond_the_reach_of_enumeration(kind, n_positive):
    rng = np.random.default_rng(0)
    X, others = rng.random((40, 80)), 3 + rng.permutation(77)
    X[:, 2] = X[:, others[:n_positive]].sum(axis=1) - X[:, others[-4:]].sum(axis=1)
    check_witness(X, sk.sign_condition(X, 5, kind, time_limit=200), 5, kind)


def test_one_vector_can_be_unique_while_both_conditions_fail():
    X = [[1, 0, 0], [0, 1, 1]]
    assert sk.is_unique_nonnegative(X, [1, 0, 0]).holds is True
    assert sk.sign_condition(X, 1, "or").holds is False
    assert sk.sign_condition(X, 1, "and").holds is False
    np.testing.assert_allclose(sk.is_unique_nonnegative(X, [0, 2, 0]).witness, [0, 0, 2])


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 8), st.integers(0, 2))
def test_uniqueness_agrees_with_the_extent_of_the_feasible_set(seed, n, d, family):
    rng = np.random.default_rng(seed)
    X = [rng.standard_normal((n, d)), rng.integers(0, 2, (n, d)), rng.random((n, d))][family]
    x0 = rng.integers(1, 4, d) * (rng.random(d) < 0.35)
    direction = rng.standard_normal(d)
    ends = [linprog(sign * direction, A_eq=X, b_eq=X @ x0, bounds=(0, 99)).x for sign in (1, -1)]
    verdict = sk.is_unique_nonnegative(X, x0)
    assert verdict.holds is np.allclose(*ends, atol=1e-6)
    if not verdict.holds:
        assert verdict.witness.min() >= 0
        assert not np.allclose(verdict.witness, x0)
        np.testing.assert_allclose(X @ verdict.witness, X @ x0, atol=1e-8)


def test_uniqueness_ignores_units():
    rng = np.random.default_rng(1)
    X, units = rng.random((20, 60)), np.logspace(-8, 8, 60)
    for k, unique in [(3, True), (18, False)]:
        x0 = 1.0 * (rng.permutation(60) < k)
        assert sk.is_unique_nonnegative(X, x0).holds is unique
        assert sk.is_unique_nonnegative(1e-12 * X * units, x0 / units).holds is unique


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: sk.is_unique_nonnegative(np.eye(2), [1, -1]), r"x0\[1\] is -1"),
        (lambda: sk.is_unique_nonnegative(np.eye(2), [1, 1, 1]), "each of the 2 columns"),
        (lambda: sk.is_unique_nonnegative([[1, np.nan]], [1, 1]), r"X\[0, 1\] is nan"),
        (lambda: sk.sign_condition(np.eye(2), -1, "or"), "0 or more"),
        (lambda: sk.sign_condition(np.eye(2), 1.5, "or"), "whole number"),
        (lambda: sk.sign_condition(np.eye(2), 1, "xor"), "use 'or'"),
        (lambda: sk.sign_condition(np.eye(2), 1, "or", time_limit=np.nan), "time_limit"),
        (lambda: sk.diagnose([1, 2]), "needs two dimensions"),
    ],
)
def test_bad_input_names_the_cause(call, words):
    with pytest.raises(sk.SparsekitError, match=words):
        call()
