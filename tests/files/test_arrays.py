"""NumPy, Matrix Market and MATLAB files, X and y apart, and sizes past the limits."""

import gzip
import pickle
import zipfile
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import sparsekit as sk
from sparsekit.core import memory
from sparsekit.io import limits

NAMES = list("abcdefgh")


def save_v73(path, variables):
    """Write as MATLAB does: a 512-byte header, then HDF5 with the axes reversed."""

    def put(parent, name, value):
        if isinstance(value, dict):
            node = parent.create_group(name)
            for field, entry in value.items():
                put(node, field, entry)
        elif isinstance(value, tuple):  # Only a shape: HDF5 stores no chunk that was not written.
            node = parent.create_dataset(name, value[::-1], float, chunks=(10, 10))
        else:
            node = parent.create_dataset(name, data=np.atleast_2d(value).T)
        node.attrs["MATLAB_class"] = np.bytes_("struct" if isinstance(value, dict) else "double")

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with Path(path).open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.mark.parametrize(
    ("name", "save", "names"),
    [
        ("d.npz", lambda path, held: np.savez(path, **held), np.array(NAMES)),
        ("d.npz", lambda path, held: np.savez(path, **held), np.array(NAMES, "S")),
        ("d.mat", scipy.io.savemat, np.array(NAMES, object)),
        ("D.MAT", scipy.io.savemat, [*NAMES[:-1], "a longer one"]),
    ],
)
def test_x_y_and_feature_names_are_used_unasked(arrays, solved, name, save, names):
    X, y = arrays
    with Path(name).open("wb") as stream:
        save(stream, {"other": X + 1, "X": X, "y": y, "k": 7, "feature_names": names})
    answer = solved(name)
    assert answer["names"] == ["b", "e"]
    assert answer["coef"] == pytest.approx([2, -3], abs=0.01)


@pytest.mark.parametrize("save", [scipy.io.savemat, save_v73])
def test_matlab_variables_and_fields_keep_their_orientation(arrays, solved, refused, save):
    X, y = arrays
    save("d.mat", {"A": X, "row": X[:1], "data": {"avg": X[:, :5], "trace": y}})
    np.testing.assert_array_equal(sk.read_array("d.mat:A"), X)
    np.testing.assert_array_equal(sk.read_array("d.mat:row"), X[:1])
    np.testing.assert_array_equal(sk.read_array("d.mat:data.avg"), X[:, :5])
    assert solved("d.mat:data.avg", ":data.trace")["support"] == [1, 4]
    assert "A (30, 8), data.avg (30, 5)" in refused("d.mat")
    assert "Did you mean 'data.avg'" in refused("d.mat:data.avrg")


def test_a_lower_case_x_that_is_a_vector_is_not_the_design(arrays, solved):
    X, y = arrays
    scipy.io.savemat("d.mat", {"A": X, "x": np.ones(8), "b": y})
    answer = solved("d.mat")
    assert answer["support"] == [1, 4]
    assert "took A as X" in answer["err"]
    assert "took b as y" in answer["err"]


@pytest.mark.parametrize("name", ["Y", "B"])
def test_a_dictionary_is_never_taken_for_y_when_x_is_the_signal(arrays, refused, name):
    A, signal = arrays[0], np.ones((8, 3))
    np.savez("d.npz", **{"A": A, "X": signal, name: A @ signal})
    said = refused("d.npz", "--solver", "somp")
    assert "d.npz:NAME" in said
    assert "A (30, 8)" in said


def test_a_struct_with_cells_is_used_unasked(arrays, solved):
    X, y = arrays
    names = np.array(["", *NAMES[1:]], object)
    fields = {"X": X, "y": y.astype(object), "gram": X.T @ X, "feature_names": names}
    scipy.io.savemat("d.mat", {"data": fields})
    assert solved("d.mat")["names"] == ["b", "e"]
    scipy.io.savemat("d.mat", {"A": X, "b": y, "sensor": {"y": np.ones(4)}})
    assert solved("d.mat")["support"] == [1, 4]


