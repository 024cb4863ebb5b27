"""Substitutes and notes, checked against a refit of every swap."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparsekit as sk
from planted import planted
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.greedy import picks


def rss(A, y):
    return np.linalg.norm(y - A @ np.linalg.lstsq(A, y)[0]) ** 2


@pytest.mark.parametrize("solver", ["omp", "screened omp", "cosamp"])
@given(
    seed=st.integers(0, 10**6),
    noise=st.sampled_from([0.05, 0.3, 1.0]),
    shared=st.sampled_from([0, 1, 5]),
    imaginary=st.sampled_from([0, 1j]),
)
def test_substitutes_are_all_the_swaps_that_fit_about_as_well(
    solver, seed, noise, shared, imaginary
):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((30, 25)) + imaginary * rng.standard_normal((30, 25))
    X[:, 10:16] = X[:, :6] + np.logspace(-2, 0, 6) * X[:, 10:16]
    X += shared * rng.standard_normal((30, 1))
    y = X[:, :6] @ rng.uniform(0.5, 2, 6) + noise * rng.standard_normal(30)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(picks, "_SCREEN_FROM", 0 if "screened" in solver else np.inf)
        problem = sk.Problem(X * np.logspace(-3, 3, 25), y, k=6, noise_std=noise)
        result = sk.solve(problem, solver.split()[-1])
    support, expected = result.support, {}
    bar = rss(X[:, support], y) + 2 * np.log(20) * noise**2 / (2 if imaginary else 1)
    for chosen in support:
        others = np.setdiff1d(np.arange(25), support)
        fits = {j: rss(X[:, np.where(support == chosen, j, support)], y) for j in others}
        if near := sorted((j for j in fits if fits[j] <= bar), key=fits.get):
            expected[chosen] = near[:5]
    assert result.substitutes == expected


@given(seed=st.integers(0, 10**6), margin=st.sampled_from([0.1, 3, 15]))
def test_possible_rivals_miss_no_swap_on_an_alphabet(seed, margin):
    X, y, theta = planted(25, 40, 4, 0.7, seed)
    X[:, ::5] += 3 * X[:, theta.nonzero()[0][:1]]
    problem = sk.Problem(X, y, amplitudes="ternary")
    fit = sk.fit_support(problem, theta.nonzero()[0])
    near = np.flatnonzero(tk.swap_losses(problem, fit).min(axis=0) <= margin)
    assert set(near) <= {*sk.possible_rivals(problem, fit, margin=margin), *fit.support}


def test_a_clear_answer_has_no_possible_rivals():
    X, y, theta = planted(100, 500, 5, 0.1, seed=0)
    problem = sk.Problem(X, y)
    assert not len(sk.possible_rivals(problem, sk.fit_support(problem, theta.nonzero()[0])))


@pytest.mark.parametrize("amplitudes", ["any", "ternary"])
@pytest.mark.parametrize("share", [1, 0.5, 0.01])
def test_a_noise_level_declared_too_low_is_not_met_with_extra_columns(amplitudes, share):
    X, y, theta = planted(80, 200, 5, 0.3, seed=1)
    result = sk.solve(sk.Problem(X, y, noise_std=0.3 * share, amplitudes=amplitudes), "omp")
    np.testing.assert_array_equal(result.support, theta.nonzero()[0])
    assert any("times the declared noise level" in note for note in result.notes) == (share < 1)


@pytest.mark.parametrize(
    ("n", "d", "k", "solver"),
    [
        (60, 60, 60, "omp"),
        (110, 100, 100, "cosamp"),
        (220, 200, 150, "omp"),
        (220, 200, 150, "lasso:engine=fast"),
        (400, 450, 130, "stomp"),
    ],
)
def test_columns_not_yet_found_do_not_pass_for_noise_above_the_declared_level(n, d, k, solver):
    for seed in range(3):
        X, y, theta = planted(n, d, k, 0.001, seed)
        result = sk.solve(sk.Problem(X, y, noise_std=0.001), solver)
        np.testing.assert_array_equal(result.support, theta.nonzero()[0])


def test_a_dense_signal_is_not_written_off_as_louder_noise():
    found = {None: 0, 30: 0}
    for seed in range(30):
        X, y, theta = planted(50, 64, 30, 0.5, seed)
        for k in found:
            problem = sk.Problem(X, y, k=k, noise_std=0.5, amplitudes="ternary")
            found[k] += np.array_equal(sk.solve(problem, "lasso:engine=fast").coef, theta)
    assert found[None] >= max(found[30] - 2, 6)


@given(seed=st.integers(0, 10**6), decay=st.floats(0, 9), shape=st.sampled_from([(20, 8), (8, 20)]))
def test_least_squares_keeps_the_residual_of_lstsq_at_any_conditioning(seed, decay, shape):
    rng = np.random.default_rng(seed)
    left, _, right = np.linalg.svd(rng.standard_normal(shape), full_matrices=False)
    A = left * np.logspace(0, -decay, 8) @ right
    y = A @ rng.standard_normal(shape[1])
    assert np.linalg.norm(y - A @ tk.least_squares(A, y)) <= 1e-12 * np.linalg.norm(y)
