"""The walk, against dense algebra and the distribution that it should sample."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest

import sparsekit as sk
from planted import planted
from sparsekit_builtin._kernels.walk import Walker, walk


def unit_columns(n, d, imaginary=0):
    rng = np.random.default_rng(0)
    A = rng.standard_normal((n, d + 1)) + imaginary * rng.standard_normal((n, d + 1))
    return A / np.linalg.norm(A, axis=0)


@pytest.mark.parametrize(("imaginary", "positive"), [(0, False), (0, True), (1j, False)])
@pytest.mark.parametrize(("ridge", "gap"), [(0.001, 0.0), (0.065, 1.0)])
def test_a_long_walk_still_holds_the_ridge_fit(imaginary, positive, ridge, gap):
    both, rng = unit_columns(30, 70, imaginary), np.random.default_rng(1)
    A, y, best = both[:, :-1], both[:, -1], np.arange(9)
    walker = Walker.at(both.conj().T @ both, best, ridge, gap, positive)
    walk(walker, rng.random(50_000), 0.01, 0.2, best)
    assert len(set(walker.members)) == len(set(best)) == 9
    assert set(walker.members) != set(range(9))
    np.testing.assert_allclose(np.abs(walker.centres), walker.size, rtol=1e-5)
    assert not positive or (walker.centres >= 0).all()

    stacked = np.vstack([A[:, walker.members], ridge**0.5 * np.eye(9)])
    coef = np.linalg.lstsq(stacked, np.append(y, ridge**0.5 * walker.centres))[0]
    residual = y - A[:, walker.members] @ coef
    outside = 1 - np.linalg.norm(np.linalg.qr(stacked)[0][:30].conj().T @ A, axis=0) ** 2
    np.testing.assert_allclose(walker.shares[:, 70 + 9], coef, atol=1e-3)
    np.testing.assert_allclose(walker.correlations, A.conj().T @ residual, atol=1e-3)
    np.testing.assert_allclose(walker.outside, outside, atol=1e-3)


def test_supports_are_visited_as_often_as_their_energy_says():
    both, rng, best = unit_columns(8, 6), np.random.default_rng(1), np.arange(2)
    walker, visits, odds = Walker.at(both.T @ both, best, 0.1, 0.0, False), Counter(), {}
    for _ in range(10_000):
        walk(walker, rng.random(2), 0.15, 0.5, best)
        visits[tuple(sorted(walker.members))] += 1e-4
    for pair in combinations(range(6), 2):
        stacked = np.vstack([both[:, pair], 0.1**0.5 * np.eye(2)])
        odds[pair] = np.exp(-np.linalg.lstsq(stacked, np.append(both[:, -1], [0, 0]))[1][0] / 0.15)
    expected = np.array(list(odds.values())) / sum(odds.values())
    assert np.ptp(expected) > 0.1
    np.testing.assert_allclose([visits[pair] for pair in odds], expected, atol=0.02)


@pytest.mark.parametrize("pace", [0.1, 0.4])
def test_the_temperature_settles_where_the_walk_keeps_its_pace(pace):
    both, rng, best = unit_columns(30, 70), np.random.default_rng(1), np.arange(9)
    walker, moves = Walker.at(both.T @ both, best, 0.065, 1.0, False), 0
    temperature = walk(walker, rng.random(20_000), 1.0, pace, best)
    for _ in range(500):
        before = walker.members.copy()
        temperature = walk(walker, rng.random(9), temperature, pace, best)
        moves += np.count_nonzero(walker.members != before)
    assert moves / 4500 == pytest.approx(pace, abs=0.03)


def test_walks_recover_what_propagation_misses():
    hits = {"auto": 0, "ep": 0}
    for seed in range(30):
        sizes = np.linspace(0.5, 2, 16)
        X, y, theta = planted(38, 128, 17, 0.2, seed, (*sizes, *-sizes))
        for solver in hits:
            found = sk.solve(sk.Problem(X, y, k=17, noise_std=0.2), f"{solver}:effort=0.25")
            hits[solver] += np.array_equal(found.support, np.flatnonzero(theta))
    assert hits["auto"] >= 20
    assert hits["auto"] >= hits["ep"] + 5
