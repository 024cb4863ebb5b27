from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import orthogonal_mp

import sparsekit as sk
from planted import planted, unscaled
from sparsekit.toolkit import Standardized
from sparsekit_builtin.solvers.greedy import picks


def plain_pursuit(X, y, k, solver, sign=0):
    unit, support = X / np.linalg.norm(X, axis=0), []
    for _ in range(k):
        basis = np.linalg.qr(unit[:, support])[0]
        projected = unit - basis @ (basis.conj().T @ unit)
        slopes = projected.conj().T @ y
        scores = sign * slopes if sign else np.abs(slopes)
        if solver == "ols":
            scores /= np.linalg.norm(projected, axis=0) + 1e-300
        scores[support] = -1
        support.append(int(scores.argmax()))
    return sorted(support)


@pytest.mark.parametrize(("n", "d", "k"), [(40, 64, 30), (100, 30, 10), (201, 1500, 60)])
def test_omp_equals_scikit_learn(n, d, k):
    X, y, _ = planted(n, d, k, 1.0, seed=0)
    X /= np.linalg.norm(X, axis=0)
    result = sk.solve(sk.Problem(X, y, k=k), "omp")
    np.testing.assert_allclose(result.coef, orthogonal_mp(X, y, n_nonzero_coefs=k), atol=1e-9)


@pytest.mark.parametrize("screened", [False, True])
@pytest.mark.parametrize("solver", ["omp", "ols"])
@given(
    seed=st.integers(0, 10_000),
    shared=st.sampled_from([0, 1, 30]),
    tails=st.sampled_from([1, 3]),
    sign=st.sampled_from([0, 1]),
)
def test_steps_equal_the_definition(screened, solver, seed, shared, tails, sign):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((33, 90)) ** tails + shared * rng.standard_normal((33, 1))
    X *= 10.0 ** rng.integers(-8, 8, 90)
    # Coefficients over six decades make the residual shrink far below the 16-bit rounding of y.
    y = X[:, :5] / np.linalg.norm(X[:, :5], axis=0) @ np.logspace(0, -6, 5)
    y += 1e-7 * rng.standard_normal(33)
    problem = sk.Problem(X, y, k=8, amplitudes="nonnegative" if sign else "any")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(picks, "_SCREEN_FROM", 0 if screened else np.inf)
        found = picks.pick(problem, 8, least_squares_rule=solver == "ols")
    support, slopes, overlaps = found.order, np.abs(found.slopes), found.overlaps
    assert sorted(support) == plain_pursuit(X, y, len(support), solver, sign)
    assert sign or len(support) == 8
    unit = X / np.linalg.norm(X, axis=0)
    basis = np.linalg.qr(unit[:, support])[0]
    assert np.all(overlaps >= np.linalg.norm(basis.T @ unit, axis=0) - 1e-9)
    assert np.all(slopes >= np.abs((y - basis @ (basis.T @ y)) @ unit) - 1e-10)


@pytest.mark.parametrize("solver", ["omp", "ols"])
@pytest.mark.parametrize("imaginary", [0, 1j])
@pytest.mark.parametrize("n_vectors", [2, 2800])
def test_solve_each_equals_the_definition(solver, imaginary, n_vectors):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((20, 200)) + imaginary * rng.standard_normal((20, 200))
    X *= np.logspace(-3, 3, 200)
    Y = rng.standard_normal((20, n_vectors)) * np.logspace(-12, 12, n_vectors)
    batch = sk.solve_each(sk.Problem(X, Y, k=4), solver)
    for vector in (0, n_vectors // 2, n_vectors - 1):
        support = plain_pursuit(X, Y[:, vector], 4, solver)
        assert batch.supports[vector].tolist() == support
        expected = np.linalg.lstsq(X[:, support], Y[:, vector])[0]
        np.testing.assert_allclose(batch.coef[support, vector], expected, rtol=1e-7)


def test_solve_each_says_why_each_vector_stopped():
    X, y, _ = planted(30, 50, 5, 0.1, seed=2)
    batch = sk.solve_each(sk.Problem(X, np.c_[y, X[:, 7], 0 * y], k=3), "omp")
    assert [len(support) for support in batch.supports] == [3, 1, 0]
    assert batch.statuses == ["finished", "exact fit", "nothing to fit"]


@pytest.mark.parametrize(("n", "d"), [(50, 300), (200, 1200)])
def test_the_shortlist_keeps_a_near_copy(n, d):
    X, y, theta = planted(n, d, 6, 0.3, seed=3)
    true, spare = theta.nonzero()[0][0], (theta == 0).argmax()
    X[:, spare] = X[:, true] + 0.005 * np.random.default_rng(0).standard_normal(n)
    substitutes = sk.solve(sk.Problem(X, y, k=6), "omp").substitutes
    assert substitutes in ({true: [spare]}, {spare: [true]})


@pytest.mark.parametrize("solver", ["omp", "ols"])
@pytest.mark.parametrize("k", [3, 30])
def test_with_k_unknown_the_steps_are_those_of_each_size(solver, k):
    X, y, theta = planted(150, 200, k, 0.05, seed=4)
    problem = sk.Problem(X, y)
    steps = sk.default_registry().solvers.create(solver).run(unscaled(X, y), None).steps
    found = [sorted(step) for step in islice(steps, 40)]
    assert [len(step) for step in found] == list(range(1, 41))
    assert found[k - 1] == plain_pursuit(X, y, k, solver)
    np.testing.assert_array_equal(sk.solve(problem, solver).support, theta.nonzero()[0])


@pytest.mark.parametrize("solver", ["omp", "ols", "lasso:penalty=0.1"])
def test_a_stream_of_vectors_earns_a_gram_matrix_and_keeps_its_answers(solver):
    X = np.random.default_rng(0).standard_normal((60, 400))
    prepared, has_gram = sk.prepare(X), []
    for seed in range(120):
        y = X[:, seed : seed + 5].sum(axis=1) + np.random.default_rng(seed).normal(0, 0.5, 60)
        first, second = (sk.solve(sk.Problem(A, y, k=5), solver) for A in (X, prepared))
        np.testing.assert_allclose(first.coef, second.coef, atol=1e-10)
        assert first.substitutes == second.substitutes
        has_gram.append(Standardized(sk.Problem(prepared, y)).problem.matrix.known_gram is not None)
    assert not has_gram[0]
    assert has_gram[-1]
