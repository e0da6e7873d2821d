"""Fitting to a sample, and labelling by tiles."""

import subprocess
import sys

import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from files import PLACE, contents, write_geotiff
from large_scene import IMAGE, LAYOUT, MASK, MASKED_LABELS, MODEL, WHOLE_LABELS
from scenes import dots, texture

import texseg
from texseg import io, metrics, tiled
from texseg.tiled import _sample
from texseg.tiled._labeller import Labeller


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(_sample, "SAMPLE_PIXELS", 9 * 256**2)


@pytest.mark.parametrize("size", [{"tile_size": 1}, {"tile_size": 700}, {"memory": "210MB"}, {}])
def test_tiles_give_the_labels_of_the_whole(size):
    assert np.array_equal(tiled.predict(MODEL, IMAGE, mask=MASK, **size), MASKED_LABELS)


@pytest.mark.filterwarnings("ignore::texseg.UnfamiliarImageWarning")
def test_tiles_without_a_mask_need_less_margin_for_the_same_probabilities():
    image, probabilities = IMAGE[:300], np.zeros((300, IMAGE.shape[1], 2), np.float32)
    seeds = np.where(image < 70, 1, np.where(image > 180, 2, 0))
    model = texseg.TextureSegmenter(scale=8, smoothness=4).fit(image[:, :300], seeds=seeds[:, :300])
    assert model._unmasked_halo < model.halo
    tiled.predict(model, image, tile_size=256, probabilities=probabilities)
    assert np.array_equal(probabilities, model.predict(image, probabilities=True).probabilities)


@pytest.mark.parametrize("scale", [4, 16])
def test_other_scales_floats_and_bands_first(scale):
    image = np.stack([IMAGE, IMAGE[::-1]]).astype(np.float32)[:, :600]
    image[0, ~MASK[:600]] = np.nan
    segmenter = texseg.TextureSegmenter(scale=scale)
    model = segmenter.fit(image[..., :700], seeds=LAYOUT[:600, :700], channel_axis=0)
    options = {"channel_axis": 0, "reject_unknown": True}
    labels = tiled.predict(model, image, tile_size=512, **options)
    assert np.array_equal(labels, model.predict(image, **options))


def test_min_size_follows_its_rule_whatever_the_tile_size():
    image = np.tile(IMAGE[:300], 2)
    image[100:150, 500:550] = texture(1, 50)
    image[100:150, 700:750] = texture(2, 50)
    labels = tiled.predict(MODEL, image, min_size=4096, tile_size=256)
    margin = MODEL.halo + 128
    left = MODEL.predict(image[:, : 2048 + margin], min_size=4096).labels[:, :2048]
    right = MODEL.predict(image[:, 2048 - margin :], min_size=4096).labels[:, margin:]
    assert np.array_equal(labels, np.hstack([left, right]))
    assert not np.array_equal(labels, MODEL.predict(image))


def test_memmap_and_zarr_in_and_out(tmp_path):
    np.save(tmp_path / "in.npy", IMAGE)
    mapped = np.load(tmp_path / "in.npy", mmap_mode="r")
    tiled.predict(MODEL, mapped, out=tmp_path / "out.zarr", tile_size=768)
    assert np.array_equal(zarr.open_array(tmp_path / "out.zarr")[:], WHOLE_LABELS)
    stored = zarr.create_array(tmp_path / "in.zarr", data=IMAGE, chunks=(300, 500))
    tiled.predict(MODEL, stored, mask=MASK, out=tmp_path / "out.npy", tile_size=768)
    assert np.array_equal(np.load(tmp_path / "out.npy"), MASKED_LABELS)


def test_geotiff_to_tiled_bigtiff(tmp_path):
    source, out = tmp_path / "in.tif", tmp_path / "out.tif"
    write_geotiff(source, IMAGE, MASK)
    tiled.predict(MODEL, source, out=out, tile_size=768)
    with rasterio.open(out) as file:
        assert (file.crs, file.transform, file.nodata) == (*PLACE.values(), 0)
        assert np.array_equal(file.read(1), MASKED_LABELS)
    with tifffile.TiffFile(out) as tiff:
        assert tiff.is_bigtiff and tiff.pages.first.is_tiled
        assert np.array_equal(tiff.asarray(), MASKED_LABELS)


@pytest.mark.filterwarnings("ignore:the seeds mark only one class")
def test_one_tile_keeps_high_ids_and_the_pixel_size(tmp_path):
    part, source = np.s_[:200, :250], tmp_path / "in.tif"
    tifffile.imwrite(source, IMAGE[part], imagej=True, resolution=(4, 4), metadata={"unit": "um"})
    model = tiled.fit(source, seeds=LAYOUT[part] * 1000)
    out = tiled.predict(model, source, out=tmp_path / "out.tif")
    assert np.array_equal(io.read_labels(out), model.predict(IMAGE[part]))
    assert io.read_image(out).pixel_size == io.PixelSize(0.25e-4, 0.25e-4, "cm")


