"""Each method against a plain transcription or the objective that it claims to lower."""

import numpy as np
import pytest
from sklearn.linear_model import Lasso

import sparsekit as sk
from planted import planted
from sparsekit_builtin.solvers.tuning import BestCandidate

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


def test_the_walk_ends_at_a_support_that_nothing_rivals():
    X, y, theta = planted(60, 100, 4, 0.1, seed=6)
    result = sk.solve(sk.Problem(X, y, k=4, noise_std=0.1), "lasso")
    np.testing.assert_array_equal(result.support, theta.nonzero()[0])
    assert result.stats["n_solves"] == 1


@pytest.mark.parametrize("doubt", [None, "near copy", "missing column", "loud noise"])
def test_a_contest_is_settled_only_without_doubt(doubt):
    X, y, theta = planted(60, 100, 4, 0.1, seed=6, values=(1.0,))
    noise = 3.0 if doubt == "loud noise" else 0.1
    if doubt == "near copy":
        X[:, theta.argmin()] = X[:, theta.argmax()] + 0.01 * X[:, theta.argmin()]
    elif doubt == "missing column":
        y = y + 0.3 * X[:, theta.argmin()]
    best = BestCandidate(sk.Problem(X, y, k=4, noise_std=noise))
    best.enter(theta, 1.0)
    assert best.settled == (doubt is None)


@pytest.mark.parametrize("solver", ["lasso", "irl1", "isd", "scad"])
@pytest.mark.parametrize("decay", [1, 4])
def test_without_noise_the_own_coefficients_meet_the_equations(solver, decay):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((50, 150))
    y = X @ (rng.choice([-1, 1], 150) / np.arange(1, 151) ** decay)
    coef = sk.solve(sk.Problem(X, y, noise_std=0), solver, refit=False).coef
    assert np.linalg.norm(y - X @ coef) < 1e-7 * np.linalg.norm(y)
