"""The SNR, the ratios and the options as axes, and the kinds of noise."""

import json

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import toeplitz

import sparsekit as sk
from sparsekit.experiments.plan.axes import FEATURES
from sparsekit.experiments.plan.settings import make_plan
from sweeps_support import lines_in, timeless

OUTCOME = ("trials", "exact_rate", "support_found", "coef_error")


def instances(trial=0, **settings):
    plan = make_plan({"measurements": 40, "sparsity": 3} | settings, sk.default_registry())
    return [plan.scenario.instance(cell, trial) for cell in plan.cells]


def noise_of(instance):
    return instance.problem.y - instance.problem.X @ instance.coef


def outcomes(rows):
    return [[row[key] for key in OUTCOME] for row in rows]


def test_a_geometric_range_of_sizes_is_rounded():
    assert FEATURES.parse("2:12:x1.5") == [2, 3, 4, 7, 10]


@pytest.mark.parametrize("design", ["toeplitz:rho=0.9", "complex-gaussian"])
def test_the_snr_is_that_of_each_instance_and_changes_only_the_level(design):
    low, high = instances(snr="-5,20", snapshots=500, design=design, signal="uniform")
    for instance, snr in ((low, -5), (high, 20)):
        clean, noise = instance.problem.X @ instance.coef, noise_of(instance)
        assert 20 * np.log10(np.linalg.norm(clean) / np.linalg.norm(noise)) == pytest.approx(
            snr, abs=0.15
        )
        assert instance.problem.noise_std == pytest.approx(noise.std(), rel=0.02)
    np.testing.assert_allclose(noise_of(low), noise_of(high) * 10 ** (25 / 20), atol=1e-9)


def test_ratios_give_the_instances_of_the_sizes_that_they_stand_for(compare):
    ratios = compare(features=40, measurements=None, sparsity=None, delta=0.5, rho="0.01,0.2")
    assert [(row["delta"], row["rho"], row["n_measurements"], row["k"]) for row in ratios] == [
        (0.5, 0.01, 20, 1),
        (0.5, 0.2, 20, 4),
    ]
    assert outcomes(ratios) == outcomes(compare(features=40, measurements=20, sparsity="1,4"))


def test_a_generators_option_gives_the_rows_of_separate_runs(compare):
    varied = compare(design="toeplitz", measurements=10, vary={"design.rho": [0, 0.9]})
    assert [row["design.rho"] for row in varied] == [0, 0.9]
    alone = [compare(design=f"toeplitz:rho={rho}", measurements=10)[0] for rho in (0, 0.9)]
    assert outcomes(varied) == outcomes(alone)
    assert alone[0]["coef_error"] != alone[1]["coef_error"]


def test_a_signals_option_can_vary(compare):
    class Constant(sk.Signal):
        name = "constant"
        size: float = 1.0

        def sample(self, shape, rng):
            return np.full(shape, self.size)

    rows = compare(signal=Constant(), measurements=200, vary="signal.size=0.001,1")
    assert [(row["signal.size"], row["exact_rate"] > 0.5) for row in rows] == [(0.001, 0), (1, 1)]


def test_a_solvers_option_keeps_the_instances_and_runs_the_others_once(compare):
    varied = compare("topk,omp", measurements=10, vary="topk.jitter=0,2")
    places = [(row["solver"], row["topk.jitter"]) for row in varied]
    assert places == [("topk", 0), ("omp", 0), ("topk", 2), ("omp", 2)]
    plain, omp, shaken = compare("topk,omp,topk:jitter=2", measurements=10).paired("omp")
    assert outcomes(varied) == outcomes([plain, omp, shaken, omp])
    assert varied.paired("omp")[2]["difference"] == shaken["difference"]
    assert len(varied.records) == 3 * 10


