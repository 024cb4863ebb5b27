import csv
import io
import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import sparsekit as sk
from sparsekit.experiments.plan.axes import AXES, Cell
from sparsekit.experiments.plan.settings import make_scenario
from sparsekit.experiments.summary.intervals import paired, wilson
from sweeps_support import timeless

SMALL = ["--features", 12, "--sparsity", 2, "--trials", 5, "--jobs", 0, "--solvers", "omp"]


def scenario(**settings):
    return make_scenario(settings, sk.default_registry())


def test_rows_equal_a_plain_loop_over_the_same_instances(compare, plugin):
    (row,) = compare("topk:jitter=1", measurements=10, trials=40, signal="uniform", seed=3)
    world, cell = scenario(signal="uniform", seed=3), Cell(10, 12, 2, 0.3, 1)
    found, errors = [], []
    for trial in range(40):
        problem, support, coef, _ = world.instance(cell, trial)
        seed = world.solver_seed(cell, trial, "topk:jitter=1.0")
        result = sk.solve(problem, plugin.TopK(jitter=1), seed=seed)
        found.append(np.isin(result.support, support).mean())
        errors.append(np.linalg.norm(result.coef - coef) / np.linalg.norm(coef))
    assert 0 < row["exact_rate"] == np.mean(np.equal(found, 1)) < 1
    assert row["support_found"] == pytest.approx(np.mean(found))
    assert row["false_discovery"] == pytest.approx(1 - np.mean(found))
    assert row["coef_error"] == pytest.approx(np.mean(errors), abs=1e-6)


def test_records_depend_on_the_seed_and_on_nothing_else_that_runs(compare):
    alone = timeless(compare("topk:jitter=1", measurements=20).records)
    crowd = timeless(compare("topk,topk:jitter=1", trials=15).records)
    assert len(alone) == 10
    assert all(record in crowd for record in alone)
    other = compare("topk:jitter=1", measurements=20, seed=1).records
    assert [r["coef_error"] for r in other] != [r["coef_error"] for r in alone]


def test_hiding_changes_what_solvers_are_told_but_not_the_data():
    cell = Cell(10, 12, 2, 0.3, 1)
    told, hidden = (scenario(hide=h).instance(cell, 0).problem for h in ("", "noise,k"))
    assert (told.k, told.noise_std, told.normalize, told.amplitudes) == (2, 0.3, False, "ternary")
    assert (hidden.k, hidden.noise_std) == (None, None)
    assert np.array_equal(told.y, hidden.y)


def test_a_complex_design_gets_a_complex_signal_and_circular_noise():
    class Phases(sk.Design):
        name = "phases"

        def sample(self, n, d, rng):
            return np.exp(2j * np.pi * rng.random((n, d)))

    world = scenario(design=Phases(), signal="gaussian")
    problem, support, coef, _ = world.instance(Cell(50, 20, 3, 2.0, 400), 0)
    noise = problem.y - problem.X @ coef
    assert np.mean(abs(noise) ** 2) == pytest.approx(4, rel=0.03)
    assert abs(np.mean(noise**2)) < 0.15
    assert np.mean(coef[support].imag ** 2) == pytest.approx(0.5, rel=0.15)


@given(st.integers(1, 300), st.floats(0, 1))
def test_wilson_interval_equals_scipys(trials, share):
    successes = round(share * trials)
    expected = binomtest(successes, trials).proportion_ci(method="wilson")
    assert wilson(successes, trials) == pytest.approx(tuple(expected), abs=1e-12)


@pytest.mark.parametrize(("win", "loss"), [(0.1, 0.02), (0.3, 0.3), (0.6, 0.0)])
def test_paired_interval_covers(win, loss):
    draws = np.random.default_rng(0).multinomial(100, [win, loss, 1 - win - loss], 2000)
    low, high = np.transpose([paired(wins, losses, 100) for wins, losses, _ in draws])
    assert 0.93 <= np.mean((low <= win - loss) & (win - loss <= high)) <= 0.985


