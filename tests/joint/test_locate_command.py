"""`sparsekit locate`, and the picture of a spectrum."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

import sparsekit as sk
from plain_covariance import circular
from sparsekit.atoms import Delays, SensorArray, Tones
from sparsekit.plotting.spectrum import plot_spectrum


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_real_tones_from_a_table_with_times(cli, tmp_path):
    rng, t = np.random.default_rng(0), np.arange(200) / 1000
    volts = 5 + 2 * np.cos(2 * np.pi * 50.3 * t + 1) + rng.normal(0, 0.01, 200)
    np.savetxt("hum.csv", np.c_[t, volts], delimiter=",", header="t,volts", comments="")
    run = cli("locate", "hum.csv", "--atoms", "tones", "--at", "t", "--out", "tones.csv")
    assert "Found 1 source in 200 rows" in run.out
    (row,) = csv.DictReader((tmp_path / "tones.csv").read_text().splitlines())
    found = [float(row[name]) for name in ("frequency", "amplitude", "phase")]
    np.testing.assert_allclose(found, [50.3, 2, np.degrees(1)], rtol=3e-3)
    run = cli("locate", "hum.csv:volts", "--atoms", "tones", "--spacing", 1e-3, "--format", "json")
    assert json.loads(run.out)["locations"] == pytest.approx(found[:1])


def test_an_array_from_snapshots_or_their_covariance(cli, tmp_path):
    rng, places = np.random.default_rng(1), np.array([0, 0.05, 0.15, 0.3])
    Y = SensorArray(places, 0.1)([-20.4, 33.3]) @ circular(rng, 2, 300) + circular(rng, 4, 300) / 10
    np.savez("a.npz", Y=Y.T, R=Y @ Y.conj().T / 300, places=places)
    common = "--atoms", "array", "--at", "places", "--wavelength", 0.1, "--format", "json"
    for own in (["a.npz:Y", "--transpose", "--plot", "a.svg"], ["a.npz:R", "--snapshots", 300]):
        found = json.loads(cli("locate", *own, *common).out)
        assert found["locations"] == pytest.approx([-20.4, 33.3], abs=0.2)
    assert "auto: 2 found" in (tmp_path / "a.svg").read_text()
    assert "--transpose" in cli("locate", "a.npz:Y", *common).err


def test_delays_within_a_range(cli):
    np.save("h.npy", Delays(np.arange(32) * 15e3)([1.234e-6]) * 1j)
    options = "--spacing", 15e3, "--grid", "0:5e-6:2e-7", "--format", "json"
    (source,) = json.loads(cli("locate", "h.npy", "--atoms", "delays", *options).out)["sources"]
    assert [source["delay"], source["phase"]] == pytest.approx([1.234e-6, 90], rel=1e-4)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--grid", "0:1"], "needs a step"),
        (["--grid", "1:0:0.1"], "from low to high"),
        (["--grid", "0:1:1e-15"], "The limit is"),
        (["--spacing", "0"], "positive"),
        (["--wavelength", "2"], "--atoms array"),
        (["--out", "y.npy", "--force"], "is an input"),
    ],
)
def test_bad_options_are_refused(cli, options, words):
    np.save("y.npy", np.ones(8))
    run = cli("locate", "y.npy", "--atoms", "tones", *options)
    assert run.code == 2
    assert words in " ".join(run.err.split())


def test_the_spectrum_of_tones_is_the_periodogram_with_the_sources_marked():
    y = Tones(32)([-0.21, 0.3]) @ [1, 0.2] + 0.01 * circular(np.random.default_rng(2), 32)
    problem = sk.Problem.from_atoms(Tones(32), None, y)
    result = sk.solve(problem)
    curve, marks = plot_spectrum(problem, result).axes[0].lines[:2]
    power = np.abs(np.fft.fftshift(np.fft.fft(y, 128))) ** 2
    expected = np.maximum(10 * np.log10(power / power.max()), -60)
    np.testing.assert_allclose(curve.get_ydata(), expected, atol=1e-6)
    np.testing.assert_allclose(marks.get_xdata().astype(float), result.locations)


@pytest.mark.parametrize("index", [range(80), [f"s{j}" for j in range(80)]])
def test_labels_and_times_are_not_snapshots(cli, index):
    t = np.arange(80.0)
    volts = np.cos(2 * np.pi * 0.11 * t) + np.random.default_rng(0).normal(0, 0.01, 80)
    pd.DataFrame({"t": t, "volts": volts}, index).to_csv("hum.csv")
    common = "--atoms", "tones", "--at", "t", "--format", "json"
    found = json.loads(cli("locate", "hum.csv", *common).out)
    assert found["locations"] == pytest.approx([0.11], abs=1e-4)
    assert "no column of numbers left" in cli("locate", "hum.csv:t", *common).err
