"""The model's options in `sparsekit solve`, and how the command words what was found."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss


def test_outliers_are_named_as_the_file_numbers_them(arrays, solved):
    frame = pd.DataFrame(arrays[0]).add_prefix("v").assign(y=arrays[1])
    frame.index = [f"plot {j}" for j in range(30)]
    frame.iloc[1, 0] = np.nan
    frame.iloc[[4, 17], -1] += [6, -5]
    frame.to_csv("t.csv")
    answer = solved("t.csv", "--target", "y", "--noise-model", "robust", "--out", "a.npz")
    assert (answer["family"], answer["noise_model"]) == ("gaussian", "robust")
    assert answer["outliers"] == np.load("a.npz")["outliers"].tolist() == [4, 17]
    assert "Outliers: row 6 (plot 4), row 19 (plot 17)" in answer["err"]


def test_an_intercept_is_learned_and_advice_names_options(arrays, solved, refused):
    np.savez("d.npz", X=arrays[0], y=arrays[1] + 5, C=np.eye(30))
    answer = solved("d.npz", "--solver", "auto")
    assert answer["intercept_fitted"]
    assert "--no-intercept leaves it out" in answer["err"]
    assert not solved("d.npz", "--solver", "auto", "--no-intercept")["intercept_fitted"]
    said = refused("d.npz", "--noise-cov", "C", "--noise-model", "robust")
    assert "Give --noise-cov or --noise-model robust, not both" in said


def test_a_status_is_explained_once(arrays, solved):
    np.savez("d.npz", X=arrays[0], y=arrays[1])
    said = solved("d.npz", "-k", 2, "--amplitudes", "ternary", "--solver", "auto")["err"]
    assert said.count("fit far better without") == 1
    assert "Try --amplitudes any." in said
    said = solved("d.npz", "-k", 1, "--max-residual", 0.1)["err"]
    assert said.count("No support was found") == 1
    said = solved("d.npz", "-k", 4, "--solver", "auto:effort=1e-9")["err"]
    assert "Raise --solver auto:effort=N." in said


def test_a_generated_problem_keeps_its_model(cli, solved):
    assert cli("generate", "--out", "g.npz", "-k", 3, "--hide", "k,noise").code == 0
    held = dict(np.load("g.npz"))
    np.savez("h.npz", **held | {"amplitudes": "any", "y": held["y"] + 9})
    assert not solved("h.npz", "--solver", "auto")["intercept_fitted"]
    del held["intercept"], held["noise_model"]  # As the first release wrote it.
    np.savez("old.npz", **held)
    assert solved("old.npz", "--solver", "auto")["support"] == held["true_support"].tolist()


@pytest.mark.parametrize("levels", [("no", "yes"), (1, 2)])
def test_a_target_of_two_values_is_predicted_as_a_probability(solved, cli, levels):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((300, 4)), columns=list("abcd"))
    is_one = rng.random(300) < expit(2 * frame.b - 0.5)
    frame.assign(y=np.where(is_one, levels[1], levels[0])).to_csv("t.csv", index=False)
    answer = solved("t.csv", "--target", "y", "--solver", "auto", "--folds", 3, "--out", "f.json")
    assert (answer["family"], answer["names"]) == ("binomial", ["b"])
    assert f"the probability of {levels[1]}" in answer["err"]
    peer = LogisticRegression(C=1e9).fit(frame[["b"]], is_one)
    chances = json.loads(cli("predict", "f.json", "t.csv", "--format", "json").out)
    assert chances == pytest.approx(peer.predict_proba(frame[["b"]])[:, 1], abs=0.02)
    assert answer["cv"]["accuracy"] == pytest.approx(peer.score(frame[["b"]], is_one), abs=0.03)
    assert answer["cv"]["deviance"] == pytest.approx(2 * log_loss(is_one, chances), rel=0.05)


@pytest.mark.parametrize("options", [["--target", "y"], ["--target", "y,z", "--each"]])
def test_counts_are_predicted_as_their_mean(solved, cli, options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((300, 4)), columns=list("abcd"))
    means = np.exp(3 + 0.5 * frame[["c", "a"]].to_numpy())
    frame[["y", "z"]] = rng.poisson(means)
    frame.to_csv("t.csv", index=False)
    answer = solved("t.csv", *options, "--family", "poisson", "--out", "f.json")
    assert "Noise level" not in answer["err"]
    expected = np.reshape(
        json.loads(cli("predict", "f.json", "t.csv", "--format", "json").out), (300, -1)
    )
    np.testing.assert_allclose(expected, means[:, : expected.shape[1]], rtol=0.1)


def test_intervals_of_certain_columns_are_those_of_least_squares(arrays, cli):
    X, y = arrays
    np.savez("d.npz", X=X, y=y)
    files = "--out", "a.csv", "--plot", "p.svg"
    done = cli("solve", "d.npz", "--solver", "omp", "--keep", "x1", "--uncertainty", *files)
    coef, rss = np.linalg.lstsq(X[:, [1, 4]], y)[:2]
    half = 2.05 * np.sqrt(rss / 28 * np.linalg.inv(X[:, [1, 4]].T @ X[:, [1, 4]]).diagonal())
    saved = pd.read_csv("a.csv")
    assert (saved.high - coef).tolist() == pytest.approx(half, rel=0.25)
    assert (coef - saved.low).tolist() == pytest.approx(half, rel=0.25)
    assert f"{saved.low[0]:.4g} to {saved.high[0]:.4g}" in done.out
    assert "not chosen" not in done.out
    assert "95% interval" in Path("p.svg").read_text()
