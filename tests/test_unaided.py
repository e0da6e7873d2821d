"""Finding classes without seeds: in large and many images, despite blemishes, and as phases."""

import pickle

import numpy as np
import pytest
from scenes import IMAGE, LAYOUT, alloy, iou, mosaic, texture
from scipy import ndimage

import texseg
from texseg import metrics, synth, tiled

SEGMENTER = texseg.TextureSegmenter(threads=1)


def repeated(index, shape):
    tile = texture(index, (256, 256))
    return np.tile(tile, -(-np.array(shape) // 256))[: shape[0], : shape[1]]


@pytest.fixture(scope="module")
def slide():
    """Two textures, and a small square of a third that an even sample would miss."""
    truth = np.ones((2200, 4400), np.uint8)
    truth[:, 2200:] = 2
    truth[700:830, 3010:3140] = 3
    return synth.mosaic(truth, [repeated(k, truth.shape) for k in (1, 2, 0)]), truth


class TestScale:
    NEAR = np.s_[512:1024, 2816:3328]

    def test_a_rare_class_is_found_in_a_large_image(self, slide):
        image, truth = (array[:1500, 1800:3800] for array in slide)
        result = texseg.segment(image)
        assert result.n_classes == 3
        assert iou(result.labels == 3, truth == 3) > 0.85

    def test_the_sample_for_tiles_seeks_out_a_rare_class(self, slide):
        labels = tiled.fit(slide[0]).predict(slide[0][self.NEAR]).labels
        assert iou(labels == 3, slide[1][self.NEAR] == 3) > 0.85

    def test_a_class_in_one_slice_of_many_is_found(self):
        stack = np.stack([repeated(1, (128, 128))] * 60)
        stack[37, :, :64] = texture(2, (128, 64))
        labels = tiled.fit(stack, axes="ZYX").predict(stack[37]).labels
        assert (labels[:, :60] == 2).all()
        assert (labels[:, 68:] == 1).all()

    def test_many_small_images_give_the_classes_of_a_few(self):
        textures = [texture(k, (512, 512)) for k in range(3)]
        layouts = [synth.voronoi_layout(128, 3, rng=i) for i in range(12)]
        images = [
            synth.mosaic(layouts[i % 12], [each[2 * i :, 7 * i % 380 :] for each in textures])
            for i in range(160)
        ]
        model = SEGMENTER.fit(images)
        assert len(model.classes) == 3
        assert metrics.accuracy(model.predict(IMAGE), LAYOUT) > 0.95

    def test_a_masked_region_is_segmented_as_its_crop(self):
        frame, mask = np.zeros((1800, 1800), np.uint8), np.zeros((1800, 1800), bool)
        place = np.s_[801:1081, 403:733]
        frame[place], mask[place] = IMAGE, True
        assert metrics.accuracy(texseg.segment(frame, mask=mask).labels[place], LAYOUT) > 0.97

    @pytest.mark.parametrize(("order", "noise"), [(0, 0), (3, 3)])
    def test_empty_magnification_is_undone(self, order, noise):
        large = ndimage.zoom(IMAGE.astype(float), 3, order=order, grid_mode=True, mode="reflect")
        result = texseg.segment(np.random.default_rng(0).normal(large, noise))
        assert result.model.scale > 8
        assert metrics.accuracy(result.labels[1::3, 1::3], LAYOUT) > 0.96


class TestBlemishes:
    @pytest.mark.parametrize(
        ("dtype", "fill", "width"),
        [
            ("f4", -9999, 27),
            ("f4", -3.4e38, 150),
            ("u2", 65535, 21),
            ("u1", 0, 130),
            ("u1", 128, 40),
        ],
    )
    def test_a_fill_is_one_class_and_leaves_the_others_alone(self, dtype, fill, width):
        framed = np.pad(IMAGE.astype(dtype), width, constant_values=fill)
        result, truth = texseg.segment(framed), np.pad(LAYOUT, width, constant_values=4)
        assert result.n_classes == 4
        assert metrics.accuracy(result, truth) > 0.97
        assert metrics.accuracy(result.model.predict(framed), truth) > 0.97

    def test_a_fill_counts_among_the_classes_asked_for(self):
        framed = np.pad(IMAGE, 24)
        assert [texseg.segment(framed, n_classes=k).n_classes for k in (1, 2, 5)] == [1, 2, 5]

    def test_images_of_fill_alone_share_its_class(self):
        model = SEGMENTER.fit([np.zeros_like(IMAGE), IMAGE, np.pad(IMAGE, 30)])
        assert len(model.classes) == 4

    def test_clipped_pores_are_no_fill(self):
        image, inside = alloy(share=0.4)
        image[inside] = 255
        assert iou(texseg.segment(image, n_classes=2).labels == 2, inside) > 0.9

    def test_a_saturated_spot_changes_nothing_away_from_it(self):
        image = IMAGE.astype(np.uint16)
        image[100:140, 40:80] = 65535
        assert metrics.accuracy(texseg.segment(image), LAYOUT) > 0.95

    @pytest.mark.parametrize("bands", [1, 2, 3])
    @pytest.mark.parametrize("unit", [1e-4, 1e4])
    def test_the_units_of_a_band_of_noise_do_not_matter(self, bands, unit):
        noise = np.random.default_rng(0).normal(0, 30 * unit, LAYOUT.shape)
        image = np.dstack([mosaic(LAYOUT, rng) for rng in range(bands)] + [noise])
        assert metrics.accuracy(texseg.segment(image), LAYOUT) > 0.96

    @pytest.mark.parametrize("dtype", ["f4", "f8"])
    def test_rounding_is_no_texture(self, dtype):
        light = 1 + np.add.outer(np.arange(200) / 77, np.arange(200) / 256).astype(dtype)
        flat = light * np.array(0.7, dtype) / light
        assert np.ptp(flat) > 0
        assert texseg.segment(flat).n_classes == 1


class TestPhases:
    @pytest.mark.parametrize("n_classes", [2, None])
    def test_an_alloy_is_split_into_its_phases(self, n_classes):
        image, inside = alloy()
        result = texseg.segment(image, n_classes=n_classes)
        assert result.n_classes == 2
        assert iou(result.labels == 2, inside) > 0.9

    def test_a_model_of_phases_labels_other_images(self):
        model = SEGMENTER.fit([alloy(seed)[0] for seed in (1, 2)])
        image, inside = alloy()
        assert iou(pickle.loads(pickle.dumps(model)).predict(image).labels == 2, inside) > 0.9

    @pytest.mark.parametrize("seed", range(4))
    def test_nearly_equal_phases_are_numbered_by_area(self, seed):
        image, _ = alloy(seed, share=0.495, side=200)
        result = texseg.segment(image, n_classes=2, probabilities=True)
        assert (result.labels == 1).mean() >= 0.5
        for each in (result, result.model.predict(image, probabilities=True)):
            assert np.mean(each.probabilities.argmax(axis=2) + 1 == result.labels) > 0.97

    @pytest.mark.parametrize(("across", "count"), [(12, 1), (24, 1), (32, 1), (52, 2)])
    def test_small_holes_on_a_grid_are_a_texture_and_large_ones_a_class(self, across, count):
        y, x = np.indices((512, 512)) % (2 * across) - across
        sheet = np.random.default_rng(0).normal(180 - 120 * (np.hypot(y, x) < across / 2), 6)
        assert texseg.segment(sheet).n_classes == count

    def test_a_budget_that_phases_would_break_is_named(self):
        image = np.tile(alloy()[0], (4, 4))
        tiled.segment(repeated(0, image.shape), memory="150MB")
        with pytest.raises(ValueError, match=r"fine phases.*set memory="):
            tiled.segment(image, memory="150MB")


@pytest.mark.parametrize("seed", range(3))
def test_a_soft_alloy_with_glowing_rims_is_two_phases(seed):
    rng = np.random.default_rng(seed)
    inside = ndimage.gaussian_filter(rng.normal(size=(512, 512)), 8) > 0
    rims = ndimage.binary_dilation(inside, iterations=4) & ~inside
    image = ndimage.gaussian_filter(120 - 90.0 * inside + 70 * rims, 2.5)
    result = SEGMENTER.segment(rng.normal(image, 2))
    assert result.n_classes == 2
    assert metrics.accuracy(result, inside + 1) > 0.9


def graded(seed):
    """Draw two grains that fade into each other, so that the classes are in doubt."""
    rng = np.random.default_rng(seed)
    field, fine, coarse = (
        ndimage.gaussian_filter(rng.normal(size=(300, 330)), width) for width in (22, 0.8, 2)
    )
    share = 1 / (1 + np.exp(-2.5 * field / field.std()))
    return share * fine / fine.std() + (1 - share) * 0.6 * coarse / coarse.std()


@pytest.mark.parametrize("seed", range(4))
def test_doubtful_classes_survive_flips_and_turns(seed):
    image = graded(seed)
    result = SEGMENTER.segment(image)
    assert result.n_classes > 1
    for turn in (np.flipud, np.fliplr, np.rot90):
        assert metrics.accuracy(SEGMENTER.segment(turn(image)), turn(result.labels)) > 0.93


def test_a_vote_on_a_masked_image_is_the_same_on_any_threads():
    image, mask = graded(1), np.ones((300, 330), bool)
    mask[:40, :90] = False
    one, two = (texseg.segment(image, mask=mask, threads=n).labels for n in (1, 2))
    assert np.array_equal(one > 0, mask)
    assert np.array_equal(one, two)
