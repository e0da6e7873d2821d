"""Fitting models, and predicting with them."""

import numpy as np
import pytest
from scenes import IMAGE, LAYOUT, dots, fitted_model, mosaic, texture

import texseg
from texseg import metrics, synth

SEGMENTER = texseg.TextureSegmenter()
NEW_LAYOUT = synth.voronoi_layout((300, 260), 3, spread=3, rng=5)
NEW_IMAGE = mosaic(NEW_LAYOUT, rng=5)
SAMPLES = [texture(k, (150, 170 + k)) for k in range(3)]


@pytest.fixture(scope="module")
def model():
    return fitted_model()


@pytest.mark.parametrize(
    ("images", "seeds"),
    [
        (IMAGE, LAYOUT),
        (IMAGE, dots(LAYOUT, [1, 2, 3])),
        (SAMPLES, [1, 2, 3]),
        ([IMAGE, IMAGE.copy(), SAMPLES[2]], [dots(LAYOUT, [1, 2]), None, 3]),
    ],
    ids=["labels", "dots", "samples", "mixed"],
)
def test_a_model_labels_a_new_image(images, seeds):
    fitted = SEGMENTER.fit(images, seeds=seeds)
    assert (fitted.classes, fitted.bands, fitted.dtype) == ((1, 2, 3), 1, np.uint8)
    assert np.mean(fitted.predict(NEW_IMAGE).labels == NEW_LAYOUT) > 0.95


def test_without_seeds_the_classes_are_common_to_all_images():
    halves = synth.split_layout((200, 240), rng=0)
    layouts = [halves, halves + 1, np.array([0, 3, 1])[halves], np.full((150, 90), 2)]
    images = [mosaic(layout, rng=index) for index, layout in enumerate(layouts)]
    fitted = SEGMENTER.fit(images)
    assert fitted.classes == (1, 2, 3)
    labels = np.concatenate([fitted.predict(image).labels.ravel() for image in images])
    truth = np.concatenate([layout.ravel() for layout in layouts])
    assert metrics.accuracy(labels[None], truth[None]) > 0.97
    assert np.bincount(labels).argmax() == 1


def test_the_model_of_a_result_gives_its_ids():
    result = texseg.segment(IMAGE)
    assert np.mean(result.model.predict(IMAGE).labels == result.labels) > 0.97


def test_ids_hold_in_an_image_that_lacks_classes_or_is_blank(model):
    assert np.mean(model.predict(texture(2, 200, rng=9)).labels == 3) > 0.99
    blank = model.predict(np.full((100, 100), 128, np.uint8))
    assert blank.n_classes == 1 and blank.classes[0] in model.classes
    assert not model.predict(IMAGE, mask=LAYOUT == 0).labels.any()


@pytest.mark.parametrize("scale", [4, 8, 16])
def test_prediction_is_local(scale):
    fitted = texseg.TextureSegmenter(scale=scale).fit(IMAGE, seeds=LAYOUT)
    grid, halo = fitted.grid, fitted.halo
    layout = synth.voronoi_layout((2 * halo + 2 * grid + 37,) * 2, 3, n_regions=30, rng=0)
    image = mosaic(layout)
    mask = synth.impulse_texture(layout.shape, width=60, rng=0) > 100
    options = {"confidence": True, "reject_unknown": True}
    whole = fitted.predict(image, mask=mask, **options)
    window, inner = (np.s_[grid : 2 * grid + 2 * halo],) * 2, (np.s_[halo:-halo],) * 2
    part = fitted.predict(image[window], mask=mask[window], **options)
    np.testing.assert_array_equal(part.labels[inner], whole.labels[window][inner])
    np.testing.assert_array_equal(part.confidence[inner], whole.confidence[window][inner])


