"""`sparsekit solve`: the model's options against independent fits, and what is shown and saved."""

import csv
import io
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sparsekit as sk
from sparsekit.cli import activity
from sparsekit.io.dataset.formula import evaluate
from sparsekit.io.output import atomic_write, to_json


@pytest.fixture
def frame(arrays):
    X, y = arrays
    table = pd.DataFrame(X, columns=list("abcdefgh")).assign(out=y + 5)
    table.to_csv("t.csv", index=False)
    return table


def least_squares(A, y, whitener=None):
    whitener = np.eye(len(y)) if whitener is None else whitener
    return np.linalg.lstsq(whitener @ A, whitener @ y)[0]


def test_the_answer_states_everything_that_was_decided(cli, frame):
    out = cli("solve", "t.csv", "--target", "out", "--solver", "omp").out
    b, e, offset = least_squares(frame[["b", "e"]].assign(one=1).to_numpy(), frame["out"])
    rows = [line.split() for line in out.splitlines()[1:3]]
    assert rows == [["1", "b", f"{b:.7g}"], ["4", "e", f"{e:.7g}"]]
    for fact in ("0-based", "Solver: omp", "k: 2, chosen by", f"Intercept: {offset:.7g}"):
        assert fact in out
    assert "explains 100.0% of the variance" in out
    assert ", estimated" in out


def test_the_intercept_follows_target_and_is_always_stated(solved, frame, arrays):
    np.savez("d.npz", X=arrays[0], y=arrays[1] + 5)
    assert solved("t.csv", "--target", "out")["intercept"] == pytest.approx(5, abs=0.01)
    assert solved("d.npz", "--intercept")["intercept"] == pytest.approx(5, abs=0.01)
    for answer in (solved("d.npz"), solved("t.csv", "--target", "out", "--no-intercept")):
        assert answer["intercept"] == 0
        assert "Intercept: none" in answer["err"]


@pytest.mark.parametrize("weights", ["trust", "w.npy", "w.csv", "1/(y^2+0.05)", "sqrt(trust**2)"])
def test_weights_from_a_column_a_file_or_a_formula(solved, frame, weights):
    w = 1 / (frame["out"].to_numpy() ** 2 + 0.05)
    frame.loc[3, "out"] = np.nan  # The weights must lose that row too.
    frame.assign(trust=w).to_csv("t.csv", index=False)
    np.save("w.npy", w)
    np.savetxt("w.csv", w)
    answer = solved("t.csv", "--target", "out", "-k", 2, "--weights", weights)
    kept = frame.dropna()
    A = kept[["b", "e"]].assign(one=1).to_numpy()
    expected = least_squares(A, kept["out"].to_numpy(), np.diag(np.delete(w, 3) ** 0.5))
    assert [*answer["coef"], answer["intercept"]] == pytest.approx(expected, rel=1e-9)
    assert f"{8 if 'trust' in weights else 9} columns" in answer["err"]


def test_a_formula_is_arithmetic_and_nothing_else():
    y = np.array([0, 3, 200], np.uint8)
    values = evaluate("where(y > 0, 2^-1 * (max(y) - y*2), -1)", lambda _: y)
    assert values.tolist() == [-1, 97, -100]
    assert evaluate("9^9^9^9", lambda _: y) == np.inf
    for formula in ("__import__('os')", "y.real", "y[0]", "'a'", "open(y)", "1 +", "-" * 999 + "1"):
        with pytest.raises(sk.InvalidOption):
            evaluate(formula, lambda _: y)


def test_a_transform_applies_to_y(solved, frame):
    frame.assign(out=np.exp(frame["out"])).to_csv("t.csv", index=False)
    answer = solved("t.csv", "--target", "out", "--transform", "log(y)")
    assert answer["coef"] == pytest.approx([2, -3], abs=0.01)


def test_a_noise_covariance_gives_generalised_least_squares(solved, arrays):
    X, y = arrays
    covariance = 0.8 ** np.abs(np.subtract.outer(range(30), range(30)))
    np.savez("d.npz", X=X, y=y, C=covariance)
    answer = solved("d.npz", "-k", 2, "--noise-cov", "C", "--noise", 0.02)
    whitener = np.linalg.inv(np.linalg.cholesky(covariance))
    assert answer["coef"] == pytest.approx(least_squares(X[:, [1, 4]], y, whitener), rel=1e-9)
    assert answer["noise_std"] == 0.02


