"""A prepared matrix, a Gram matrix and kept columns change the form, and not the answer."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sparsekit as sk
from sparsekit.sklearn import SparseRegressor

SOLVERS = sk.default_registry().solvers
TEXTBOOK = {"intercept": False, "noise_model": "gaussian"}
TRUTH = [3, 5, 8]
CALLS = [("auto", 1), ("omp", -1), ("lasso:engine=fast", 1)]


def table(n, d, snapshots=(), noise=0.2):
    """Return correlated columns in mixed units, y, and two covariates that overlap with them."""
    rng = np.random.default_rng(n)
    X = rng.standard_normal((n, d)) + 0.3 * rng.standard_normal((n, 1))
    y = X[:, TRUTH] @ rng.uniform(1, 2, (3, *snapshots)) * rng.choice([-1, 1], snapshots)
    covariates = rng.standard_normal((n, 2)) + X[:, 2:4]
    return X * 10 ** rng.uniform(-2, 2, d), y + noise * rng.standard_normal(y.shape), covariates


def forms(X, y, Z, **known):
    """Yield pairs of problems that must have the same answer on the columns of X."""
    (n, d), known = X.shape, TEXTBOOK | known
    rows = sk.Problem(X, y, **known)
    yield rows, sk.Problem(sk.prepare(X), y, **known)
    yield rows, sk.Problem.from_gram(X.T @ X, X.T @ y, y.T @ y, n, **known)
    A, y = np.c_[X, Z], y + Z @ np.full((2, *y.shape[1:]), 4)
    outside = np.linalg.qr(Z, "complete").Q[:, 2:].T
    projected = sk.Problem(outside @ X, outside @ y, **known)
    yield projected, sk.Problem(A, y, keep=[d, d + 1], **known)
    yield projected, sk.Problem.from_gram(A.T @ A, A.T @ y, y.T @ y, n, keep=[d, d + 1], **known)


@pytest.mark.parametrize(("n", "d", "k"), [(60, 12, None), (36, 44, 3)])
@pytest.mark.parametrize("name", sorted(set(SOLVERS) - {"beam"}))  # It needs an alphabet.
def test_every_solver(name, n, d, k):
    solver = SOLVERS.create(name + ":engine=fast" * ("engine" in SOLVERS[name].options()))
    snapshots = () if solver.capabilities.single_vector else (8,)
    for plain, other in forms(*table(n, d, snapshots), k=k):
        if objection := solver.objection(other):
            assert "subsets of the rows" in objection
            continue
        expected, found = sk.solve(plain, solver), sk.solve(other, solver)
        assert found.support.tolist() == expected.support.tolist()
        np.testing.assert_allclose(found.coef[:d], expected.coef, rtol=1e-6)
        assert found.noise_std == pytest.approx(expected.noise_std, rel=0.01)


def test_uncertainty():
    for plain, other in forms(*table(40, 10, noise=3)):
        expected, found = (sk.uncertainty(each, effort=0.05) for each in (plain, other))
        assert ((expected.probabilities > 0.2) & (expected.probabilities < 0.8)).any()
        np.testing.assert_allclose(found.probabilities[:10], expected.probabilities, atol=0.08)
        assert (found.probabilities[10:] == 1).all()


@pytest.mark.parametrize("k", [3, None])
@pytest.mark.parametrize("solver", ["auto", "omp", "lasso:engine=fast"])
def test_solve_each(solver, k):
    for plain, other in forms(*table(60, 12, (4,)), k=k):
        expected, found = sk.solve_each(plain, solver), sk.solve_each(other, solver)
        assert expected.coef[TRUTH].all()
        np.testing.assert_allclose(found.coef[:12], expected.coef, rtol=1e-6)


def test_the_regressor_is_least_squares_on_the_kept_and_chosen_columns():
    X, y, Z = table(60, 12)
    A, used = np.c_[X, Z], [*TRUTH, 12, 13]
    expected = np.linalg.lstsq(np.c_[A[:, used], np.ones(60)], y + 7)[0]
    for design in A, sk.prepare(A):
        model = SparseRegressor(keep=[12, 13]).fit(design, y + 7)
        assert model.get_support(indices=True).tolist() == used
        np.testing.assert_allclose([*model.coef_[used], model.intercept_], expected)


def test_a_prepared_matrix_serves_any_settings_from_threads_and_after_pickling():
    X, y, _ = table(50, 30)
    X[:, 20], X[:, 21] = -X[:, 3], 0
    ramp = np.linspace(0, 2, 50)
    settings = [
        {},
        {"intercept": True},
        {"keep": [0]},
        {"keep": [3]},
        {"weights": ramp},
        {"weights": ramp[::-1]},
        {"noise_cov": np.diag(1 + ramp)},
        {"normalize": False, "k": 2},
        {"amplitudes": "nonnegative"},
        {"groups": np.arange(30) // 2},
        {"groups": np.arange(30) % 15},
        {"noise_model": "robust"},
        {"noise_model": "autocorrelated"},
    ]
    calls = [(solver, sign * y, known) for known in settings for solver, sign in CALLS]

    def answers(design, apply=map):
        return list(apply(lambda c: sk.solve(sk.Problem(design, c[1], **c[2]), c[0]).coef, calls))

    expected, prepared = answers(X), sk.prepare(X)
    np.testing.assert_allclose(answers(prepared), expected, rtol=1e-9)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_allclose(answers(prepared, pool.map), expected, rtol=1e-9)
    np.testing.assert_allclose(answers(pickle.loads(pickle.dumps(prepared))), expected, rtol=1e-9)
