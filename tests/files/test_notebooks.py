"""Results as text, HTML, DataFrames and figures, and the scikit-learn estimator."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, OrthogonalMatchingPursuit
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import sparsekit as sk
from sparsekit.plotting.result import plot_batch, plot_results
from sparsekit.sklearn import SparseRegressor


@pytest.fixture
def named(arrays):
    return pd.DataFrame(arrays[0], columns=["a", "<b>", *"cdefgh"]), arrays[1]


def test_a_result_as_text_html_and_frame(named):
    result = sk.solve(sk.Problem(*named, k=2), "omp")
    frame = result.to_pandas()
    assert frame.index.tolist() == [1, 4]
    assert frame["name"].tolist() == ["<b>", "e"]
    assert frame["coef"].tolist() == pytest.approx([2, -3], abs=0.01)
    assert repr(result).splitlines()[2].split() == ["1", "<b>", f"{result.coef[1]:.7g}"]
    assert "<td>&lt;b&gt;</td>" in result._repr_html_()


def test_a_batch_as_text_html_frame_and_figure(named):
    X, y = named
    batch = sk.solve_each(sk.Problem(X, np.column_stack([y, 0 * y, X["e"]]), k=2), "omp")
    rows = batch.to_pandas()[["vector", "name"]].to_numpy().tolist()
    assert rows == [[0, "<b>"], [0, "e"], [2, "e"]]
    assert repr(batch).splitlines()[2].split() == ["4", "e", "2"]
    assert "<td>&lt;b&gt;</td>" in batch._repr_html_()
    drawn = plot_batch(batch).axes[0].images[0].get_array()
    np.testing.assert_allclose(drawn, [[2, 0, 0], [3, 0, 1]], atol=0.01)


def test_the_figure_shows_coefficients_and_likely_columns(named):
    result = sk.solve(sk.Problem(*named, k=2), "omp")
    coefs, chances = plot_results([result], np.array([0, 1, 0, 0, 0.6, 0, 0.4, 0.01])).axes
    assert [label.get_text() for label in coefs.get_yticklabels()] == ["<b>", "e", "g"]
    assert [bar.get_width() for bar in coefs.patches] == pytest.approx([2, -3, 0], abs=0.01)
    assert [bar.get_width() for bar in chances.patches] == [1, 0.6, 0.4]


def test_many_doubts_are_summed_up():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((200, 900)), rng.random(200)
    result = sk.solve(sk.Problem(X, y, k=30, intercept=False), "omp")
    assert len(result.substitutes) > 5
    (note,) = result.notes
    assert note.startswith(f"The support is unstable: {len(result.substitutes)} of its 30 columns")
    assert len(note) < 250
    assert "10 more" in repr(result)


@parametrize_with_checks([SparseRegressor(), SparseRegressor("omp", k=1, each=True)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_the_estimator_matches_scikit_learns_omp(arrays):
    X, y = arrays
    X = X / X.std(axis=0) + 3
    ours = SparseRegressor("omp", k=3).fit(X, y)
    theirs = OrthogonalMatchingPursuit(n_nonzero_coefs=3).fit(X, y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-10)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))


def test_it_selects_by_name_in_a_pipeline_and_a_grid_search(named):
    pipeline = make_pipeline(SparseRegressor(), LinearRegression()).set_output(transform="pandas")
    grid = {"sparseregressor__k": [1, 2], "sparseregressor__solver": ["omp", "ols"]}
    best = GridSearchCV(pipeline, grid, cv=3).fit(*named).best_estimator_
    assert best[-1].feature_names_in_.tolist() == best[0].result_.names == ["<b>", "e"]


def test_copies_from_resampling_do_not_confirm_noise():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((15, 60)), rng.standard_normal(15)
    assert not SparseRegressor("omp").fit(X.repeat(4, axis=0), y.repeat(4)).support_.any()


def test_several_targets_need_a_joint_solver_or_each(arrays):
    X, y = arrays
    with pytest.raises(sk.IncompatibleSolver, match="Solvers that can"):
        SparseRegressor("rls", k=2).fit(X, np.column_stack([y, X[:, 0]]))
    model = SparseRegressor("omp", k=2, each=True).fit(X, np.column_stack([y, X[:, 0]]))
    assert model.get_support(indices=True).tolist() == [0, 1, 4]
