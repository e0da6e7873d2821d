"""The papers' methods choose their level or window from the image's grain."""

from functools import cache

import numpy as np
import pytest

from texseg import QuadtreeSegmenter, SpectralHistogramSegmenter, metrics, synth

QUADTREE, HISTOGRAM = QuadtreeSegmenter(), SpectralHistogramSegmenter()
LAYOUT = synth.split_layout(256, rng=0)


@cache
def pair(width, seed=0):
    """Two textures of one mean and contrast, whose grains are `width` pixels wide."""
    textures = [
        synth.impulse_texture(256, width=width, eccentricity=3, direction=d, rng=[seed, d])
        for d in (0, 90)
    ]
    return synth.mosaic(LAYOUT, textures)


def scales(image, **options):
    return QUADTREE.segment(image, **options).height, HISTOGRAM.segment(image, **options).window


@pytest.mark.parametrize("segmenter", [QUADTREE, HISTOGRAM], ids=["quadtree", "histogram"])
def test_two_coarse_textures_are_two_classes(segmenter):
    for seed in range(6):
        result = segmenter.segment(pair(16, seed))
        assert result.n_classes == 2
        assert metrics.accuracy(result.labels, LAYOUT) > 0.9


def test_the_scale_follows_the_grain_and_not_the_tones():
    assert scales(pair(3)) == (4, 29)
    assert scales(pair(2.5) + 500 * (np.indices((256, 256)) // 64).sum(axis=0) % 1000) == (4, 29)
    assert scales(LAYOUT) == (4, 29)
    assert scales(pair(16)) == scales(pair(16) * 1e-6 + 5) == (5, 43)
    assert scales(np.dstack([0 * pair(16), pair(16)])) == (5, 43)


def test_a_coarse_scale_needs_room():
    assert scales(pair(16)[:128, :128]) == (4, 29)
    assert scales(pair(16), mask=np.pad(np.ones((128, 128), bool), 64)) == (4, 29)
    assert scales(np.tile(pair(16)[:, :80], (4, 1))) == (4, 29)
    assert QuadtreeSegmenter(n_classes=9).segment(pair(16)).height == 4
    assert SpectralHistogramSegmenter(n_classes=9).segment(pair(16)).window == 29


def test_a_given_scale_is_kept():
    image = pair(16)
    assert QuadtreeSegmenter(height=4).segment(image).height == 4
    assert QuadtreeSegmenter(features="intensity").segment(image).height == 4
    assert SpectralHistogramSegmenter(window=21).segment(image).window == 21
    assert SpectralHistogramSegmenter(seed_window=31).segment(image).window == 29
    assert HISTOGRAM.segment(image, points=[(128, 60), (128, 190)]).window == 29


def test_the_levels_reach_the_chosen_height():
    result = QUADTREE.segment(pair(16), keep_levels=True)
    assert [len(level) for level in result.levels] == [256, 128, 64, 32, 16, 8]
    np.testing.assert_array_equal(result.labels, QUADTREE.segment(pair(16)).labels)
