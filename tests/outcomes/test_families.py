"""Binomial and Poisson fits against their optimality conditions, brute force and invariances."""

import gc
from functools import partial
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse, special, stats

import sparsekit as sk
from outcome_data import drawn, planted_outcome
from sparsekit import toolkit as tk
from sparsekit.core.outcomes.binomial import Binomial
from sparsekit.core.outcomes.poisson import Clustered, Heterogeneous, Poisson

SOLVERS = ("auto", "best-subset", "omp", "lasso")
FAMILIES = ("binomial", "poisson")
EFFECT = {"binomial": 1.5, "poisson": 0.5}
MEAN = {"binomial": special.expit, "poisson": np.exp}


def easy(family, n=300, d=40, k=3, seed=0, offset=0.7):
    X, y, theta = planted_outcome(family, n, d, k, EFFECT[family], 0.3, offset=offset, seed=seed)
    return X, y, np.flatnonzero(theta)


def loss(family, y, eta):
    return ((np.logaddexp(0, eta) if family == "binomial" else np.exp(eta)) - y * eta).sum()


def least_loss(family, y, A):
    return optimize.minimize(
        lambda c: loss(family, y, A @ c),
        np.zeros(A.shape[1]),
        jac=lambda c: (MEAN[family](A @ c) - y) @ A,
    ).fun


@pytest.mark.parametrize(
    ("family", "log_chance"),
    [
        (Binomial(), lambda y, eta: stats.bernoulli.logpmf(y, special.expit(eta))),
        (Poisson(), lambda y, eta: stats.poisson.logpmf(y, np.exp(eta))),
        (Clustered(3), lambda y, eta: stats.nbinom.logpmf(y, np.exp(eta) / 3, 1 / 4)),
        (Heterogeneous(0.5), lambda y, eta: stats.nbinom.logpmf(y, 2, 2 / (2 + np.exp(eta)))),
    ],
)
def test_deviance_and_derivatives_are_those_of_the_distribution(family, log_chance):
    eta, h = np.linspace(-3, 3, 12), 1e-4
    y = np.arange(12) % (2 if family.name == "binomial" else 7)
    below, at, above = (log_chance(y, eta + each) for each in (-h, 0, h))
    assert np.allclose(family.deviances(y, eta), -2 * (at + special.gammaln(y + 1)))
    slopes, curvatures = family.derivatives(y, eta)
    assert np.allclose(slopes, (above - below) / (2 * h), atol=1e-6)
    if isinstance(family, Clustered):  # Its curvature approximates the variance of the slope.
        counts = np.arange(400)[:, None]
        squares = family.derivatives(counts, eta)[0] ** 2 * np.exp(log_chance(counts, eta))
        assert np.allclose(curvatures, squares.sum(axis=0), rtol=0.1)
    else:
        assert np.allclose(curvatures, (2 * at - above - below) / h**2, atol=1e-5)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("k", [None, 3])
def test_the_answer_is_the_planted_support_at_maximum_likelihood(solver, family, k):
    X, y, truth = easy(family)
    X = X * np.geomspace(1e-3, 1e3, 40) + 5
    weights = np.arange(300) % 3 / 2 + (np.arange(300) > 10) / 2
    kept = np.setdiff1d(np.arange(40), truth)[:1]
    known = {"k": k, "intercept": True, "weights": weights, "keep": kept}
    result = sk.solve(sk.Problem(X, y, family=family, **known), solver)
    assert (result.support.tolist(), result.family) == (truth.tolist(), family)
    assert np.allclose(result.predict(X), MEAN[family](X @ result.coef + result.intercept))
    A = np.column_stack([np.ones(300), stats.zscore(X[:, [*kept, *truth]])])
    assert np.abs(weights * (y - result.predict(X)) @ A).max() < 1e-6


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.sampled_from(FAMILIES), st.sampled_from(SOLVERS))
def test_weights_are_repeats_and_sparse_is_dense(seed, family, solver):
    X, y, _ = easy(family, 200, 12, seed=seed)
    counts = np.random.default_rng(seed).integers(0, 3, 200)
    known = {"k": 3, "family": family, "intercept": True}
    weighted = sk.solve(sk.Problem(sparse.csr_array(X), y, weights=counts, **known), solver)
    repeated = sk.solve(sk.Problem(X.repeat(counts, 0), y.repeat(counts), **known), solver)
    assert np.allclose(weighted.coef, repeated.coef, atol=1e-6)
    assert weighted.explained == pytest.approx(repeated.explained)


