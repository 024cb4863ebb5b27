"""libsvm, PLINK, sparse arrays, and what MATLAB stores beside plain matrices."""

import struct
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

import sparsekit as sk
from sparsekit.io.dataset.load import load_dataset
from sparsekit.io.dataset.request import Request


@pytest.fixture
def genotypes():
    """Write g.bed by PLINK's specification. Variant 5 is causal, and sample 2 has no trait."""
    rng = np.random.default_rng(0)
    counts = rng.binomial(2, 0.4, (80, 12))
    trait = 2 * counts[:, 5] + 0.1 * rng.standard_normal(80) + 10
    trait[2] = -9

    def write(counts):
        codes = np.array([0b11, 0b10, 0b00, 0b01])[counts].T.reshape(12, -1, 4)  # -1 is missing.
        packed = (codes << np.array([0, 2, 4, 6])).sum(axis=2).astype(np.uint8)
        Path("g.bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())

    write(counts)
    Path("g.bim").write_text("".join(f"{1 + j // 4} rs{j} 0 {100 * j} A G\n" for j in range(12)))
    Path("g.fam").write_text("".join(f"f s{i} 0 0 1 {t}\n" for i, t in enumerate(trait)))
    return counts, trait, write


def test_plink_files_need_no_option(genotypes, solved):
    data = load_dataset(Request(file="g"))
    assert data.X.dtype == np.int8
    np.testing.assert_array_equal(data.X, np.delete(genotypes[0], 2, axis=0))
    answer = solved("g.bed")
    assert (answer["names"], answer["chromosome"]) == (["rs5"], ["2"])
    assert [*answer["coef"], answer["intercept"]] == pytest.approx([2, 10], abs=0.1)


def test_missing_genotypes_take_the_mean_and_are_counted(genotypes, caplog):
    counts, _, write = genotypes
    counts[:3, 7] = -1
    write(counts)
    assert sk.read_array("g.bed")[:3, 7] == pytest.approx(counts[3:, 7].mean())
    assert "3 missing genotypes" in caplog.text


def test_a_phenotype_file_is_paired_by_sample(genotypes, solved):
    lines = [f"f s{i} {count + 0.01 * (i % 3)}" for i, count in enumerate(genotypes[0][:, 9])]
    Path("p.txt").write_text("\n".join(["FID IID height", *lines[:5:-1]]))
    assert solved("g.bed", "p.txt")["names"] == ["rs9"]


def test_a_missing_library_names_the_command_that_installs_it(genotypes, refused, monkeypatch):
    monkeypatch.setitem(sys.modules, "bed_reader", None)
    assert "pip install 'sparsekit-recovery[plink]'" in refused("g.bed")


@pytest.mark.parametrize("first", [0, 1])
def test_libsvm_is_known_by_its_content(arrays, solved, first):
    X = np.where(abs(arrays[0]) > 0.5, arrays[0], 0)
    X[:22] = 0
    pairs = [" ".join(f"{j + first}:{row[j]}" for j in row.nonzero()[0]) for row in X]
    Path("t.txt").write_text("".join(f"{t} {p}\n" for t, p in zip(3 * X[:, 2], pairs, strict=True)))
    np.testing.assert_array_equal(load_dataset(Request(file="t.txt")).X.toarray(), X)
    assert solved("t.txt")["names"] == [f"feature{2 + first}"]


def _element(kind, body):
    return struct.pack("<II", kind, len(body)) + body + bytes(-len(body) % 8)


def test_a_matlab_object_spoils_no_other_variable(arrays, solved, refused):
    handle = [
        (6, struct.pack("<II", 13, 0)),
        (5, struct.pack("<ii", 1, 1)),
        (1, b""),
        (6, bytes(4)),
    ]
    parts = [(6, struct.pack("<II", 17, 0)), (1, b"when"), (1, b"MCOS"), (1, b"datetime")]
    parts.append((14, b"".join(_element(*part) for part in handle)))
    scipy.io.savemat("d.mat", {"X": arrays[0], "y": arrays[1]})
    with Path("d.mat").open("ab") as file:
        file.write(_element(14, b"".join(_element(*part) for part in parts)))
    assert solved("d.mat")["support"] == [1, 4]
    assert "MATLAB object" in refused("d.mat:when")


@pytest.mark.parametrize("kind", ["int16", "uint8", "int64", "float32"])
def test_complex_numbers_of_any_type_in_a_v73_file(kind):
    stored = np.array([[(1, 2), (3, 4)], [(5, 6), (7, 100)]], [("real", kind), ("imag", kind)])
    with h5py.File("d.mat", "w", userblock_size=512) as file:
        file["A"] = stored
        file["A"].attrs["MATLAB_class"] = np.bytes_(kind.replace("float32", "single"))
    assert sk.read_array("d.mat").tolist() == [[1 + 2j, 5 + 6j], [3 + 4j, 7 + 100j]]
