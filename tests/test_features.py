"""The default method's features, as a value."""

import gc
import pickle

import numpy as np
import pytest
from scenes import IMAGE, LAYOUT
from scipy import ndimage

import texseg

MASK = np.add(*np.indices(LAYOUT.shape)) % 150 > 12


@pytest.mark.parametrize("bands", [1, 2, 3, 9])
@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (37, 1), (45, 70)])
def test_each_feature_has_a_name_of_its_own(shape, bands):
    image = np.random.default_rng(0).random((*shape, bands))
    features = texseg.extract_features(image, channel_axis=2)
    values = np.asarray(features)
    assert (values.shape, values.dtype) == ((*shape, len(set(features.names))), np.float32)
    assert np.isfinite(values).all()


def test_names_say_what_the_features_measure():
    y, x = np.indices((96, 192))
    image = np.where(x < 96, 60 + 30 * np.sin(x), 160 + 30 * np.sin(y))
    features = texseg.extract_features(image, scale=8)
    values = np.asarray(features)
    rise = dict(zip(features.names, values[48, 160] - values[48, 32], strict=True))
    assert min(rise["luminance.mean"], rise["near.luminance.mean"]) > 0.5
    for order in ("d1", "d2"):
        assert rise[f"luminance.octave0.log_{order}_x"] < -0.5
        assert rise[f"luminance.octave0.log_{order}_y"] > 0.5


@pytest.mark.parametrize("scale", [4, 8, 32])
def test_the_array_is_the_linear_interpolation_of_the_grids(scale):
    features = texseg.extract_features(IMAGE[:90, :130], mask=MASK[:90, :130], scale=scale)
    expected = []
    for grid in features._grids:
        nodes = (np.indices((90, 130)) + 0.5) / grid.step[2] - 0.5
        weights = np.ones(grid.values.shape[:3]) if grid.weights is None else grid.weights
        counts = (weights[0] > 0).astype(float)
        total = ndimage.map_coordinates(counts, nodes, order=1, mode="nearest")
        for plane in np.moveaxis(grid.values[0] * (grid.quantum or 1), 2, 0):
            mean = ndimage.map_coordinates(plane * counts, nodes, order=1, mode="nearest")
            expected.append(mean / total.clip(1e-9) * MASK[:90, :130])
    np.testing.assert_allclose(np.asarray(features), np.stack(expected, axis=2), atol=1e-5)


def test_features_are_enough_for_a_classifier_of_ones_own():
    values = np.asarray(texseg.extract_features(IMAGE))[::3, ::3]
    truth = LAYOUT[::3, ::3]
    weights = np.linalg.lstsq(
        values[::4].reshape(-1, values.shape[2]), np.eye(4)[truth[::4].ravel()]
    )[0]
    assert np.mean((values @ weights).argmax(axis=2) == truth) > 0.93


def test_masked_values_have_no_effect_on_features():
    values = np.asarray(texseg.extract_features(IMAGE, mask=MASK))
    assert np.array_equal(values, texseg.extract_features(IMAGE * MASK, mask=MASK))
    assert not np.asarray(texseg.extract_features(np.full((20, 30), np.nan))).any()


def test_features_pickle_and_outlive_their_image():
    image = IMAGE.copy()
    features = texseg.extract_features(image)
    expected, copy = np.asarray(features), pickle.loads(pickle.dumps(features))
    image[:] = 0
    del image
    gc.collect()
    assert np.array_equal(features, expected)
    assert np.array_equal(copy, expected)
    assert copy.names == features.names
    with pytest.raises(ValueError, match="copy"):
        np.asarray(features, copy=False)
