import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import maximum_filter
from scipy.spatial.transform import Rotation

from sparsekit.core.solving.peaks import peak_scores


def peaks(scores, points):
    scores = np.asarray(scores, float)
    return peak_scores(scores, np.reshape(points, (len(scores), -1)) * 1.0).nonzero()[0].tolist()


def on_sphere(azimuth, elevation):
    a, e = np.radians(azimuth), np.radians(elevation)
    return np.stack([np.cos(a) * np.cos(e), np.sin(a) * np.cos(e), np.sin(e)], axis=-1)


@given(st.integers(0, 10**6), st.sampled_from([(40,), (9, 7), (5, 4, 6)]))
def test_a_rectangular_grid_gives_the_maximum_filter_in_any_order(seed, shape):
    rng = np.random.default_rng(seed)
    scores = rng.random(shape) * (rng.random(shape) < rng.choice([0.3, 1]))
    points = np.indices(shape).reshape(len(shape), -1).T * 10 ** rng.uniform(-3, 3)
    wanted = ((scores == maximum_filter(scores, 3)) & (scores > 0)).ravel()
    order = rng.permutation(len(points))
    assert peaks(scores.ravel()[order], points[order]) == wanted[order].nonzero()[0].tolist()


@pytest.mark.parametrize("units", [(1, 5), (1e-3, 100), (1, 1, 20), (1e-2, 1, 1e2)])
def test_the_units_of_the_axes_do_not_matter(units):
    shape = (7,) * len(units)
    scores = np.random.default_rng(0).random(shape)
    points = np.indices(shape).reshape(len(shape), -1).T * units
    assert (
        peaks(scores.ravel(), points)
        == np.flatnonzero(scores == maximum_filter(scores, 3)).tolist()
    )


def test_a_rotated_volume_in_single_precision():
    scores = np.random.default_rng(0).random((6, 6, 6))
    points = Rotation.from_euler("xyz", [0.3, 0.5, 1]).apply(
        np.indices(scores.shape).reshape(3, -1).T
    )
    wanted = np.flatnonzero(scores == maximum_filter(scores, 3)).tolist()
    assert peaks(scores.ravel(), points.astype(np.float32)) == wanted


def test_uneven_spacing_on_a_line():
    assert peaks([1, 2, 3, 4, 1, 2], [0, 0.1, 0.2, 10, 10.1, 10.2]) == [3, 5]
    assert peaks([5, 0, 4], [0, 1, 1.01]) == [0, 2]


@pytest.mark.parametrize("step", [1, 5, 20])
@pytest.mark.parametrize(
    "sources", [[(0, 20), (180, -20)], [(40, 80), (200, 0)], [(0, 90), (340, 0), (100, -50)]]
)
def test_a_sphere_whose_points_crowd_at_the_poles(step, sources):
    points = on_sphere(*np.meshgrid(np.arange(0, 360, step), np.arange(-90, 91, 10))).reshape(-1, 3)
    truth = on_sphere(*np.transpose(sources))
    scores = (np.exp(30 * (points @ truth.T - 1)) * [1, 0.7, 0.5][: len(truth)]).max(axis=1)
    found = points[peaks(scores, points)]
    assert len(found) == len(truth)
    np.testing.assert_allclose((found @ truth.T).max(axis=0), 1)


def test_a_circle_wraps_round_and_opposite_points_are_apart():
    points = on_sphere(np.arange(0, 360, 30), np.zeros(12))[:, :2]
    assert peaks([2, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 3], points) == [6, 11]


def test_plateaus_count_once_and_shoulders_never():
    assert peaks([1, 3, 3, 3, 1, 3, 0], range(7)) == [1, 5]
    assert peaks([2, 2, 2, 5, 1], range(5)) == [3]
    assert peaks([3, 3, 3, 3, 3], [0, 4, 2, 1, 3]) == [0]
    horseshoe = [[1, 0, 0, 1], [1, 0, 0, 1], [1, 1, 1, 1]]
    assert peaks(np.ravel(horseshoe), np.indices((3, 4)).reshape(2, -1).T) == [0]


def test_columns_at_one_position_count_once():
    assert peaks([1, 4, 0, 0, 2, 2], [0, 0, 1, 1, 2, 2]) == [1, 4]
    assert peaks([1, 2, 1], [0, 0, 0]) == [1]
    assert peaks([7], [0]) == [0]
    assert peaks([0, 0], [0, 1]) == []
