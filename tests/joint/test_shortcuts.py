"""The fast paths of large and easy problems give what the plain ones give."""

from dataclasses import replace

import numpy as np
import pytest

import sparsekit as sk
from plain_covariance import plain_pursuit, planted
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance.descent import minimize
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.matching import Matching
from sparsekit_builtin.solvers.joint.covariance.model import Model
from sparsekit_builtin.solvers.joint.covariance.shortcut import decisive_fit
from sparsekit_builtin.solvers.joint.pursuit import Residuals

EARLY = "cov-ml:early_stop=true"


def decisive(X, Y, **known):
    return decisive_fit(tk.Standardized(sk.Problem(X, Y, **known)).problem, 0.01)


@pytest.mark.parametrize("hidden", [(), ("k",), ("noise_std",), ("k", "noise_std")])
@pytest.mark.parametrize(("n", "d", "complex_data"), [(60, 200, False), (90, 30, True)])
def test_an_early_stop_fits_the_support_alone(n, d, complex_data, hidden):
    X, Y, support = planted(n, d, 5, 30, 0.3, seed=0, complex_data=complex_data)
    X = X * np.logspace(-3, 3, d)
    known = {"k": 5, "noise_std": 0.3} | dict.fromkeys(hidden)
    early, full = (sk.solve(sk.Problem(X, Y, **known), each) for each in (EARLY, "cov-ml"))
    alone = sk.solve(sk.Problem(X[:, support], Y, **known), "msbl:tolerance=1e-9")
    assert early.support.tolist() == full.support.tolist() == support.tolist()
    assert early.powers.nonzero()[0].tolist() == support.tolist()
    assert np.count_nonzero(full.powers) > 5
    np.testing.assert_allclose(early.powers[support], alone.powers, rtol=1e-3)
    assert early.noise_std == pytest.approx(0.3, rel=0.05)


def test_a_longer_pursuit_settles_a_support_that_fills_half_of_the_rows():
    settled = 0
    for seed in range(5):
        X, Y, support = planted(200, 200, 100, 5, 0.1, seed)
        found = sk.solve(sk.Problem(X, Y, k=100))
        settled += np.array_equal(found.powers.nonzero()[0], support)
    assert settled >= 4


def test_many_equal_sources_do_not_pass_for_noise():
    X, Y, support = planted(120, 120, 60, 5, 1.5, seed=0)
    assert len(np.setxor1d(sk.solve(sk.Problem(X, Y)).support, support)) < 15


def test_a_near_copy_of_a_chosen_column_leaves_doubt():
    X, Y, support = planted(60, 200, 5, 30, 0.3, seed=1)
    assert decisive(X, Y, k=5) is not None
    copy = X[:, support[0]] + 0.01 * np.random.default_rng(0).standard_normal(60)
    assert decisive(np.column_stack([X, copy]), Y, k=5) is None


@pytest.mark.parametrize("noise", [0.01, None])
def test_many_weak_sources_under_strong_ones_are_not_noise(noise):
    X, _, _ = planted(30, 70, 0, 1, 0, seed=2)
    rng, levels = np.random.default_rng(3), np.where(np.arange(48) < 2, 100, 1)
    Y = X[:, :48] * levels @ rng.standard_normal((48, 20)) + 0.01 * rng.standard_normal((30, 20))
    assert decisive(X, Y, noise_std=noise) is None


def test_a_column_that_noise_explains_is_not_decisive():
    X, Y, _ = planted(50, 1, 0, 30, 1.0, seed=0)
    assert decisive(X, Y, noise_std=1.0) is None


@pytest.mark.parametrize("complex_data", [False, True])
@pytest.mark.parametrize("noise", [1e-5, 0.3])
def test_slopes_in_single_precision_keep_their_digits(noise, complex_data):
    X, Y, support = planted(80, 4000, 6, 20, noise, seed=4, complex_data=complex_data)
    model = Model.of(tk.Standardized(sk.Problem(X, Y)).problem, tolerance=1e-5)
    params = np.append(np.bincount(support, minlength=4000) / 6, noise**2 / 480)
    quick = Likelihood(model, params)
    W, V = Likelihood(replace(model, allows_single=False), params).white[0]
    assert model.is_large
    np.testing.assert_allclose(quick.diagonals[:, 0], [np.vecdot(A, A).real for A in (W, V)], 3e-6)


@pytest.mark.parametrize("noise", [0.5, None])
def test_a_large_covariance_match_is_optimal_to_double_precision(noise):
    X, Y, _ = planted(70, 900, 8, 20, 0.5, seed=5)
    problem = tk.Standardized(sk.Problem(X, Y, noise_std=noise)).problem
    model, X, Y = Model.of(problem), problem.X, problem.y
    point = minimize(Matching(model, model.lower, 0), 1e-9, 100).point
    miss = X * point.powers @ X.T + point.noise * np.eye(70) - Y @ Y.T / 20
    slopes = np.sum(X * (miss @ X), axis=0)
    assert model.is_large
    assert np.where(point.powers > 0, np.abs(slopes), -slopes).max() < 1e-9
    np.testing.assert_allclose(point.slopes[0][:-1], slopes, rtol=1e-2, atol=1e-14)


def test_a_nearly_dependent_column_leaves_the_residuals_accurate():
    X, Y, _ = planted(30, 50, 10, 4, 0.1, seed=8, complex_data=True)
    X[:, 2] = X[:, 0] + X[:, 1] + 1e-6 * X[:, 2]
    residuals = Residuals(sk.Problem(X, Y), X, Y, 4)
    for column in range(4):
        residuals.remove(column)
    left = Y - X[:, :4] @ np.linalg.lstsq(X[:, :4], Y)[0]
    wanted = np.linalg.norm(X.conj().T @ left, axis=1) ** 2 / np.linalg.norm(X, axis=0) ** 2
    np.testing.assert_allclose(residuals.energies, wanted, rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("rho", [0, 0.95, 1 - 1e-7])
@pytest.mark.parametrize("phase", [1, 1j])
def test_somp_on_a_large_design_equals_a_plain_pursuit(rho, phase):
    rng, design = np.random.default_rng(6), sk.default_registry().designs.create
    X, other = (design(f"toeplitz:rho={rho}").sample(100, 700, rng) for _ in range(2))
    X = np.column_stack([rng.standard_normal((100, 8)), X + phase * other]) * rng.uniform(1, 9, 708)
    Y = X[:, ::7] @ rng.standard_normal((102, 6))
    found = sk.solve(sk.Problem(X, Y, k=30), "somp")
    assert found.support.tolist() == sorted(plain_pursuit(X, Y, 30))


@pytest.mark.parametrize("closeness", [1, 1e-7])
def test_a_tall_design_keeps_its_likelihood(closeness):
    X, Y, _ = planted(40, 6, 6, 15, 0.5, seed=7, complex_data=True)
    X[:, 1] = X[:, 0] + closeness * X[:, 1]
    problem = tk.Standardized(sk.Problem(X, Y)).problem
    covariance = 0.1 * problem.X @ problem.X.conj().T + 1e-3 * np.eye(40)
    wanted = np.vdot(problem.y, np.linalg.solve(covariance, problem.y)).real / 15
    wanted += np.linalg.slogdet(covariance)[1]
    cost = Likelihood(Model.of(problem), np.append(np.full(6, 0.1), 1e-3)).cost
    assert cost == pytest.approx(wanted, rel=1e-11)
