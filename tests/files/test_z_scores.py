"""`solve --ld`: a table of z-scores and an LD matrix, as association programs write them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sparsekit.io.dataset.request import Request
from sparsekit.io.dataset.z_scores import load_z_scores

NAMES = [f"rs{j}" for j in range(12)]
R = 0.6 ** np.abs(np.subtract.outer(range(12), range(12)))
Z = R[:, [3, 8]] @ [12, -9] + np.linalg.cholesky(R) @ np.random.default_rng(0).standard_normal(12)

WRITERS = {
    "plain": lambda name: np.savetxt(name, R),
    "tab at the end": lambda name: np.savetxt(name, R, "%.12g", "\t", "\t\n"),
    "counted": lambda name: pd.DataFrame(R).to_csv(name),
    "named": lambda name: pd.DataFrame(R, NAMES, NAMES).to_csv(name),
    "reversed": lambda name: (
        pd.DataFrame(R, NAMES, NAMES).iloc[::-1, ::-1].to_csv(name, index=False)
    ),
}


@pytest.fixture
def study():
    table = pd.DataFrame({"CHR": 6, "SNP": NAMES, "BP": range(100, 112), "A1": "A", "N": 5000})
    table = table.assign(BETA=0.02 * Z, SE=0.02)
    table.to_csv("z.tsv", sep="\t", index=False)
    return table


@pytest.mark.parametrize("form", WRITERS)
def test_every_form_of_the_matrix(study, form):
    WRITERS[form]("r.ld")
    data = load_z_scores(Request(file="z.tsv", ld="r.ld"))
    assert (data.known["names"], data.n_samples) == (NAMES, 5000)
    np.testing.assert_allclose(np.c_[data.X, data.y], np.c_[R, Z])


def test_variants_that_lack_either_part_are_left_out(study, caplog):
    study.assign(SE=study.SE.mask(study.SNP == "rs1")).to_csv("z.tsv", sep="\t", index=False)
    pd.DataFrame(R, NAMES, NAMES).iloc[:-1, :-1].to_csv("r.ld")
    data, kept = load_z_scores(Request(file="z.tsv", ld="r.ld")), [0, *range(2, 11)]
    np.testing.assert_allclose(np.c_[data.X, data.y], np.c_[R[kept][:, kept], Z[kept]])
    assert "2 variants with no z-score or no LD: rs1, rs11" in caplog.text


def test_the_command_finds_the_variants(study, solved, cli):
    np.save("r.npy", R)
    answer = solved("z.tsv", "--ld", "r.npy", "--out", "f.json")
    assert (answer["names"], answer["position"]) == (["rs3", "rs8"], ["103", "108"])
    assert "fitted to z-scores" in cli("predict", "f.json", "z.tsv").err
    np.savez("d.npz", z=Z, R=R)
    assert solved("d.npz", "--ld", "R", "-n", 5000)["support"] == [3, 8]


def test_what_is_missing_is_named(study, refused):
    np.save("r.npy", R)
    np.save("small.npy", R[1:, 1:])
    Path("z.txt").write_text("\n".join(map(str, Z)))
    assert "Add --samples" in refused("z.txt", "--ld", "r.npy")
    assert "12 z-scores, but small.npy has shape (11, 11)" in refused("z.tsv", "--ld", "small.npy")
    assert "--weights does not apply" in refused("z.tsv", "--ld", "r.npy", "--weights", "N")


def test_a_kept_variant_need_not_be_among_the_features():
    pd.DataFrame({"snp": NAMES, "z": Z}).to_csv("z.csv", index=False)
    np.savetxt("ld.txt", R)
    wanted = {"features": ["rs3,rs8"], "keep": ["rs0"]}
    data = load_z_scores(Request(file="z.csv", ld="ld.txt", samples=500, **wanted))
    assert (data.known["names"], data.known["keep"]) == (["rs0", "rs3", "rs8"], [0])
