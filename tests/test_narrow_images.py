"""The core transposes a tall, narrow image. Its results must come back the right way round."""

import numpy as np
import pytest

import texseg
from texseg import filters, histograms, metrics, synth

ROWS, COLUMNS = np.indices((1100, 32))
LAYOUT = 1 + (ROWS > 700 + COLUMNS)
NOISE = synth.gaussian_fields(LAYOUT, [40, 80], [4, 12], rng=0)
IMAGE = NOISE + 10 * np.cos(np.pi / 4 * (3 * COLUMNS + ROWS))
MASK = ROWS + 3 * COLUMNS > 60


def test_quadtree():
    segmenter = texseg.QuadtreeSegmenter(n_classes=2)
    result = segmenter.segment(IMAGE, mask=MASK, keep_levels=True)
    assert metrics.accuracy(result.labels, LAYOUT * MASK, ignore=0) > 0.98
    np.testing.assert_array_equal(result.labels > 0, MASK)
    assert metrics.accuracy(result.levels[2], LAYOUT[::4, ::4]) > 0.97
    upright = filters.ProlateBank().features(IMAGE)[100:650].mean(axis=(0, 1))
    np.testing.assert_allclose(result.class_features[0], upright, rtol=0.1)
    refined = segmenter.refine(IMAGE, result.levels[-1], mask=MASK)
    assert np.mean(refined.labels == result.labels) > 0.99


@pytest.mark.parametrize("seeded", [False, True])
def test_histograms(seeded):
    bank = [
        histograms.intensity(),
        histograms.gradient(0),
        histograms.gabor(4, 30),
        histograms.kernel(np.arange(14.0).reshape(7, 2) - 6),
    ]
    segmenter = texseg.SpectralHistogramSegmenter(n_classes=2, filters=bank, assign_all=True)
    points = [[300, 9], [900, 20]] if seeded else None
    result = segmenter.segment(IMAGE, mask=MASK, points=points)
    assert metrics.accuracy(result.labels, LAYOUT * MASK, ignore=0) > 0.98
    assert LAYOUT[tuple(result.seed_points.T)].tolist() == [1, 2]
    upright = histograms.bin_responses(IMAGE, filters=bank, bins=result.edges, mask=MASK)
    np.testing.assert_allclose(result.histograms[0], upright.region(result.labels == 1), atol=2e-3)


def test_class_means():
    result = texseg.QuadtreeSegmenter(features="intensity").segment(np.dstack([NOISE, -NOISE]))
    for entry in result.summary():
        mean = NOISE[result.labels == entry.id].mean()
        assert entry.mean == pytest.approx((mean, -mean))
