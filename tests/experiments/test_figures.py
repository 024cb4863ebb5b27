import csv
import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.contour import ContourSet
from scipy.optimize import minimize_scalar
from scipy.stats import norm

import sparsekit as sk
from sparsekit.experiments.papers import FIGURES
from sparsekit.experiments.plan.screening import screen
from sparsekit.experiments.plan.settings import make_plan
from sparsekit.experiments.theorem import amplified_noise
from sparsekit.plotting.phase import donoho_tanner
from sparsekit.plotting.sweep import sweep_figure


def test_one_factorisation_equals_a_pseudo_inverse_for_every_n():
    rng = np.random.default_rng(0)
    X, noise = rng.standard_normal((19, 20)), rng.standard_normal((19, 2))
    plain = [np.linalg.norm(np.linalg.pinv(X[:n]) @ noise[:n], axis=0) for n in range(1, 20)]
    assert np.allclose(amplified_noise(X, noise), plain, rtol=1e-9)


def test_figure_3_is_within_5_percent_of_the_theorem(cli, tmp_path):
    assert cli("reproduce", "rls-3", "--out", tmp_path / "new").code == 0
    rows = list(csv.DictReader((tmp_path / "new/rls-3.csv").read_text().splitlines()))
    measured = {int(row["n_measurements"]): float(row["measured"]) for row in rows}
    for n in range(10, 271, 10):
        assert measured[n] == pytest.approx(np.sqrt(n / (300 - n)), rel=0.05)
    assert (tmp_path / "new/rls-3.png").read_bytes().startswith(b"\x89PNG")
    assert "already exists" in cli("reproduce", "all", "--out", tmp_path / "new").err


def test_figure_2_has_a_point_for_each_subset_size_and_count(cli, tmp_path):
    assert cli("reproduce", "rls-2", "--trials=1", "--jobs=0", "--out", tmp_path).code == 0
    rows = list(csv.DictReader((tmp_path / "rls-2.csv").read_text().splitlines()))
    assert len(rows) == 2 * 4 * 9
    for row in rows:
        solver = sk.default_registry().solvers.create(row["solver"])
        assert (solver.n_subsets, solver.n_votes) == (int(row["n_subsets"]), 1)
        assert solver.min_fraction == solver.max_fraction == float(row["fraction"])
        assert row["failures"] == "0"


@pytest.mark.parametrize("name", [name for name in FIGURES if FIGURES[name].settings])
def test_every_solver_of_a_figure_runs_in_all_of_its_cells(name):
    plan = make_plan(FIGURES[name].settings, sk.default_registry())
    assert screen(plan, plan.cells).skips == []


def test_curves_show_the_rates_and_differ_without_colour(compare):
    result = compare("topk,topk:jitter=1")
    (panel,) = result.plot().axes
    first, second, ceiling = panel.get_lines()
    assert first.get_xydata().tolist() == [
        [row["n_measurements"], row["exact_rate"]] for row in result.rows[::2]
    ]
    assert list(ceiling.get_ydata()) == [row["ceiling"] for row in result.rows[::2]]
    assert first.get_marker() != second.get_marker()
    assert first.get_linestyle() != second.get_linestyle()
    assert len(panel.collections) == 2


def test_two_axes_give_a_heat_map_whose_contour_is_at_one_half(compare, tmp_path):
    sheet = compare(measurements="10:40:10", sparsity="1:3", trials=1).sheet()
    for row in sheet.rows:
        row.update(solver=r"$\notmath$", exact_rate=(row["n_measurements"] - 5 * row["k"]) / 40)
    figure = sweep_figure([sheet])
    (contour,) = (each for each in figure.axes[0].collections if isinstance(each, ContourSet))
    n, k = contour.get_paths()[0].vertices.T
    assert len(n) > 2
    assert np.allclose(n - 5 * k, 20)
    figure.savefig(tmp_path / "names-stay-text.png")


@pytest.mark.parametrize("signed", [True, False])
def test_the_donoho_tanner_curve_is_the_statistical_dimension_of_the_descent_cone(signed):
    def dimension(threshold, share):
        outside = norm.expect(lambda g: (g - threshold) ** 2, lb=threshold)
        return share * (1 + threshold**2) + (1 - share) * (1 + signed) * outside

    for delta, rho in np.transpose(donoho_tanner(signed=signed))[[300, 450, 550]]:
        least = minimize_scalar(dimension, bounds=(0, 6), args=(delta * rho,)).fun
        assert least == pytest.approx(delta, abs=1e-6)


def test_the_lassos_transition_lies_on_the_curve_that_is_drawn():
    ratios = {"delta": "0.3,0.5,0.7", "rho": "0.2:0.6:0.05", "features": 120, "noise": 0}
    result = sk.compare("lasso:engine=fast", signal="gaussian", trials=30, jobs=0, **ratios)
    panel = result.plot().axes[0]
    (contour,) = (each for each in panel.collections if isinstance(each, ContourSet))
    (curve,) = panel.get_lines()
    delta, rho = contour.get_paths()[0].vertices.T
    assert (delta.min(), delta.max()) == (0.3, 0.7)
    assert abs(rho - np.interp(delta, *curve.get_data())).max() < 0.05


def test_runs_over_different_axes_are_each_drawn_against_their_own(compare):
    by_snr = compare(measurements=10, noise=None, snr="0,10,20", trials=1)
    by_rho = compare(measurements=20, design="toeplitz", vary="design.rho=0,0.5", trials=1)
    panels = sweep_figure([by_snr.sheet(), by_rho.sheet()]).axes
    assert [list(each.get_lines()[0].get_xdata()) for each in panels] == [[0, 10, 20], [0, 0.5]]


def test_geometric_values_get_log_axes_and_panels_share_one_title(compare):
    result = compare(features="16:128:x2", trials=2, metric="time")
    figure = result.plot(curves=True)
    assert figure.get_suptitle() == "gaussian design, ternary signal, k=2, noise=0.3"
    assert [panel.get_title() for panel in figure.axes] == ["n=10", "n=20"]
    panel = figure.axes[0]
    assert (panel.get_xscale(), panel.get_yscale()) == ("log", "log")
    assert list(panel.get_xticks()) == [16, 32, 64, 128]
    assert list(panel.get_lines()[0].get_ydata()) == [row["seconds"] for row in result.rows[:4]]
    even = compare(measurements="7:25:6", trials=1).plot().axes[0]
    assert (even.get_xscale(), list(even.get_xticks())) == ("linear", [7, 13, 19, 25])


def test_pdf_has_no_type_3_font_and_svg_keeps_its_text(compare, tmp_path):
    figure = compare(trials=2).plot(tmp_path / "rates.svg")
    figure.savefig(tmp_path / "rates.pdf")
    assert ">measurements, n</text>" in (tmp_path / "rates.svg").read_text()
    pdf = (tmp_path / "rates.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


RECIPES = re.findall(
    r"^\$ sparsekit ((?:.*\\\n)*.*)",
    (Path(__file__).parents[2] / "docs/plots.md").read_text("utf-8"),
    re.MULTILINE,
)


def test_the_manuals_commands_give_their_figures_and_table(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for recipe in RECIPES:
        words = re.sub(r"--trials \d+", "--trials 1 --jobs 0", recipe).replace("\\", "").split()
        run = cli(*words)
        assert run.code == 0, run.err
    assert r"\begin{tabular}" in run.out
    assert len(list(tmp_path.glob("*.pdf"))) == len(RECIPES) - 1 == 5
