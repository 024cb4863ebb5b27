"""SparseClassifier, the optimizer for PySINDy, and the note that points to the knee."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

import sparsekit as sk
from dynamics import library, trajectory
from outcome_data import planted_outcome
from sparsekit.sklearn import SparseClassifier


@pytest.mark.filterwarnings("ignore")
def test_the_classifier_passes_the_checks_of_scikit_learn():
    check_estimator(SparseClassifier())


def test_the_classifier_is_logistic_regression_on_the_planted_columns():
    X, y, theta = planted_outcome("binomial", 200, 220, 2, 2, offset=1)
    labels = np.where(y, "ill", "well")
    model = SparseClassifier("omp").fit(X, labels)
    peer = LogisticRegression(C=1e12, tol=1e-10).fit(X[:, theta != 0], labels)
    assert (model.get_support() == (theta != 0)).all()
    assert np.allclose(model.predict_proba(X), peer.predict_proba(X[:, theta != 0]), atol=1e-5)
    assert (model.predict(X) == peer.predict(X[:, theta != 0])).all()


def test_the_classifier_averages_over_columns_that_carry_the_same_signal():
    rng = np.random.default_rng(0)
    y = np.arange(1060) % 2
    X = rng.standard_normal((1060, 100)) + 0.7 * y[:, None] * (np.arange(100) < 60)
    model = SparseClassifier("auto:effort=0.05").fit(X[:60], y[:60])
    fewest = sk.solve(sk.Problem(X[:60], y[:60], intercept=True))
    assert model.score(X[60:], y[60:]) > np.mean((fewest.predict(X[60:]) > 0.5) == y[60:]) + 0.03


@pytest.mark.parametrize(("name", "noise"), [("Lorenz", 0), ("Van der Pol", 0.02)])
def test_equations_are_found_from_finite_differences(name, noise):
    pysindy = pytest.importorskip("pysindy")
    from sparsekit.sindy import SparseOptimizer

    states, step = trajectory(name, 2000)
    states += noise * states.std(axis=0) * np.random.default_rng(0).standard_normal(states.shape)
    model = pysindy.SINDy(SparseOptimizer(), pysindy.PolynomialLibrary(3)).fit(states, t=step)
    assert np.allclose(model.coefficients(), library(name, states, 3)[1], rtol=0.05, atol=0)


def test_exact_derivatives_keep_a_tiny_term_and_many_plain_terms_are_all_kept():
    pytest.importorskip("pysindy")
    from sparsekit.sindy import SparseOptimizer

    rng = np.random.default_rng(0)
    X, truth = rng.standard_normal((400, 14)), np.zeros((3, 14))
    truth[0, :2], truth[1, :8] = [1, 1e-5], 1
    slopes = X @ truth.T + [0, 2, 0] * rng.standard_normal((400, 1))
    assert ((SparseOptimizer().fit(X, slopes).coef_ != 0) == (truth != 0)).all()


@pytest.mark.parametrize("known", [{}, {"noise_model": "gaussian"}])
def test_a_note_points_to_the_knee(known):
    states, step = trajectory("Lorenz", 5000)
    terms, truth = library("Lorenz", states, 3)
    slopes = np.gradient(states[:, 1], step, edge_order=2)
    result = sk.solve(sk.Problem(terms, slopes, **known))
    assert len(result.support) > 5
    assert any(note.endswith("use k=3.") for note in result.notes)
    assert not any("use k=" in note for note in sk.solve(sk.Problem(terms, terms @ truth[1])).notes)