def test_another_dtype_needs_its_range(model):
    expected = model.predict(NEW_IMAGE).labels
    for image, value_range in [
        (NEW_IMAGE / 255, (0, 1)),
        (NEW_IMAGE * np.uint16(257), (0, 65535)),
        (NEW_IMAGE.astype(np.int64) * 4 - 100, (-100, 920)),
    ]:
        with pytest.raises(ValueError, match=rf"image is {image.dtype}.*uint8.*value_range"):
            model.predict(image)
        assert np.mean(model.predict(image, value_range=value_range).labels == expected) > 0.999


def test_the_range_of_floats_is_not_guessed():
    with pytest.raises(ValueError, match="not known"):
        SEGMENTER.fit(IMAGE * 1.0, seeds=LAYOUT).predict(NEW_IMAGE, value_range=(0, 255))
    for fitted in (
        SEGMENTER.fit(IMAGE * 2.0, seeds=LAYOUT, value_range=(0, 510)),
        SEGMENTER.fit(IMAGE / 255, seeds=LAYOUT),
    ):
        assert np.mean(fitted.predict(NEW_IMAGE, value_range=(0, 255)).labels == NEW_LAYOUT) > 0.95


def test_pixels_unlike_every_class_can_be_rejected(model):
    image = NEW_IMAGE.copy()
    image[20:120, 20:120] = texture(3, 100)
    image[180:280, 140:240] = 250
    assert model.predict(image).labels.all()
    labels = model.predict(image, reject_unknown=True).labels
    assert not labels[35:105, 35:105].any() and not labels[195:265, 155:225].any()
    assert np.mean(model.predict(NEW_IMAGE, reject_unknown=True).labels == NEW_LAYOUT) > 0.95


@pytest.fixture(scope="module", params=[[1.0], [1.0, 0.8, 0.5]], ids=["grey", "colour"])
def unlit(request):
    """A tint, and a model of the image in that tint that ignores brightness."""
    segmenter = texseg.TextureSegmenter(ignore_brightness=True)
    return request.param, segmenter.fit(IMAGE[..., None] * request.param, seeds=LAYOUT)


@pytest.mark.parametrize("light", [1.0, 0.4, 2.0, np.linspace(0.4, 1, len(IMAGE))[:, None, None]])
def test_a_model_that_ignores_brightness_rejects_textures_and_not_exposures(unlit, light):
    tint, fitted = unlit
    assert fitted.predict(IMAGE[..., None] * light * tint, reject_unknown=True).labels.all()
    image = IMAGE.copy()
    image[20:120, 20:120] = np.random.default_rng(0).integers(60, 200, (100, 100))
    image[170:270, 140:240] = 250
    labels = fitted.predict(image[..., None] * light * tint, reject_unknown=True).labels
    assert not labels[40:100, 40:100].any() and not labels[190:250, 160:220].any()


def test_min_size_is_stored_and_can_be_replaced():
    fitted = texseg.TextureSegmenter(min_size=10**6).fit(IMAGE, seeds=LAYOUT)
    assert fitted.min_size == 10**6
    assert fitted.predict(NEW_IMAGE).n_classes == 1
    assert fitted.predict(NEW_IMAGE, min_size=1).n_classes == 3


def test_bad_arguments_get_a_clear_error(model):
    for call, message in [
        (lambda: model.predict(np.dstack([IMAGE] * 3)), "3 bands.*fitted to 1"),
        (lambda: model.predict(IMAGE, value_range=(1, 1)), "value_range"),
        (lambda: SEGMENTER.fit([]), "empty"),
        (lambda: SEGMENTER.fit([IMAGE, IMAGE / 2]), "dtype"),
        (lambda: SEGMENTER.fit([IMAGE, IMAGE], seeds=[LAYOUT]), "each of the 2 images"),
        (lambda: SEGMENTER.fit([IMAGE], seeds=[0]), "seeds is 0"),
        (lambda: SEGMENTER.fit(IMAGE, masks=LAYOUT == 0), "every pixel is masked"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