@pytest.mark.parametrize(
    "text", ["u\nu\nv\nv\nw\nw\nz\nz\n", "group\n1\n1\n2\n2\n3\n3\n4\n4\n", "u,u,v,v,w,w,z,z\n"]
)
def test_groups_from_a_file(solved, frame, text):
    Path("g.csv").write_text(text)
    assert solved("t.csv", "--target", "out", "-k", 2, "--groups", "g.csv")["names"] == list("abef")


def test_groups_by_name_and_by_factor(solved, frame):
    answer = solved("t.csv", "--target", "out", "-k", 2, "--group", "a,b", "--group", "e,h")
    assert (answer["names"], answer["group"]) == (list("abeh"), ["a,b", "a,b", "e,h", "e,h"])
    site = np.tile(["x", "y", "z"], 10)
    frame.assign(site=site, out=frame["out"] + 9 * (site == "z")).to_csv("t.csv", index=False)
    for options in (["--groups", "factors"], ["--group", "site"]):
        answer = solved("t.csv", "--target", "out", "-k", 3, *options)
        assert answer["names"] == ["b", "e", "sitey", "sitez"]


def test_names_from_a_file(solved, arrays):
    np.savez("d.npz", X=arrays[0], y=arrays[1])
    Path("names.txt").write_text("".join(f"gene {j}\n" for j in range(8)))
    assert solved("d.npz", "--names", "names.txt")["names"] == ["gene 1", "gene 4"]


def test_amplitudes(solved, arrays):
    np.savez("d.npz", X=arrays[0], y=arrays[1])
    assert solved("d.npz", "--amplitudes", "-3,2")["coef"] == [2, -3]
    assert min(solved("d.npz", "-k", 2, "--amplitudes", "non-negative")["coef"]) > 0


def test_several_targets_share_a_support_or_each_has_its_own(cli, solved, frame):
    frame.assign(out2=frame["b"] - frame["g"]).to_csv("t.csv", index=False)
    joint = solved("t.csv", "--target", "out*", "-k", 3, "--solver", "auto")
    assert joint["names"] == ["b", "e", "g"]
    np.testing.assert_allclose(joint["coef"], [[2, 1], [-3, 0], [0, -1]], atol=0.01)
    each = solved("t.csv", "--target", "out,out2", "-k", 2, "--each")
    assert (each["targets"], each["names"]) == (["out", "out2"], [["b", "e"], ["b", "g"]])
    text = cli("solve", "t.csv", "--target", "out*", "-k", 2, "--each", "--format", "csv").out
    saved = pd.read_csv(io.StringIO(text))
    assert saved["name"].tolist() == ["b", "e", "(intercept)", "b", "g", "(intercept)"]
    assert saved["coef"].tolist() == pytest.approx([2, -3, 5, 1, -1, 0], abs=0.01)


def test_a_covariance_coordinates_and_bands(solved):
    rng = np.random.default_rng(1)
    grid = np.linspace(-0.9, 0.9, 37)
    X = np.exp(1j * np.pi * np.multiply.outer(np.outer([1, 0.8], range(10)), grid))
    Y = X[:, :, [8, 27]] @ rng.standard_normal((2, 2, 50)) + 0.05 * rng.standard_normal((2, 10, 50))
    np.savez("d.npz", X=X[0], R=Y[0] @ Y[0].conj().T / 50, grid=grid, bands=X, Y=Y)
    common = ("-k", 2, "--solver", "auto", "--coordinates", "grid")
    answer = solved("d.npz", "--covariance", "R", "--snapshots", 50, *common)
    assert answer["support"] == [8, 27]
    assert answer["coef"] == pytest.approx([1, 1], abs=0.3)
    assert np.ravel(answer["coordinates"]) == pytest.approx([-0.5, 0.45])
    answer = solved("d.npz:bands", ":Y", *common, "--out", "a.csv")
    assert answer["support"] == [8, 27]
    assert pd.read_csv("a.csv").shape == (2, 2 + 2 * 2 * 50)


