import json

import numpy as np
import pytest
from scipy.stats import norm

import sparsekit as sk
from sparsekit.experiments.plan.axes import MEASUREMENTS, Cell
from sparsekit.experiments.plan.varying import Entrant
from sparsekit.experiments.store.records import Record
from sparsekit.experiments.thresholds.locator import Locator
from sparsekit.experiments.thresholds.search import Search

EASY = {"features": 12, "sparsity": 1, "noise": 0, "jobs": 0}


class Gated(sk.Solver):
    """On noiseless problems with orthogonal columns, it succeeds exactly within these limits."""

    name = "gated"
    capabilities = sk.Capabilities(snapshots=True)
    rows: int = 0
    snapshots: int = 0
    most: int = 99

    def run(self, problem, rng):
        able = len(problem.y) >= self.rows and problem.n_snapshots >= self.snapshots
        sizes = np.linalg.norm(problem.X.T @ problem.snapshots, axis=1) / problem.column_norms
        if not able or problem.k > self.most:
            raise RuntimeError("too hard")
        return sk.Estimate(scores=sizes)


class Identity(sk.Design):
    name = "identity"

    def sample(self, n, d, rng):
        return np.eye(n, d)


@pytest.mark.parametrize(
    ("solver", "settings", "expected"),
    [
        (Gated(rows=17), {}, 17),
        (Gated(snapshots=7), {"find": "snapshots", "measurements": 12}, 7),
        (Gated(most=4), {"find": "sparsity", "measurements": 12, "sparsity": None}, 4),
    ],
)
def test_a_sharp_limit_is_found_on_each_axis(solver, settings, expected):
    (row,) = sk.threshold(solver, design=Identity(), **EASY | settings)
    assert (row["threshold"], row["status"]) == (expected, "found")
    assert row["ci_low"] <= expected <= row["ci_high"] <= row["ci_low"] + 1
    assert row["trials"] < 200


def test_a_run_of_luck_does_not_end_a_search_early():
    # A dozen successes in a row, where the rate is 0.7, look like a step with a narrow interval.
    ladder = [Cell(n, 64, 30, 0.5, 1) for n in range(30, 91)]
    rng, covered = np.random.default_rng(0), 0
    for _ in range(20):
        search = Search(Entrant("any", (), "any"), MEASUREMENTS, ladder, 0.9)
        while tasks := search.next_tasks(2000):
            draws = rng.random(len(tasks)) < norm.cdf([(t.cell[0] - 47.5) / 5 for t in tasks])
            done = [
                Record(*t[:2], "any", 0, "finished", e) for t, e in zip(tasks, draws, strict=True)
            ]
            search.learn(done, 0.06)
        row = search.row()
        assert row["trials"] >= 150
        covered += row["ci_low"] <= 54 <= row["ci_high"]
    assert covered >= 16


class Noisy(sk.Solver):
    """It succeeds exactly when it is told of a noise level below its own limit."""

    name = "noisy"
    capabilities = sk.Capabilities(raw_columns=True)
    decibels: float = 0.0

    def run(self, problem, rng):
        best = abs(problem.X.T @ problem.y).argmax()  # Its entry is ±1, among 12 rows.
        clear = -10 * np.log10(12 * problem.noise_std**2) > self.decibels
        return sk.Estimate(support=[best if clear else (best + 1) % 12])


def test_the_lowest_snr_is_found_for_each_value_of_an_option():
    settings = EASY | {"noise": None, "measurements": 12, "vary": "noisy.decibels=10.05,20.05"}
    result = sk.threshold(Noisy(), find="snr", design=Identity(), **settings)
    for row in result:
        assert (row["solver"], row["status"]) == ("noisy", "found")
        assert row["snr"] == row["threshold"] == pytest.approx(row["noisy.decibels"], abs=0.5)
    assert len(result) == 2
    assert "lowest SNR (dB) for 90%" in result.to_markdown()


def test_limits_outside_the_range_are_said_to_be():
    never, always = result = sk.threshold(
        [Gated(rows=99), Gated()], measurements="12:30", design=Identity(), **EASY
    )
    assert (never["threshold"], never["ci_high"], never["status"]) == (None, None, "not reached")
    assert (always["threshold"], always["status"]) == (12, "reached throughout")
    assert ">30" in repr(result)
    assert "too hard" in result.failures[0]


def test_intervals_cover_on_a_curve_that_is_not_the_models():
    rungs, rng, covered = np.arange(1, 257), np.random.default_rng(1), 0
    rates = 0.97 * norm.cdf((rungs - 47) / 4.5)
    truth = np.searchsorted(rates, 0.9)
    for _ in range(25):
        locator = Locator(rungs, 0.9)
        for _ in range(8):
            for position, count in zip(
                *np.unique(locator.propose(16), return_counts=True), strict=True
            ):
                locator.observe(position, rng.binomial(count, rates[position]), count)
        low, high = locator.quantiles([0.025, 0.975])
        covered += low <= truth <= high
        assert 40 < low <= high < 110
    assert covered >= 22


def test_the_answer_on_a_users_matrix_agrees_with_a_grid(cli, tmp_path):
    np.save(tmp_path / "X.npy", np.random.default_rng(0).standard_normal((60, 30)))
    problem = {"design": f"file:path={tmp_path}/X.npy", "sparsity": 3, "signal": "uniform"}
    options = [f"--{name}={value}" for name, value in problem.items()]
    run = cli("threshold", "--solvers=omp", "--rate=0.6", "--precision=0.08", "--jobs=0",
              "--format=json", *options)  # fmt: skip
    (row,) = json.loads(run.out)
    assert (row["searched_low"], row["searched_high"]) == (3, 60)
    around = [row["ci_low"] - 2, row["ci_high"] + 1]
    below, above = sk.compare("omp", measurements=around, trials=300, seed=1, jobs=0, **problem)
    assert below["exact_rate"] < 0.6 < above["exact_rate"]


@pytest.mark.parametrize(
    "option", ["--rate=1", "--precision=0", "--measurements=40", "--snr=1 --noise=1"]
)
def test_bad_searches_are_refused(cli, option):
    assert cli("threshold", *option.split()).code == 2
