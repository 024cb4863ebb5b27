import csv
import json
import random
import resource
import shutil
import time
from pathlib import Path

import numpy as np
import pytest

import sparsekit as sk
from sweeps_support import lines_in, timeless, wait_until

OMP = ["--solvers=omp,rawls", "--features=12", "--sparsity=3", "--measurements=6,9", "--jobs=0"]

RELEASED = Path(__file__).with_name("released")
"""A run file that sparsekit 0.1.0 wrote in two sittings, and its report of it."""


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.jsonl"


def test_more_trials_cells_or_solvers_compute_only_what_is_missing(compare, out):
    compare(out=out, trials=5, measurements=10)
    before = out.read_text()
    larger = {"solvers": "topk,topk:jitter=1", "trials": 8}
    resumed = compare(out=out, **larger)
    assert out.read_text().startswith(before)
    assert lines_in(out) == 2 + 2 * 2 * 8
    fresh = compare(**larger)
    assert timeless(resumed.records) == timeless(fresh.records)
    assert timeless(resumed.rows) == timeless(fresh.rows)

    assert timeless(compare(out=out, trials=3).rows) == timeless(compare(trials=3).rows)
    assert lines_in(out) == 2 + 2 * 2 * 8
    header = json.loads(before.splitlines()[0])
    assert (header["version"], header["plan"]["trials"]) == (2, 5)
    assert header["packages"]["numpy"] == np.__version__
    assert header["plugins"] == {"sparsekit-recovery": sk.__version__}


def test_a_file_cut_at_any_byte_resumes_to_the_same_records(compare, out):
    expected = timeless(compare(out=out, trials=2).records)
    whole = out.read_bytes()
    for length in [0, 5, *random.Random(0).sample(range(len(whole)), 8), len(whole) - 1]:
        out.write_bytes(whole[:length])
        assert timeless(compare(out=out, trials=2).records) == expected
        assert lines_in(out) == 1 + 4


def test_a_run_killed_at_random_moments_resumes_to_the_same_records(compare, start, out):
    moments, arguments = random.Random(), ["--solvers=topk:jitter=1:pause=0.002", "--trials=500"]
    for _ in range(3):
        stored, run = lines_in(out), start(*arguments, "--out", out, "--jobs=1")
        wait_until(lambda: lines_in(out) > stored)  # noqa: B023
        time.sleep(moments.uniform(0, 0.3))
        run.kill()
        run.communicate(timeout=60)  # It returns only when the worker has gone too.
    assert lines_in(out) < 1001
    assert start(*arguments, "--out", out).wait(120) == 0
    assert lines_in(out) == 1001
    expected = compare("topk:jitter=1:pause=0.002", trials=500).records
    assert timeless(sk.load_runs(out)[0].records) == timeless(expected)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"design": "toeplitz"},
        {"signal": "binary"},
        {"hide": "k"},
        {"noise_kind": "heavy-tailed"},
        {"refit": False},
    ],
)
def test_conflicting_settings_are_named_and_change_nothing(compare, out, change):
    compare(out=out)
    before = out.read_bytes()
    with pytest.raises(sk.InvalidOption, match=f"was run with {next(iter(change))}"):
        compare(out=out, **change)
    assert out.read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version": 2', '"version": 3', "format version 3"),
        ('"plugins": {"sparsekit-recovery": "', '"plugins": {"sparsekit-recovery": "0.0.', "0.0."),
        ('"trial":3', '"trial":', "Line 8 of"),
        ('"trial":3', '"trial":-3', "Line 8 of"),
        ('"n_found":2', '"n_found":"two"', "is damaged"),
        ('"first":', '"first":NaN,"_":', "is damaged"),
        ('"sparsekit-recovery": "', '"sparsekit-recovery": "9.', "answers of sparsekit 9."),
        ('{"format": "sparsekit-run"', '{"my": "data"', "not a run file"),
    ],
)
def test_a_file_that_cannot_be_continued_is_left_alone(compare, out, old, new, words):
    compare(out=out)
    out.write_text(out.read_text().replace(old, new, 1))
    before = out.read_bytes()
    with pytest.raises(sk.InvalidOption, match=words):
        compare(out=out, trials=11)
    assert out.read_bytes() == before


def test_empty_lines_left_by_an_editor_are_passed_over(compare, out):
    expected = compare(out=out).records
    out.write_text(out.read_text().replace("\n", "\n \n", 3) + "\n")
    assert compare(out=out).records == expected


def test_a_run_file_does_not_pass_for_a_table(compare, tmp_path):
    with pytest.raises(sk.InvalidOption, match=r"rates\.jsonl.*--format csv"):
        compare(out=tmp_path / "rates.csv")
    assert not list(tmp_path.iterdir())


def test_a_timeout_may_change_only_while_no_trial_has_hit_it(compare, out):
    compare(out=out)
    compare(out=out, timeout=60, jobs=1)
    out.write_text(out.read_text().replace('"status":"finished"', '"status":"timeout"', 1))
    with pytest.raises(sk.InvalidOption, match="was run with timeout"):
        compare(out=out, timeout=60, jobs=1)


def test_a_changed_matrix_file_is_a_conflict(compare, out, tmp_path):
    settings = {"design": f"file:path={tmp_path}/X.npy", "out": out}
    np.save(tmp_path / "X.npy", np.random.default_rng(0).standard_normal((20, 12)))
    compare(**settings)
    np.save(tmp_path / "X.npy", np.random.default_rng(1).standard_normal((21, 12)))
    with pytest.raises(sk.InvalidOption, match="SHA-256"):
        compare(**settings)