def test_solvers_side_by_side(cli, frame):
    command = ("solve", "t.csv", "--target", "out", "-k", 2, "--solver", "omp,music,ols")
    done = cli(*command)
    assert done.code == 0
    assert "Chosen by every solver: b, e" in done.out
    assert "2 of 2" in done.out
    assert "Skipped: music" in done.err
    records = json.loads(cli(*command, "--format", "json", "--out", "a.npz").out)
    assert [record["solver"] for record in records] == ["omp", "ols"]
    assert np.load("a.npz")["chosen"].nonzero()[1].tolist() == [1, 4, 1, 4]


def test_uncertainty_splits_between_near_copies(cli, solved, frame):
    frame.assign(h=frame["b"] + 1e-5 * frame["h"]).to_csv("t.csv", index=False)
    answer = solved("t.csv", "--target", "out", "--uncertainty", "--plot", "p.svg")
    assert np.array(answer["probabilities"])[[1, 4, 7]] == pytest.approx([0.5, 1, 0.5], abs=0.15)
    assert sorted(map(sorted, answer["credible_sets"])) == [[1, 7], [4]]
    assert "The support is unstable: 1 of its 2 columns" in answer["err"]
    assert "probability" in Path("p.svg").read_text()


def test_every_output_format_holds_the_same_answer(solved, frame):
    for name in ("a.json", "a.csv", "a.npz"):
        answer = solved("t.csv", "--target", "out", "--out", name)
    assert json.loads(Path("a.json").read_text())["coef"] == answer["coef"]
    assert pd.read_csv("a.csv", converters={"coef": float})["coef"].tolist() == [
        *answer["coef"],
        answer["intercept"],
    ]
    saved = np.load("a.npz", allow_pickle=False)
    assert saved["coef"][saved["support"]].tolist() == answer["coef"]
    assert saved["names"].tolist() == ["b", "e"]
    assert to_json([np.nan, np.array([1j])], indent=None) == '[null, [{"real": 0.0, "imag": 1.0}]]'


@pytest.mark.parametrize("options", [[], ["--each"], ["--solver", "omp,ols"]])
def test_an_empty_support_is_shown_saved_and_drawn(cli, frame, options):
    files = ("--out", "a.csv", "--plot", "p.png")
    done = cli("solve", "t.csv", "--target", "out", "-k", 0, *options, *files)
    assert "No column was chosen" in done.out
    assert set(pd.read_csv("a.csv")["name"]) == {"(intercept)"}
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_names_stay_text(cli, frame):
    names = {"a": "=SUM(A1)", "b": "[red]x[/blue]", "c": r"$\nosuch{$", "e": "\x1b[2J:smile:"}
    frame.rename(columns=names).to_csv("t.csv", index=False)
    files = ("--out", "a.csv", "--plot", "p.svg")
    done = cli("solve", "t.csv", "--target", "out", "-k", 8, "--solver", "omp", *files)
    assert done.code == 0
    for name in (*list(names.values())[:3], r"\x1b[2J:smile:"):
        assert name in done.out
    assert "\x1b" not in done.out + done.err + Path("a.csv").read_text()
    assert list(csv.reader(io.StringIO(Path("a.csv").read_text())))[1][1] == "'=SUM(A1)"
    assert "[red]x[/blue]" in Path("p.svg").read_text()


def test_outputs_are_checked_before_the_input_is_read(refused, solved, frame):
    Path("a.json").write_text("precious")
    assert "already exists" in refused("absent.csv", "--out", "a.json")
    assert "no folder" in refused("absent.csv", "--plot", "nowhere/p.png")
    assert "must end in" in refused("absent.csv", "--out", "a.txt")
    assert "is an input" in refused("t.csv", "--target", "out", "--out", "t.csv", "--force")
    assert Path("a.json").read_text() == "precious"
    solved("t.csv", "--target", "out", "--out", "a.json", "--force")
    assert json.loads(Path("a.json").read_text())["names"] == ["b", "e"]


