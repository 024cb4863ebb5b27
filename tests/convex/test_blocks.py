"""The multi-task and group LASSO, and basis pursuit on blocks."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import random_array
from sklearn.linear_model import MultiTaskLasso

import sparsekit as sk

both_engines = pytest.mark.parametrize("engine", ["cvxpy", "fast"])
FORMS = ["real", "complex", "nonnegative"]


def instance(n, d, n_vectors, form, seed=0, *, smooth=False, k=4, noise=0.1):
    rng = np.random.default_rng(seed)

    def draw(*shape):
        return rng.standard_normal(shape) + (form == "complex" and 1j * rng.standard_normal(shape))

    X = draw(n, d).cumsum(axis=1) if smooth else draw(n, d)
    theta = np.zeros((d, n_vectors), X.dtype)
    rows = rng.permutation(d)[:k]
    theta[rows] = draw(len(rows), n_vectors)
    theta = np.abs(theta) if form == "nonnegative" else theta
    return X, X @ theta + noise * draw(n, n_vectors), theta


def violation(X, Y, coef, groups, fraction, nonnegative):
    """Return the worst breach of the optimality conditions, as a share of the penalty."""
    coef = coef.reshape(X.shape[1], -1)
    cone = (lambda values: np.maximum(values, 0)) if nonnegative else np.asarray
    members = [groups == label for label in np.unique(groups)]
    at_zero, slopes = X.conj().T @ Y, X.conj().T @ (Y - X @ coef)
    penalty = fraction * max(np.linalg.norm(cone(at_zero[g])) / g.sum() ** 0.5 for g in members)
    worst = 0.0
    for g in members:
        bound, size = penalty * g.sum() ** 0.5, np.linalg.norm(coef[g])
        if size:
            gap = slopes[g] - bound * coef[g] / size
            worst = max(worst, np.linalg.norm(np.where(coef[g] == 0, cone(gap), gap)))
        else:
            worst = max(worst, np.linalg.norm(cone(slopes[g])) - bound)
    return worst / (penalty or 1)


def check_optimal(engine, X, Y, form, width, fraction, tolerance):
    d, nonnegative = X.shape[1], form == "nonnegative"
    groups = np.random.default_rng(d).integers(1 + d // width, size=d) if width > 1 else None
    amplitudes = "nonnegative" if nonnegative else "any"
    problem = sk.Problem(X, Y, groups=groups, normalize=False, amplitudes=amplitudes)
    path = sk.lasso_path(problem, [fraction], engine=engine)
    assert path.status in (sk.Status.CONVERGED, sk.Status.NOTHING_TO_FIT)
    labels = np.arange(d) if groups is None else groups
    assert violation(X, Y, path.coef[0], labels, fraction, nonnegative) < tolerance


@given(
    st.sampled_from([2, 8, 40]),
    st.sampled_from([1, 6, 60, 400]),
    st.sampled_from([1, 3, 12]),
    st.sampled_from([1, 3]),
    st.booleans(),
    st.sampled_from([0.5, 0.02, 1e-3]),
    st.integers(0, 10**6),
)
@pytest.mark.parametrize("form", FORMS)
def test_the_fast_engine_is_optimal(form, n, d, n_vectors, width, smooth, fraction, seed):
    X, Y, _ = instance(n, d, n_vectors, form, seed, smooth=smooth)
    check_optimal("fast", X, Y, form, width, fraction, 1e-6)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("n_vectors", "width"), [(1, 3), (4, 1), (14, 3)])
def test_cvxpy_is_optimal(form, n_vectors, width):
    X, Y, _ = instance(10, 24, n_vectors, form)
    check_optimal("cvxpy", X, Y, form, width, 0.1, 1e-3)


@both_engines
def test_snapshots_give_the_multi_task_lasso_of_scikit_learn(engine):
    X, Y, _ = instance(25, 40, 5, "real")
    norms = np.linalg.norm(X - X.mean(axis=0), axis=0)
    alpha = 0.1 * np.linalg.norm((X / norms).T @ (Y - Y.mean(axis=0)), axis=1).max() / 25
    peer = MultiTaskLasso(alpha, tol=1e-14, max_iter=10**5).fit(X / norms, Y)
    problem = sk.Problem(X, Y, intercept=True)
    result = sk.solve(problem, f"lasso:penalty=0.1:engine={engine}", refit=False)
    np.testing.assert_array_equal(result.support, peer.coef_.any(axis=0).nonzero()[0])
    np.testing.assert_allclose(result.coef, (peer.coef_ / norms).T, atol=1e-5)
    np.testing.assert_allclose(result.intercept, peer.intercept_, atol=1e-5)


@both_engines
@pytest.mark.parametrize(("form", "n_vectors"), [("complex", 1), ("real", 3), ("nonnegative", 2)])
@pytest.mark.parametrize("k", [3, 18])
def test_basis_pursuit_has_the_least_norm(engine, form, n_vectors, k):
    X, Y, _ = instance(20, 60, n_vectors, form, k=k, noise=0)
    X /= np.linalg.norm(X, axis=0)
    theta = cp.Variable((60, n_vectors), complex=form == "complex", nonneg=form == "nonnegative")
    least = cp.Problem(cp.Minimize(cp.sum(cp.norm(theta, 2, axis=1))), [X @ theta == Y]).solve()
    amplitudes = "nonnegative" if form == "nonnegative" else "any"
    problem = sk.Problem(X, Y, noise_std=0, amplitudes=amplitudes)
    result = sk.solve(problem, f"lasso:engine={engine}", refit=False)
    coef = result.coef.reshape(60, -1)
    assert np.linalg.norm(Y - X @ coef) < 1e-6 * np.linalg.norm(Y)
    assert np.linalg.norm(coef, axis=1).sum() == pytest.approx(least, rel=1e-5)
    assert (result.status, result.stats["engine"]) == (sk.Status.CONVERGED, engine)
    assert k > 3 or len(result.support) == 3


def test_equations_that_cannot_be_met_give_least_squares():
    X, Y, _ = instance(30, 8, 2, "complex")
    coef = sk.solve(sk.Problem(X, Y), "lasso:penalty=0:engine=fast", refit=False).coef
    np.testing.assert_allclose(coef, np.linalg.lstsq(X, Y)[0], atol=1e-8)


@pytest.mark.parametrize("k", [None, 4])
@pytest.mark.parametrize("noise", [None, 0.1])
def test_the_tuned_penalty_finds_the_rows_and_the_groups(k, noise):
    X, Y, theta = instance(30, 120, 6, "real")
    support = theta.any(axis=1).nonzero()[0]
    assert sk.solve(sk.Problem(X, Y, k=k, noise_std=noise), "lasso").support.tolist() == list(
        support
    )
    X, y, _ = instance(60, 120, 1, "real", k=0)
    groups = np.arange(120) % 40
    columns = np.flatnonzero(groups < 4)
    problem = sk.Problem(
        X, y[:, 0] + X[:, columns].sum(axis=1), k=k, noise_std=noise, groups=groups
    )
    assert sk.solve(problem, "lasso").support.tolist() == list(columns)


@pytest.mark.parametrize("nonnegative", [False, True])
def test_a_large_sparse_matrix_is_solved_by_products(nonnegative):
    rng = np.random.default_rng(0)
    X, groups = random_array((3000, 9000), density=0.005, rng=rng).tocsc(), np.arange(9000) // 3
    Y = X[:, :60] @ rng.uniform(1, 2, (60, 2)) + 0.01 * rng.standard_normal((3000, 2))
    amplitudes = "nonnegative" if nonnegative else "any"
    problem = sk.Problem(X, Y, groups=groups, normalize=False, amplitudes=amplitudes)
    result = sk.solve(problem, "lasso:penalty=0.05", refit=False)
    assert result.stats["engine"] == "products"
    assert violation(X, Y, result.coef, groups, 0.05, nonnegative) < 1e-3