def test_files_that_are_not_what_their_name_says(arrays, refused):
    X, y = arrays
    for name, advice in [("d.mat", "save -v7"), ("d.npy", "numpy.save"), ("d.xls", "end in .csv")]:
        np.savetxt(name, X)
        assert advice in refused(name)
    np.save("d.npy", pd.DataFrame({"a": y, "y": y}).to_records())
    assert "records with named fields" in refused("d.npy")
    np.savez("d.npz", X=X.reshape(30, 2, 4), y=y)
    assert "X has shape (30, 2, 4)" in refused("d.npz")
    np.savez("d.npz", X=X, feature_names=NAMES)
    assert "holds only X" in refused("d.npz")


def test_sparse_and_complex_matrices(arrays):
    X = np.where(arrays[0] > 0, arrays[0] * (1 + 2j), 0)
    sparse = scipy.sparse.csc_array(X)
    scipy.io.mmwrite("d.mtx", sparse)
    Path("d.mtx.gz").write_bytes(gzip.compress(Path("d.mtx").read_bytes()))
    scipy.io.savemat("d.mat", {"A": sparse})
    scipy.sparse.save_npz("d.npz", sparse)
    for name in ("d.mtx", "d.mtx.gz", "d.mat", "d.npz"):
        np.testing.assert_allclose(sk.read_array(name), X, rtol=1e-15)


@pytest.mark.parametrize("number", ["1,5", "1.5D+02"])
def test_a_matrix_market_number_is_never_cut_short(number):
    banner = "%%MatrixMarket matrix coordinate real general\n% made, by hand\n1 1 1\n"
    Path("d.mtx").write_text(f"{banner}1 1 {number}\n")
    with pytest.raises(sk.InvalidProblem, match="must be written as"):
        sk.read_array("d.mtx")


class Trap:
    def __reduce__(self):
        return Path("sprung").touch, ()


def test_pickles_are_never_loaded(arrays, solved, refused):
    X, y = arrays
    traps = np.array([Trap()] * 8)
    np.save("d.npy", traps)
    np.savez("d.npz", X=X, y=y, feature_names=traps)
    for name in ("d.pkl", "disguised.npy"):
        Path(name).write_bytes(pickle.dumps(Trap()))
    assert "never loaded" in refused("d.npy")
    assert "never loaded" in refused("d.pkl")
    assert "Cannot read" in refused("disguised.npy")
    assert "feature_names is a pickle" in solved("d.npz")["err"]
    assert not Path("sprung").exists()


@pytest.mark.parametrize("suffix", ["npy", "npz", "mat", "mtx", "xlsx", "csv.gz"])
@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 cut short"])
def test_a_damaged_file_is_bad_input(refused, suffix, content):
    Path(f"d.{suffix}").write_bytes(content)
    assert f"d.{suffix}" in refused(f"d.{suffix}")


def test_missing_files_and_odd_paths(arrays, refused):
    Path("a:b [1]").mkdir()
    np.savez("a:b [1]/data.npz", A=arrays[0], B=arrays[0].T)
    assert sk.read_array("a:b [1]/data.npz:B").shape == (8, 30)
    assert "Did you mean 'data.npz'" in refused("a:b [1]/date.npz")
    assert "is a folder" in refused("a:b [1]")


@pytest.mark.parametrize("x_file", ["X.npy", "X.csv"])
@pytest.mark.parametrize("y_file", ["y.npy", "row.mat", "row.csv", "column.txt", "pools.xlsx"])
def test_y_in_its_own_file_as_a_row_or_a_column(arrays, solved, x_file, y_file):
    X, y = arrays
    np.save("X.npy", X)
    np.savetxt("X.csv", X, delimiter=",")
    np.save("y.npy", y)
    scipy.io.savemat("row.mat", {"signal": y[None]})
    np.savetxt("row.csv", y[None], delimiter=",")
    np.savetxt("column.txt", y)
    pd.DataFrame({"pool number": range(1, 31), "C(t)": y}).to_excel("pools.xlsx", index=False)
    assert solved(x_file, y_file)["coef"] == pytest.approx([2, -3], abs=0.01)


