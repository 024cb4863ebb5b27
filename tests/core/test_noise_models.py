"""Learned and declared noise models, against SciPy's densities and planted truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.linalg import toeplitz

import sparsekit as sk
from noisy import autoregressive, noisy
from sparsekit.core.model.autoregression import Autoregression
from sparsekit.core.model.likelihood import Gaussian
from sparsekit.core.model.regression import Model, Regression, Rows
from sparsekit.core.model.student import StudentT

SMALL = {"n": 150, "d": 40, "k": 4}


@pytest.mark.parametrize("parts", [1, 2])
def test_deviances_are_those_of_scipy_up_to_one_constant(parts):
    points = np.random.default_rng(0).standard_normal((5, parts))
    y, shape = points @ np.array([1, 1j])[:parts], 1.7 / parts * np.eye(parts)
    student = -2 * stats.multivariate_t(shape=shape, df=4).logpdf(points)
    gaussian = -2 * stats.multivariate_normal(cov=shape).logpdf(points)
    ours = StudentT(1.7, parts, 4).deviances(y, 0) - Gaussian(1.7, parts).deviances(y, 0)
    np.testing.assert_allclose(ours, student - gaussian)


def test_a_regression_reaches_the_maximum_of_the_t_likelihood():
    X, y, truth = noisy("contaminated", 0, **SMALL)
    model = Model(False, StudentT(), Autoregression(len(y)))
    fit = Regression(Rows(sk.Problem(X, y)), truth, model, None)
    noise = stats.t(fit.model.likelihood.degrees, scale=fit.model.likelihood.variance**0.5)
    best = optimize.minimize(lambda coef: -noise.logpdf(y - X[:, truth] @ coef).sum(), fit.coef)
    np.testing.assert_allclose(fit.coef, best.x, atol=0.02)


def test_the_rise_without_some_columns_is_that_of_a_refit():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((50, 5)).cumsum(axis=1) + 3
    y = X.sum(axis=1) + rng.standard_normal(50)
    model = Model(True, Gaussian(), Autoregression(50))
    fit = Regression(Rows(sk.Problem(X, y)), np.arange(5), model, None)
    parts = [np.array(each) for each in ([0], [2], [1, 4])]
    rss = np.array([np.linalg.lstsq(np.delete(fit.design, each, 1), y)[1][0] for each in parts])
    expected = (rss - fit.innovations @ fit.innovations) / fit.model.likelihood.variance
    np.testing.assert_allclose(fit.rises(parts).sum(axis=0), expected)


def test_the_filter_whitens_the_covariance_of_its_process():
    first, second = 0.7, -0.4
    weights = np.array([first * (1 - second), second])
    correlations = [1, first]
    for _ in range(6):
        correlations.append(weights @ correlations[:-3:-1])
    covariance = toeplitz(correlations) / (1 - first**2) / (1 - second**2)
    process = Autoregression(8, (first, second))
    np.testing.assert_allclose(
        process.whitened(process.whitened(covariance).T), np.eye(8), atol=1e-12
    )
    assert process.log_determinant == pytest.approx(np.linalg.slogdet(covariance)[1])
    np.testing.assert_allclose(process.coloured(process.whitened(covariance[0])), covariance[0])


@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ("gaussian", "gaussian"),
        ("contaminated", "robust"),
        ("one typo", "robust"),
        ("autocorrelated", "autocorrelated"),
        ("offset", "gaussian"),
    ],
)
def test_the_default_finds_the_support_and_says_what_it_learned(kind, model):
    right = 0
    for seed in range(10):
        X, y, truth = noisy(kind, seed, **SMALL)
        result = sk.solve(sk.Problem(X, y))
        said = " ".join(result.notes)
        right += (
            np.array_equal(result.support, truth)
            and result.noise_model == model
            and ("noise_model='gaussian'" in said) == (model != "gaussian")
            and ("intercept=False" in said)
            == (abs(result.intercept - 40) < 1)
            == (kind == "offset")
        )
    assert right >= 8


@pytest.mark.parametrize(
    ("solver", "known"),
    [
        ("auto", {}),
        ("best-subset", {"k": 3}),
        ("omp", {"k": 3, "noise_std": 0.1}),
        ("lasso:engine=fast", {"intercept": True}),
        ("nnls", {"amplitudes": "nonnegative"}),
        ("beam", {"amplitudes": "binary", "k": 3}),
        ("auto", {"groups": np.arange(30) // 3, "weights": np.arange(80) % 3 + 1.0}),
        ("auto", {"keep": [7], "weights": 1.0 * (np.arange(80) != 3)}),
    ],
)
def test_a_robust_fit_is_least_squares_without_the_outliers(solver, known):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((80, 30))
    y = X[:, :3].sum(axis=1) + 0.1 * rng.uniform(-1.7, 1.7, 80)
    y[[5, 41, 60]] += [50, -30, 400]
    result = sk.solve(sk.Problem(X, y, noise_model="robust", **known), solver)
    assert (result.support[:3].tolist(), result.outliers.tolist()) == ([0, 1, 2], [5, 41, 60])
    weights = known.get("weights", 1) * ~np.isin(np.arange(80), [5, 41, 60])
    clean = sk.solve(sk.Problem(X, y, **known | {"weights": weights}), solver)
    np.testing.assert_allclose(result.coef, clean.coef, atol=1e-9)


@pytest.mark.parametrize("model", ["robust", "autocorrelated"])
def test_complex_data_take_a_declared_model(model):
    rng = np.random.default_rng(0)
    X, noise = (rng.standard_normal((*shape, 2)) @ [1, 1j] for shape in ((120, 30), (120,)))
    noise = autoregressive(noise) if model != "robust" else noise + 200j * (np.arange(120) == 9)
    result = sk.solve(sk.Problem(X, X[:, [4, 8]] @ [1j, 2] + noise, noise_model=model))
    assert (result.support.tolist(), result.noise_model) == ([4, 8], model)
    np.testing.assert_allclose(result.values, [1j, 2], atol=0.3)


def test_rows_on_a_floor_stay_in_the_fit_but_a_typo_does_not():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 6))
    y = np.maximum(X[:, 0] + X[:, 1] + 1.6, 0) + 0.02 * rng.standard_normal(300)
    y[5] = 1000
    result = sk.solve(sk.Problem(X, y, intercept=True))
    assert (result.support.tolist(), result.outliers.tolist()) == ([0, 1], [5])


def test_exact_data_with_typos_are_fitted_exactly():
    X = np.random.default_rng(0).standard_normal((60, 20))
    y = X[:, [2, 11]] @ [1.5, -2] + 90 * np.isin(np.arange(60), [0, 33])
    result = sk.solve(sk.Problem(X, y))
    assert (result.support.tolist(), result.outliers.tolist()) == ([2, 11], [0, 33])
    np.testing.assert_allclose(result.values, [1.5, -2])


@pytest.mark.parametrize("k", [None, 3])
def test_outliers_far_out_in_x_do_not_pull_the_fit_through_themselves(k):
    rng = np.random.default_rng(0)
    X, y = rng.uniform(0, 3, (75, 3)), rng.uniform(-1, 1, 75)
    X[:14] += 25
    y[:10] += 12
    result = sk.solve(sk.Problem(X, y, k=k, intercept=True, noise_model="robust"))
    assert result.outliers.tolist() == [*range(10)]


@pytest.mark.parametrize("model", [None, "robust"])
def test_a_mistyped_entry_of_x_does_not_hide_its_column(model):
    right = 0
    for seed in range(5):
        X, y, truth = noisy("gaussian", seed, **SMALL)
        X[7, truth[0]] = 300
        result = sk.solve(sk.Problem(X, y, noise_model=model))
        right += np.array_equal(result.support, truth) and 7 in result.outliers
    assert right >= 4


def test_rare_indicators_do_not_borrow_an_outlier():
    false = 0
    for seed in range(8):
        X, y, truth = noisy("t3", seed, d=300, indicators=True)
        false += len(np.setdiff1d(sk.solve(sk.Problem(X, y), "auto:effort=0.1").support, truth))
    assert false <= 2  # Least squares takes several in each run.


@pytest.mark.parametrize("size", [5, 50])
def test_a_true_indicator_on_three_rows_is_no_outlier(size):
    found = 0
    for seed in range(10):
        X, y, truth = noisy("gaussian", seed, **SMALL)
        rare = np.isin(np.arange(len(y)), [3, 50, 99])
        result = sk.solve(sk.Problem(np.c_[X, rare], y + size * rare))
        found += result.support.tolist() == [*truth, 40] and not len(result.outliers)
    assert found >= 8


def test_spikes_that_each_have_a_column_are_signal():
    y = np.random.default_rng(0).standard_t(2, 200)
    result = sk.solve(sk.Problem(np.eye(200), y))
    assert result.noise_model == "gaussian"
    assert np.abs(y).argmax() in result.support


@pytest.mark.parametrize("key", ["target", "column", "group and target", "hidden sum"])
def test_a_sorted_table_gives_the_answer_of_the_shuffled_one(key):
    rng = np.random.default_rng(0)
    X = np.c_[rng.standard_normal((300, 8)), rng.random(300) < 0.5]
    y = X[:, 0] + 0.6 * X[:, 0] ** 2 + X[:, 1] + rng.standard_normal(300)
    keys = {"target": y, "column": X[:, 0], "hidden sum": y + X[:, 1]}
    order = np.argsort(keys.get(key, y + 100 * X[:, -1]))
    shuffled, ordered = sk.solve(sk.Problem(X, y)), sk.solve(sk.Problem(X[order], y[order]))
    np.testing.assert_allclose(ordered.coef, shuffled.coef)


def test_false_columns_that_absorb_all_correlation_do_not_settle_the_answer():
    wrong = 0
    for seed in (10_014, 10_018, 10_025):  # Least squares leaves white residuals on these.
        X, y, truth = noisy("autocorrelated", seed)
        wrong += not np.array_equal(sk.solve(sk.Problem(X, y)).support, truth)
    assert wrong <= 1


def test_one_random_walk_does_not_explain_another():
    walks = np.random.default_rng(0).standard_normal((5, 300, 41)).cumsum(axis=1)
    assert sum(len(sk.solve(sk.Problem(each[:, 1:], each[:, 0])).support) for each in walks) <= 1


@pytest.mark.parametrize(
    "known",
    [{"intercept": False}, {"amplitudes": "nonnegative"}, {"noise_std": 1.0}, {"constant": True}],
)
def test_no_intercept_is_learned_against_what_is_declared(known):
    X, y, _ = noisy("offset", 0, n=60, d=10, k=2)
    X[:, 9] = 2 if known.pop("constant", False) else X[:, 9]
    assert sk.solve(sk.Problem(X, y, **known)).intercept == 0


def test_a_signal_that_makes_y_look_strange_is_not_taken_for_noise():
    right = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        powers = np.linspace(-1, 1, 80)[:, None] ** np.arange(1, 9)
        y = powers[:, [3, 4]] @ rng.uniform(1, 2, 2) + 0.01 * rng.standard_normal(80)
        right += sk.solve(sk.Problem(powers, y)).support.tolist() == [3, 4]
        X = rng.standard_normal((60, 100)) * rng.lognormal(size=(60, 1))
        y = X[:, :20] @ rng.choice([-1.5, 1, 2], 20)
        right += sk.solve(sk.Problem(X, y)).support.tolist() == list(range(20))
    assert right >= 19


@pytest.mark.parametrize("kind", ["sparse", "pools", "pulses"])
def test_one_typo_does_not_turn_the_rows_of_sparse_columns_into_outliers(kind):
    right = 0
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = {
            "sparse": rng.standard_normal((200, 50)) * (rng.random((200, 50)) < 0.06),
            "pools": 1.0 * (rng.random((200, 50)) < 0.06),
            "pulses": np.exp(-(((np.arange(200)[:, None] - np.arange(2, 200, 4)) / 3) ** 2)),
        }[kind]
        y = X[:, [10, 22, 40]] @ [2, 3, 2] + 0.05 * rng.standard_normal(200)
        y[5] += 300
        result = sk.solve(sk.Problem(X, y), "auto:effort=0.1")
        right += result.support.tolist() == [10, 22, 40] and result.outliers.tolist() == [5]
    assert right >= 4


def test_typos_in_a_series_add_no_columns_and_the_rows_after_them_are_no_outliers():
    supports = outliers = 0
    for seed in range(8):
        X, y, truth = noisy("autocorrelated", seed, **SMALL)
        y[[30, 31, 90]] += [60, -40, 80]
        result = sk.solve(sk.Problem(X, y), "auto:effort=0.1")
        supports += result.support.tolist() == truth.tolist()
        outliers += result.outliers.tolist() == [30, 31, 90]
    assert supports >= 7
    assert outliers >= 6


def test_columns_that_follow_correlated_noise_do_not_settle_the_answer():
    right = 0
    for seed in range(12):
        X, y, truth = noisy("autocorrelated", seed)
        right += np.array_equal(sk.solve(sk.Problem(X, y), "auto:effort=0.2").support, truth)
    assert right >= 11


def test_steps_and_random_walks_call_for_no_intercept():
    learned = 0
    for seed in range(15):
        rng = np.random.default_rng(seed)
        for X in np.tri(100, 99, -1), rng.standard_normal((100, 99)).cumsum(axis=0):
            y = X[:, [15, 40, 70]] @ [2, -1.5, 2] + 0.1 * rng.standard_normal(100)
            learned += bool(sk.solve(sk.Problem(X, y)).intercept)
    assert learned <= 1


def test_columns_with_a_mean_call_for_no_intercept():
    rng = np.random.default_rng(0)
    X = rng.random((100, 30))
    result = sk.solve(sk.Problem(X, X[:, :8].sum(axis=1) + 0.02 * rng.standard_normal(100)))
    assert (result.support.tolist(), result.intercept) == ([*range(8)], 0)


@pytest.mark.parametrize(
    ("kind", "advice"),
    [
        ("offset", "intercept=True"),
        ("one typo", "'robust'"),
        ("autocorrelated", "'autocorrelated'"),
    ],
)
def test_other_solvers_keep_their_model_and_note_what_contradicts_it(kind, advice):
    X, y, _ = noisy(kind, 0, **SMALL)
    undeclared, declared = (
        sk.solve(sk.Problem(X, y, k=4, **known), "omp")
        for known in ({}, {"intercept": False, "noise_model": "gaussian"})
    )
    np.testing.assert_array_equal(undeclared.coef, declared.coef)
    assert advice in " ".join(undeclared.notes)
    assert advice not in " ".join(declared.notes)


def test_solve_each_and_uncertainty_use_the_model_of_solve():
    X, y, truth = noisy("one typo", 0, **SMALL)
    Y = np.c_[y, X[:, 3] + 40 + 0.1 * np.sin(np.arange(150) ** 2)]
    batch, singles = sk.solve_each(sk.Problem(X, Y)), [sk.solve(sk.Problem(X, v)) for v in Y.T]
    np.testing.assert_allclose(batch.coef.T, [each.coef for each in singles])
    np.testing.assert_allclose(batch.intercept, [0, 40], atol=0.1)
    sets = sk.uncertainty(sk.Problem(X, y), effort=0.1).credible_sets
    assert sorted(members.tolist() for members in sets) == truth[:, None].tolist()


def test_outliers_are_numbered_as_in_the_frame_that_was_given():
    X, y, _ = noisy("gaussian", 0, n=60, d=4, k=2)
    frame = pd.DataFrame(X).add_prefix("x").assign(side=["left", "right"] * 30)
    frame.loc[3, "x0"], y[20] = np.nan, 500
    assert sk.solve(sk.Problem(frame, y)).outliers.tolist() == [20]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda X, y: sk.Problem(X, y, noise_model="huber"), "one of gaussian, robust"),
        (lambda X, y: sk.Problem(X, y, noise_model="robust", noise_cov=np.eye(9)), "not both"),
        (lambda X, y: sk.Problem(X, np.c_[y, y], noise_model="robust"), "only with one vector"),
        (
            lambda X, y: sk.Problem.from_gram(X.T @ X, X.T @ y, y @ y, 9, noise_model="robust"),
            "needs the rows",
        ),
    ],
)
def test_a_model_that_cannot_be_obeyed_is_refused(build, message):
    with pytest.raises(sk.SparsekitError, match=message):
        sk.solve(build(*noisy("gaussian", 0, n=9, d=4, k=1)[:2]))


@pytest.mark.parametrize("model", [None, "robust", "autocorrelated"])
@pytest.mark.parametrize("n", [1, 2, 3, 5, 12])
def test_tiny_and_degenerate_problems_give_finite_answers(model, n):
    rng = np.random.default_rng(n)
    X = rng.standard_normal((n, 6))
    for y in (rng.standard_cauchy(n) + 9, np.zeros(n), np.ones(n), X[:, 0], 1e100 * X[:, 1] ** 3):
        for k in (None, 0, 1, min(n, 6)):
            assert np.isfinite(sk.solve(sk.Problem(X, y, k=k, noise_model=model)).coef).all()
