"""Each method against a plain transcription or the objective that it claims to lower."""

import numpy as np
import pytest
from scipy.integrate import trapezoid
from scipy.stats import false_discovery_control, norm
from sklearn.linear_model import Lasso, orthogonal_mp

import sparsekit as sk
from planted import planted
from sparsekit_builtin.solvers.nonconvex.ridge import weighted_ridge
from sparsekit_builtin.solvers.nonconvex.stg import loss_gradient

L1 = [f"{name}:engine=fast" for name in ("lasso", "irl1", "isd", "scad", "trimmed-lasso")]
OTHERS = ["irls", "stg", "cosamp", "stomp", "randomp"]


@pytest.fixture
def unit():
    """Unit columns, a unit y, and λ for penalty=0.05."""
    X, y, _ = planted(30, 50, 6, 0.3, seed=1, values=(-2.0, 0.5, 1.0))
    X, y = X / np.linalg.norm(X, axis=0), y / np.linalg.norm(y)
    return X, y, 0.05 * np.abs(y @ X).max()


def own_coef(X, y, solver, k=None):
    return sk.solve(sk.Problem(X, y, k=k), solver, refit=False).coef


def weighted_lasso(X, y, penalties):
    peer = Lasso(1 / len(y), fit_intercept=False, tol=1e-13, max_iter=10**6)
    return peer.fit(X / penalties, y).coef_ / penalties


def test_irl1_is_the_lasso_reweighted(unit):
    X, y, penalty = unit
    coef = weighted_lasso(X, y, penalty)
    epsilon = 0.3 * (coef @ coef) / np.abs(coef).sum()
    for _ in range(2):
        coef = weighted_lasso(X, y, penalty * epsilon / (np.abs(coef) + epsilon))
    np.testing.assert_allclose(own_coef(X, y, "irl1:penalty=0.05:rounds=2"), coef, atol=1e-7)


def test_isd_frees_what_lies_past_the_first_jump(unit):
    X, y, penalty = unit
    sizes = np.abs(weighted_lasso(X, y, penalty))
    ordered = np.sort(sizes)
    edge = next(ordered[i] for i in range(49) if ordered[i + 1] - ordered[i] > 7 * ordered[-1] / 30)
    slopes = (y - X @ own_coef(X, y, "isd:penalty=0.05:rounds=1")) @ X
    np.testing.assert_array_equal(np.abs(slopes) < 1e-8, sizes > edge)


def test_scad_ends_at_a_stationary_point_of_its_penalty(unit):
    X, y, penalty = unit
    coef = own_coef(X, y, "scad:penalty=0.05:rounds=100:engine=fast")
    slopes, active = (y - X @ coef) @ X, coef != 0
    expected = np.clip((3.7 * penalty - np.abs(coef)) / 2.7, 0, penalty) * np.sign(coef)
    np.testing.assert_allclose(slopes[active], expected[active], atol=0.02 * penalty)
    assert np.abs(slopes).max() <= penalty * (1 + 1e-9)
    assert (np.abs(coef) > 3.7 * penalty).any()


def test_the_trimmed_lasso_charges_the_k_largest_only_mu(unit):
    X, y, _ = unit
    penalty = 0.3 * np.abs(y @ X).max()  # Large enough to leave exactly k entries.
    coef = own_coef(X, y, "trimmed-lasso:penalty=0.3:ratio=0.1", k=4)
    slopes, active = (y - X @ coef) @ X, coef != 0
    assert active.sum() == 4
    np.testing.assert_allclose(slopes[active], 0.1 * penalty * np.sign(coef[active]), atol=1e-7)


def test_irls_with_p_1_finds_the_basis_pursuit_solution():
    X, y, theta = planted(30, 60, 4, 0, seed=2)
    result = sk.solve(sk.Problem(X, y, k=4, noise_std=0), "irls:p=1", refit=False)
    np.testing.assert_array_equal(result.support, theta.nonzero()[0])
    np.testing.assert_allclose(result.coef, theta, atol=0.1)


@pytest.mark.parametrize("shape", [(8, 15), (15, 8)])
def test_weighted_ridge_solves_its_normal_equations(shape):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    y, freedom = rng.standard_normal(shape[0]) + 0j, np.logspace(-3, 3, shape[1])
    coef = weighted_ridge(X, y, freedom)
    np.testing.assert_allclose(X.conj().T @ (y - X @ coef), coef / freedom, atol=1e-9)


