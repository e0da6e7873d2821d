import numpy as np
import pytest
from oracles import quadtree as oracle

from texseg import metrics
from texseg.cluster import local_centroid


def blobs(count, dimensions, classes, separation, seed=0):
    truth = np.arange(count) % classes
    points = np.random.default_rng(seed).normal(size=(count, dimensions))
    points[:, 0] += separation * truth
    return points, truth + 1


def agreement(labels, truth):
    return metrics.accuracy(labels[None], truth[None])


@pytest.mark.parametrize(("dimensions", "window"), [(1, 1.5), (1, 3), (2, 2), (14, 4.8)])
def test_matches_plain_mean_shift(dimensions, window):
    points, _ = blobs(240, dimensions, 3, 9)
    expected = oracle.local_centroid(points, window) + 1
    assert len(set(expected)) >= 3
    assert agreement(local_centroid(points, window=window).labels, expected) == 1


@pytest.mark.parametrize(
    ("count", "dimensions", "classes", "separation"),
    [(300, 1, 1, 0), (2000, 1, 2, 4), (1000, 2, 10, 10), (300, 14, 1, 0), (20000, 3, 4, 9)],
)
def test_growing_window_finds_the_count(count, dimensions, classes, separation):
    points, truth = blobs(count, dimensions, classes, separation)
    found = local_centroid(1e6 + points * 1e-3)
    assert len(found.centres) == classes
    assert agreement(found.labels, truth) > 0.95


def test_whole_numbers_do_not_each_become_a_cluster():
    points, _ = blobs(5000, 1, 2, 8)
    assert len(local_centroid(np.round(3 * points)).centres) == 2


def test_weights_act_as_repeats_and_class_means_are_kept():
    found = local_centroid([0, 1, 10, 11, 12], weights=[3, 1, 1, 1, 2], window=2.5)
    assert found.labels.tolist() == [2, 2, 1, 1, 1]
    np.testing.assert_allclose(found.centres, [[11.25], [0.25]])


@pytest.mark.parametrize("points", [[4.0], [4.0] * 100])
def test_one_value_is_one_cluster(points):
    assert local_centroid(points).centres.tolist() == [[4.0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"points": []}, "points has shape"),
        ({"points": [1, np.nan]}, "finite"),
        ({"points": [1, 2], "weights": [1]}, "weights has shape"),
        ({"points": [1, 2], "weights": [1, 0]}, "positive"),
        ({"points": [1, 2], "window": 0}, "window"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        local_centroid(**arguments)