def test_a_second_writer_is_refused(compare, start, out):
    run = start("--solvers=topk:pause=0.01", "--trials=9999", "--out", out, "--jobs=0")
    wait_until(lambda: lines_in(out) > 1)
    with pytest.raises(sk.SparsekitError, match="Another run is writing"):
        compare(out=out)
    assert sk.load_runs(out)[0].n_done
    assert run.poll() is None
    run.kill()
    run.wait()
    assert list(out.parent.iterdir()) == [out]
    compare(out=out, trials=1)


def test_a_full_disk_loses_nothing(compare, start, with_plugin, out):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    env = with_plugin | {"PYTHONDONTWRITEBYTECODE": "1"}  # The limit would cut those files short.
    arguments = "--solvers=topk", "--trials=100", "--out", out, "--jobs=0"
    run = start(*arguments, preexec_fn=small_disk, env=env)
    assert "The trials in it are safe" in run.communicate(timeout=120)[1]
    assert run.returncode == 1
    assert lines_in(out) > 50
    assert out.read_text().endswith("\n")
    assert timeless(compare(out=out, trials=100).records) == timeless(compare(trials=100).records)


def test_report_repeats_the_table_and_merges_files_of_one_scenario(cli, tmp_path):
    a, b, c = (tmp_path / name for name in "abc")
    cli("compare", *OMP, "--trials=4", "--out", a)
    table = cli("compare", *OMP, "--trials=6", "--out", b, "--baseline=omp").out
    cli("compare", *OMP, "--trials=2", "--out", c, "--design=bernoulli")
    assert cli("report", b, "--baseline=omp").out == table
    rows = json.loads(cli("report", a, b, c, "--solvers=omp", "--format=json").out)
    found = [(row["design"], row["solver"], row["trials"]) for row in rows]
    assert found == [("gaussian", "omp", 6)] * 2 + [("bernoulli", "omp", 2)] * 2
    assert cli("report", tmp_path / "missing").code == 2


def test_a_stored_trial_becomes_a_file_on_which_solve_repeats_it(cli, out, tmp_path):
    cli("compare", *OMP, "--trials=4", "--seed=5", "--design=toeplitz:rho=0.5", "--out", out)
    file = tmp_path / "trial.npz"
    again = ["generate", "--run", out, "--trial=3", "--out", file]
    assert "Choose --measurements: 6, 9" in cli(*again).err
    notes = cli(*again, "--measurements=6").err
    data = np.load(file)
    for record in sk.load_runs(out)[0].records[6:8]:
        options = ["--solver", record["solver"], "--seed", str(record["seed"])]
        assert " ".join(options) in notes
        answer = json.loads(cli("solve", file, *options, "--format=json").out)
        coef = np.zeros(12)
        coef[answer["support"]] = answer["coef"]
        error = np.linalg.norm(coef - data["true_coef"]) / np.linalg.norm(data["true_coef"])
        assert record["coef_error"] == pytest.approx(error, abs=1e-6)
    assert "already exists" in cli(*again, "--measurements=6").err


def test_generate_writes_the_truth_and_leaves_out_what_is_hidden(cli, tmp_path):
    file = tmp_path / "problem.npz"
    assert cli("generate", "--out", file, "--noise=0", "--snapshots=3", "--hide=k").code == 0
    data = np.load(file)
    assert data["y"].shape == (50, 3)
    assert np.allclose(data["X"] @ data["true_coef"], data["y"])
    assert np.array_equal(data["true_coef"][:, 0].nonzero()[0], data["true_support"])
    assert "k" not in data
    assert json.loads(str(data["settings"]))["k"] == 30
    assert cli("generate", "--out", file, "--force", "--measurements=40,50").code == 2


def test_a_file_of_version_1_reports_the_same_numbers(cli):
    then = list(csv.DictReader((RELEASED / "report.csv").read_text().splitlines()))
    report = cli("report", RELEASED / "run.jsonl", "--baseline=omp", "--format=csv").out
    now = list(csv.DictReader(report.splitlines()))
    assert [{key: row[key] for key in then[0]} for row in now] == then
    lines = map(json.loads, (RELEASED / "run.jsonl").read_text().splitlines())
    stored = [line for line in lines if "format" not in line]
    records = sk.load_runs(RELEASED / "run.jsonl")[0].records
    assert len(stored) == 20
    assert sorted(map(str, records)) == sorted(map(str, stored))


def test_a_file_of_version_1_keeps_its_seeds_but_never_mixes_with_new_answers(cli, out, tmp_path):
    shutil.copy(RELEASED / "run.jsonl", out)
    same = [*OMP, "--noise=0.3", "--signal=uniform", "--design=toeplitz"]
    refused = cli("compare", *same, "--trials=6", "--out", out)
    assert (refused.code, out.read_bytes()) == (2, (RELEASED / "run.jsonl").read_bytes())
    assert "sparsekit 0.1.0" in refused.err

    cli("compare", *same, "--trials=5", "--out", tmp_path / "new")
    old, new = sk.load_runs(out, tmp_path / "new")
    assert (old[0]["version"], new[0]["version"]) == ("0.1.0", sk.__version__)
    for before, after in zip(old.records, new.records, strict=True):
        assert before["seed"] == after["seed"]
        if before["solver"] == "omp":
            assert before["coef_error"] == pytest.approx(after["coef_error"], abs=2e-6)
    again = ["--run", out, "--measurements=6", "--out", tmp_path / "trial.npz"]
    assert cli("generate", *again).code == 0


def test_a_run_that_stores_nothing_leaves_no_file(compare, out):
    with pytest.raises(sk.InvalidOption, match="needs a worker"):
        compare(out=out, timeout=1)
    assert not list(out.parent.iterdir())
