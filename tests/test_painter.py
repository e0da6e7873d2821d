"""Painter: one image's features, and new seeds again and again."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scenes import IMAGE, LAYOUT, dots

import texseg

SEEDS = dots(LAYOUT, [3, 7, 9])
MASK = np.indices(IMAGE.shape).sum(axis=0) > 40


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mask": MASK, "min_size": 50},
        {"scale": 16, "smoothness": 4},
        {"ignore_brightness": True},
    ],
    ids=["plain", "masked", "coarse", "unlit"],
)
def test_each_update_gives_what_segment_gives(options):
    painter = texseg.Painter(IMAGE, **options)
    for seeds in (SEEDS, dots(LAYOUT, [1, 2]), dots(LAYOUT, [5]), None, LAYOUT, SEEDS):
        result = painter.update(seeds, confidence=True, probabilities=True)
        expected = texseg.segment(
            IMAGE, seeds=seeds, confidence=True, probabilities=True, **options
        )
        np.testing.assert_array_equal(result.labels, expected.labels)
        np.testing.assert_array_equal(result.confidence, expected.confidence)
        np.testing.assert_array_equal(result.probabilities, expected.probabilities)
        assert result.model.to_bytes() == expected.model.to_bytes()
        assert result.summary() == expected.summary()


def test_it_keeps_its_own_copy_of_the_image_and_the_mask():
    image, mask = np.stack([IMAGE] * 5), MASK.copy()
    expected = texseg.segment(image, mask=mask, seeds=SEEDS, channel_axis=0)
    painter = texseg.Painter(image, mask=mask, channel_axis=0)
    image[:], mask[:] = 0, False
    result = painter.update(SEEDS)
    np.testing.assert_array_equal(result, expected)
    assert result.summary() == expected.summary()


def test_it_still_works_after_bad_seeds_or_a_cancel():
    def cancel(done):
        raise KeyboardInterrupt

    painter = texseg.Painter(IMAGE)
    before = painter.update(SEEDS)
    with pytest.raises(ValueError, match="marks no pixel"):
        painter.update(SEEDS * 0)
    with pytest.raises(ValueError, match="seeds has shape"):
        painter.update(SEEDS[1:])
    with pytest.raises(KeyboardInterrupt):
        painter.update(SEEDS, progress=cancel)
    np.testing.assert_array_equal(painter.update(SEEDS), before)


def test_threads_may_share_one():
    painter = texseg.Painter(IMAGE)
    tries = [dots(LAYOUT, ids) for ids in ([1, 2, 3], [2, 1], [4, 4, 6], [3, 1, 2])]
    with ThreadPoolExecutor(4) as pool:
        for seeds, result in zip(tries, pool.map(painter.update, tries), strict=True):
            np.testing.assert_array_equal(result, painter.update(seeds))
