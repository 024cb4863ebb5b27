import json

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.linalg import hadamard, khatri_rao
from scipy.sparse import csc_array
from scipy.sparse.linalg import aslinearoperator

import sparsekit as sk
from sparsekit.analysis import diagnostics


def design(name, n, d):
    return sk.default_registry().designs.create(name).sample(n, d, np.random.default_rng(0))


@pytest.mark.parametrize(
    "name", ["gaussian", "bernoulli", "complex-gaussian", "partial-dct", "ula"]
)
@pytest.mark.parametrize("shape", [(5, 40), (8, 20), (12, 12)])
def test_ranks_and_coherence_equal_their_definitions(name, shape):
    X = design(name, *shape)
    found = sk.diagnose(X * np.logspace(-8, 8, shape[1]))
    unit = X / np.linalg.norm(X, axis=0)
    cosines = np.abs(unit.conj().T @ unit) - np.eye(shape[1])
    assert found.rank == np.linalg.matrix_rank(X)
    assert found.khatri_rao_rank == np.linalg.matrix_rank(khatri_rao(X.conj(), X))
    assert found.coherence == pytest.approx(cosines.max())
    assert cosines[found.closest_pair] == pytest.approx(cosines.max())


@pytest.mark.parametrize("form", [sk.prepare, csc_array, aslinearoperator])
def test_a_design_may_have_any_form(form):
    X = design("gaussian", 4, 7)
    assert sk.diagnose(form(X)).coherence == pytest.approx(sk.diagnose(X).coherence)
    assert sk.sign_condition(form(X), 2, "or").holds is sk.sign_condition(X, 2, "or").holds
    assert sk.is_unique_nonnegative(form(X), np.ones(7)).holds is False


def test_names_survive_preparing_and_print_as_text():
    frame = pd.DataFrame([[1, 2], [2, 4]], columns=["a\x1b[2J", "b"])
    found = sk.diagnose(sk.prepare(frame))
    assert found.feature_names == list(frame.columns)
    assert "\x1b" not in repr(found)


def test_the_guarantee_is_the_classical_bound():
    assert sk.diagnose(np.hstack([np.eye(64), hadamard(64)])).guaranteed_k == 4  # k < (1 + 8)/2
    assert sk.diagnose(np.eye(5)).guaranteed_k == 5
    assert sk.diagnose([[1, 1], [0, 0]]).guaranteed_k == 0


def test_duplicate_and_zero_columns_are_named():
    X = design("gaussian", 6, 5)
    X[:, 1], X[:, 4] = 0, -3 * X[:, 2]
    found = sk.diagnose(pd.DataFrame(X, columns=list("abcde")))
    assert (found.zero_columns, found.duplicate_columns, found.rank) == ([1], [[2, 4]], 3)
    assert "Never measured: b." in repr(found)
    assert "(c, e)" in repr(found)


@pytest.mark.parametrize(("X", "rank"), [([[0.0]], 0), ([[2.0]], 1), (np.zeros((3, 4)), 0)])
def test_degenerate_designs(X, rank):
    found = sk.diagnose(X)
    assert (found.rank, found.khatri_rao_rank, found.closest_pair) == (rank, rank, None)
    assert "no pair" in repr(found)


def test_a_design_too_large_to_examine_gives_lower_bounds(monkeypatch):
    X = design("gaussian", 30, 300)
    whole = sk.diagnose(X)
    monkeypatch.setattr(diagnostics, "_BLOCK", 3000)
    assert sk.diagnose(X).closest_pair == whole.closest_pair
    monkeypatch.setattr(diagnostics, "WORK", 1)
    monkeypatch.setattr(diagnostics, "_RANK_WORK", 1e6)
    part = sk.diagnose(X)
    assert (part.coherence_is_exact, part.khatri_rao_rank_is_exact) == (False, False)
    assert part.coherence <= whole.coherence
    assert part.khatri_rao_rank < whole.khatri_rao_rank == 300
    assert repr(part).count("at least") == 2


def test_the_command_reports_conditions_and_witnesses(cli, tmp_path):
    path = tmp_path / "pools.mat"
    savemat(path, {"A": [[1, 0, 0], [0, 1, 1]], "found": [0, 2, 0]})
    arguments = "diagnose", f"{path}:A", "-k", 1, "--x0", ":found"
    facts = json.loads(cli(*arguments, "--format", "json").out)
    assert (facts["rank"], facts["duplicate_columns"]) == (2, [[1, 2]])
    assert facts["condition_or"]["holds"] is False
    assert facts["unique_nonnegative"]["witness"] == pytest.approx([0, 0, 2])
    assert "Witness: x2 = 2." in cli(*arguments).out
    assert cli(*arguments, "--format", "csv").out.startswith("property,value,meaning")


def test_the_command_reads_tables_and_keeps_names_as_text(cli, tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("[red],b,c,y\n1,2,0,5\n2,4,1,3\n3,6,5,1\n")
    run = cli("diagnose", path, "--target", "y")
    assert "3 by 3" in run.out
    assert "([red], b)" in run.out
    assert cli("diagnose", path, "--target", "z").code == 2
    assert cli("diagnose", tmp_path / "missing.npy").code == 2
