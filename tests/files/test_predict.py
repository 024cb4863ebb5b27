"""`solve --keep` and `--cv`, and `sparsekit predict`, against plain least squares."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed

import sparsekit as sk


@pytest.fixture
def frame(arrays):
    X, y = arrays
    site = np.tile(["1.1", "1.10", "1.2"], 10)
    table = pd.DataFrame(X, columns=list("abcdefgh")).assign(site=site)
    table["y"] = y + 5 + 4 * (site == "1.10")
    table.to_csv("t.csv", index=False)
    return table


@pytest.fixture
def predicted(cli):
    def run(*arguments):
        done = cli("predict", "fit.json", *arguments, "--format", "json")
        assert done.code == 0, done.err
        return np.array(json.loads(done.out), float)

    return run


def fit(solved, *arguments):
    return solved(*arguments, "--out", "fit.json", "--force")


def least_squares(frame, columns):
    A = frame[columns].assign(level=frame.site == "1.10", one=1).to_numpy(float)
    coef = np.linalg.lstsq(A, frame.y)[0]
    return coef, A @ coef


def test_columns_are_found_by_name_and_factors_coded_as_before(frame, solved, predicted):
    fit(solved, "t.csv", "--target", "y", "--factor", "site", "-k", 3)
    expected = least_squares(frame, ["b", "e"])[1]
    assert predicted("t.csv") == pytest.approx(expected)
    for rows in ([1], [7, 2, 5]):  # Some levels, and the columns that the fit lacks, are absent.
        frame.loc[rows, ["site", "e", "b"]].assign(new="x").to_csv("n.csv", sep=";", index=False)
        assert predicted("n.csv") == pytest.approx(expected[rows])


def test_all_that_a_table_lacks_is_named_at_once(frame, solved, cli):
    fit(solved, "t.csv", "--target", "y", "--factor", "site", "-k", 3)
    frame.drop(columns="e").replace("1.1", "west").to_csv("n.csv", index=False)
    done = cli("predict", "fit.json", "n.csv")
    assert (done.code, done.out) == (2, "")
    assert "no column called 'e'" in done.err
    assert "unseen level 'west'" in done.err


def test_a_fit_with_no_column_predicts_the_mean(frame, solved, predicted):
    fit(solved, "t.csv", "--target", "y", "-k", 0)
    assert predicted("t.csv") == pytest.approx(np.full(30, frame.y.mean()))


def test_a_row_with_a_gap_keeps_its_place(frame, solved, predicted, cli):
    fit(solved, "t.csv", "--target", "y", "--factor", "site", "-k", 3)
    frame.loc[4, "b"] = frame.loc[6, "a"] = np.nan
    frame.to_csv("n.csv", index=False)
    assert np.flatnonzero(np.isnan(predicted("n.csv"))).tolist() == [4]
    assert (
        "no prediction for 1 row (6)" in cli("predict", "fit.json", "n.csv", "--out", "p.csv").err
    )
    np.testing.assert_allclose(pd.read_csv("p.csv").prediction, predicted("n.csv"))


def test_kept_columns_are_shown_saved_and_applied(frame, solved, predicted, cli):
    options = (
        "t.csv",
        "--target",
        "y",
        "--factor",
        "site",
        "--features",
        "b,c,e,site",
        "--keep",
        "a",
    )
    answer, (coef, expected) = fit(solved, *options, "-k", 3), least_squares(frame, list("abe"))
    assert (answer["kept_names"], answer["names"]) == (["a"], ["b", "e", "site1.10"])
    assert [*answer["kept_coef"], *answer["coef"], answer["intercept"]] == pytest.approx(coef)
    assert predicted("t.csv") == pytest.approx(expected)
    assert f"{coef[0]:.7g}   yes" in cli("solve", *options, "-k", 3, "--solver", "omp").out
    assert solved(*options[:5], "--keep", "site")["kept_names"] == ["site1.10", "site1.2"]


@pytest.mark.parametrize("options", [["--each"], ["--solver", "somp"]])
def test_several_targets(frame, solved, predicted, options):
    frame.drop(columns="site").assign(y=frame.a + 1, z=frame.c - frame.h).to_csv("t.csv")
    fit(solved, "t.csv", "--target", "y,z", "--keep", "h", *options)
    np.testing.assert_allclose(predicted("t.csv"), np.c_[frame.a + 1, frame.c - frame.h])


@pytest.mark.parametrize("name", ["d.npy", "d.csv"])
def test_columns_without_names_go_by_position(arrays, solved, predicted, cli, name):
    def save(values):
        np.save(name, values) if name == "d.npy" else np.savetxt(name, values, delimiter=",")

    X, y = arrays
    save(np.c_[y, X])
    fit(solved, name, "--target", 0)
    assert predicted(name) == pytest.approx(y, abs=0.05)
    save(X)
    assert predicted(name) == pytest.approx(y, abs=0.05)
    save(X[:, 1:])
    assert "has 7 columns, but the fit was made from 9" in cli("predict", "fit.json", name).err


def test_genotypes_count_the_allele_of_the_fit(solved, predicted):
    counts = np.random.default_rng(0).binomial(2, 0.4, (40, 3)).astype(np.int8)
    trait = 3.0 * counts[:, 1] + 0.5
    about = {"sid": list("uvw"), "allele_1": list("AAA"), "allele_2": list("GGG"), "pheno": trait}
    to_bed("g.bed", counts, about)
    to_bed("n.bed", 2 - counts, about | {"allele_1": list("GGG"), "allele_2": list("AAA")})
    fit(solved, "g.bed")
    assert predicted("n.bed") == pytest.approx(trait)


def test_one_of_several_solvers_must_be_named(frame, cli, predicted):
    cli(
        *[
            "solve",
            "t.csv",
            "--target",
            "y",
            "--factor",
            "site",
            "-k",
            "3",
            "--solver",
            "omp,ols",
            "--out",
            "fit.json",
        ]
    )
    assert "omp, ols. Choose one with --solver" in cli("predict", "fit.json", "t.csv").err
    assert predicted("t.csv", "--solver", "ols") == pytest.approx(frame.y, abs=0.05)


OLD = {"support": [1, 9], "names": ["b", "kindv"], "coef": [2.0, 4.0], "intercept": 5.0}
OLD |= {"solver": "auto", "status": "converged", "index_base": 0, "targets": ["y"]}


def test_an_answer_of_the_first_release(frame, predicted, cli):
    Path("fit.json").write_text(json.dumps(OLD))
    frame.assign(kind=["u", "v"] * 15).to_csv("n.csv", index=False)
    assert predicted("n.csv") == pytest.approx(2 * frame.b + np.tile([5, 9], 15))
    assert "saved no factors" in cli("predict", "fit.json", "t.csv").err


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (OLD | {"format_version": 2}, "Upgrade sparsekit"),
        (OLD | {"targets": ["the covariance"]}, "fitted to a covariance"),
        (OLD | {"coef": [None, 1]}, "is not a fit"),
        ({"solver": "omp"}, "it has no 'targets'"),
        ([1, 2], "is not a fit"),
    ],
)
def test_what_cannot_be_applied_says_why(frame, cli, saved, message):
    Path("fit.json").write_text(json.dumps(saved))
    done = cli("predict", "fit.json", "t.csv")
    assert done.code == 2
    assert message in done.err


def test_leaving_one_out_gives_the_press_statistic(arrays, solved):
    X, y = arrays
    np.savez("d.npz", X=X, y=y)
    hat = X[:, [1, 4]] @ np.linalg.pinv(X[:, [1, 4]])
    deleted = (y - hat @ y) / (1 - hat.diagonal())
    held_out = solved("d.npz", "-k", 2, "--folds", 99)["cv"]
    assert held_out["rmse"] == pytest.approx(np.sqrt(np.mean(deleted**2)))
    assert (held_out["folds"], held_out["chosen_in"]) == (30, [30, 30])


def test_choosing_in_each_fold_keeps_noise_from_looking_predictable():
    rng = np.random.default_rng(0)
    problem = sk.Problem(rng.standard_normal((50, 2000)), rng.standard_normal(50), k=5)
    assert sk.solve(problem, "omp").explained > 0.6
    assert sk.cross_validate(problem, "omp").r2 < 0