@pytest.mark.parametrize("name", ["out.tif", "out.zarr", "out.npy"])
def test_an_interrupted_run_changes_nothing(tmp_path, monkeypatch, name):
    def label_one_tile(self, image, seeds, tile, *_, label=Labeller.label):
        if tile.core[1].start:
            raise KeyboardInterrupt
        return label(self, image, seeds, tile)

    tiled.predict(MODEL, IMAGE[:99, :99], out=tmp_path / name)
    before = contents()
    with pytest.raises(FileExistsError):
        tiled.predict(MODEL, IMAGE, out=tmp_path / name)
    monkeypatch.setattr(Labeller, "label", label_one_tile)
    for out in (name, "new_" + name):
        with pytest.raises(KeyboardInterrupt):
            tiled.predict(MODEL, IMAGE, out=tmp_path / out, tile_size=256, overwrite=True)
    assert contents() == before


@pytest.mark.parametrize("name", ["out.tif", "out.zarr", "out.npy"])
def test_a_disk_that_takes_no_more_leaves_nothing(tmp_path, name):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            tiled.predict(MODEL, IMAGE, mask=MASK, out=tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_only_a_zarr_array_is_replaced_by_one(tmp_path):
    out = tmp_path / "out.zarr"
    zarr.create_group(out)
    with pytest.raises(FileExistsError, match="not a Zarr array"):
        tiled.predict(MODEL, IMAGE, out=out, overwrite=True)
    for side in (50, 60):
        tiled.predict(MODEL, IMAGE[:side, :side], out=out / "a.zarr", overwrite=True)
    assert zarr.open_array(out / "a.zarr").shape == (60, 60)


def test_tiff_needs_no_extra_and_zarr_names_it(tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", IMAGE[:200, :200], tile=(64, 64), compression="zlib")
    script = (
        "import sys; sys.modules.update(zarr=None, dask=None, distributed=None)\n"
        "from texseg import tiled\n"
        "model = tiled.fit('in.tif')\n"
        "for out in ('out.tif', 'out.zarr'): tiled.predict(model, 'in.tif', out=out)"
    )
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert b"pip install 'texseg[dask]'" in run.stderr.splitlines()[-1]
    assert (tmp_path / "out.tif").exists()


def test_a_small_image_is_fitted_whole():
    part = IMAGE[:400, :400]
    assert tiled.fit(part).to_bytes() == texseg.TextureSegmenter().fit(part).to_bytes()


def test_the_sample_finds_the_classes_and_depends_on_the_pixels_alone(small_sample, tmp_path):
    model = tiled.fit(IMAGE)
    assert metrics.accuracy(model.predict(IMAGE), LAYOUT) > 0.95
    tifffile.imwrite(tmp_path / "a.tif", IMAGE, compression="lzw")
    assert tiled.fit(tmp_path / "a.tif").to_bytes() == model.to_bytes()


def test_the_sample_finds_every_seed_that_counts(small_sample):
    seeds = dots(LAYOUT, [5, 9, 700])
    seeds[:, ::50][~MASK[:, ::50]] = 5
    model = tiled.fit(IMAGE, seeds=seeds, mask=MASK | (dots(LAYOUT, [1, 1, 1]) > 0))
    assert np.mean(model.predict(IMAGE).labels == np.array([0, 5, 9, 700])[LAYOUT]) > 0.95


def test_the_sample_is_bounded_and_finds_a_small_valid_part(monkeypatch):
    monkeypatch.setattr(_sample, "MAX_SURVEYED_PIXELS", 2**24)
    image, mask = (np.broadcast_to(value, (10**6, 10**6)) for value in (np.uint8(7), True))
    examples = _sample.sample(_sample.Source.of(image, mask), None)
    assert 0 < sum(example.image.pixels.size for example in examples) <= _sample.SAMPLE_PIXELS
    island = np.zeros((6000, 6000), bool)
    island[5990:, 3000:3010] = True
    examples = _sample.sample(_sample.Source.of(image[:6000, :6000], island), None)
    assert {example.image.mask.sum() for example in examples} == {100}


def test_bad_arguments_get_a_clear_error(small_sample):
    for call, message in [
        (lambda: tiled.predict(MODEL, IMAGE, memory="50MB"), r"set memory=[12]\d\dMB"),
        (lambda: tiled.predict(MODEL, IMAGE, memory="lots"), "not a size"),
        (lambda: tiled.predict(MODEL, IMAGE, tile_size=0), "tile_size is 0"),
        (lambda: tiled.predict(MODEL, IMAGE, mask=MASK.T), "mask has shape"),
        (lambda: tiled.predict(MODEL, np.zeros((9, 9, 9))), "channel_axis"),
        (lambda: tiled.predict(MODEL, IMAGE, out=IMAGE), "never overwritten"),
        (lambda: tiled.predict(MODEL, IMAGE, out=MASK.copy()), "cannot hold"),
        (lambda: tiled.predict(MODEL, IMAGE, out="x.jpg"), "must end in"),
        (lambda: tiled.predict(IMAGE, MODEL), "must be a Model"),
        (lambda: tiled.fit(IMAGE, segmenter=texseg.QuadtreeSegmenter()), "whole image in memory"),
        (lambda: tiled.fit(IMAGE, mask=LAYOUT == 0), "every pixel is masked"),
        (lambda: tiled.fit(IMAGE, seeds=0 * LAYOUT), "marks no pixel"),
        (lambda: tiled.fit(IMAGE, seeds=dots(LAYOUT, [1, 2]), mask=LAYOUT != 2), "class 2"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            call()