def test_repeated_rows_are_evidence_and_proportions_say_the_same():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    shares = np.array([0.2, 0.2, 0.7, 0.7])
    y = (np.arange(100) < 100 * shares[:, None]).ravel()
    rows = sk.solve(sk.Problem(X.repeat(100, 0), y, intercept=True))
    table = sk.solve(sk.Problem(X, shares, weights=[100] * 4, family="binomial", intercept=True))
    for result in rows, table:
        assert result.support.tolist() == [0]
        assert np.allclose(result.predict(X), shares)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(3))
def test_best_subset_is_the_best_of_all_supports(family, seed):
    X, y, _ = planted_outcome(family, 80, 9, 6, EFFECT[family] / 3, 0.8, seed=seed)
    result = sk.solve(sk.Problem(X, y, k=3, family=family), "best-subset")
    least = min(least_loss(family, y, X[:, each]) for each in combinations(range(9), 3))
    assert result.status is sk.Status.OPTIMAL
    assert loss(family, y, X @ result.coef) == pytest.approx(least, abs=0.02)


@pytest.mark.parametrize("family", FAMILIES)
def test_omp_is_its_plain_transcription(family):
    X, y, _ = easy(family, k=5, offset=0)
    X, chosen, residual = X / np.linalg.norm(X, axis=0), [], y - MEAN[family](0)
    for k in range(1, 5):
        chosen.append(np.abs(residual @ X).argmax())
        result = sk.solve(sk.Problem(X, y, k=k, family=family), "omp")
        assert result.support.tolist() == sorted(chosen)
        residual = y - result.predict(X)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "known",
    [{}, {"intercept": True}, {"amplitudes": "nonnegative"}, {"groups": np.arange(150) // 3}],
)
def test_lasso_meets_its_optimality_conditions(family, known):
    X, y, _ = easy(family, 100, 150, 6)
    problem = sk.Problem(X, y, family=family, normalize=False, **known)
    result = sk.solve(problem, "lasso:penalty=0.1", refit=False)
    width = 3 if "groups" in known else 1

    def strengths(residual):
        slopes = (residual @ X).clip(0 if "amplitudes" in known else None)
        return np.linalg.norm(slopes.reshape(-1, width), axis=1)

    penalty = 0.1 * strengths(y - (y.mean() if "intercept" in known else MEAN[family](0))).max()
    residual, blocks = y - result.predict(X), result.coef.reshape(-1, width)
    active = blocks[blocks.any(axis=1)]
    directions = active / np.linalg.norm(active, axis=1)[:, None]
    assert len(active) > 6
    assert strengths(residual).max() < penalty * (1 + 1e-5)
    assert np.allclose(residual @ X[:, result.support] / penalty, directions.ravel(), atol=1e-5)
    assert "intercept" not in known or abs(residual.sum()) < 1e-4


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("k", [None, 2])
def test_groups_and_signs_are_obeyed(solver, k):
    rng = np.random.default_rng(0)
    X, known = rng.standard_normal((400, 30)), {"k": k, "family": "binomial"}
    y = drawn("binomial", X[:, [3, 4, 5, 9, 10]] @ [1, -1, 1, 1, -1], rng)
    grouped = sk.solve(sk.Problem(X, y, groups=np.arange(30) // 3, **known), solver)
    assert grouped.support.tolist() == [3, 4, 5, 9, 10, 11]
    y = drawn("binomial", X[:, [3, 4, 9]] @ [1, -2, 1], rng)
    signed = sk.solve(sk.Problem(X, y, amplitudes="nonnegative", **known), solver)
    assert signed.support.tolist() == [3, 9]
    assert signed.coef.min() == 0


@pytest.mark.parametrize("solver", SOLVERS)
def test_separable_data_give_finite_coefficients(solver):
    X = np.random.default_rng(0).standard_normal((100, 20))
    y = X[:, 4] > X[:, 7]
    result = sk.solve(sk.Problem(X, y, family="binomial"), solver)
    assert result.support.tolist() == [4, 7]
    assert 2 < np.abs(result.coef).max() < 50
    assert np.mean((result.predict(X) > 0.5) == y) > 0.97
    assert any("separate" in note for note in result.notes)


def test_hard_logistic_problems_are_mostly_solved():
    exact = 0
    for seed in range(16):
        X, y, theta = planted_outcome("binomial", 200, 500, 10, 3, 0.7, seed=seed)
        result = sk.solve(sk.Problem(X, y, k=10, family="binomial", intercept=False))
        exact += np.array_equal(result.support, np.flatnonzero(theta))
    assert exact >= 10


@pytest.mark.parametrize("kind", ["gamma", "clustered", "zeros"])
def test_overdispersion_gives_no_false_columns(kind):
    false = missed = 0
    for seed in range(6):
        X, y, theta = planted_outcome(kind, 400, 60, 3, 0.5, offset=1.5, seed=seed)
        result = sk.solve(sk.Problem(X, y, family="poisson"))
        false += np.count_nonzero(theta[result.support] == 0)
        missed += np.count_nonzero(theta[result.coef == 0])
        assert any("overdispersed" in note for note in result.notes)
    assert false <= 1
    assert missed <= 1


def test_pooled_tests_name_the_carriers():
    rng, exact = np.random.default_rng(0), 0
    for _ in range(3):
        X = rng.permuted(np.tile(np.arange(48)[:, None] < 6, 200), axis=0)
        result = sk.solve(sk.Problem(X, X[:, :3].any(axis=1), amplitudes="nonnegative"))
        exact += result.support.tolist() == [0, 1, 2]
    assert exact >= 2


@pytest.mark.parametrize("values", [("no", "yes"), (-1, 1), (1, 2), (False, True)])
def test_auto_takes_two_values_as_binomial_and_says_which_is_1(values):
    X, y, _ = easy("binomial")
    result = sk.solve(sk.Problem(X, np.array(values)[y.astype(int)]))
    declared = sk.solve(sk.Problem(X, y, family="binomial"))
    level = "1" if values[1] is True else values[1]
    assert np.allclose(result.predict(X), declared.predict(X))
    assert f"probability of {level}." in result.notes[0]


@pytest.mark.parametrize(
    "known", [{"noise_std": 0.4}, {"noise_model": "gaussian"}, {"family": "gaussian"}]
)
def test_a_declared_linear_model_stays_linear(known):
    X, y, _ = easy("binomial")
    assert sk.solve(sk.Problem(X, y, k=3, **known)).family == "gaussian"


@pytest.mark.parametrize("k", [None, 2])
def test_two_values_that_are_an_exact_sum_keep_their_linear_answer(k):
    X = 1.0 * (np.random.default_rng(0).random((40, 80)) < 0.2)
    X[:, 9] *= 1 - X[:, 5]
    result = sk.solve(sk.Problem(X, X[:, 5] + X[:, 9], k=k))
    assert result.family == "gaussian"
    assert np.allclose(result.coef, np.isin(np.arange(80), [5, 9]))


def test_an_intercept_is_learned_only_when_needed_and_missed_ones_are_noted():
    X, y, _ = easy("binomial", offset=0)
    assert sk.solve(sk.Problem(X, y)).intercept == 0
    X, y, _ = easy("binomial", offset=-2)
    assert sk.solve(sk.Problem(X, y)).intercept == pytest.approx(-2, abs=0.6)
    assert "offset" in sk.solve(sk.Problem(X, y, k=3, family="binomial"), "omp").notes[0]


def test_least_squares_points_to_the_family_that_y_looks_like():
    for family, solver in ("poisson", "auto"), ("binomial", "omp"):
        X, y, _ = easy(family)
        assert any(
            f"family='{family}'" in note for note in sk.solve(sk.Problem(X, y), solver).notes
        )


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("known", [{}, {"k": 2}, {"intercept": True}, {"k": 0, "keep": [1]}])
def test_degenerate_data_give_finite_answers(solver, family, known):
    X = np.random.default_rng(0).standard_normal((8, 5))
    X[:, 2], X[:, 3] = 0, X[:, 4]
    largest = 1 if family == "binomial" else 1e9
    for A, y in (X, np.zeros(8)), (X, np.ones(8)), (X, largest * np.eye(8)[0]), (X[:2], [0, 1]):
        problem = sk.Problem(A, y, family=family, **known)
        assert np.isfinite(sk.solve(problem, f"{solver}").predict(A)).all()


def test_each_vector_gets_its_own_fit():
    X, y, _ = easy("poisson")
    batch = sk.solve_each(sk.Problem(X, np.column_stack([y, y[::-1]]), family="poisson"))
    assert np.allclose(batch.coef[:, 0], sk.solve(sk.Problem(X, y, family="poisson")).coef)
    assert not batch.coef[:, 1].any()


@pytest.mark.parametrize(
    ("y", "known", "words"),
    [
        ([0, 1, 2], {"family": "binomial"}, "two values"),
        ([0, -1, 2], {"family": "poisson"}, "holds -1"),
        ([0, 1, 1], {"family": "binomal"}, "binomial"),
        ([0, 1, 1], {"family": "binomial", "noise_std": 1}, "noise_std"),
        ([0, 1, 1], {"family": "poisson", "amplitudes": "ternary"}, "alphabet"),
    ],
)
def test_what_a_family_rules_out_is_refused(y, known, words):
    with pytest.raises(sk.InvalidProblem, match=words):
        sk.Problem(np.eye(3), y, **known)


def test_other_solvers_refuse_and_name_those_that_can():
    with pytest.raises(sk.IncompatibleSolver, match=r"family='poisson'.*auto.*lasso"):
        sk.solve(sk.Problem(np.eye(3), [0, 1, 2], family="poisson"), "rls")


@pytest.mark.parametrize("kind", ["binomial:gain=3", "poisson:gain=0.5,offset=1", "one-bit"])
def test_compare_plants_outcomes(kind):
    settings = {"measurements": 200, "features": 30, "sparsity": 2, "trials": 3, "jobs": 0}
    (row,) = sk.compare(["omp"], noise_kind=kind, **settings)
    assert row["exact_rate"] == 1


def test_the_lasso_intercept_is_unpenalised_when_events_are_rare():
    X, y, _ = planted_outcome("binomial", 600, 40, 5, 1, 0.5, offset=-7)
    problem = sk.Problem(X, y, family="binomial", intercept=True)
    residual = y - sk.solve(problem, "lasso:penalty=1e-4", refit=False).predict(X)
    unit = (X - X.mean(axis=0)) / X.std(axis=0)
    penalty = 1e-4 * abs((y - y.mean()) @ unit).max()
    assert abs(residual.sum()) < 1e-6 * penalty
    assert abs(residual @ unit).max() == pytest.approx(penalty, rel=1e-5)


@pytest.mark.parametrize("run", [sk.solve, partial(sk.uncertainty, effort=0.01)])
def test_no_cycle_keeps_the_matrix_alive(run):
    X, y, _ = easy("binomial", 100, 20, 2)
    gc.collect()
    gc.disable()
    try:
        before = sum(type(each) is tk.Outcome for each in gc.get_objects())
        run(sk.Problem(X, y, k=2))
        assert sum(type(each) is tk.Outcome for each in gc.get_objects()) <= before
    finally:
        gc.enable()
