"""Units, order and storage must not change any solver's answer."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import sparsekit as sk

seeds = st.integers(0, 2**32 - 1)


@pytest.mark.parametrize(("a", "b"), [(1e-12, 1e-12), (1e12, 1e12), (1, 1e-12), (1, 1e12)])
def test_overall_units(case, a, b):
    amplitudes = case.coef * b / a if case.on_alphabet else case.amplitudes
    result = case.solve(X=case.X * a, y=case.y * b, noise_std=0.01 * b, amplitudes=amplitudes)
    np.testing.assert_allclose(result.coef * a / b, case.answer.coef, rtol=1e-6)


@settings(max_examples=3)  # Times every solver.
@given(seed=seeds)
def test_each_columns_unit_and_any_order(case, seed):
    rng = np.random.default_rng(seed)
    units, rows, columns = 10 ** rng.uniform(-8, 8, 100), rng.permutation(60), rng.permutation(100)
    if case.on_alphabet:  # It is in the user's units.
        units = np.ones(100)
    result = case.solve(X=case.X[rows][:, columns] * units, y=case.y[rows])
    np.testing.assert_allclose((result.coef.T * units).T, case.answer.coef[columns], rtol=1e-6)


def memory_mapped(array, folder):
    np.save(folder / "X.npy", array)
    return np.load(folder / "X.npy", mmap_mode="r")


FORMS = {
    **{kind: lambda X, _, kind=kind: X.astype(kind) for kind in ("int64", "bool", "uint8", "f4")},
    "Fortran order": lambda X, _: np.asfortranarray(X),
    "strided": lambda X, _: X.repeat(2, axis=1)[:, ::2],
    "read-only": lambda X, _: np.broadcast_to(X, X.shape),
    "memory-mapped": memory_mapped,
    "lists": lambda X, _: X.tolist(),
    "DataFrame": lambda X, _: pd.DataFrame(X),
    "nullable DataFrame": lambda X, _: pd.DataFrame(X).astype("Int64"),
    "sparse DataFrame": lambda X, _: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "csr_array": lambda X, _: scipy.sparse.csr_array(X),
    "coo_matrix": lambda X, _: scipy.sparse.coo_matrix(X),
}


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=5)
@given(seed=seeds, n=st.integers(1, 9), d=st.integers(1, 9))
def test_every_form_of_input_becomes_the_same_problem(tmp_path_factory, form, seed, n, d):
    """A solver sees only the problem, so this holds for all of them."""
    X, y = np.random.default_rng(seed).integers(0, 2, (2, n, d)).astype(float)
    stored = [FORMS[form](each, tmp_path_factory.mktemp("form")) for each in (X, y)]
    problem, plain = sk.Problem(*stored), sk.Problem(X, y)
    for ours, expected in ((problem.matrix.dense(), plain.X), (problem.y, plain.y)):
        np.testing.assert_array_equal(ours, expected, strict=True)
        assert ours.flags.c_contiguous


def test_bytes_do_not_overflow_and_input_is_never_changed(case):
    X = np.where(case.X > 0.5, 255.0, 0.0)
    y = X[:, case.truth] @ case.coef + case.noise
    frame = pd.DataFrame(X.astype(np.uint8)).add_prefix("c")
    before = X.copy(), y.copy()
    result, expected = case.solve(X=frame, y=y.tolist()), case.solve(X=X, y=y)
    np.testing.assert_array_equal(result.coef, expected.coef)
    assert result.names == [f"c{j}" for j in expected.support]
    assert np.array_equal(X, before[0])
    assert np.array_equal(y, before[1])
    assert X.flags.writeable
