"""Message passing, working sets and the other methods that need only products."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.ndimage import gaussian_filter

import sparsekit as sk
from operators import Counted, convolution, n_wrong, partial_transform, plant, random_sparse, ricker
from sparsekit.core.matrix import base
from sparsekit.core.matrix.forms import checked_matrix
from sparsekit_builtin.solvers.large.linear_step import LinearStep


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("spread", [0, 0.7])
def test_the_linear_step_sees_theta_without_bias_and_knows_its_error(rng, spread):
    X = partial_transform(8192, 32768, rng, 10 ** rng.uniform(-spread, spread, 8192))
    theta = rng.standard_normal(32768)
    y, miss = X @ theta + 0.1 * rng.standard_normal(8192), 0.3 * rng.standard_normal(32768)
    step = LinearStep(checked_matrix(X).matrix, y, rng)
    seen, error, _ = step(theta + miss, 0.09, 0.01)
    assert step.has_orthonormal_rows == (spread == 0)
    assert abs(np.corrcoef(seen - theta, miss)[0, 1]) < 0.03
    assert np.var(seen - theta) == pytest.approx(error, rel=0.1)


@pytest.mark.parametrize("solver", ["auto", "ep"])
@pytest.mark.parametrize("kind", ["plain", "gains", "complex", "exact", "k", "ternary", "offset"])
def test_thousands_of_entries_by_message_passing(rng, solver, kind):
    gains = 10 ** rng.uniform(-0.5, 0.5, 4096) if kind == "gains" else 1.0
    X = partial_transform(4096, 16384, rng, gains, fourier=kind == "complex")
    y, support, coef = plant(X, 1100, 0 if kind == "exact" else 0.02, rng)
    known = {"k": 1100} if kind == "k" else {}
    if kind == "ternary":
        y, coef, known = y + X @ (np.sign(coef) - coef), np.sign(coef), {"amplitudes": kind}
    if kind == "offset":
        y, known = y + 3, {} if solver == "auto" else {"intercept": True}
    X.products = 0
    result = sk.solve(sk.Problem(X, y, **known), solver)
    assert n_wrong(result.support, support) <= 2
    assert abs(result.coef - coef).max() < (1e-8 if kind == "exact" else 0.4)
    assert result.intercept == pytest.approx(3 * (kind == "offset"), abs=0.01)
    assert X.products < (500 if kind == "gains" else 200)


def test_nothing_of_size_k_by_k_is_held(rng):
    X = partial_transform(32768, 131072, rng)
    y, support, _ = plant(X, 6000, 0.01, rng)
    tracemalloc.start()
    result = sk.solve(sk.Problem(X, y))
    assert "more" in repr(result)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert n_wrong(result.support, support) <= 2
    assert peak < 6000**2 * 8 / 5


@pytest.mark.parametrize("kind", ["noisy", "exact", "k", "positive", "weights", "banded"])
def test_spikes_under_a_wavelet(rng, kind):
    kernel, signs = ricker(2.5), [1] if kind == "positive" else [-1, 1]
    X = convolution(30_000, kernel)
    y, support, _ = plant(X, 300, 0 if kind == "exact" else 0.02, rng, signs)
    known = {
        "k": {"k": 300},
        "positive": {"amplitudes": "nonnegative", "intercept": True},
        "weights": {"weights": rng.choice([0, 1, 1, 1, 2], 30_000)},
    }
    if kind == "banded":
        X = sparse.diags_array(list(kernel), offsets=range(-15, 16), shape=X.shape)
    result = sk.solve(sk.Problem(X, y, **known.get(kind, {})))
    assert n_wrong(result.support, support) <= 6


def test_stars_under_a_blur(rng):
    def blur(image):
        return gaussian_filter(image.reshape(96, 96), 1.2, mode="constant").ravel()

    X = Counted((96**2, 96**2), blur, blur)
    y, support, _ = plant(X, 120, 0.003, rng, [1])
    assert n_wrong(sk.solve(sk.Problem(X, y)).support, support) <= 4


@pytest.mark.parametrize("make", [partial_transform, lambda n, d, rng: convolution(n, ricker(2))])
def test_pure_noise_gives_nothing(rng, make):
    assert not len(sk.solve(sk.Problem(make(2048, 4096, rng), rng.normal(size=2048))).support)


@pytest.mark.parametrize("X", [convolution(3000, ricker(1)), None])
def test_a_fit_by_products_is_least_squares(rng, monkeypatch, X):
    X = X or random_sparse(3000, 3000, 0.01, rng)
    y, support, _ = plant(X, 200, 0.1, rng)
    problem = sk.Problem(X, y)
    expected = sk.fit_support(problem, support)
    monkeypatch.setattr(base, "BLOCK", 0)
    found = sk.fit_support(problem, support)
    assert found.is_large
    assert not expected.is_large
    assert found.rss == pytest.approx(expected.rss, rel=1e-5)
    np.testing.assert_allclose(found.coef, expected.coef, atol=2e-3)


@pytest.mark.parametrize("kind", ["sparse", "complex", "positive"])
def test_the_lasso_by_products_meets_the_optimality_conditions(rng, kind):
    X = partial_transform(1024, 4096, rng, fourier=True)
    X = X if kind == "complex" else random_sparse(2000, 8000, 0.01, rng)
    y, known = (
        plant(X, 60, 0.05, rng)[0],
        {"amplitudes": "nonnegative"} if kind == "positive" else {},
    )
    result = sk.solve(sk.Problem(X, y, normalize=False, **known), "lasso:penalty=0.1", refit=False)
    adjoint, size = (X.H, abs) if kind == "complex" else (X.T, np.real if known else abs)
    penalty, slopes = 0.1 * size(adjoint @ y).max(), adjoint @ (y - X @ result.coef)
    assert result.stats["engine"] == "products"
    assert size(slopes).max() <= penalty * 1.001
    np.testing.assert_allclose(slopes[result.support], penalty * np.sign(result.values), rtol=1e-3)


@pytest.mark.parametrize(("solver", "k"), [("lasso", None), ("irl1", None), ("cosamp", 1100)])
def test_other_solvers_with_a_support_too_large_to_hold(rng, solver, k):
    X = partial_transform(8192, 16384, rng)
    y, support, _ = plant(X, 1100, 0.02, rng)
    assert n_wrong(sk.solve(sk.Problem(X, y, k=k), solver).support, support) <= 2


def decibels(found, truth):
    return 10 * np.log10(np.sum(abs(truth) ** 2) / np.sum(abs(found - truth) ** 2))


def test_reconstruct_beats_the_lasso_on_entries_of_every_size(rng):
    X = partial_transform(1200, 4096, rng)
    coef = rng.permutation(rng.standard_normal(4096) / np.arange(1, 4097) ** 0.8)
    problem = sk.Problem(X, X @ coef)
    estimate = sk.reconstruct(problem)
    lasso = sk.solve(problem, "lasso:penalty=1e-4", refit=False).coef
    assert np.count_nonzero(estimate) == 4096
    assert decibels(estimate, coef) > decibels(lasso, coef) + 0.5


def test_reconstruct_learns_from_the_order_of_the_entries(rng):
    X = partial_transform(2400, 8192, rng)
    coef = rng.standard_normal(8192) / np.arange(1, 8193) ** 0.8
    in_order, shuffled = (
        decibels(sk.reconstruct(sk.Problem(X, X @ each)), each)
        for each in (coef, rng.permutation(coef))
    )
    assert in_order > shuffled + 1


def test_reconstruct_follows_the_sparse_fit_on_coherent_columns(rng):
    X = convolution(3000, ricker(2))
    y, _, coef = plant(X, 30, 0.02, rng)
    assert decibels(sk.reconstruct(sk.Problem(X, y)), coef) > 25


def test_reconstruct_keeps_units_covariates_and_snapshots(rng):
    X = rng.standard_normal((40, 12)) * 10.0 ** rng.integers(-3, 4, 12)
    coef = (rng.standard_normal((12, 2)).T / X.std(axis=0)).T
    estimate = sk.reconstruct(sk.Problem(X, X @ coef + 7, intercept=True, keep=[2]))
    np.testing.assert_allclose(estimate, coef, rtol=1e-3)
    assert not sk.reconstruct(sk.Problem(X, np.zeros(40))).any()
    with pytest.raises(sk.InvalidProblem, match="Gaussian noise"):
        sk.reconstruct(sk.Problem(X, X[:, 0], noise_model="robust"))
