"""Volumes in memory: three spacings make the array one."""

import pickle
from functools import cache

import numpy as np
import pytest
from scenes import volume_of_depths, volume_strokes
from scipy import ndimage

import texseg
from texseg.io import PixelSize

CUBES = (1, 1, 1)


@cache
def scene():
    volume, truth = volume_of_depths((24, 64, 112))
    return volume, truth, volume_strokes(truth)


@cache
def seeded():
    volume, _, seeds = scene()
    return texseg.segment(volume, spacing=CUBES, seeds=seeds, confidence=True, probabilities=True)


def test_strokes_on_two_slices_part_textures_that_differ_only_along_z():
    volume, truth, seeds = scene()
    assert np.mean(seeded().labels == truth) > 0.97
    assert np.array_equal(seeded().labels[seeds > 0], seeds[seeds > 0])
    flat = texseg.segment(volume[8], seeds=seeds[8]).model
    with pytest.warns(texseg.UnfamiliarImageWarning):
        assert np.mean(flat.predict(volume[::6], spacing=CUBES).labels == truth[::6]) < 0.8


def test_such_textures_are_found_without_seeds_and_numbered_by_volume():
    volume, truth, _ = scene()
    result = texseg.segment(volume, spacing=CUBES, probabilities=True)
    assert np.mean(result.labels == truth) > 0.96
    assert np.array_equal(result.probabilities.argmax(-1) + 1, result.labels)
    assert np.array_equal(result.model.predict(volume).labels, result.labels)


def test_textures_that_lean_opposite_ways_are_told_apart():
    _, truth, seeds = scene()
    noise = np.random.default_rng(0).normal(size=truth.shape)
    field = ndimage.gaussian_filter(noise, (4, 1.5, 1.5), mode="wrap")
    left, right = ([np.roll(s, way * z, 0) for z, s in enumerate(field)] for way in (-1, 1))
    result = texseg.segment(np.where(truth == 1, left, right), spacing=CUBES, seeds=seeds)
    assert np.mean(result.labels == truth) > 0.96


def test_a_layer_one_slice_thick_is_not_smoothed_away():
    truth = np.ones((15, 48, 48), np.uint8)
    truth[[3, 7, 11]] = 2
    volume = np.random.default_rng(0).normal(3.0 * truth)
    seeds = np.zeros_like(truth)
    seeds[[7, 9], 8::8, 4:44] = truth[[7, 9], 8::8, 4:44]
    assert np.mean(texseg.segment(volume, spacing=CUBES, seeds=seeds).labels == truth) > 0.99


def test_thicker_slices_reach_across_fewer():
    volume, _, seeds = scene()
    thick = texseg.segment(volume, spacing=(20, 1, 1), seeds=seeds).model
    assert thick.depth_halo < seeded().model.depth_halo


def test_the_maps_agree_with_the_labels():
    result, unmarked = seeded(), scene()[2] == 0
    assert result.probabilities.shape == (*unmarked.shape, 2)
    assert np.allclose(result.probabilities.sum(-1), 1, atol=1e-5)
    assert np.array_equal((result.probabilities.argmax(-1) + 1)[unmarked], result.labels[unmarked])
    assert np.allclose(result.probabilities.max(-1)[unmarked], result.confidence[unmarked])
    assert result._repr_png_().startswith(b"\x89PNG")


def test_every_way_gives_the_same_labels():
    volume, _, seeds = scene()
    expected = seeded().labels
    assert np.array_equal(texseg.Painter(volume, spacing=CUBES).update(seeds).labels, expected)
    turned = np.asfortranarray(volume)
    again = texseg.segment(turned, spacing=(0.3,) * 3, seeds=seeds, threads=1)
    assert np.array_equal(again.labels, expected)
    model = pickle.loads(pickle.dumps(seeded().model))
    assert (model.ndim, model.spacing, model.bands) == (3, CUBES, 1)
    assert np.array_equal(model.predict(volume).labels[seeds == 0], expected[seeds == 0])


def test_a_model_labels_another_volume_and_takes_corrections():
    volume, _, seeds = scene()
    size = PixelSize(2, 2, "µm", 2)
    fitter = texseg.TextureSegmenter()
    model = fitter.fit([volume, volume[:5]], seeds=[seeds, None], spacing=size, names={1: "a"})
    other, truth = volume_of_depths((12, 64, 112), rng=1)
    marks = np.zeros_like(truth)
    marks[4, 5, 5] = 3 - truth[4, 5, 5]
    result = model.predict(other, spacing=PixelSize(2e3, 2e3, "nm", 2e3), seeds=marks, novelty=True)
    assert np.mean(result.labels == truth) > 0.93
    assert result.labels[4, 5, 5] == marks[4, 5, 5]
    assert (result.novelty.shape, result.unit, model.unit) == (truth.shape, "nm", "µm")


def test_values_under_a_mask_have_no_effect():
    volume, truth, seeds = scene()
    mask = np.random.default_rng(0).random(volume.shape) > 0.02
    mask[:, :10], mask[12], mask[-1] = False, False, False
    first = texseg.segment(volume * 1.0, spacing=CUBES, seeds=seeds, mask=mask, probabilities=True)
    second = texseg.segment(np.where(mask, volume, np.nan), spacing=CUBES, seeds=seeds)
    assert np.array_equal(first.labels, second.labels)
    assert np.array_equal(first.labels > 0, mask)
    assert np.array_equal(second.mask, mask)
    assert not first.probabilities[~mask].any()
    assert np.mean((first.labels == truth)[mask]) > 0.95