def test_the_gates_gradient_is_that_of_the_expected_loss(unit):
    X, y, _ = unit
    X, means, draws = X[:, :5], np.array([-0.4, 0.1, 0.5, 0.9, 1.4]), np.linspace(-8, 8, 100_001)

    def loss(means):
        gates = np.clip(means[:, None] + 0.5 * draws, 0, 1)
        first, second = (trapezoid(gates**power * norm.pdf(draws), draws) for power in (1, 2))
        moments = np.outer(first, first) + np.diag(second - first**2)
        target = first * (y @ X)
        fitted = target @ np.linalg.solve(X.T @ X * moments, target)
        return y @ y - fitted + 0.01 * norm.cdf(means / 0.5).sum()

    expected = [(loss(means + step) - loss(means - step)) / 2e-3 for step in 1e-3 * np.eye(5)]
    _, gradient = loss_gradient(X, y, np.ones(5), means, 0.5, 0.01)
    np.testing.assert_allclose(gradient, expected, rtol=1e-3)


def test_one_round_of_cosamp_prunes_the_fit_of_2k_columns(unit):
    X, y, _ = unit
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


def test_cold_randomp_is_omp(unit):
    X, y, _ = unit
    coef = own_coef(X, y, "randomp:temperature=1e-9:depth=1:n_runs=3", k=6)
    np.testing.assert_allclose(coef, orthogonal_mp(X, y, n_nonzero_coefs=6), atol=1e-10)


def test_randomp_draws_with_the_stated_probabilities():
    y = np.array([3.0, 2.0, 1.0])
    odds = np.exp(y**2 / (2 * np.mean(y**2)))
    result = sk.solve(sk.Problem(np.eye(3), y, k=1), "randomp:temperature=1:depth=1:n_runs=20000")
    np.testing.assert_allclose(result.scores * np.linalg.norm(y) / y, odds / odds.sum(), atol=0.015)


def rate(solver, n, d, k, noise, trials, /, **known):
    hits = 0
    for seed in range(1000, 1000 + trials):
        X, y, theta = planted(n, d, k, noise, seed, values=(-2.0, -0.7, 0.5, 1.3))
        result = sk.solve(sk.Problem(X, y, **known), solver)
        hits += np.array_equal(result.support, theta.nonzero()[0])
    return hits / trials


@pytest.mark.parametrize("solver", L1 + OTHERS)
@pytest.mark.parametrize(
    ("noise", "known"),
    [(0.05, {"k": 4, "noise_std": 0.05}), (0.05, {"k": 4}), (0, {"k": 4}), (0, {"noise_std": 0})],
)
def test_easy_wide_problems_are_recovered(solver, noise, known):
    assert rate(solver, 50, 90, 4, noise, 3, **known) == 1


@pytest.mark.parametrize("solver", [*L1[1:], "irls", "stg"])
def test_refinements_beat_the_lasso(solver):
    setting, known = (40, 80, 18, 0.1, 20), {"k": 18, "noise_std": 0.1}
    assert rate(solver, *setting, **known) >= rate(L1[0], *setting, **known) + 0.15


@pytest.mark.parametrize("name", ["lasso", "irl1", "isd", "scad", "trimmed-lasso"])
@pytest.mark.parametrize("noise", [0, 0.5])
def test_the_engines_lead_a_method_to_the_same_answer(name, noise):
    X, y, _ = planted(22, 32, 11, noise, seed=5)
    problem = sk.Problem(X, y, k=11, noise_std=noise)
    slow, fast = (sk.solve(problem, f"{name}:engine={engine}") for engine in ("cvxpy", "fast"))
    np.testing.assert_array_equal(slow.support, fast.support)
    np.testing.assert_allclose(slow.scores, fast.scores, atol=1e-4)


@pytest.mark.parametrize("solver", L1)
def test_the_largest_penalty_gives_nothing(solver, unit):
    X, y, _ = unit
    assert not own_coef(X, y, f"{solver}:penalty=1", k=2).any()
    assert np.count_nonzero(own_coef(X, y, f"{solver}:penalty=0.999", k=2)) == 1
