"""The default method with seeds."""

import numpy as np
import pytest
from scenes import IMAGE, LAYOUT, dots, iou, mosaic

import texseg
from texseg import synth

IDS = np.array([0, 7, 3, 65535])
SEEDS = dots(LAYOUT, IDS[1:])


@pytest.mark.parametrize("dtype", [np.uint16, np.int64, np.float32])
def test_one_pixel_a_class_is_enough_and_ids_come_back(dtype):
    result = texseg.segment(IMAGE, seeds=SEEDS.astype(dtype))
    assert result.classes.tolist() == [3, 7, 65535] == list(result.model.classes)
    assert np.mean(result.labels == IDS[LAYOUT]) > 0.97


def test_marked_pixels_keep_their_ids_even_against_the_image():
    seeds = SEEDS.copy()
    seeds[5, 5:9] = [3, 7, 9, 65535]
    result = texseg.segment(IMAGE, seeds=seeds, min_size=5000, confidence=True)
    np.testing.assert_array_equal(result.labels[seeds > 0], seeds[seeds > 0])
    assert (result.confidence[seeds > 0] == 1).all()
    assert result.labels.all()


def test_islands_cut_off_by_the_mask_are_labelled():
    mask = (np.indices(LAYOUT.shape) % 70 < 50).all(axis=0)
    result = texseg.segment(IMAGE, seeds=dots(LAYOUT * mask, IDS[1:]), mask=mask)
    np.testing.assert_array_equal(result.labels > 0, mask)
    assert np.mean(result.labels == IDS[LAYOUT] * mask) > 0.95


def test_a_class_may_hold_several_looks():
    layout = synth.split_layout((200, 450), 3, rng=0)
    image = synth.gaussian_fields(layout, [0, 3, 6], 1, rng=0)
    result = texseg.segment(image, seeds=dots(layout, [1, 2, 1]))
    assert np.mean(result.labels == np.array([0, 1, 2, 1])[layout]) > 0.98


def test_unmarked_patches_of_a_class_are_found():
    layout = (np.indices((320, 320)) // 80).sum(axis=0) % 2 + 1
    assert (
        np.mean(texseg.segment(mosaic(layout), seeds=dots(layout, [1, 2])).labels == layout) > 0.93
    )


@pytest.mark.parametrize("column", [97, 102], ids=["in a cell", "astride"])
def test_a_thin_line_survives_where_a_stroke_shows_it(column):
    layout = np.ones((256, 256), int)
    layout[:, column : column + 5] = 2
    seeds = np.zeros_like(layout)
    seeds[40:200, column + 2], seeds[128, 130:240], seeds[60, 10:80] = 2, 1, 1
    labels = texseg.segment(synth.gaussian_fields(layout, [0, 4], 1, rng=0), seeds=seeds).labels
    assert iou(labels == 2, layout == 2) > 0.8


def test_seeds_of_one_class_label_everything():
    assert (texseg.segment(IMAGE, seeds=dots(LAYOUT, [4])).labels == 4).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seeds": SEEDS[1:]}, "seeds has shape"),
        ({"seeds": SEEDS * 0}, "marks no pixel"),
        ({"seeds": SEEDS + 0.5}, "whole numbers"),
        ({"seeds": SEEDS, "mask": SEEDS != 7}, "class 7 are all on masked"),
        ({"seeds": SEEDS, "n_classes": 2}, "seeds marks 3"),
        ({"seeds": SEEDS, "max_classes": 2}, "seeds marks 3"),
        ({"seeds": np.arange(IMAGE.size).reshape(IMAGE.shape) % 300}, "more than 255"),
    ],
)
def test_bad_seeds_get_a_clear_error(options, message):
    with pytest.raises(ValueError, match=message):
        texseg.segment(IMAGE, **options)
