"""`max_residual`: as few columns as meet an error target."""

from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csc_array
from sklearn.linear_model import orthogonal_mp

import sparsekit as sk
from planted import planted

SOLVERS = sk.default_registry().solvers


def compressible(n, d, n_vectors, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    X /= np.linalg.norm(X, axis=0)
    return X, X @ rng.permuted(np.tile(0.6 ** np.arange(d), (n_vectors, 1)), axis=1).T


@pytest.mark.parametrize("form", [np.asarray, csc_array])
@pytest.mark.parametrize("shape", [(20, 50), (50, 20), (60, 400)])
def test_omp_stops_where_scikit_learn_does(form, shape):
    X, Y = compressible(*shape, 12)
    Y *= np.geomspace(0.06, 30, 12)
    expected = orthogonal_mp(X, Y, tol=0.05**2)
    batch = sk.solve_each(sk.Problem(form(X), Y, max_residual=0.05), "omp")
    np.testing.assert_allclose(batch.coef, expected, atol=1e-9)
    for y, coef in zip(Y.T, expected.T, strict=True):
        result = sk.solve(sk.Problem(form(X), y, max_residual=0.05), "omp")
        np.testing.assert_allclose(result.coef, coef, atol=1e-9)


@pytest.mark.parametrize("solver", ["omp", "ols", "nnls:engine=fast"])
@pytest.mark.parametrize("k", [None, 4])
@pytest.mark.parametrize("target", [0, 1e-9, 0.1])
def test_a_batch_ends_each_vector_as_solve_does(solver, k, target):
    X, Y = compressible(12, 30, 3)
    Y = np.c_[Y, 0 * Y[:, 0], 1e-3 * Y[:, 1], X[:, 2] + X[:, 9]]
    batch = sk.solve_each(sk.Problem(X, Y, k=k, max_residual=target), solver)
    for y, coef, status in zip(Y.T, batch.coef.T, batch.statuses, strict=True):
        result = sk.solve(sk.Problem(X, y, k=k, max_residual=target), solver)
        np.testing.assert_allclose(coef, result.coef, atol=1e-8)
        assert status is result.status
        is_met = np.linalg.norm(y - X @ coef) <= max(target, 1e-10 * np.linalg.norm(y))
        assert is_met != (status is sk.Status.TARGET_MISSED)


@pytest.mark.parametrize("name", SOLVERS)
def test_every_solver_meets_it_with_no_column_to_spare(name):
    X, Y = compressible(24, 30, 1)
    rng, able = np.random.default_rng(1), SOLVERS[name].capabilities
    if able.amplitudes == ("alphabet",):
        X, Y, _ = planted(24, 30, 3, 0.005, seed=0)
    y = Y.ravel() if able.single_vector else Y * rng.standard_normal(8)
    weights = rng.uniform(0.5, 2, 24)
    amplitudes = "ternary" if able.amplitudes == ("alphabet",) else "any"
    problem = sk.Problem(X, y, max_residual=0.2, weights=weights, amplitudes=amplitudes)
    solver = name + ":engine=fast" * ("engine" in SOLVERS[name].options())
    result = sk.solve(problem, solver, refit=False)
    A, b = (X.T * weights**0.5).T, (y.T * weights**0.5).T
    assert np.linalg.norm(b - A @ result.coef, axis=0).max() <= 0.2
    assert result.status is sk.Status.CONVERGED
    assert len(result.support) <= 7


@pytest.mark.parametrize("solver", ["auto", "best-subset"])
def test_the_searches_use_the_fewest_columns(solver):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X, y = rng.standard_normal((8, 10)) + rng.standard_normal((8, 1)), rng.standard_normal(8)
        target = 0.3 * np.linalg.norm(y)
        fewest = next(
            k
            for k in range(1, 8)
            for A in (X[:, each] for each in combinations(range(10), k))
            if np.linalg.norm(y - A @ np.linalg.lstsq(A, y)[0]) <= target
        )
        assert len(sk.solve(sk.Problem(X, y, max_residual=target), solver).support) == fewest


@pytest.mark.parametrize("solver", ["omp", "auto", "lasso:engine=fast"])
@pytest.mark.parametrize(
    "known",
    [
        {"intercept": True, "keep": [0]},
        {"amplitudes": "nonnegative"},
        {"groups": np.arange(30) // 2},
    ],
)
def test_it_holds_beside_other_declarations(solver, known):
    X, Y = compressible(24, 30, 1)
    y = 1e3 * Y[:, 0]
    result = sk.solve(sk.Problem(X, y, max_residual=100, **known), solver)
    assert 30 < np.linalg.norm(y - X @ result.coef - result.intercept) <= 100


@pytest.mark.parametrize("solver", ["omp", "cosamp"])
def test_a_target_out_of_reach_gives_the_best_fit_and_says_so(solver):
    X, y, _ = planted(30, 6, 3, 1.0, seed=0)
    result = sk.solve(sk.Problem(X, y, max_residual=0.01), solver)
    np.testing.assert_allclose(result.coef, np.linalg.lstsq(X, y)[0])
    assert result.status is sk.Status.TARGET_MISSED
    capped = sk.solve(sk.Problem(X, y, max_residual=0.01, k=2), solver)
    assert len(capped.support) == 2
    assert any("Raise k" in note for note in capped.notes)


def test_what_has_no_residual_to_bound_is_refused():
    X = np.eye(3)
    for bad in (-1, np.nan, "1"):
        with pytest.raises(sk.InvalidProblem, match="max_residual"):
            sk.Problem(X, X[0], max_residual=bad)
    with pytest.raises(sk.InvalidProblem, match="covariance"):
        sk.Problem.from_covariance(X, X, 10, max_residual=1)
    with pytest.raises(sk.InvalidProblem, match="coordinates"):
        sk.Problem(X, X[0], coordinates=[0, 1, 2], max_residual=1)
