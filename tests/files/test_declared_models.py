"""The model's options in `sparsekit solve`, and how the command words what was found."""

import numpy as np
import pandas as pd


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


def test_a_generated_problem_keeps_its_model(cli, solved):
    assert cli("generate", "--out", "g.npz", "-k", 3, "--hide", "k,noise").code == 0
    held = dict(np.load("g.npz"))
    np.savez("h.npz", **held | {"amplitudes": "any", "y": held["y"] + 9})
    assert not solved("h.npz", "--solver", "auto")["intercept_fitted"]
    del held["intercept"], held["noise_model"]  # As the first release wrote it.
    np.savez("old.npz", **held)
    assert solved("old.npz", "--solver", "auto")["support"] == held["true_support"].tolist()
