import dataclasses

import numpy as np
import pytest
from scipy import ndimage

import texseg
from texseg import _core
from texseg._context import new_context
from texseg._inputs import check_seeds


@pytest.fixture
def scene():
    image = np.random.default_rng(0).normal([10, 20], 1, (600, 530, 2))
    image[50:200, 50:200] += 9
    image[300:500, 300:450] += 9
    image[:20] = np.nan
    return image, texseg.QuadtreeSegmenter(features="intensity").segment(image)


def test_summary_describes_each_class(scene):
    image, result = scene
    summary = result.summary()
    assert [(row.id, row.regions) for row in summary] == [(1, 1), (2, 2)]
    for row in summary:
        inside = result.labels == row.id
        assert row.area == inside.sum()
        assert row.share == row.area / (580 * 530)
        np.testing.assert_allclose(row.mean, image[inside].mean(axis=0), rtol=1e-12)
    assert result.regions().max() == 3


def test_results_are_immutable_and_own_their_data(scene):
    image, result = scene
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.labels = None
    for array in (result.labels, result.classes, result.mask, result.preview, np.asarray(result)):
        assert not array.flags.writeable
    assert np.array(result).flags.writeable
    np.testing.assert_array_equal(result.preview, image[::2, ::2])
    assert not np.shares_memory(result.preview, image)


@pytest.mark.parametrize("shape", [(1, 50), (50, 1), (61, 83)])
def test_connected_regions_match_scipy(shape):
    labels = np.random.default_rng(0).integers(0, 4, shape, dtype=np.uint16)
    regions, count = _core.connected_regions(new_context(), labels)
    expected = np.zeros(shape, int)
    for label in (1, 2, 3):
        parts = ndimage.label(labels == label, np.ones((3, 3)))[0]
        expected += np.where(parts, parts + expected.max(), 0)
    assert count == expected.max() == regions.max()
    assert len(set(zip(regions.flat, expected.flat, strict=True))) == count + 1


@pytest.mark.parametrize("value", [0.5, np.nan, np.inf, -1, 65536])
def test_seeds_must_be_ids(value):
    assert check_seeds([[0.0, 65535.0]], (1, 2)).tolist() == [[0, 65535]]
    with pytest.raises(ValueError, match="seeds"):
        check_seeds([[0, value]], (1, 2))
