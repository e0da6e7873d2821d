"""The default method without seeds, and its settings."""

import numpy as np
import pytest
from scenes import IMAGE, LAYOUT, mosaic, texture
from scipy import ndimage

import texseg
from texseg import metrics, synth


def check(image, layout, least, **options):
    result = texseg.segment(image, **options)
    assert result.n_classes == len(np.unique(layout))
    assert metrics.accuracy(result, layout) >= least
    return result


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_the_count_is_found(count):
    layout = synth.voronoi_layout(320, count, spread=2, rng=count)
    check(mosaic(layout), layout, 0.97)


def test_a_class_may_lie_in_many_patches():
    layout = (np.indices((384, 384)) // 64).sum(axis=0) % 2 + 1
    check(mosaic(layout), layout, 0.92)


def test_a_small_patch_is_found():
    layout = np.ones((512, 512), int)
    layout[101:149, 301:349] = 2
    result = check(synth.gaussian_fields(layout, [0, 0], [1, 3], rng=0), layout, 0.999)
    assert result.labels[125, 325] == 2


@pytest.mark.parametrize("ratio", [0.5, 1, 4])
def test_gaussian_fields(ratio):
    layout = synth.split_layout(256, rng=3)
    check(synth.gaussian_fields(layout, [0, ratio], 1, rng=3), layout, 0.98)


def test_flat_shapes_have_no_halo():
    layout = synth.blob_layout(256, [(70, 70), (170, 180)], 45)
    check(np.array([0, 120, 20, 230], np.uint8)[layout], layout, 0.995)


@pytest.mark.parametrize("tones", [(245, 65, 110, 20), (200, 20, 65, 110), (65, 245, 200, 20)])
def test_flat_shapes_of_near_tones_stay_apart_on_a_far_ground(tones):
    layout = synth.blob_layout(256, [(64, 64), (64, 192), (192, 128)], 32)
    check(np.array(tones, np.uint8)[layout - 1], layout, 0.995)


@pytest.mark.parametrize("ground", [20, 110, 200])
def test_the_gap_between_a_flat_shape_and_the_rim_is_no_class(ground):
    layout = np.ones((256, 256), int)
    layout[137:248, 73:184] = 2
    check(np.array([ground, 65], np.uint8)[layout - 1], layout, 0.995)


@pytest.mark.parametrize("seed", range(4))
def test_specks_along_a_border_do_not_count_as_regions(seed):
    layout = synth.split_layout(256, rng=seed)
    result = texseg.segment(synth.gaussian_fields(layout, [100, 100], [10, 30], rng=seed))
    assert [row.regions for row in result.summary()] == [1, 1]


def test_a_smooth_ramp_is_one_class():
    ramp = np.linspace(90, 200, 400)[:, None] + np.random.default_rng(0).normal(size=(400, 400))
    assert texseg.segment(ramp.round()).n_classes == 1


def test_a_tiny_image():
    layout = synth.split_layout(48, spread=0)
    check(synth.gaussian_fields(layout, [0, 5], 1, rng=0), layout, 0.97)


def test_white_noise_of_any_small_shape_is_one_class():
    rng = np.random.default_rng(0)
    for shape in np.exp(rng.uniform(1, 4.5, (150, 2))).astype(int):
        assert texseg.segment(rng.normal(size=(*shape, rng.choice([1, 3])))).n_classes == 1, shape


def test_a_large_image_is_classified_from_above():
    layout = synth.voronoi_layout((1000, 1700), 4, spread=10, rng=0)
    check(mosaic(layout), layout, 0.99)


def test_an_enlarged_image_gets_a_larger_scale():
    layout = synth.voronoi_layout(256, 3, rng=0)
    image = ndimage.zoom(mosaic(layout).astype(float), 4)
    assert check(image, layout.repeat(4, 0).repeat(4, 1), 0.97).model.scale > 8
    assert texseg.segment(image, scale=8).model.scale == 8


@pytest.mark.parametrize("bands", [2, 3, 4, 7, 40])
def test_any_one_band_may_hold_the_difference(bands):
    layout = synth.split_layout(200, rng=0)
    means = np.zeros((2, bands))
    means[1, -1] = 1.5
    check(synth.gaussian_fields(layout, means, 1, rng=0), layout, 0.97, channel_axis=2)


def test_a_band_of_small_values_is_not_drowned():
    layout = synth.split_layout(200, rng=0)
    image = synth.gaussian_fields(layout, [[0, 0], [0, 3]], 1, rng=0) * [1e4, 1]
    check(image, layout, 0.97)


def test_a_few_wild_pixels_do_not_matter():
    image = IMAGE.astype(np.float32)
    image[[40, 150, 250], [200, 90, 300]] = 1e30
    assert metrics.accuracy(texseg.segment(image), LAYOUT) > 0.95


@pytest.mark.parametrize("count", [1, 2, 3, 4, 9, 40])
def test_a_given_count_is_exact(count):
    result = texseg.segment(IMAGE, n_classes=count, min_size=3000)
    assert result.classes.tolist() == list(range(1, count + 1))
    areas = [row.area for row in result.summary()]
    assert areas == sorted(areas, reverse=True)


def test_a_count_that_cannot_be_met_says_why():
    with pytest.raises(ValueError, match="are equal"):
        texseg.segment(np.zeros((64, 64)), n_classes=2)
    with pytest.raises(ValueError, match="only 4 cells"):
        texseg.segment(IMAGE[:8, :8], n_classes=5)


def test_max_classes_is_a_bound():
    assert texseg.segment(IMAGE, max_classes=2).n_classes == 2
    assert texseg.segment(IMAGE, max_classes=9).n_classes == 3


@pytest.mark.parametrize("min_size", [30, 2500, 10**9])
def test_min_size_holds_for_every_region_but_islands(min_size):
    layout = synth.voronoi_layout(300, 3, n_regions=30, rng=0)
    mask = np.ones(layout.shape, bool)
    mask[:20, :20] = False
    mask[:4, :4] = True
    result = texseg.segment(mosaic(layout), mask=mask, min_size=min_size, smoothness=0)
    regions = result.regions()
    assert result.labels[:4, :4].all()
    areas = np.delete(np.bincount(regions.ravel()), [0, regions[0, 0]])
    assert areas.min() >= min(min_size, mask.sum() - 16)


def test_smoothness_shortens_borders():
    layout = synth.split_layout(256, spread=20, rng=0)
    image = synth.gaussian_fields(layout, [0, 0.4], 1, rng=0)
    rough, smooth = (texseg.segment(image, n_classes=2, smoothness=s).labels for s in (0, 20))
    assert np.count_nonzero(np.diff(smooth, axis=0)) < np.count_nonzero(np.diff(rough, axis=0))


@pytest.mark.parametrize("light", [lambda x: 0.35 * x, lambda x: x + 150.0])
def test_brightness_can_be_ignored(light):
    shadow = np.arange(256)[:, None] > 120
    even = texture(0, 256).astype(float)
    assert texseg.segment(np.where(shadow, light(even), even)).n_classes == 2
    layout = synth.split_layout(256, rng=0)
    image = mosaic(layout).astype(float)
    result = texseg.segment(np.where(shadow, light(image), image), ignore_brightness=True)
    assert metrics.accuracy(result, layout) > 0.93


def test_confidence_is_low_where_labels_are_wrong():
    assert texseg.segment(IMAGE).confidence is None
    mask = LAYOUT > 0
    mask[:30] = False
    result = texseg.segment(IMAGE, mask=mask, confidence=True)
    np.testing.assert_array_equal(result, texseg.segment(IMAGE, mask=mask))
    assert result.confidence.dtype == np.float32
    assert result.confidence.min() == 0 and result.confidence.max() <= 1
    assert not result.confidence[~mask].any()
    matching = metrics.score(result, LAYOUT * mask, ignore=0).matching
    wrong = np.array([0, *map(matching.get, (1, 2, 3))])[result.labels] != LAYOUT * mask
    assert np.median(result.confidence[wrong]) < np.quantile(result.confidence[mask], 0.05)


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"n_classes": 0}, ValueError),
        ({"n_classes": 256}, ValueError),
        ({"n_classes": 2.5}, TypeError),
        ({"max_classes": 2, "n_classes": 3}, ValueError),
        ({"scale": float("nan")}, ValueError),
        ({"smoothness": -1}, ValueError),
        ({"min_size": 0}, ValueError),
        ({"ignore_brightness": "yes"}, TypeError),
    ],
)
def test_bad_settings_are_named(settings, error):
    with pytest.raises(error, match=next(iter(settings))):
        texseg.TextureSegmenter(**settings)
