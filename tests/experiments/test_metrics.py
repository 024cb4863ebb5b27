"""Metrics, tables for papers, and the leaderboard."""

import json
import shutil
import subprocess

import numpy as np
import pytest

import sparsekit as sk
from sparsekit.cli.sweep_output import blocks
from sparsekit.experiments.plan.suite import SUITE
from sparsekit.experiments.summary.markup import TextTable, latex, markdown
from sweeps_support import lines_in, timeless

AWKWARD = "[a]_b&c%d$e#f{g}~h^i\\j<k>|*θℓ名\n"


def squared_error(result, truth):
    return np.sum((result.coef - truth.coef) ** 2) / np.sum(truth.coef**2)


def test_decibels_and_stats_are_means_over_the_trials(compare):
    result = compare(signal="uniform", measurements=20, trials=30, metric=squared_error)
    (row,), trials = result, result.to_pandas(trials=True)
    values = trials["metrics.squared_error"]
    assert row["squared_error"] == pytest.approx(values.mean())
    assert row["coef_error_db"] == pytest.approx(10 * np.log10(values.mean()), abs=1e-4)
    assert row["stats.first"] == pytest.approx(trials["stats.first"].mean())
    assert [key for key in row if key.startswith("stats.")] == ["stats.first"]
    band = values.mean() + np.array([-1.96, 1.96]) * values.sem()
    assert result.sheet().rows[0]["band"] == pytest.approx(band, rel=1e-4)
    (line,) = result.plot(metric="stats.first").axes[0].get_lines()
    assert list(line.get_ydata()) == [row["stats.first"]]


def raises(result, truth):
    if truth.support[0] % 2:
        raise RuntimeError("odd")
    return 1e-30


def overwrites(result, truth):
    truth.coef[:] = 0


def rambles(result, truth):
    return "high"


@pytest.mark.parametrize("jobs", [0, 1])
def test_a_metric_that_fails_costs_only_itself(compare, jobs):
    solvers = "topk,topk:jitter=1"
    result = compare(solvers, metric=[raises, overwrites, rambles, "within"], jobs=jobs)
    for row, expected in zip(
        timeless(result), timeless(compare(solvers, metric="within")), strict=True
    ):
        assert row.pop("raises") == pytest.approx(1e-30, abs=0)
        assert row == expected | {"overwrites": None, "rambles": None}
    notes = "\n".join(result.failures)
    assert "The metric raises failed for topk in" in notes
    assert "RuntimeError: odd" in notes
    assert "'high', which is not a finite number" in notes


def test_a_metric_added_to_a_stored_run_is_computed_once_and_reported(compare, cli, tmp_path):
    out, settings = tmp_path / "run", {"solvers": "topk,faulty", "signal": "uniform"}
    before = compare(out=out, trials=6, **settings)
    answered = sum(record["error"] is None for record in before.records)
    settings |= {"metric": ["within:tolerance=0.20", squared_error], "trials": 6}
    for _ in range(2):
        resumed = compare(out=out, **settings)
        assert lines_in(out) == 2 + 24 + answered
    fresh = compare(**settings)
    assert timeless(resumed.rows) == timeless(fresh.rows)
    assert timeless(resumed.records) == timeless(fresh.records)
    assert resumed.n_done == resumed.n_planned == 24
    assert json.loads(cli("report", out, "--format=json").out) == resumed.rows
    table = cli("report", out, "--format=latex", "--metric=within:tolerance=0.2").out
    assert table == resumed.to_latex("within:tolerance=0.2") + "\n"
    assert "textbf" in table
    assert "textbf" not in resumed.to_latex("squared_error")


def test_a_metric_needs_a_name_of_its_own(compare, tmp_path):
    def trials(result, truth):
        return 0

    with pytest.raises(sk.InvalidOption, match="already have a column trials"):
        compare(metric=trials)
    assert compare(metric=lambda result, truth: 2)[0]["anonymous"] == 2
    with pytest.raises(sk.InvalidOption, match="Define it with def"):
        compare(metric=lambda result, truth: 2, out=tmp_path / "run")


def test_a_stat_that_no_solver_reports_does_not_cost_the_result(cli, compare, tmp_path):
    run = cli(
        "compare", "--solvers=omp", "--trials=1", "--jobs=0", "--metric=stats.x", "--format=latex"
    )
    assert (run.code, run.out.count("omp")) == (2, 6)
    assert "No solver reported stats.x" in run.err
    with pytest.warns(UserWarning, match="reported stats.first"):
        assert len(compare(metric="stats.x", plot=tmp_path / "x.png")) == 2


