import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

import sparsekit as sk
from plain_covariance import (
    fourth_moments,
    likelihood_cost,
    multiplicative_updates,
    planted,
    published_loop,
    published_program,
)
from sparsekit_builtin.solvers.joint.covariance import dense, multiplicative
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.matching import Matching
from sparsekit_builtin.solvers.joint.covariance.model import Model

PLAIN = "cov-ml:swaps=false"


def solve(X, Y, solver="cov-ml", **known):
    return sk.solve(sk.Problem(X, Y, **{"normalize": False} | known), solver)


def kkt_violation(X, Y, powers, noise_variance, groups=None):
    Z = np.linalg.solve(X * powers @ X.conj().T + noise_variance * np.eye(len(X)), X)
    expected = np.sum(X.conj() * Z, axis=0).real
    seen = np.mean(np.abs(Z.conj().T @ Y.reshape(len(Y), -1)) ** 2, axis=1)
    if groups is not None:
        expected, seen = np.bincount(groups, expected)[groups], np.bincount(groups, seen)[groups]
    return np.where(powers > 0, np.abs(seen / expected - 1), seen / expected - 1).max()


def test_the_fourth_moments_of_a_normal_vector():
    assert fourth_moments(3).tolist() == [
        [2, 0, 0, 0, 0, 0, 0, 0, 0],
        [0, 1, 0, 1, 0, 0, 0, 0, 0],
        [0, 0, 1, 0, 0, 0, 1, 0, 0],
        [0, 1, 0, 1, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 2, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 1, 0, 1, 0],
        [0, 0, 1, 0, 0, 0, 1, 0, 0],
        [0, 0, 0, 0, 0, 1, 0, 1, 0],
        [0, 0, 0, 0, 0, 0, 0, 0, 2],
    ]


@pytest.mark.parametrize("noise", [0.0, 0.7])
@pytest.mark.parametrize(("n", "d", "L"), [(3, 3, 9), (4, 9, 2), (6, 14, 30)])
def test_the_quadratic_program_equals_the_published_one(n, d, L, noise):
    X, Y, _ = planted(n, d, d, L, noise, seed=n)
    X, Y = X / np.linalg.norm(X, axis=0), Y / np.sqrt(np.sum(Y**2) / L)  # The model's units.
    powers = np.random.default_rng(0).uniform(0.5, 2, d)
    floor = np.array([noise**2 + 1e-99])
    model = replace(Model.of(sk.Problem(X, Y, noise_std=noise)), least_noise=floor)
    point = Likelihood(model, np.append(powers, floor))
    Q, b, log_det = published_program(X, Y @ Y.T / L, powers, noise**2, L)

    fast_Q, fast_b = multiplicative.quadratic_program(point)
    assert np.abs(fast_Q - Q).max() < 1e-10 * np.abs(Q).max()
    assert np.abs(fast_b - b).max() < 1e-10 * np.abs(b).max()
    log_det_sigma = -2 * np.log(np.abs(point.whiteners[0].diagonal())).sum()
    closed_form = (n + 1) * log_det_sigma + n * np.log(2) - n * (n + 1) / 2 * np.log(L)
    assert abs(closed_form - log_det) < 1e-10 * abs(log_det)


def test_a_multiplicative_round_equals_the_published_one():
    X, Y, _ = planted(5, 10, 10, 200, 0.3, seed=1)
    start = np.full(10, np.sum(Y**2) / 200 / np.sum(X**2))
    Q, b, _ = published_program(X, Y @ Y.T / 200, start, 0.09, 200)
    found = solve(X, Y, f"{PLAIN}:update=multiplicative:max_iter=1", k=3, noise_std=0.3)
    np.testing.assert_allclose(found.powers, multiplicative_updates(Q, b, start, 500), atol=1e-9)