def test_new_axes_resume_and_merge(compare, cli, tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"
    shared = {"design": "toeplitz", "noise": None, "measurements": None, "delta": 1, "trials": 3}
    whole = shared | {"snr": "0,10", "vary": ["design.rho=0,0.5", "topk.jitter=0,1"]}
    compare(out=a, **whole | {"snr": 0, "vary": ["design.rho=0.5", "topk.jitter=1"]})
    resumed = compare(out=a, **whole)
    assert lines_in(a) == 2 + 8 * 3
    assert timeless(resumed.rows) == timeless(compare(**whole).rows)

    compare(out=b, **whole | {"snr": "10,20"})
    merged = json.loads(cli("report", a, b, "--format=json").out)
    assert timeless(merged) == timeless(compare(**whole | {"snr": "0:20:10"}).rows)
    compare(out=b, design="toeplitz")
    assert [len(each) for each in sk.load_runs(b)] == [8, 2]

    again = ["generate", "--run", a, "--snr=10", "--out", tmp_path / "trial.npz"]
    assert "Choose --vary design.rho=VALUE: 0, 0.5" in cli(*again).err
    assert "--solver topk:jitter=1.0" in cli(*again, "--vary=design.rho=0.5").err
    (expected,) = instances(
        design="toeplitz:rho=0.5", features=12, measurements=12, sparsity=2, snr=10
    )
    assert np.array_equal(np.load(tmp_path / "trial.npz")["y"], expected.problem.y)


def test_a_solver_that_one_run_varied_and_another_did_not_keeps_both(compare, tmp_path):
    compare(out=tmp_path / "run", measurements=10)
    compare(out=tmp_path / "run", measurements=10, vary="topk.jitter=1,2")
    (merged,) = sk.load_runs(tmp_path / "run")
    assert [row["solver"] for row in merged] == ["topk (fixed)", "topk"] * 2


def test_a_plan_file_holds_the_new_axes_and_an_option_replaces_its_counterpart(tmp_path):
    plan = tmp_path / "plan.toml"
    plan.write_text(
        'noise = 1\ndesign = "toeplitz"\nmetric = "time"\n[vary]\ndesign.rho = [0, 0.5]\n'
    )
    result = sk.compare("omp", plan=plan, snr=5, measurements=40, trials=1, jobs=0)
    assert [(row["snr"], row["design.rho"]) for row in result] == [(5, 0), (5, 0.5)]
    assert result.to_markdown().startswith("seconds")


def test_heavy_tailed_noise_is_students_t():
    (instance,) = instances(noise_kind="heavy-tailed:df=2", noise=3, snapshots=200)
    assert stats.kstest(noise_of(instance).ravel() / 3, stats.t(2).cdf).statistic < 0.02


def test_contaminated_noise_is_the_gaussian_noise_with_some_rows_far_off():
    (usual,), (spoilt,) = (
        instances(noise=2),
        instances(noise=2, noise_kind="contaminated:share=0.1"),
    )
    errors = abs(spoilt.problem.y - usual.problem.y) / 2
    assert np.count_nonzero(errors) == np.count_nonzero((errors >= 10) & (errors <= 50)) == 4


def test_autocorrelated_noise_and_time_series_have_their_covariance():
    settings = {"noise_kind": "autocorrelated", "design": "time-series:rho=-0.5", "noise": 2}
    (instance,) = instances(features=20_000, sparsity=1, **settings)
    X = instance.problem.X
    np.testing.assert_allclose(X @ X.T / 20_000, toeplitz((-0.5) ** np.arange(40)), atol=0.04)
    (instance,) = instances(features=2, sparsity=1, snapshots=20_000, **settings)
    noise = noise_of(instance) / 2
    np.testing.assert_allclose(noise @ noise.T / 20_000, toeplitz(0.9 ** np.arange(40)), atol=0.04)


@pytest.mark.parametrize("kind", ["heavy-tailed", "contaminated", "autocorrelated"])
def test_only_white_gaussian_noise_is_declared_or_has_a_ceiling(compare, cli, tmp_path, kind):
    (instance,) = instances(noise_kind=kind)
    assert (instance.problem.noise_std, instance.problem.intercept) == (None, False)
    assert compare(noise_kind=kind, trials=2)[0]["ceiling"] is None
    assert cli("generate", "--noise-kind", kind, "--out", tmp_path / "p.npz").code == 0
    assert "noise_std" not in np.load(tmp_path / "p.npz")


def test_a_kind_of_noise_overrules_what_problems_otherwise_declare(compare):
    class Offset(sk.Noise):
        name = "offset"

        def observe(self, clean, white, level, rng):
            return clean + 40

        def declared(self, level):
            return {"intercept": True}

    def intercept(result, truth):
        return result.intercept

    settings = {"signal": "uniform", "measurements": 100, "metric": intercept}
    assert compare("omp", noise_kind=Offset(), **settings)[0]["intercept"] == pytest.approx(40)


def test_a_kind_of_noise_may_be_any_outcome():
    class Signs(sk.Noise):
        name = "one-bit"

        def observe(self, clean, white, level, rng):
            return np.sign(clean + level * white)

    (usual,), (signs,) = instances(), instances(noise_kind=Signs())
    assert np.array_equal(signs.problem.y, np.sign(usual.problem.y))
