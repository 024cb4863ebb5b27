"""The other methods that the RLS paper cites, against transcriptions and optimality conditions."""

import numpy as np
import pytest
from scipy.integrate import trapezoid
from scipy.stats import false_discovery_control, norm
from sklearn.linear_model import orthogonal_mp

import sparsekit as sk
from planted import planted, unscaled
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.nonconvex.ridge import WeightedRidge
from sparsekit_builtin.solvers.nonconvex.stg import gate_moments


def unit(n=30, d=50, k=6):
    X, y, _ = planted(n, d, k, 0.3, seed=1, values=(-2.0, 0.5, 1.0))
    return X / np.linalg.norm(X, axis=0), y / np.linalg.norm(y)


def random_problem(n, d, kind, rng):
    X = rng.standard_normal((n, d + 1)) + kind * rng.standard_normal((n, d + 1))
    X = X / np.linalg.norm(X, axis=0)
    return sk.Problem(X[:, 1:], X[:, 0] + X[:, 1:6].sum(axis=1))


def plain_ridge(X, y, freedom):
    return freedom * (X.conj().T @ np.linalg.solve(np.eye(len(y)) + X * freedom @ X.conj().T, y))


@pytest.mark.parametrize("kind", [0, 1j])
@pytest.mark.parametrize(("n", "d", "live"), [(8, 15, 15), (8, 15, 11), (8, 15, 5), (15, 8, 6)])
def test_a_small_ridge_is_solved_exactly(n, d, live, kind):
    rng = np.random.default_rng(0)
    problem = random_problem(n, d, kind, rng)
    freedom = rng.permutation(np.logspace(-3, 3, d) * (np.arange(d) >= d - live))
    expected = plain_ridge(problem.X, problem.y, freedom)
    np.testing.assert_allclose(WeightedRidge(problem).solve(freedom), expected, atol=1e-9)


@pytest.mark.parametrize("kind", [0, 1j])
def test_a_large_ridge_follows_changing_freedoms_closely(kind):
    rng = np.random.default_rng(0)
    problem = random_problem(100, 600, kind, rng)
    ridge = WeightedRidge(problem)
    for background, spread, heavy in ((1, 0, 1), (0.3, 1, 1e3), (1e3, 1, 1e8), (1, 8, 1)):
        freedom = background * np.exp(spread * rng.uniform(-1, 1, 600))
        freedom[:5] *= heavy / background
        expected = plain_ridge(problem.X, problem.y, freedom)
        assert np.linalg.norm(ridge.solve(freedom) - expected) < 0.005 * np.linalg.norm(expected)


@pytest.mark.parametrize("shape", [(30, 50), (100, 500), (120, 30)])
def test_irls_takes_the_steps_of_its_paper(shape):
    X, y = unit(*shape)
    coef, epsilon, noise = np.zeros(shape[1]), 6**-0.5, 2 * 0.01
    for _ in range(4):
        coef = plain_ridge(X, y, 6**-0.05 * (coef**2 + epsilon**2) ** 0.95 / noise**2)
        epsilon = min(epsilon, 0.25 * np.sort(np.abs(coef))[-7])
    problem = sk.Problem(X, y, k=6)
    fast, _ = (
        sk.default_registry()
        .solvers.create("irls:max_iterations=4:tolerance=0")
        ._reweighted(problem, WeightedRidge(problem), noise)
    )
    np.testing.assert_allclose(fast, coef, atol=2e-3)


def test_irls_with_p_1_finds_the_basis_pursuit_solution():
    X, y, theta = planted(30, 60, 4, 0, seed=2)
    result = sk.solve(sk.Problem(X, y, k=4, noise_std=0), "irls:p=1", refit=False)
    np.testing.assert_array_equal(result.support, theta.nonzero()[0])
    np.testing.assert_allclose(result.coef, theta, atol=0.1)


