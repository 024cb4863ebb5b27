"""What the rows and columns of a table stand for: totals, units, levels, gaps and labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sparsekit as sk
from sparsekit.io.dataset.load import load_dataset
from sparsekit.io.dataset.request import Request


@pytest.fixture
def frame():
    values = np.random.default_rng(3).uniform(5, 95, (36, 4)).round(1)
    return pd.DataFrame(values, columns=["a", "b", "c", "y"])


def load(frame, **options):
    frame.to_csv("t.csv", index=False)
    return load_dataset(Request(file="t.csv", **options))


def stacked(*parts):
    return pd.concat([part.to_frame().T if part.ndim == 1 else part for part in parts])


SUMMARIES = {
    "sums": lambda f: stacked(f, f.sum().round(1)),
    "sums first": lambda f: stacked(f.sum().round(1), f),
    "means and deviations": lambda f: stacked(f, f.mean().round(2), f.std().round(2)),
    "describe": lambda f: stacked(f, f.describe()),
    "subtotals": lambda f: stacked(f[:20], f[:20].sum(), f[20:], f[20:].sum(), f.sum()).round(1),
}


@pytest.mark.parametrize("kind", SUMMARIES)
def test_unlabelled_summaries_are_not_data(frame, kind, caplog):
    data = load(SUMMARIES[kind](frame))
    np.testing.assert_array_equal(np.c_[data.X, data.y], frame)
    assert "--all-rows" in caplog.text


def test_ordinary_rows_are_never_taken_for_summaries():
    rng = np.random.default_rng(0)
    for turn in range(60):
        shape = rng.integers(6, 40), rng.integers(2, 6)
        values = [rng.poisson(3, shape), rng.lognormal(2, 2, shape).round(1)][turn % 2]
        assert len(load(pd.DataFrame(values).add_prefix("v"), target=["v0"]).y) == shape[0]


def test_years_are_names(frame):
    data = load((40 * frame).astype(int).set_axis(range(2020, 2024), axis=1), target=["-1"])
    assert (data.known["names"], len(data.y)) == (["2020", "2021", "2022"], 36)


@pytest.mark.parametrize(
    ("levels", "declared"),
    [
        (["2.1", "2.10", "2.9"], True),
        (["007", "07", "7"], True),
        (["APAC", "EU", "NA"], True),
        (["1. Poor", "2. Fair", "3. Good"], False),
        (["1st", "2nd", "3rd"], False),
        (["0", "1", "2+"], False),
    ],
)
def test_levels_stay_as_they_are_spelt(frame, levels, declared):
    data = load(frame.assign(f=levels * 12), factor=["f"] * declared)
    assert data.known["names"][3:] == [f"f{level}" for level in levels[1:]]
    np.testing.assert_array_equal(data.X[:, 3:], np.tile([[0, 0], [1, 0], [0, 1]], (12, 1)))


@pytest.mark.parametrize("form", ["{} m²", "{}kg", "{}%", "EUR {}", "₹{}", "{} km/h"])
def test_a_column_in_one_unit_holds_numbers(frame, form):
    np.testing.assert_array_equal(load(frame.assign(a=frame.a.map(form.format))).X[:, 0], frame.a)


def test_identifiers_that_sometimes_repeat_are_labels(frame):
    assert load(frame.assign(ID=[*range(500, 530), *range(500, 506)])).known["names"] == list("abc")


def test_rows_with_a_gap_are_left_out_and_counted(frame, caplog):
    frame["site"] = ["gone", *["east", "west"] * 17, None]
    frame.loc[[0, 4], "b"] = np.nan
    data, complete = load(frame), frame.dropna()
    assert "left out 3 rows with a missing value, in b (2), site (1)" in caplog.text
    np.testing.assert_array_equal(data.X, np.c_[complete[list("abc")], complete.site == "west"])
    assert data.rows.numbers.tolist() == (complete.index + 2).tolist()


def test_losing_most_rows_blames_the_columns(frame):
    frame.loc[:25, "b"] = frame.loc[30:31, "c"] = np.nan
    with pytest.raises(sk.InvalidProblem, match=r"b \(26\), c \(2\).* --exclude b\."):
        load(frame)


def test_one_run_reports_every_problem(frame):
    frame = frame.astype(object)
    frame.loc[2, "a"], frame.loc[5, "c"], frame.loc[9, "y"] = "high", "inf", "lost"
    with pytest.raises(sk.InvalidProblem, match="4 problems") as raised:
        load(frame, exclude=["d"])
    for part in ("row 4, column 'a'", "row 7, column 'c'", "row 11, column 'y'", "called 'd'"):
        assert part in str(raised.value)


@pytest.mark.parametrize(("zero", "one"), [("no", "yes"), ("control", "case"), ("cat", "dog")])
def test_a_target_of_two_words_says_which_is_one(frame, zero, one, caplog):
    data = load(frame.assign(y=np.where(frame.y > 50, one, zero)))
    np.testing.assert_array_equal(data.y[:, 0], frame.y > 50)
    assert f"{zero} is 0 and {one} is 1" in caplog.text


def test_a_target_of_three_words_is_refused(frame):
    with pytest.raises(sk.InvalidProblem, match="3 values: blue, green, red"):
        load(frame.assign(y=["red", "green", "blue"] * 12))


def test_labels_that_disagree_are_never_paired_by_position(frame):
    frame.insert(0, "name", [f"s{j}" for j in range(36)])
    frame[["name", "y"]].assign(name="other " + frame.name).to_csv("y.csv", index=False)
    with pytest.raises(sk.InvalidProblem, match="--by-position"):
        load(frame.drop(columns="y"), y_file="y.csv")
    data = load(frame.drop(columns="y"), y_file="y.csv", by_position=True)
    np.testing.assert_array_equal(data.y[:, 0], frame.y)
    frame[["name", "y"]][:3:-1].to_csv("y.csv", index=False)
    np.testing.assert_array_equal(
        load(frame.drop(columns="y"), y_file="y.csv").y[:, 0], frame.y[4:]
    )


@pytest.mark.parametrize("name", ["t.parquet", "t.dta"])
def test_typed_formats_read_like_their_csv(frame, name):
    frame["site"] = pd.Categorical(["low", "mid", "top"] * 12)
    frame["kind"] = ["u", "v"] * 18
    frame.loc[3, "a"] = np.nan
    if name == "t.dta":
        frame.to_stata(name, write_index=False)
    else:
        frame.to_parquet(name)
    data, expected = load_dataset(Request(file=name)), load(frame)
    assert data.known["names"] == expected.known["names"]
    np.testing.assert_array_equal(np.c_[data.X, data.y], np.c_[expected.X, expected.y])


@pytest.mark.parametrize("ending", ["\n", ",\n"])
def test_a_series_that_pandas_saved_with_its_index_is_one_column(frame, ending):
    Path("y.csv").write_text(frame["y"].to_csv(lineterminator="\n").replace("\n", ending))
    frame["c"].to_csv("w.csv")
    data = load(frame[["a", "b"]], y_file="y.csv", weights="w.csv")
    assert data.target_names == ["y"]
    np.testing.assert_array_equal(np.c_[data.known["weights"], data.y], frame[["c", "y"]])