@pytest.mark.parametrize("gap", ["", "NA"])
@pytest.mark.parametrize("row", [0, 7, 29])
def test_a_gap_in_the_y_file_drops_that_row_of_x(arrays, solved, gap, row):
    X, y = arrays
    np.save("X.npy", X)
    lines = ["y", *(gap if j == row else str(value) for j, value in enumerate(y))]
    Path("y.csv").write_text("\n".join(lines) + "\n")
    answer = solved("X.npy", "y.csv")
    assert answer["coef"] == pytest.approx([2, -3], abs=0.01)
    assert "left out 1 row" in answer["err"]


def test_labelled_rows_are_paired_by_label(arrays, solved):
    X, y = arrays
    labels = [f"s{j}" for j in range(30)]
    pd.DataFrame(X, labels, NAMES).to_csv("X.csv")
    pd.DataFrame({"out": y}, labels)[::-1].to_csv("y.csv")
    answer = solved("X.csv", "y.csv")
    assert answer["names"] == ["b", "e"]
    assert "paired by label" in answer["err"]


def test_features_in_rows(arrays, solved, refused):
    X, y = arrays
    pd.DataFrame(X.T, NAMES).add_prefix("s").to_csv("X.csv")
    np.save("X.npy", X.T)
    np.save("y.npy", y)
    for name in ("X.csv", "X.npy"):
        assert "add --transpose" in refused(name, "y.npy")
    assert solved("X.csv", "y.npy", "--transpose")["names"] == ["b", "e"]
    assert solved("X.npy", "y.npy", "--transpose")["support"] == [1, 4]


def test_an_array_keeps_its_column_numbers_when_some_are_left_out(arrays, solved, refused):
    X, y = arrays
    np.save("d.npy", np.column_stack([y, np.full(30, np.nan), X]))
    assert solved("d.npy", "--target", 0, "--exclude", "x1")["support"] == [3, 6]
    assert "X[0, 1] is nan" in refused("d.npy", "--target", 0)
    assert "holds only X" in refused("d.npy")


def test_huge_arrays_are_refused_from_their_headers(arrays, refused, solved):
    huge = (10**6, 10**6)
    Path("d.mtx").write_text("%%MatrixMarket matrix array real general\n1000000 1000000\n1.0\n")
    endless = scipy.sparse.coo_array(([1.0], ([0], [0])), (10, 10**12))
    scipy.sparse.save_npz("sparse.npz", endless)
    assert "as a sparse matrix. The limit" in refused("sparse.npz")
    with zipfile.ZipFile("d.npz", "w") as archive, archive.open("X.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": huge}
        np.lib.format.write_array_header_1_0(member, header)
    save_v73("d.mat", {"X": arrays[0], "y": arrays[1], "A": huge, "s": {"A": huge}})
    for name in ("d.mtx", "d.npz", "d.mat:A", "d.mat:s"):
        assert "7,451 GiB as a dense array. The limit is" in refused(name)
    assert solved("d.mat")["support"] == [1, 4]


def test_an_array_past_this_machines_memory_is_refused(refused, monkeypatch):
    np.savez_compressed("d.npz", X=np.zeros((1000, 1000)))
    monkeypatch.setattr(memory, "physical_memory", lambda: 2**24)
    assert "a third of its memory" in refused("d.npz")


def test_tables_that_unpack_past_the_limit_are_refused(refused, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save("far.xlsx")
    assert "limit" in refused("far.xlsx")
    Path("d.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 10**6))
    monkeypatch.setattr(limits, "MAX_TABLE_BYTES", 10_000)
    for name in ("d.csv.gz", "far.xlsx"):
        assert "The limit for a table" in refused(name)