def test_an_interrupted_write_leaves_what_was_there():
    def interrupted():
        with atomic_write("a.json", force=True) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    Path("a.json").write_text("precious")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(each.name, each.read_text()) for each in Path().iterdir()] == [("a.json", "precious")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Say which column"),
        (":a --target out", "Give one of them"),
        ("--target out -k 9", "above the number of columns"),
        ("--target out --solver opm", "Did you mean 'omp'"),
        ("--target out --exclude z", "no column called 'z'"),
        ("--target out --exclude *", "no column of numbers left"),
        ("--target out --weights w.csv", "There is no file"),
        ("--target out --weights 1/(y-y)", "t.csv, row 2: --weights '1/(y-y)' is inf"),
        ("--target out --weights a", "cannot be negative"),
        ("--target out --transform 3", "a value for each row"),
        ("--target out --group a,b --group b,c", "b is in two groups"),
        ("--target out --amplitudes positive", "use one of"),
        ("--target out --each --uncertainty", "--each takes one solver"),
        ("--target out --snapshots 5", "go together"),
        ("--target out --covariance R --snapshots 5", "stands in for y"),
        ("--target out --decimal x", "--decimal takes"),
        ("--target out --encoding nope", "nope"),
        ("--target out --header 99", "nothing in row 99"),
        ("--target out,a --solver rls -k 2", "--each"),
    ],
)
def test_bad_usage_names_its_cause(refused, frame, options, message):
    assert message in refused("t.csv", *options.split())


def test_a_generated_problem_brings_its_own_settings(cli, solved):
    sizes = ("--features", 20, "--measurements", 40, "--sparsity", 3, "--noise", 0.1)
    assert cli("generate", "--out", "g.npz", *sizes).code == 0
    answer = solved("g.npz")
    assert answer["support"] == np.load("g.npz")["true_support"].tolist()
    assert (answer["k_rule"], answer["noise_std"]) == ("given", 0.1)
    assert len(solved("g.npz", "-k", 2)["support"]) == 2


def test_a_long_step_reports_progress_to_a_log(capsys, monkeypatch):
    monkeypatch.setattr(activity, "LOG_SECONDS", 0.01)
    said = ""
    with activity.activity("Solving", 10) as advance:
        advance(4)
        for _ in range(1000):
            time.sleep(0.01)
            if "4 of 10 done" in (said := said + capsys.readouterr().err):
                break
    assert "4 of 10 done" in said


@pytest.mark.parametrize("kept", [(), ("--keep", "x0,x2")])
def test_each_vectors_fit_counts_the_intercept_that_was_found_for_it(cli, arrays, kept):
    X, y = arrays
    np.savez("d.npz", X=X, y=np.c_[y + 50, y])
    noises = []
    for target, columns in ((y + 50, [np.ones(30)]), (y, [])):
        A = np.column_stack([*columns, X[:, [0, 1, 2, 4] if kept else [1, 4]]])
        residual = target - A @ least_squares(A, target)
        noises.append(np.linalg.norm(residual) / (30 - len(A.T)) ** 0.5)
    shown = cli("solve", "d.npz", "--each", *kept).out
    assert "Fit: explains 100.0% of" in shown
    assert f"Noise level: {min(noises):.4g} to {max(noises):.4g}" in shown


def test_a_labelled_covariance_is_paired_with_the_rows_of_x(solved, arrays):
    X, rng = arrays[0], np.random.default_rng(1)
    Y = X[:, [1, 4]] @ rng.standard_normal((2, 100)) + 0.01 * rng.standard_normal((30, 100))
    sensors = [f"s{j}" for j in range(30)]
    pd.DataFrame(X, sensors).to_csv("X.csv")
    pd.DataFrame(Y @ Y.T / 100, sensors, sensors).iloc[::-1, ::-1].to_csv("R.csv")
    found = solved("X.csv", "--covariance=R.csv", "--snapshots=100", "--solver", "music", "-k", 2)
    assert found["support"] == [1, 4]
    assert found["explained"] > 0.99


def test_labelled_coordinates_go_to_the_columns_of_those_names(solved, frame):
    pd.Series(10.0 * np.arange(8), list("abcdefgh"), name="place")[::-1].to_csv("places.csv")
    found = solved("t.csv", "--target", "out", "--coordinates", "places.csv", "-k", 2)
    assert (found["names"], np.ravel(found["coordinates"]).tolist()) == (["b", "e"], [10, 40])
