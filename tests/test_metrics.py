from itertools import permutations

import numpy as np
import pytest

from texseg import metrics


def test_scores_of_a_worked_example():
    truth = np.tile([0, 0, 0, 0, 1, 1, 1, 1], (2, 1))
    labels = np.tile([7, 7, 7, 3, 3, 3, 3, 3], (2, 1))
    scores = metrics.score(labels, truth)
    assert scores.accuracy == 7 / 8
    assert scores.correct_segmentation == 7 / 8
    assert scores.class_accuracy == pytest.approx(0.5 * 3 / 4 + 0.5 * 4 / 5)
    assert scores.consistency_error == pytest.approx(3 / 8 * 1 / 4 + 1 / 8 * 3 / 4)
    assert scores.errors_per_boundary_point == 1
    assert scores.matching == {7: 0, 3: 1}


@pytest.mark.parametrize("seed", range(5))
def test_accuracy_is_the_best_over_all_matchings(seed):
    truth, labels = np.random.default_rng(seed).integers(1, 5, (2, 9, 11))
    best = max(
        (np.array((0, *order))[labels] == truth).mean() for order in permutations((1, 2, 3, 4))
    )
    assert metrics.accuracy(labels, truth) == pytest.approx(best)
    assert metrics.accuracy(labels, truth, match=False) == pytest.approx((labels == truth).mean())


def test_without_matching_swapped_ids_are_wrong():
    scores = metrics.score([[2, 1]], [[1, 2]], match=False)
    assert (scores.accuracy, scores.correct_segmentation, scores.class_accuracy) == (0, 0, 0)


@pytest.mark.parametrize("match", [True, False])
def test_unassigned_pixels_are_wrong(match):
    truth = np.array([[0, 0, 1, 1]])
    assert metrics.accuracy(truth, truth, match=match) == 0.5
    assert metrics.accuracy(truth, truth, match=match, unassigned=None) == 1
    nothing = metrics.score(np.zeros_like(truth), truth, match=match)
    assert (nothing.accuracy, nothing.consistency_error) == (0, 1)


def test_ignored_pixels_are_neither_scored_nor_boundaries():
    truth = np.array([[1, 1, 2, 255, 2, 9]], np.uint8)
    scores = metrics.score([[1, 2, 2, 5, 2, 5]], truth, ignore=[255, 9, -1])
    assert (scores.wrong_pixels, scores.scored_pixels) == (1, 4)
    assert scores.errors_per_boundary_point == 1


def test_stacks_floats_and_booleans_are_scored():
    truth = np.zeros((2, 3, 4), bool)
    truth[1] = True
    scores = metrics.score(truth + 1.0, truth)
    assert scores.accuracy == 1
    assert np.isnan(scores.errors_per_boundary_point)


@pytest.mark.parametrize(
    ("labels", "truth", "cause"),
    [
        ([[1, 2]], [[1], [2]], "shape"),
        ([[1.5]], [[1]], "whole numbers"),
        ([[1]], [[255]], "every pixel"),
        ([], [], "image of class ids"),
        ([np.arange(20000)], [np.arange(20000)], "limit"),
    ],
)
def test_bad_input_names_the_cause(labels, truth, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        metrics.score(labels, truth, ignore=255)