@pytest.mark.parametrize("bands", [3, 10])
def test_bands(bands):
    volume, truth, seeds = scene()
    noise = np.random.default_rng(0).normal(0, 2, (bands, *volume.shape)).astype(np.float32)
    result = texseg.segment(volume + noise, spacing=CUBES, seeds=seeds, channel_axis=0)
    assert np.mean(result.labels == truth) > 0.95
    assert result.model.bands == len(result.summary()[0].mean) == bands


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
@pytest.mark.parametrize("with_seeds", [False, True])
def test_any_depth(depth, with_seeds):
    truth = np.broadcast_to(np.repeat([1, 2], [56, 40]), (depth, 64, 96))
    volume = np.random.default_rng(0).normal(4.0 * truth)
    seeds = volume_strokes(truth) if with_seeds else None
    assert np.mean(texseg.segment(volume, spacing=CUBES, seeds=seeds).labels == truth) > 0.97


def test_a_model_of_volumes_takes_a_single_slice():
    result = seeded().model.predict(scene()[0][:1], _inner=(slice(None),) * 3)
    assert result.labels.shape == (1, 64, 112)
    assert result.labels.all()


def test_nothing_counts():
    result = texseg.segment(np.full((3, 8, 8), np.nan), spacing=CUBES)
    assert (result.model, result.labels.any(), result.summary()) == (None, False, [])
    with pytest.raises(ValueError, match="every voxel is masked"):
        texseg.TextureSegmenter().fit(np.full((3, 8, 8), np.nan), spacing=CUBES)


def test_regions_and_min_size_are_three_dimensional():
    truth = np.ones((20, 48, 48), np.uint8)
    truth[:, :, 36:] = 2
    truth[:, 8:12, 8:12] = 2  # A rod of 320 voxels, though only 16 in a slice.
    truth[4:6, 30:38, 8:16] = 2  # A plate of 128, though 64 in a slice.
    seeds = np.zeros_like(truth)
    seeds[4] = truth[4]
    volume = np.random.default_rng(0).normal(10.0 * truth)
    model = texseg.segment(volume, spacing=(4, 0.5, 0.5), seeds=seeds, smoothness=0).model
    whole, sieved = (model.predict(volume, min_size=size) for size in (1, 200))
    assert (whole.labels[4, 34, 12], sieved.labels[4, 34, 12], sieved.labels[4, 10, 10]) == (
        2,
        1,
        2,
    )
    rod_and_wall = ndimage.label(sieved.labels == 2, np.ones((3, 3, 3)))[1]
    assert sieved.summary()[1].regions == rod_and_wall == sieved.regions().max() - 1 == 2
    assert sieved.summary()[1].volume == np.sum(sieved.labels == 2) * 4 * 0.5 * 0.5
    assert sieved.region_table()["volume"].sum() == truth.size * 4 * 0.5 * 0.5


def test_a_model_of_images_labels_each_slice():
    volume = np.random.default_rng(0).normal(np.repeat([0.0, 3.0], 32), 1, (3, 64, 64))
    model = texseg.segment(volume[0], spacing=(2, 2), min_size=30).model
    expected = [model.predict(image).labels for image in volume]
    assert np.array_equal(model.predict(volume, spacing=(9, 2, 2)).labels, expected)


def test_a_slice_may_come_with_the_size_of_its_stack():
    image = np.random.default_rng(0).normal(size=(16, 16, 3))
    result = texseg.segment(image, spacing=PixelSize(1, 2, "nm", 5))
    assert (result.labels.shape, result.spacing, result.model.ndim) == ((16, 16), (1, 2), 2)


@pytest.mark.parametrize(
    "spacing", [(0, 1, 1), (1, -1, 1), (1, 1, np.nan), (np.inf, 1, 1), (1,) * 4, "111", (1, "1", 1)]
)
def test_bad_spacing(spacing):
    with pytest.raises(ValueError, match=r"spacing is .*\(z, y, x\)"):
        texseg.segment(np.zeros((4, 8, 8)), spacing=spacing)


def test_mismatches_are_named():
    volume, _, seeds = scene()
    model = seeded().model
    for image in (volume[0], volume[0, ..., None].repeat(3, -1)):
        with pytest.raises(ValueError, match="fitted to volumes, and cannot label a 2-D image"):
            model.predict(image)
    with pytest.raises(ValueError, match="slices are 3 apart, but the model was fitted at 1"):
        model.predict(volume, spacing=(3, 1, 1))
    with pytest.raises(ValueError, match="three positive lengths"):
        model.with_metadata(spacing=(1, 1))
    with pytest.raises(ValueError, match=r"a volume must be \(Z, H, W\)"):
        texseg.segment(volume[0], spacing=CUBES)
    with pytest.raises(ValueError, match="seeds has shape"):
        texseg.segment(volume, spacing=CUBES, seeds=seeds[8])
    with pytest.raises(ValueError, match="seeds marks no voxel"):
        texseg.segment(volume, spacing=CUBES, seeds=0 * seeds)
    with pytest.raises(ValueError, match="seeds of class 2 are all on masked"):
        texseg.segment(volume, spacing=CUBES, seeds=seeds, mask=seeds != 2)


def test_progress_rises_to_one():
    shares = []
    texseg.segment(scene()[0][:8], spacing=CUBES, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == 1
