"""Sources off the grid, against planted locations and the Cramér-Rao bound."""

import pickle

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.signal import lfilter

import sparsekit as sk
from plain_covariance import circular
from plain_sources import spread_out, tone_bound
from sparsekit.atoms import Delays, SensorArray, Tones

LINE = SensorArray(np.arange(8) / 2)
ANGLES = np.array([-31.3, 4.6, 25.2])


def tones(seed, noise, count=4):
    rng = np.random.default_rng(seed)
    truth, sizes = spread_out(rng, count, -0.48, 0.48, 1.5 / 64), np.sign(circular(rng, count))
    return Tones(64)(truth) @ sizes + noise * circular(rng, 64), truth, sizes


def recording(seed=0, noise=0.1, L=100, atoms=LINE, truth=ANGLES):
    rng, A = np.random.default_rng(seed), atoms(truth)
    signal = A @ circular(rng, *A.shape[:-2], len(truth), L)
    return signal + noise * circular(rng, *signal.shape)


def located(atoms, y, solver="auto", grid=None, **known):
    return sk.solve(sk.Problem.from_atoms(atoms, grid, y, **known), solver)


@pytest.mark.parametrize("noise", [0.3, 0.003])
def test_tones_are_counted_and_reach_the_bound(noise):
    scaled, claimed = [], []
    for seed in range(12):
        y, truth, sizes = tones(seed, noise)
        if len((found := located(Tones(64), y)).locations) == 4:
            bound = tone_bound(64, truth, sizes, noise)
            scaled += [*(found.locations - truth) / bound]
            claimed += [*found.location_errors / bound]
    assert len(scaled) >= 44
    assert np.sqrt(np.mean(np.square(scaled))) < 1.3
    assert np.mean(claimed) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("solver", ["auto", "somp", "cosamp", "cov-ml"])
def test_the_answer_is_nonlinear_least_squares_with_weights_and_an_intercept(solver):
    (y, truth, _), atoms, weights = tones(1, 0.05, count=2), Tones(64), np.linspace(0.5, 2, 64)
    found = located(atoms, y + 3, solver, k=2, weights=weights, intercept=True)

    def fit(at):
        A, roots = np.c_[atoms(at), np.ones(64)], np.sqrt(weights)
        coef = np.linalg.lstsq(A * roots[:, None], (y + 3) * roots)[0]
        return coef, (y + 3 - A @ coef) * roots

    best = least_squares(lambda at: fit(at)[1].view(float), truth, x_scale=1e-3).x
    np.testing.assert_allclose(found.locations, best, atol=2e-6)
    np.testing.assert_allclose([*found.values, found.intercept], fit(found.locations)[0])
    assert found.noise_std == pytest.approx(np.linalg.norm(fit(best)[1]) / 62**0.5, rel=0.02)


def test_exact_data_give_exact_tones_and_noise_gives_none():
    y, truth, sizes = tones(2, 0)
    found = located(Tones(64), y)
    np.testing.assert_allclose(found.locations, truth, atol=1e-8)
    np.testing.assert_allclose(found.values, sizes, atol=1e-5)
    for data in (circular(np.random.default_rng(0), 64), np.zeros(64)):
        assert located(Tones(64), data).locations.shape == (0,)


@pytest.mark.parametrize("start", [0, 1.7e6])
def test_real_tones_at_uneven_times(start):
    rng = np.random.default_rng(3)
    times, truth = np.sort(rng.uniform(0, 10, 120)), np.array([0.83, 2.417])
    y = np.cos(2 * np.pi * np.outer(times, truth) + [1, 2]) @ [1, 0.3] + rng.normal(0, 0.02, 120)
    found = located(Tones(start + times, real=True), y)
    np.testing.assert_allclose(found.locations, truth, atol=3e-3)
    np.testing.assert_allclose(np.hypot(*found.values.reshape(2, 2).T), [1, 0.3], atol=0.02)
    assert found.to_pandas()["location"].tolist() == found.locations.repeat(2).tolist()


def test_a_location_past_the_end_of_a_periodic_grid_comes_back():
    y = Tones(32)([0.4995, 0.2]).sum(axis=1) + 1e-3 * circular(np.random.default_rng(0), 32)
    np.testing.assert_allclose(np.sort(located(Tones(32), y).locations), [0.2, 0.4995], atol=1e-4)


def test_a_channel_is_predicted_between_its_pilots():
    rng, every = np.random.default_rng(4), Delays(np.arange(256) / 256)
    pilots = np.sort(rng.choice(256, 64, replace=False))
    truth = every(rng.uniform(0, 32, 6)) @ circular(rng, 6) / 6**0.5
    found = located(Delays(pilots / 256), truth[pilots] + 0.01 * circular(rng, 64))
    miss = every(found.locations) @ found.values - truth
    assert np.linalg.norm(miss) < 0.01 * np.linalg.norm(truth)


@pytest.mark.parametrize("noise", [1, 0.316, 0.003])
def test_an_array_counts_and_its_noise_level_is_what_the_fit_leaves(noise):
    grid, right = np.arange(-90.0, 90), 0
    for seed in range(4):
        Y = recording(seed, noise, L=1000)
        exact, rough = located(LINE, Y), sk.solve(sk.Problem(LINE(grid), Y, coordinates=grid))
        right += (len(exact.support) == 3) + (len(rough.support) == 3)
        assert exact.noise_std == pytest.approx(noise, rel=0.05)
        left = (
            np.linalg.norm(Y - LINE(grid) @ rough.coef) / (1000 * (8 - len(rough.support))) ** 0.5
        )
        assert rough.noise_std == pytest.approx(left)
    assert right >= 7


