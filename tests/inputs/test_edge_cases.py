"""Awkward problems, for every registered solver that accepts them."""

import dataclasses
import re

import numpy as np
import pytest

import sparsekit as sk

pytestmark = pytest.mark.filterwarnings("error")

X, Y = np.ones((6, 10)), np.ones(6)


def with_entry(array, position, value):
    changed = np.array(array)
    changed[position] = value
    return changed


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": with_entry(X, (slice(2, 4), 3), np.nan)}, "X[2, 3] is nan"),
        ({"y": with_entry(Y, 4, -np.inf)}, "y[4] is -inf"),
        ({"weights": with_entry(Y, 1, np.nan)}, "weights[1] is nan"),
        ({"noise_cov": with_entry(np.eye(6), (0, 5), np.inf)}, "noise_cov[0, 5] is inf"),
        ({"X": X[:0], "y": Y[:0]}, "X has shape (0, 10) and y has shape (0,)"),
        ({"X": X[:, :0]}, "X has shape (6, 0) and y has shape (6,)"),
        ({"y": Y[:5]}, "X has shape (6, 10) and y has shape (5,)"),
        ({"X": X.T}, "X looks transposed"),
        ({"k": -1}, "cannot be negative"),
        ({"k": 2.5}, "whole number"),
        ({"k": 11}, "above the number of columns, 10"),
        ({"k": 7}, "above the number of rows, 6"),
    ],
)
def test_a_faulty_problem_reaches_no_solver(changes, message):
    with pytest.raises(sk.InvalidProblem, match=re.escape(message)):
        sk.Problem(**{"X": X, "y": Y} | changes)


def test_the_base_case(case):
    assert case.answer.support.tolist() == case.truth
    np.testing.assert_allclose(case.answer.coef[case.truth], case.coef, atol=0.01)


def test_the_imaginary_part_is_used_or_refused(case):
    turned = {"X": 1j * case.X, "y": 1j * case.y}  # Their real parts are zero.
    if case.solver.objection(case.problem(**turned)) is None:
        np.testing.assert_allclose(case.solve(**turned).coef[case.truth], case.coef, atol=0.01)
    else:
        for changes in (turned, {"y": turned["y"]}):
            with pytest.raises(sk.IncompatibleSolver, match=r"complex.*Solvers that can: .*auto"):
                case.solve(**changes)


def test_nothing_to_fit(case):
    for changes in ({"k": 0}, {"y": 0 * case.y}, {"y": 0 * case.y, "k": None}):
        result = case.solve(**changes)
        assert (result.support.size, result.status) == (0, sk.Status.NOTHING_TO_FIT)
        assert not result.coef.any()


def test_an_exact_fit_is_not_padded(case):
    result = case.solve(y=case.X[:, case.truth] @ case.coef, noise_std=0, k=6)
    assert (result.support.tolist(), result.status) == (case.truth, sk.Status.EXACT_FIT)


def test_zero_columns_are_never_chosen(case):
    X = np.zeros((60, 8))
    X[:, 1::2] = case.X[:, case.truth]
    assert case.support(X=X, k=6) == [1, 3, 5, 7]


def test_a_constant_column_is_ordinary_unless_there_is_an_intercept(case):
    X = with_entry(case.X, (slice(None), 7), 1.0)
    y = X[:, case.truth] @ case.coef + case.noise
    assert case.support(X=X, y=y) == case.truth
    result = case.solve(X=X, y=y, intercept=True, k=3)
    assert result.support.tolist() == case.truth[1:]
    np.testing.assert_allclose(result.intercept, case.coef[0], atol=0.01)


def test_the_first_of_equal_columns_is_chosen_and_its_twin_named(case):
    X = with_entry(
        case.X, (slice(None), [2, 99]), case.X[:, [31, 58]] * [1, 1 if case.on_alphabet else 3]
    )
    result = case.solve(X=X)
    assert result.support.tolist() == [2, 7, 58, 90]
    assert result.twins == {2: [31], 58: [99]}
    assert "x2 has an exact twin: x31" in " ".join(result.notes)


def test_an_exact_tie_is_broken_the_same_way_each_time(case):
    y = np.multiply.outer([0, 1, 1, 0, 0, 0], case.coef[0])
    first, second = (case.support(X=np.eye(6), y=y, k=1) for _ in range(2))
    assert first == second
    assert first in ([1], [2])


def test_extreme_shapes(case):
    X, y = abs(case.X[:1]), abs(case.X[0, 7]) * case.coef[:1]
    np.testing.assert_allclose(X @ case.solve(X=X, y=y, k=1).coef, y, atol=0.01)
    assert case.support(X=case.X[:1], y=case.y[:1], k=1, intercept=True, noise_std=None) == []
    assert case.support(X=case.X[:, 7:8], k=1) == [0]
    assert case.support(X=case.X[:, [0, 1, *case.truth]]) == [2, 3, 4, 5]
    assert case.support(X=case.X.repeat(2, axis=0), y=case.y.repeat(2, axis=0)) == case.truth


def test_non_negative_amplitudes_against_every_column(case):
    amplitudes = "binary" if case.on_alphabet else "nonnegative"
    case.require(amplitudes=amplitudes)
    assert case.support(X=abs(case.X), y=-abs(case.y), amplitudes=amplitudes) == []


def test_pure_noise_gives_an_empty_support(case):
    if "cvxpy" in case.solver.label:
        pytest.skip("by default, cvxpy is not used at this size")
    X = np.random.default_rng(1).standard_normal((60, 5000))
    assert case.support(X=X, y=case.noise, k=None, noise_std=None) == []


@pytest.mark.parametrize(
    ("option", "cap"), [("max_iter", 2), ("max_iterations", 3), ("effort", 1e-4), ("seconds", 1e-9)]
)
def test_a_cap_gives_the_best_answer_so_far_and_says_so(case, option, cap):
    if option not in case.solver.options():
        pytest.skip("it has no such cap")
    values = np.random.default_rng(2).choice([2.0, 1.5], (30, *case.y.shape[1:]))
    problem = case.problem(y=case.X[:, :30] @ values + 100 * case.noise, k=30, noise_std=1.0)
    result = sk.solve(problem, dataclasses.replace(case.solver, **{option: cap}))
    assert result.explained > 0.1
    if result.status in (sk.Status.ITERATION_LIMIT, sk.Status.TIME_LIMIT):
        assert "best answer so far" in " ".join(result.notes)
    else:  # It claims that the cap was not reached.
        np.testing.assert_array_equal(result.coef, sk.solve(problem, case.solver).coef)


@pytest.mark.parametrize("amplitudes", ["ternary", "nonnegative"])
def test_amplitudes_that_do_not_fit_are_reported(case, amplitudes):
    y = case.X[:, case.truth] @ (case.coef.T * [3, -4, 5, 2]).T + case.noise
    case.require(amplitudes=amplitudes)
    result = case.solve(y=y, amplitudes=amplitudes)
    assert result.status == sk.Status.MISFIT
    assert "amplitudes='any'" in " ".join(result.notes)


def test_snapshots_are_solved_or_sent_elsewhere(case):
    rng = np.random.default_rng(3)
    y = case.X[:, case.truth] @ rng.exponential(size=(4, 30)) + rng.normal(0, 0.01, (60, 30))
    if case.able.snapshots:
        y = y[:, :3] if "cvxpy" in case.solver.label else y  # Its time grows with their cube.
        assert case.support(y=y) == case.truth
    else:
        with pytest.raises(sk.IncompatibleSolver, match=r"cov-ml.*solve_each"):
            case.solve(y=y)