@pytest.mark.parametrize(
    ("metric", "key", "best"), [("exact", "exact_rate", max), ("error", "coef_error", min)]
)
def test_paper_tables_have_solvers_across_and_the_best_in_bold(compare, metric, key, best):
    result = compare("topk:jitter=9,omp,topk", signal="uniform", trials=20)
    _, _, header, _, *lines = result.to_markdown(metric).splitlines()
    assert header == "| n | topk:jitter=9.0 | omp | topk |"
    for line, n in zip(lines, (10, 20), strict=True):
        values = [row[key] for row in result if row["n_measurements"] == n]
        texts = [f"**{each:.3f}**" if each == best(values) else f"{each:.3f}" for each in values]
        assert line == f"| {' | '.join([str(n), *texts])} |"


def test_names_stay_text():
    table = TextTable("a\nb", [AWKWARD, "x"], [["*", "-1.5"]], frozenset({(0, 1)}))
    assert markdown(table).splitlines()[2:] == [
        r"| \[a\]\_b\&c%d\$e#f{g}\~h^i\\j\<k\>\|\*θℓ名  | x |",
        "| --- | ---: |",
        r"| \* | **-1.5** |",
    ]
    caption, _, _, header, _, line, *_ = latex(table).splitlines()
    assert (caption, line) == ("% a b", r"{*} & \textbf{$-$1.5} \\")
    assert header.startswith(r"{[}a]\_b\&c\%d\$e\#f\{g\}\textasciitilde{}h\textasciicircum{}i")
    assert header.endswith(r"$\theta$$\ell$U+540D  & x \\")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_tables_compile_with_no_package(compare, tmp_path):
    every_letter = "".join(map(chr, [*range(1, 0x250), *range(0x370, 0x400)]))
    awkward = latex(TextTable(AWKWARD, [AWKWARD, every_letter], [[AWKWARD, "-1"]]))
    tables = compare(metric="error-db,time", vary="topk.jitter=0,1").to_latex()
    document = rf"\documentclass{{article}}\begin{{document}}{tables}{awkward}\end{{document}}"
    (tmp_path / "t.tex").write_text(document, encoding="utf-8")
    run = subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-600:]


def test_the_leaderboard_ranks_the_rows_of_compare_and_resumes(plugin, tmp_path):
    settings = {"against": "omp,somp", "trials": 3, "jobs": 0, "out": tmp_path / "board"}
    board = sk.leaderboard(plugin.TopK(), **settings)
    assert list(dict.fromkeys(row["problem"] for row in board)) == list(SUITE)
    assert [row["solver"] for row in board if row["problem"] == "snapshots"] == ["somp"]
    easy = [row for row in board if row["problem"] == "easy"]
    assert [row["rank"] for row in easy] == [1, 2, 3]
    assert (easy[0]["exact_rate"], easy[2]["solver"]) == (1, "topk")
    assert easy[0]["seconds"] <= easy[1]["seconds"]
    (alone,) = sk.compare(plugin.TopK(), trials=3, jobs=0, **SUITE["easy"])
    assert easy[2]["coef_error"] == alone["coef_error"]
    assert sk.leaderboard(plugin.TopK(), **settings).rows == board.rows
    assert repr(board).splitlines()[-1].split()[:2] == ["3.", "topk"]


def test_the_leaderboards_field_is_every_solver_that_takes_a_problem(cli):
    run = cli("leaderboard", "--problems=snapshots", "--trials=1", "--jobs=0", "--format=json")
    solvers = sk.default_registry().solvers
    able = {name for name in solvers if solvers[name].capabilities.snapshots}
    assert {row["solver"].partition(":")[0] for row in json.loads(run.out)} == able
    assert "Did you mean 'easy'" in cli("leaderboard", "--problems=esy").err


def test_a_table_too_wide_for_the_terminal_is_split_between_columns(compare):
    whole = compare(metric="error-db,stats.first").table()
    first, second = blocks(whole, 60)
    assert max(len(" ".join(line)) for line in first.lines + second.lines) <= 60
    assert second.headers[:2] == first.headers[:2] == ["solver", "n"]
    assert [a + b[2:] for a, b in zip(first.lines, second.lines, strict=True)] == whole.lines
