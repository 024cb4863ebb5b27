"""Problems from z-scores and a correlation matrix."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import sparsekit as sk

N, D, TRUE = 5000, 120, [20, 85]


def people(count, rng):
    """Genotypes whose neighbours are correlated at about 0.9."""
    return (lfilter([0.2], [1, -0.98], rng.standard_normal((2, count, D + 99)))[..., 99:] > 0).sum(
        0
    )


def study(seed, effect=0.25):
    rng = np.random.default_rng(seed)
    X = people(N, rng)
    y = X[:, TRUE] @ [effect, -effect] + rng.standard_normal(N)
    r = np.corrcoef(X.T, y)[-1, :-1]
    return X, y, r * np.sqrt((N - 2) / (1 - r**2)), rng


def test_an_exact_r_gives_the_answer_of_the_rows():
    X, y, z, _ = study(0)
    rows = sk.solve(sk.Problem(X / X.std(axis=0), y / y.std(), intercept=True))
    result = sk.solve(sk.Problem.from_summary(z, np.corrcoef(X.T), N))
    assert result.support.tolist() == rows.support.tolist() == TRUE
    np.testing.assert_allclose(result.coef, rows.coef, rtol=1e-3)
    assert result.explained == pytest.approx(rows.explained, rel=1e-3)
    assert not result.remarks


@pytest.mark.parametrize("kind", ["rounded", "borrowed", "singular"])
def test_an_inexact_r_adds_no_false_signals(kind):
    n_right = 0
    for seed in range(8):
        X, _, z, rng = study(seed)
        R = np.corrcoef(X.T).round(2)
        if kind != "rounded":
            R = np.corrcoef(people(500 if kind == "borrowed" else 100, rng).T)
        support = sk.solve(sk.Problem.from_summary(z, R, N), "auto:effort=0.05").support
        n_right += len(support) == 2 and abs(support - TRUE).max() <= 2
    assert n_right >= 7


def test_a_flipped_allele_is_named_and_is_no_signal():
    X, _, z, _ = study(1)
    z[23] *= -1
    labelled = pd.Series(z, [f"rs{j}" for j in range(D)])
    problem = sk.Problem.from_summary(labelled, np.corrcoef(X.T), N)
    result, found = sk.solve(problem.replace(k=2)), sk.uncertainty(problem, effort=0.05)
    assert result.names == ["rs20", "rs85"]
    assert [each.tolist() for each in found.credible_sets] in ([[20], [85]], [[85], [20]])
    for notes in result.notes, found.notes:
        assert any("flipped" in note and "rs23" in note for note in notes)


def test_no_effect_and_unrelated_columns():
    X, _, z, _ = study(2, effect=0)
    assert not len(sk.solve(sk.Problem.from_summary(z, np.corrcoef(X.T), N)).support)
    lone = sk.solve(sk.Problem.from_summary([0.3, 9, -1, 0.5], np.eye(4), 1000))
    assert (lone.support.tolist(), list(lone.remarks)) == ([1], [])


@pytest.mark.parametrize(
    ("z", "R", "words"),
    [
        ([1, 2], np.eye(3), r"must be \(d,\) and \(d, d\)"),
        ([1, np.nan], np.eye(2), r"z\[1\] is nan"),
        ([1, 2], 50 * np.eye(2), "use from_gram"),
        ([1, 2], [[1, 0.5], [0, 1]], "one triangle"),
        (pd.Series([1, 2], ["b", "a"]), pd.DataFrame(np.eye(2), columns=["a", "b"]), "same order"),
    ],
)
def test_bad_summaries_are_refused(z, R, words):
    with pytest.raises(sk.InvalidProblem, match=words):
        sk.Problem.from_summary(z, R, 100)


def test_a_z_score_near_zero_is_not_called_flipped():
    X, _, z, _ = study(1)
    j = np.abs(np.abs(z) - 0.6).argmin()
    X, z = np.column_stack([X, X[:, j], X[:, j]]), np.append(z, [z[j], -z[j]])
    (note,) = sk.Problem.from_summary(z, np.corrcoef(X.T), N).remarks
    assert f"contradict the z-score at x{D + 1}" in note
