"""Expectation propagation, against dense algebra, quadrature and exact posteriors."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import norm

import sparsekit as sk
from planted import planted, unscaled
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search import cavities
from sparsekit_builtin.solvers.search.budget import Budget
from sparsekit_builtin.solvers.search.propagation import Propagation
from sparsekit_builtin.solvers.search.slabs import Slab

SIZES = (-2, -1.4, -0.6, 0.6, 1.4, 2)


@pytest.mark.parametrize("n", [6, 25])
@pytest.mark.parametrize("imaginary", [0, 1j])
def test_a_cavity_is_the_marginal_without_its_own_site(n, imaginary, monkeypatch):
    monkeypatch.setattr(cavities, "_SINGLE_NOISE", np.inf)
    rng = np.random.default_rng(0)
    X, y, means = (
        rng.standard_normal(shape) + imaginary * rng.standard_normal(shape)
        for shape in ((n, 10), n, 10)
    )
    variances = rng.uniform(0.1, 2, 10)
    seen, errors, _ = cavities.Cavities(unscaled(X, y))(means, variances, 0.3)
    for j in range(10):
        precisions = np.where(np.arange(10) == j, 0, 1 / variances)
        covariance = np.linalg.inv(X.conj().T @ X / 0.3 + np.diag(precisions))
        assert errors[j] == pytest.approx(covariance[j, j].real)
        assert seen[j] == pytest.approx(covariance[j] @ (X.conj().T @ y / 0.3 + precisions * means))


@pytest.mark.parametrize("noise", [1e-3, 2e-5, 1e-9])
def test_single_precision_is_used_only_where_it_is_accurate(noise, monkeypatch):
    X, y, theta = planted(60, 200, 10, (600 * noise) ** 0.5, 0)
    problem = unscaled(X / 60**0.5, y / 600**0.5)
    sites = np.zeros(200), np.where(theta, 0.1, 1e-3 * noise), noise
    seen, errors, learned = cavities.Cavities(problem)(*sites)
    monkeypatch.setattr(cavities, "_SINGLE_NOISE", np.inf)
    exact = cavities.Cavities(problem)(*sites)
    assert np.abs(seen - exact[0]).max() < 0.02 * noise**0.5
    np.testing.assert_allclose(errors, exact[1], rtol=0.02)
    assert learned == pytest.approx(exact[2], rel=0.02)


@pytest.mark.parametrize("solver", ["ep", "beam"])
def test_an_easy_problem_takes_only_a_glance(solver):
    X, y, theta = planted(120, 900, 8, 0.3, 0)
    result = sk.solve(sk.Problem(X, y, k=8, amplitudes="ternary"), solver)
    np.testing.assert_array_equal(result.coef, theta)
    assert result.stats["budget_used"] < 0.01


@pytest.mark.parametrize("shape", ["gaussian", "flat", "heavy"])
@pytest.mark.parametrize("amplitudes", ["any", "nonnegative"])
def test_slab_moments_match_quadrature(shape, amplitudes):
    slab = Slab.of(sk.Problem([[1.0]], [1.0], amplitudes=amplitudes), shape)
    seen, error, power = np.array([-1.5, 0.1, 2.0]), 0.4, 2.0
    step = 1e-3
    grid = np.arange(0 if slab.positive else -20, 20, step) + step / 2
    parts = norm.pdf(grid, slab.means * power**0.5, np.sqrt(slab.variances * power))
    density = (parts / parts.sum(axis=1, keepdims=True)).mean(axis=0)
    weights = density * norm.pdf(seen[:, None], grid, error**0.5)
    totals = weights.sum(axis=1)
    expected = (
        np.log(totals / norm.pdf(seen, 0, error**0.5)),
        weights @ grid / totals,
        weights @ grid**2 / totals,
    )
    np.testing.assert_allclose(slab.observe(seen, np.full(3, error), power), expected, atol=1e-4)


def test_probabilities_are_near_the_exact_posterior():
    X, y, _ = planted(30, 9, 3, 3.0, 0)
    vectors = np.array([v for v in product((0, -1, 1), repeat=9) if np.count_nonzero(v) == 3])
    weights = np.exp(-((y - vectors @ X.T) ** 2).sum(axis=1) / (2 * 3.0**2))
    exact = weights @ (vectors != 0) / weights.sum()
    problem = tk.Standardized(sk.Problem(X, y, k=3, noise_std=3.0, amplitudes="ternary")).problem
    beliefs = Propagation(problem, Budget(problem, 1, None)).run()
    assert ((exact > 0.1) & (exact < 0.9)).any()
    np.testing.assert_allclose(beliefs.probabilities, exact, atol=0.12)


@pytest.mark.parametrize(
    ("values", "amplitudes", "n"),
    [
        (SIZES, "any", 60),
        (SIZES[3:], "nonnegative", 52),
        ((-1.0, 1.0), "ternary", 60),
        ((1.0,), "binary", 48),
    ],
)
@pytest.mark.parametrize("hidden", [False, True])
def test_it_recovers_what_forward_selection_cannot(values, amplitudes, n, hidden):
    hits = {"ep": 0, "ols": 0}
    for seed in range(6):
        X, y, theta = planted(n, 128, 20, 0.2, seed, values)
        known = {} if hidden else {"k": 20, "noise_std": 0.2}
        problem = sk.Problem(X, y, amplitudes=amplitudes, **known)
        for solver in hits:
            found = sk.solve(problem, solver).support
            hits[solver] += np.array_equal(found, np.flatnonzero(theta))
    assert hits["ep"] >= 5
    assert hits["ols"] < hits["ep"]


def test_complex_amplitudes():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 100)) + 1j * rng.standard_normal((40, 100))
    y = X[:, :19] @ np.exp(2j * np.pi * rng.random(19)) + 0.1 * rng.standard_normal(40)
    assert sk.solve(sk.Problem(X, y, k=19), "ep").support.tolist() == list(range(19))


def test_tied_sites_recover_the_same_support(monkeypatch):
    monkeypatch.setattr(cavities, "_EXACT_UP_TO", 0)
    X, y, theta = planted(150, 400, 45, 0.3, 0, SIZES)
    problem = tk.Standardized(sk.Problem(X, y, k=45)).problem
    beliefs = Propagation(problem, Budget(problem, 1, None)).run()
    assert np.ptp(beliefs.variances) == 0
    assert set(beliefs.likeliest(45)) == set(np.flatnonzero(theta))
