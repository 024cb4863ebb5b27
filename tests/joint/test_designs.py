import numpy as np
import pytest
from scipy.fft import dct

import sparsekit as sk


def sample(spec, n, d):
    return sk.default_registry().designs.create(spec).sample(n, d, np.random.default_rng(0))


def test_complex_gaussian_is_circular_with_unit_variance():
    X = sample("complex-gaussian", 200, 300)
    assert np.mean(np.abs(X) ** 2) == pytest.approx(1, abs=0.02)
    assert abs(np.mean(X**2)) < 0.02


def test_partial_dct_takes_distinct_rows_of_the_transform():
    overlaps = sample("partial-dct", 16, 16) @ dct(np.eye(16), norm="ortho", axis=0).T / 4
    np.testing.assert_allclose(overlaps[overlaps.argmax(axis=0)], np.eye(16), atol=1e-12)
    with pytest.raises(sk.InvalidOption, match="cannot give 17"):
        sample("partial-dct", 17, 16)


@pytest.mark.parametrize(
    ("spec", "positions"),
    [
        ("ula", [0, 1, 2, 3]),
        ("ula:positions=nested", [0, 1, 2, 3, 7, 11]),
        ("ula:positions=0/1.5/-4", [0, 1.5, -4]),
        ("ula:positions=0,1,4,6", [0, 1, 4, 6]),
    ],
)
def test_ula_gives_steering_vectors(spec, positions):
    wanted = np.exp(1j * np.pi * np.outer(positions, [-1, -0.6, -0.2, 0.2, 0.6]))
    np.testing.assert_allclose(sample(spec, len(positions), 5), wanted, atol=1e-12)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("ula:positions=0/1", "2 positions"),
        ("ula:positions=a", "slashes"),
        ("ula:positions=nan", "slashes"),
    ],
)
def test_bad_positions_are_explained(spec, words):
    with pytest.raises(sk.InvalidOption, match=words):
        sample(spec, 3, 8)
