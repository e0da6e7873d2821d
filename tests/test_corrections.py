"""Strokes that touch up a model's labels of one image."""

import numpy as np
import pytest
from scenes import IMAGE, LAYOUT, dots, mosaic, texture
from scipy import ndimage

import texseg
from texseg import tiled

pytestmark = pytest.mark.filterwarnings("ignore::texseg.UnfamiliarImageWarning")

IDS = np.array([0, 40, 7, 300])
MASK = np.add(*np.indices(LAYOUT.shape)) % 150 > 12
PATCH = np.s_[100:148, 100:148]


@pytest.fixture(scope="module")
def model():
    return texseg.TextureSegmenter().fit(IMAGE, seeds=dots(LAYOUT, IDS[1:]))


@pytest.fixture(scope="module")
def patched():
    """Class 40, with a patch that looks like class 7, and a stroke of 40 across the patch."""
    image, seeds = texture(0, (256, 256), 1), np.zeros((256, 256), int)
    image[PATCH] = texture(1, 48, 1)
    seeds[124, 106:142] = 40
    return image, seeds


def test_a_stroke_corrects_its_whole_patch_and_leaves_the_model(model, patched):
    image, seeds = patched
    plain = model.predict(image)
    assert np.mean(plain.labels[PATCH] == 7) > 0.7
    result = model.predict(image, seeds=seeds, confidence=True)
    assert np.mean(result.labels[PATCH] == 40) > 0.97
    assert set(result.confidence[result.labels != plain.labels]) == {0.5, 1}
    assert np.array_equal(model.predict(image, seeds=seeds), result)
    assert np.array_equal(model.predict(image), plain)


@pytest.mark.parametrize("options", [{}, {"reject_unknown": True}], ids=str)
def test_a_correction_keeps_to_the_label_and_the_part_of_the_mask_that_it_lies_in(model, options):
    plain = model.predict(IMAGE, mask=MASK, **options).labels
    seeds = np.where(ndimage.binary_dilation(dots(LAYOUT, [1]), iterations=2) | ~MASK, 300, 0)
    seeded = (seeds > 0) & MASK
    labels = model.predict(IMAGE, mask=MASK, seeds=seeds, **options).labels
    parts, _ = ndimage.label(np.isin(plain, plain[seeded]) & MASK, np.ones((3, 3)))
    changed = labels != plain
    assert changed.sum() > 10 * seeded.sum() and (labels[changed | seeded] == 300).all()
    assert np.isin(parts[changed], parts[seeded]).all()
    assert ndimage.distance_transform_edt(~seeded)[changed].max() < 128


def test_a_stroke_that_strays_over_a_border_does_not_spread(model):
    image = mosaic(1 + (np.indices((128, 256))[1] >= 128))
    plain, seeds = model.predict(image).labels, np.zeros(image.shape, int)
    border = np.argmax(plain[64] == 7)
    seeds[64, border - 40 : border + 5] = 40
    assert np.array_equal(model.predict(image, seeds=seeds), np.where(seeds, 40, plain))


def test_corrections_cross_the_seams_of_tiles(model):
    image = np.tile(IMAGE[:64], 7)
    seeds = np.random.default_rng(0).choice(IDS, image.shape, p=[0.9991, *[0.0003] * 3])
    whole = model.predict(image, seeds=seeds).labels
    assert np.mean(whole != model.predict(image).labels) > 0.2
    assert np.array_equal(tiled.predict(model, image, seeds=seeds, tile_size=1), whole)


def test_corrections_may_be_empty(model):
    assert np.array_equal(model.predict(IMAGE, seeds=0 * LAYOUT), model.predict(IMAGE))


def test_a_correction_needs_an_id_of_the_model(model):
    with pytest.raises(ValueError, match="id 8, which is not among the model's classes"):
        model.predict(IMAGE, seeds=dots(LAYOUT, [40, 8]))
    with pytest.raises(ValueError, match="seeds has shape"):
        model.predict(IMAGE, seeds=LAYOUT[1:])
