"""A DataFrame with text gives in Python what its CSV gives the command."""

import numpy as np
import pandas as pd
import pytest

import sparsekit as sk


@pytest.fixture
def frame(arrays):
    X, y = arrays
    table = pd.DataFrame(X, columns=list("abcdefgh"))
    table.insert(0, "name", [f"plot {j}" for j in range(30)])
    table.insert(3, "site", ["east", "north", "west"] * 10)
    table["y"] = y + 5 + 4 * (table.site == "west")
    table.loc[2, "y"] = table.loc[5, "a"] = table.loc[9, "site"] = np.nan
    return table


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_python_and_the_command_agree(frame, solved, caplog, dtype):
    weights = np.linspace(1, 2, 30)
    X = frame.drop(columns="y").astype({"site": dtype})
    problem = sk.Problem(X, frame.y, intercept=True, weights=weights)
    assert "left out 2 rows with a missing value" in caplog.text
    assert problem.rows.tolist() == frame.dropna().index.tolist()
    result = sk.solve(problem, "omp")
    frame.assign(w=weights).to_csv("t.csv", index=False)
    answer = solved("t.csv", "--target", "y", "--weights", "w")
    assert result.names == answer["names"] == ["b", "sitewest", "e"]
    assert result.support.tolist() == answer["support"]
    assert result.values == pytest.approx(answer["coef"])
    new = frame.loc[[8, 0], ["e", "site", "b"]]
    assert result.predict(new) == pytest.approx(frame.y[[8, 0]], abs=0.05)


def test_a_frame_can_be_prepared_and_diagnosed(frame):
    with pytest.raises(sk.InvalidProblem, match="dropna"):
        sk.prepare(frame)
    X, y = frame.dropna().drop(columns="y"), frame.dropna().y
    result = sk.solve(sk.Problem(sk.prepare(X), y, intercept=True), "omp")
    assert result.predict(X) == pytest.approx(y, abs=0.05)
    assert sk.diagnose(X).rank == 10


def test_a_factor_is_kept_or_grouped_whole(frame):
    X = frame.drop(columns="y")
    problem = sk.Problem(X, frame.y, keep="site", groups=X.columns)
    assert [problem.names[j] for j in problem.keep] == ["sitenorth", "sitewest"]
    assert problem.groups.tolist() == [0, 1, 2, 2, 3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Categorical])
def test_a_target_of_two_words(arrays, form):
    X, y = arrays
    problem = sk.Problem(X, form(np.where(y > 0, "yes", "no").tolist()))
    assert (problem.target_levels, problem.y.tolist()) == (("no", "yes"), (y > 0).tolist())


def test_errors_name_the_cell_and_no_option(frame):
    X = frame.drop(columns="y").astype({"c": object})
    X.loc[7, "c"] = "high"
    with pytest.raises(sk.InvalidProblem, match=r"row 7, column 'c': 'high' is not a number\.$"):
        sk.Problem(X, frame.y)
    with pytest.raises(sk.InvalidProblem, match=r"Fill in the gaps, or drop those columns\.$"):
        sk.Problem(X.assign(c=[1, 2, *[np.nan] * 28]), frame.y)
    with pytest.raises(sk.InvalidProblem, match="different order"):
        sk.Problem(X, frame.y[::-1])