def test_every_form_reaches_the_same_powers():
    X, Y, _ = planted(8, 16, 9, 300, 0.45, seed=2)
    wanted = published_loop(X, Y, 0.45**2)
    for solver in ("cov-ml", "cov-ml:update=multiplicative", "msbl:tolerance=1e-7"):
        found = solve(X, Y, solver, k=9, noise_std=0.45)
        np.testing.assert_allclose(found.powers, wanted, atol=2e-3)


@pytest.mark.parametrize("kind", [Likelihood, Matching])
@pytest.mark.parametrize("shape", [(2, 4, 7), (1, 20, 7)])
def test_derivatives_equal_finite_differences(kind, shape):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    Y = X @ rng.standard_normal((shape[0], 7, 50)) + rng.standard_normal((*shape[:2], 50))
    model = Model.of(sk.Problem.from_bands(X, Y, groups=[0, 1, 0, 2, 2, 2, 3]))
    point = kind(model, rng.uniform(0.005, 0.008, 4 + shape[0]), *[0.3] * (kind is Matching))
    nudges = 1e-8 * np.eye(len(point.params))
    pairs = [(point.at(point.params + each), point.at(point.params - each)) for each in nudges]
    gradient = [(up.cost - down.cost) / 2e-8 for up, down in pairs]
    hessian = [(up.slopes[0] - down.slopes[0]) / 2e-8 for up, down in pairs]
    np.testing.assert_allclose(point.slopes[0], gradient, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(next(point.curvatures(np.arange(4), True)), hessian, 1e-5, 1e-6)


@pytest.mark.parametrize("update", ["exact", "multiplicative"])
def test_the_cost_never_rises(update):
    X, Y, _ = planted(10, 30, 12, 8, 0.45, seed=3)
    solver = f"{PLAIN}:update={update}:max_iter="
    results = [solve(X, Y, f"{solver}{count}", k=12, noise_std=0.45) for count in range(1, 7)]
    costs = [likelihood_cost(X, Y, each.powers, 0.45**2) for each in results]
    assert (np.diff(costs) <= 1e-12).all()
    assert costs[-1] < costs[0]
    assert results[0].status == sk.Status.ITERATION_LIMIT


@given(
    st.integers(0, 10**6),
    st.sampled_from([(8, 20, 10), (12, 30, 3), (30, 6, 2), (6, 700, 4), (1, 3, 1), (2, 2, 2)]),
    st.sampled_from([1, 3, 40]),
    st.sampled_from([1e-3, 0.45, 3.0]),
    st.booleans(),
    st.booleans(),
)
def test_the_answer_meets_the_kkt_conditions(seed, shape, L, noise, complex_data, declared):
    X, Y, _ = planted(*shape, L, noise, seed, complex_data)
    found = solve(X, Y, k=min(shape), noise_std=noise if declared else None)
    if found.noise_std > 1e-5:  # Below this, the check itself loses its digits.
        assert kkt_violation(X, Y, found.powers, found.noise_std**2) < 1e-4
    assert (np.diff(found.stats["costs"]) < 0).all()
    assert found.status != sk.Status.ITERATION_LIMIT


def test_hundreds_of_active_sources_meet_the_kkt_conditions():
    X, Y, support = planted(50, 1500, 120, 400, 2.0, seed=0, complex_data=True)
    found = solve(X, Y, k=120, noise_std=2.0)
    assert np.count_nonzero(found.powers) > 200
    assert kkt_violation(X, Y, found.powers, 4.0) < 2e-5
    assert (np.diff(found.stats["costs"]) < 0).all()
    assert found.support.tolist() == support.tolist()


@pytest.mark.parametrize(
    ("shape", "least"),
    [((20, 40, 25, 40), 0.87), ((20, 40, 25, 20), 0.42), ((20, 70, 25, 50), 0.85)],
)
def test_exact_support_rates(shape, least):
    trials = (planted(*shape, 0.45, seed) for seed in range(5000, 5200))
    exact = [np.array_equal(solve(X, Y, k=25, noise_std=0.45).support, S) for X, Y, S in trials]
    assert np.mean(exact) >= least


def test_swaps_keep_a_source_that_is_weak_by_chance():
    for seed in range(10):
        X, noise, _ = planted(20, 60, 0, 3, 0.1, seed)
        sources = np.random.default_rng([seed, 1]).choice([-1.0, 1.0], (8, 3))
        sources[0] *= 0.15
        found = solve(X, X[:, :8] @ sources + noise, k=8, noise_std=0.1)
        assert found.support.tolist() == [*range(8)]


@pytest.mark.parametrize("known", [{}, {"k": 25, "noise_std": 0.45}])
@pytest.mark.parametrize(
    "solver", ["cov-ml", "cov-ml:update=multiplicative", "msbl", "cov-nnls", "co-lasso"]
)
def test_after_a_time_limit_no_stage_iterates(solver, known, monkeypatch):
    X, Y, _ = planted(20, 70, 25, 50, 0.45, seed=0)
    factored, plain = [], dense.root_of_covariance
    monkeypatch.setattr(dense, "root_of_covariance", lambda *a: factored.append(1) or plain(*a))
    found = solve(X, Y, f"{solver}:seconds=1e-9", **known)
    assert found.status == sk.Status.TIME_LIMIT
    assert found.stats["iterations"] <= 1
    assert len(factored) < 30


def test_swaps_do_not_tie_powers_that_differ():
    wins = {"cov-ml": 0, PLAIN: 0}
    for seed in range(20):
        X, noise, _ = planted(20, 70, 0, 50, 0.1, seed)
        sources = np.random.default_rng([seed, 1]).standard_normal((15, 50))
        Y = X[:, :15] * np.logspace(0, 2, 15) / 10 @ sources + noise
        for solver in wins:
            wins[solver] += solve(X, Y, solver, k=15, noise_std=0.1).support.tolist() == [
                *range(15)
            ]
    assert wins["cov-ml"] >= max(wins[PLAIN], 15)


@pytest.mark.parametrize("hidden", [(), ("k",), ("noise_std",), ("k", "noise_std")])
@pytest.mark.parametrize(
    ("k", "L", "noise"), [(25, 300, 0.45), (25, 300, 0), (6, 3, 0), (4, 1, 0.01)]
)
def test_more_sources_than_rows_no_noise_and_unknowns(k, L, noise, hidden):
    X, Y, support = planted(20, 50, k, L, noise, seed=11)
    known = {"k": k, "noise_std": noise} | dict.fromkeys(hidden)
    found = solve(X, Y, **known)
    assert found.support.tolist() == support.tolist()
    assert ("likelihood-ratio" in found.k_rule) == ("k" in hidden)


def test_the_noise_estimate_stays_bounded_on_two_rows():
    for seed in range(10):
        X, Y, _ = planted(2, 12, 2, 1, 0.1, seed)
        assert solve(X, Y).noise_std <= 2 * np.linalg.norm(Y)


def test_the_noise_level_is_estimated():
    X, Y, _ = planted(20, 60, 10, 200, 0.7, seed=0)
    assert solve(1e-9 * X, 1e6 * Y).noise_std == pytest.approx(0.7e6, rel=0.05)


@pytest.mark.parametrize("noise", [1.0, None])
@pytest.mark.parametrize(("n", "d", "L"), [(20, 500, 30), (30, 5000, 1), (10, 40, 2000)])
def test_pure_noise_has_no_sources(n, d, L, noise):
    X, Y, _ = planted(n, d, 0, L, 1.0, seed=4)
    assert not len(solve(X, Y, noise_std=noise).support)


@pytest.mark.parametrize("n", [8, 60])
def test_the_coefficients_are_the_posterior_mean(n):
    X, Y, support = planted(n, 12, 12, 40, 0.5, seed=5, complex_data=True)
    found = sk.solve(sk.Problem(X, Y, k=12, noise_std=0.5), refit=False, solver="cov-ml")
    weighted = X * found.powers
    wanted = weighted.conj().T @ np.linalg.solve(weighted @ X.conj().T + 0.25 * np.eye(n), Y)
    assert found.support.tolist() == support.tolist()
    np.testing.assert_allclose(found.coef, wanted, atol=1e-9)


def test_a_group_shares_one_power():
    X, noise, _ = planted(10, 40, 0, 200, 0.3, seed=6)
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(range(16), [1, 2, 3, 4] * 4))
    support = np.flatnonzero(np.isin(groups, [2, 3, 7, 9, 12]))
    Y = X[:, support] @ rng.standard_normal((len(support), 200)) + noise
    for k in (5, None):
        found = solve(X, Y, k=k, noise_std=0.3, groups=groups)
        assert found.support.tolist() == support.tolist()
        assert kkt_violation(X, Y, found.powers, 0.09, groups) < 1e-4
        assert len(set(found.powers[groups == 3])) == 1