def test_paired_differences_come_from_shared_trials(compare):
    result = compare("topk,topk:jitter=1", measurements=20, trials=200)
    baseline, rival = result.paired("topk")
    exact = result.to_pandas(trials=True).pivot(index="trial", columns="solver", values="exact")
    differences = exact["topk:jitter=1.0"].astype(int) - exact["topk"]
    wins, losses = (differences == 1).sum(), (differences == -1).sum()
    assert baseline["difference"] is None
    assert rival["difference"] == pytest.approx(differences.mean())
    assert (rival["difference_low"], rival["difference_high"]) == paired(wins, losses, 200)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0.1:0.3:0.1", [0.1, 0.2, 0.3]),
        ("0.001:1:x10", [0.001, 0.01, 0.1, 1]),
        ("5,1:3,2", [1, 2, 3, 5]),
        (np.arange(2), [0, 1]),
        (2, [2]),
    ],
)
def test_axes_include_both_ends(text, values):
    assert AXES[3].parse(text) == values


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--measurements", "60:35:5"], "must rise"),
        (["--measurements", "1:9:0"], "must rise"),
        (["--measurements", "forty"], "Cannot read measurements"),
        (["--measurements", "4.5"], "whole number"),
        (["--noise", "-1"], "0 or more"),
        (["--noise", "nan"], "Cannot read noise"),
        (["--noise", "0:1:1e-300"], "The limit is 100,000"),
        (["--measurements", "1:1000000000"], "The limit is 100,000"),
        (["--measurements", "1:1000", "--features", "1:1000"], "1,000,000 cells"),
        (["--trials", 10**10], "The limit is 1,000,000,000"),
        (["--measurements", 10**6, "--features", 10**6], "GiB"),
        (["--trials", 0], "trials must be"),
        (["--seed", -1], "seed must be"),
        (["--jobs", -1], "jobs must be"),
        (["--timeout", 1], "needs a worker"),
        (["--features", "0:8:x2"], "rise from above 0"),
        (["--features", "8:64:x1"], "rise from above 0"),
        (["--features", "8:x64:2"], "Cannot read features"),
        (["--noise", "1:9:x1.0000001"], "The limit is 100,000"),
        (["--snr", 10, "--noise", 1], "noise or snr, not both"),
        (["--snr", 1000], "300 or less"),
        (["--snr", 10, "--sparsity", 0], "no signal"),
        (["--rho", 0.5], "sparsity or rho, not both"),
        (["--vary", "design.rho"], "Write design.rho=0,0.5"),
        (["--vary", "design.rho=0,0.5"], "gaussian has no numeric option 'rho'"),
        (["--vary", "rls.n_subsets=1,2"], "one of design, signal, noise, omp"),
        (["--vary", "rls.n_subsets=1.5", "--solvers", "rls"], "whole number"),
        (["--vary", "rls.n_subsets=0,1", "--solvers", "rls"], "n_subsets must be"),
        (["--vary", "design.rho=0:1:0.5", "--design", "toeplitz"], "rho must be"),
        (["--vary", "design.rho=0", "--design", "toeplitz:rho=0.5"], "already sets it"),
        (["--vary", "design.rho=0", "--vary", "design.rho=0.5"], "twice"),
        (["--metric", "eror"], "Did you mean 'error'"),
        (["--noise-kind", "pink"], "no noise called"),
        (["--noise-kind", "contaminated:smallest=99"], "above largest"),
        (["--format", "latex", "--baseline", "omp"], "no column for --baseline"),
        (["--hide", "signal"], "hide takes"),
        (["--solvers", "opm"], "Did you mean 'omp'"),
        (["--solvers", ","], "at least one solver"),
        (["--baseline", "rls"], "not one of the solvers"),
        (["--sparsity", 13], "above the number of columns"),
        (["--snapshots", 3, "--solvers", "rls"], "takes one vector"),
        (["--plot", "nowhere/a.png"], "no folder"),
        (["--plot", "a.txt"], "must end in"),
        (["--plot", "a.png", "--measurements", "5:14", "--noise", "1:9",
          "--features", "12:80", "--sparsity", "1:8"], "panels"),
        (["--scheduler", "tcp://127.0.0.1"], "not both"),
    ],
)  # fmt: skip
def test_bad_settings_are_refused_up_front(cli, arguments, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    others = (
        pair for pair in zip(SMALL[::2], SMALL[1::2], strict=True) if pair[0] not in arguments
    )
    run = cli("compare", *(word for pair in others for word in pair), *arguments)
    assert (run.code, run.out) == (2, "")
    assert words in run.err


def test_incompatible_solvers_and_impossible_cells_are_skipped_with_a_reason(compare, caplog):
    result = compare(measurements="1,10", snapshots="1,4", signal="gaussian")
    assert [(row["n_measurements"], row["n_snapshots"]) for row in result] == [(10, 1)]
    assert "Skipped topk in 2 cells" in caplog.text
    assert "takes one vector" in caplog.text
    assert "k is 2, above the number of rows" in caplog.text


def test_json_csv_and_table_hold_the_same_plain_result(cli):
    rows = json.loads(cli("compare", *SMALL, "--format", "json").out)
    contract = "solver n_measurements n_features k noise_std n_snapshots trials exact_rate ci_low"
    assert {*contract.split(), "ci_high", "seconds"} <= rows[0].keys()
    assert [row["n_measurements"] for row in rows] == [35, 40, 45, 50, 55, 60]
    lines = csv.DictReader(io.StringIO(cli("compare", *SMALL, "--format", "csv").out))
    assert [float(line["coef_error"]) for line in lines] == [row["coef_error"] for row in rows]
    table = cli("compare", *SMALL).out
    assert table.isascii()
    assert "\x1b" not in table
    assert table.splitlines()[2].split()[:4] == ["omp", "35", "5", f"{rows[0]['exact_rate']:.3f}"]


def test_a_plan_file_gives_settings_and_options_override_it(cli, tmp_path):
    plan = tmp_path / "plan.toml"
    plan.write_text('solvers = ["omp"]\nmeasurements = [20, 30]\nsparsity = "2:3"\ntrials = 9\n')
    run = cli("compare", "--plan", plan, "--trials", 2, "--jobs", 0, "--format", "json")
    cells = [(row["n_measurements"], row["k"], row["trials"]) for row in json.loads(run.out)]
    assert cells == [(20, 2, 2), (20, 3, 2), (30, 2, 2), (30, 3, 2)]
    plan.write_text("trails = 9\n")
    assert "Did you mean 'trials'" in cli("compare", "--plan", plan).err


def test_the_file_design_plants_signals_on_the_users_rows(compare, tmp_path):
    X = np.random.default_rng(0).standard_normal((30, 9)) * np.arange(1, 10)
    np.savez(tmp_path / "data.npz", A=X, B=X.T)
    design = f"file:path={tmp_path}/data.npz:A"
    (row,) = compare(design=design, features=None, measurements=None)
    assert (row["n_measurements"], row["n_features"]) == (30, 9)

    def drawn(spec, n, trial=0):
        return scenario(design=spec).instance(Cell(n, 9, 2, 0.1, 1), trial).problem.X

    assert len({tuple(line) for line in drawn(design, 12)} & {tuple(line) for line in X}) == 12
    assert not np.array_equal(drawn(design, 12), drawn(design, 12, trial=1))
    assert np.array_equal(drawn(design + ":rows=first", 12), X[:12])
    assert np.allclose((drawn(design + ":scale=true", 30) ** 2).mean(axis=0), 1)
    with pytest.raises(sk.InvalidProblem, match="has 30 rows and 9 columns"):
        compare(design=design, features=9, measurements=31)


def test_a_result_shows_in_a_notebook_and_can_be_pickled(compare):
    result = compare("faulty")
    assert "<table>" in result._repr_html_()
    assert "RuntimeError: [red]boom" in repr(result)
    copy = pickle.loads(pickle.dumps(result))
    assert (len(copy), copy[1], copy.records) == (2, result.rows[1], result.records)


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1,2\n3,\n5,6\n",
        "a,b\n1,2\n3,oops\n5,6\n7,8\n9,1\n2,3\n",
        "a;b\n1,234;2,345\n3,456;4,567\n",
        "a,b\n1,2\n3,4,5\n6,7\n",
    ],
)
def test_a_design_file_at_fault_is_not_met_with_options_of_solve(cli, tmp_path, text):
    (tmp_path / "X.csv").write_text(text)
    run = cli("compare", "--solvers=omp", "-k", 1, "--jobs=0", "--trials=1",
              "--design", f"file:path={tmp_path}/X.csv")  # fmt: skip
    assert run.code == 2
    assert "X.csv" in run.err
    assert " --" not in run.err


class Halved(sk.Solver):
    name = "halved"

    def run(self, problem, rng):
        return sk.Estimate(coef=np.linalg.lstsq(problem.X, problem.y)[0] / 2)


def test_the_error_is_that_of_a_refit_unless_the_solvers_own_is_asked_for(compare):
    settings = {"measurements": 20, "noise": 0, "signal": "uniform"}
    refitted, own = compare(Halved(), **settings), compare(Halved(), refit=False, **settings)
    assert (refitted[0]["coef_error"], own[0]["coef_error"]) == (0, 0.5)
    assert (refitted[0]["coef_error_db"], own[0]["coef_error_db"]) == pytest.approx((-120, -6.0206))
    assert "error of a refit" in repr(refitted)
    assert "the solver's own coefficients" in repr(own)
    noisy = [compare(Halved(), noise=2, trials=40, refit=each)[1] for each in (True, False)]
    assert noisy[0]["ceiling"] == noisy[1]["ceiling"] < 1