def test_coordinates_alone_count_tones_and_say_what_the_grid_costs():
    (y, truth, _), grid = tones(5, 0.003), Tones(64).grid
    found = sk.solve(sk.Problem(Tones(64)(grid), y, coordinates=grid))
    np.testing.assert_allclose(found.locations, truth, atol=1e-4)
    assert "between grid points" in found.notes[0]


def test_a_covariance_gives_what_its_snapshots_give():
    Y = recording()
    direct, found = located(LINE, Y), located(LINE, Y @ Y.conj().T / 100, n_snapshots=100)
    np.testing.assert_allclose(found.locations, direct.locations, atol=1e-4)
    np.testing.assert_allclose(found.values, direct.rms, rtol=0.02)
    assert (np.abs(direct.locations - ANGLES) < 4 * direct.location_errors).all()


def test_coherent_sources_and_coloured_noise():
    rng = np.random.default_rng(6)
    echoes = LINE(ANGLES) @ [[1], [0.7j], [-0.5]] * circular(rng, 200) + 0.1 * circular(rng, 8, 200)
    uneven = recording(noise=0, L=200) + np.logspace(-1, 0, 8)[:, None] * circular(rng, 8, 200)
    for Y, words in ((echoes, "echoes"), (uneven, "not white")):
        np.testing.assert_allclose((found := located(LINE, Y)).locations, ANGLES, atol=0.5)
        assert words in found.notes[0]
    assert located(LINE, recording()).notes == []


def test_more_sources_than_sensors_have_their_powers():
    atoms, truth = SensorArray([0, 1, 2, 3, 7, 11], wavelength=2), np.linspace(-55, 52, 8)
    found = located(atoms, recording(0, 0.3, 2000, atoms, truth))
    np.testing.assert_allclose(found.locations, truth, atol=0.5)
    np.testing.assert_allclose(found.powers[found.support], 1, atol=0.25)
    assert found.values.shape == (8, 2000)


def test_azimuth_and_elevation_from_several_bands():
    turns = np.arange(6) * np.pi / 3
    atoms = SensorArray(np.c_[np.cos(turns), np.sin(turns), 0 * turns] / 2, wavelength=[1, 1.3, 2])
    truth = np.array([[358.7, 21.0], [131.4, 48.2]])
    found = located(atoms, recording(0, 0.1, 50, atoms, truth))
    at = found.locations[found.locations[:, 1].argsort()] % 360
    np.testing.assert_allclose(at, truth, atol=0.7)
    assert found.coef.shape == (3, len(atoms.grid), 50)


def test_a_users_atoms_with_a_domain_and_a_sign():
    times = np.linspace(0, 5, 200)

    def decays(lifetimes):
        return np.exp(-np.outer(times, np.sqrt(lifetimes) ** -2))

    y = decays(np.array([0.23, 1.71])) @ [2, 1] + np.random.default_rng(0).normal(0, 1e-3, 200)
    found = located(decays, y, grid=np.linspace(0.05, 4, 60), amplitudes="nonnegative")
    np.testing.assert_allclose(found.locations, [0.23, 1.71], rtol=0.01)


def test_the_atoms_survive_replace_and_pickling():
    problem = sk.Problem.from_atoms(LINE, None, recording())
    assert sk.solve(pickle.loads(pickle.dumps(problem.replace(k=2)))).locations.shape == (2,)
    assert sk.solve(problem.replace(X=problem.X, coordinates=None, k=2)).locations is None


@pytest.mark.parametrize(
    ("atoms", "grid", "known", "words"),
    [
        (np.eye(8), [0, 1], {}, "must be a function"),
        (lambda at: LINE(at), None, {}, "bring no grid"),
        (LINE, [3.0], {}, "two different"),
        (LINE, [0, np.nan], {}, "grid"),
        (lambda at: LINE(at).T, np.arange(5), {}, "looks transposed"),
        (lambda at: LINE(at) * np.nan, np.arange(5), {}, r"atoms\(grid\)"),
        (lambda at: LINE(np.arange(-90, 90, 4)), np.arange(45), {}, "returned shape"),
        (LINE, None, {"groups": [0]}, "sets groups itself"),
        (LINE, None, {"noise_model": "robust"}, "takes no"),
        (Tones(9), None, {}, "same number of rows"),
    ],
)
def test_bad_atoms_are_refused(atoms, grid, known, words):
    with pytest.raises(sk.InvalidProblem, match=words):
        located(atoms, recording(), grid=grid, **known)


@pytest.mark.parametrize(
    "build",
    [
        lambda: Tones(1),
        lambda: Tones(10**11),
        lambda: Delays([1j, 2]),
        lambda: SensorArray(np.ones((4, 2))),
        lambda: SensorArray(np.eye(4)),
        lambda: SensorArray([0, 1], wavelength=0),
        lambda: SensorArray([0, 1], wavelength=1e-12).grid,
    ],
)
def test_bad_geometry_is_refused(build):
    with pytest.raises(sk.InvalidProblem):
        build()


@pytest.mark.parametrize("real", [False, True])
def test_autocorrelated_noise_in_one_vector_adds_no_tones(real):
    atoms, truth, right = Tones(128, real=real), [0.11, 0.3], 0
    for seed in range(5):
        noise = lfilter([0.1], [1, -0.9], circular(np.random.default_rng(seed), 128))
        y = atoms(truth).sum(axis=1) + (noise.real if real else noise)
        found = located(atoms, y)
        right += len(found.locations) == 2 and found.noise_model == "autocorrelated"
    assert right >= 4
    assert len(located(atoms, y, noise_model="gaussian").locations) > 2