def test_the_gates_moments_and_their_slopes_equal_the_integrals():
    means, draws = np.array([-0.4, 0.1, 0.5, 0.9, 1.4]), np.linspace(-8, 8, 100_001)

    def integrals(means):
        gates = np.clip(means[:, None] + 0.5 * draws, 0, 1)
        first, second = (trapezoid(gates**power * norm.pdf(draws), draws) for power in (1, 2))
        return np.array([second / first**2 - 1, norm.cdf(means / 0.5)])

    slopes = (integrals(means + 1e-3) - integrals(means - 1e-3)) / 2e-3
    np.testing.assert_allclose(gate_moments(means, 0.5), [integrals(means)[0], *slopes], rtol=1e-3)


def test_one_round_of_cosamp_prunes_the_fit_of_2k_columns():
    X, y = unit()
    merged = np.argsort(-np.abs(y @ X))[:8]
    kept = merged[np.argsort(-np.abs(np.linalg.lstsq(X[:, merged], y)[0]))[:4]]
    result = sk.solve(sk.Problem(X, y, k=4), "cosamp:max_iterations=1")
    assert result.support.tolist() == sorted(kept)
    assert result.status is sk.Status.ITERATION_LIMIT


def test_one_stage_of_stomp_is_benjamini_hochberg():
    X, y, _ = planted(100, 80, 8, 0.3, seed=3)
    scores = 10 * (y @ X) / np.linalg.norm(X, axis=0) / np.linalg.norm(y)
    passing = false_discovery_control(2 * norm.sf(np.abs(scores))) <= 0.5
    assert passing.sum() > 3
    np.testing.assert_array_equal(sk.solve(sk.Problem(X, y), "stomp:stages=1").scores > 0, passing)


def test_cold_randomp_is_omp():
    X, y = unit()
    solver = "randomp:temperature=1e-9:depth=1:n_runs=3"
    coef = sk.solve(sk.Problem(X, y, k=6), solver, refit=False).coef
    np.testing.assert_allclose(coef, orthogonal_mp(X, y, n_nonzero_coefs=6), atol=1e-10)


@pytest.mark.parametrize("kind", [0, 1j])
@pytest.mark.parametrize(("n", "d"), [(20, 30), (40, 12)])
def test_randomp_equals_separate_runs_on_the_same_draws(n, d, kind):
    problem = random_problem(n, d, kind, np.random.default_rng(0)).replace(k=3)
    X, y, total = problem.X, problem.y, np.zeros(d, problem.X.dtype)
    for draws in np.random.default_rng(1).random((6, 20)).T:
        chosen, residual = [], y
        for draw in draws:
            variance = tk.energy(residual) / (n - len(chosen))
            odds = np.exp(np.abs(X.conj().T @ residual) ** 2 / (2 * 0.5 * variance))
            odds[chosen] = 0
            chosen.append(odds.cumsum().searchsorted(draw * odds.sum()))
            coef = np.linalg.lstsq(X[:, chosen], y)[0]
            residual = y - X[:, chosen] @ coef
        total[chosen] += coef
    solver = sk.default_registry().solvers.create("randomp:temperature=0.5:n_runs=20")
    found = solver.run(unscaled(X, y).replace(k=3), np.random.default_rng(1)).coef
    np.testing.assert_allclose(found, total / 20, atol=1e-10)


@pytest.mark.parametrize("solver", ["cosamp", "stomp", "randomp"])
def test_faint_columns_do_not_crowd_out_the_support_when_the_unit_is_shared(solver):
    X, y, theta = planted(40, 100, 5, 0.05, seed=0)
    X[:, (theta == 0) & (np.arange(100) % 2 == 0)] *= 1e-4
    result = sk.solve(sk.Problem(X, y, k=5, normalize=False), solver)
    assert result.support.tolist() == theta.nonzero()[0].tolist()


def test_irls_at_p_1_recovers_what_basis_pursuit_does():
    found = {"irls:p=1": 0, "lasso": 0}
    for seed in range(20):
        X, y, theta = planted(100, 256, 27, 0, seed, values=(-2, -1, -0.5, 0.5, 1, 2))
        for solver in found:
            result = sk.solve(sk.Problem(X, y, k=27, noise_std=0), solver)
            found[solver] += np.array_equal(result.support, theta.nonzero()[0])
    assert found["irls:p=1"] >= found["lasso"] - 1 >= 16