@pytest.mark.parametrize("shape", [(16, 20_000), (20_000, 16)])
def test_memory_stays_near_the_size_of_x(shape):
    X, Y, support = planted(*shape, 5, 30, 0.1, seed=7)
    solve(X[:16, :16], Y[:16], k=5)
    tracemalloc.start()
    found = solve(X, Y, k=5, noise_std=0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.support.tolist() == support.tolist()
    assert peak < 8 * (X.nbytes + Y.nbytes + found.coef.nbytes)


def test_the_multiplicative_update_refuses_a_huge_program():
    X, Y, _ = planted(4, 5001, 1, 3, 0.1, seed=0)
    with pytest.raises(sk.InvalidOption, match="at most 5000"):
        solve(X, Y, "cov-ml:update=multiplicative", k=1)


def test_fewer_snapshots_than_rows_with_k_and_noise_unknown():
    shape = {"measurements": 20, "features": 60, "sparsity": 8, "snapshots": 12, "noise": 0.7}
    found = sk.compare("cov-ml", signal="gaussian", hide="k,noise", trials=10, jobs=0, **shape)
    assert found.rows[0]["exact_rate"] >= 0.8


def test_a_shared_unit_is_learned_and_a_false_one_does_no_harm():
    right = np.zeros(3)
    for seed in range(150):
        X, Y, support = planted(20, 40, 25, 25, 0.45, seed)
        units = 1, 1 / np.linalg.norm(X, axis=0), np.logspace(-1, 1, 40)
        found = (sk.solve(sk.Problem(X * each, Y, k=25, noise_std=0.45)).support for each in units)
        right += [np.array_equal(each, support) for each in found]
    assert right[0] > right[1] + 10
    assert right[2] == right[1]


def test_nonnegative_snapshots_fit_at_least_as_well_as_greedy_selection():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = 1.0 * (rng.random((20, 50)) < 0.3)
        Y = np.maximum(X[:, :3] @ rng.random((3, 6)) + 0.3 * rng.standard_normal((20, 6)), 0)
        chosen = []
        for _ in range(5):
            left = [sum(nnls(X[:, [*chosen, j]], y)[1] ** 2 for y in Y.T) for j in range(50)]
            chosen.append(np.argmin(left))
        found = sk.solve(sk.Problem(X, Y, k=5, amplitudes="nonnegative"))
        assert found.explained >= 1 - min(left) / np.sum(Y**2) - 0.005


@pytest.mark.parametrize("rho", [0, 0.8])
def test_undeclared_noise_that_is_not_white_adds_no_sources(rho):
    for seed in range(2):
        X, Y, support = planted(20, 60, 6, 60, 0, seed)
        rng = np.random.default_rng([seed, 1])
        mixing = np.linalg.cholesky(rho ** np.abs(np.subtract.outer(range(20), range(20))))
        mixing *= 1 if rho else np.exp(rng.uniform(-1, 1, 20))
        found = sk.solve(sk.Problem(X, Y + 0.7 * mixing @ rng.standard_normal((20, 60))))
        assert found.support.tolist() == support.tolist()
