"""Stacks and tiles give the confidence and probabilities of one image, and count seeds alike."""

import dask.array as da
import numpy as np
import pytest
import rasterio
import tifffile
from files import PLACE, write_geotiff
from scenes import IMAGE, LAYOUT, dots

import texseg
from texseg import io, tiled
from texseg.cli import main

IDS = [4, 6, 300]
MODEL = texseg.TextureSegmenter().fit(IMAGE, seeds=np.array([0, *IDS])[LAYOUT])
LONG = np.tile(IMAGE, (2, 5))
STACK = np.stack([IMAGE, IMAGE[::-1]])


@pytest.fixture(autouse=True)
def in_folder_with_model(monkeypatch):
    monkeypatch.setattr("texseg._budget.LARGE_PIXELS", 500**2)
    MODEL.save("model")


def probabilities_of(image, model=MODEL):
    if image.ndim == 3:
        return np.stack([probabilities_of(plane, model) for plane in image])
    return model.predict(image, probabilities=True).probabilities


@pytest.mark.parametrize("suffix", ["tif", "npy", "zarr"])
@pytest.mark.parametrize("image", [IMAGE, STACK, LONG], ids=["image", "stack", "tiles"])
@pytest.mark.parametrize("size", ["", "--pixel-size 2um"])
def test_the_command_writes_probabilities(image, suffix, size):
    np.save("a.npy", image)
    axes = "ZYX"[-image.ndim :]
    line = f"segment a.npy --axes {axes} --model model --probabilities p.{suffix} {size}"
    assert main(line.split()) == 0
    written = io.read_image(f"p.{suffix}", axes=axes + "C" if suffix == "npy" else None)
    assert written.axes == axes + "C" and written.mask is None
    assert np.array_equal(written.pixels, probabilities_of(image))


@pytest.mark.parametrize("count", [1, 2, 4, 5])
def test_no_band_is_taken_for_alpha_or_a_slice(count):
    tifffile.imwrite("a.tif", STACK, metadata={"axes": "ZYX"})
    done = tiled.segment(
        "a.tif", segmenter=texseg.TextureSegmenter(n_classes=count), probabilities="p.tif"
    )
    written = io.read_image("p.tif")
    assert (written.shape, written.bands) == (STACK.shape, count)
    assert np.array_equal(tifffile.imread("p.tif"), probabilities_of(STACK, done.model).squeeze())


def test_a_gis_reads_a_band_for_each_class():
    write_geotiff("a.tif", LONG)
    tiled.predict(MODEL, "a.tif", probabilities="p.tif", tile_size=256)
    with rasterio.open("p.tif") as file:
        assert file.transform == PLACE["transform"] and file.nodata is None
        assert np.array_equal(np.moveaxis(file.read(), 0, 2), probabilities_of(LONG))


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_seeds_and_masks_count_in_tiles_as_in_one_image(wrap):
    seeds, mask = np.zeros(LONG.shape, np.uint16), np.ones(LONG.shape, bool)
    seeds[5::50, 5::50], mask[:40, :300] = 6, False
    whole = MODEL.predict(LONG, mask=mask, seeds=seeds, confidence=True, probabilities=True)
    maps = {name: np.empty_like(getattr(whole, name)) for name in ("confidence", "probabilities")}
    labels = tiled.predict(MODEL, wrap(LONG), mask=mask, seeds=seeds, tile_size=256, **maps)
    assert np.array_equal(labels, whole.labels)
    assert all(np.array_equal(values, getattr(whole, name)) for name, values in maps.items())
    assert (maps["confidence"][mask & (seeds > 0)] == 1).all()


@pytest.mark.parametrize("way", ["stack", "tiles"])
def test_a_seeded_region_is_exempt_from_min_size(way):
    seeds = dots(LAYOUT, IDS)
    if way == "stack":
        image, seeds, axes = STACK, np.stack([seeds, 0 * seeds]), "ZYX"
    else:
        image, seeds, axes = LONG, np.pad(seeds, [(0, 280), (0, 1320)]), "YX"
    done = tiled.segment(image, model=MODEL, seeds=seeds, axes=axes, min_size=10**5)
    first = done.labels[0] if way == "stack" else done.labels[:280, :330]
    assert np.mean(first == np.array([0, *IDS])[LAYOUT]) > 0.9
    assert sum(row["pixels"] for row in done.table) == image.size


@pytest.mark.parametrize("image", [IMAGE, LONG], ids=["image", "tiles"])
def test_probabilities_need_a_class(image):
    with pytest.raises(ValueError, match="every pixel is masked"):
        tiled.segment(image, mask=np.zeros(image.shape, bool), probabilities="p.tif")


def test_the_budget_counts_a_band_for_each_class():
    options = {"probabilities": True, "memory": "200MB"}
    tiled.segment(IMAGE, segmenter=texseg.TextureSegmenter(n_classes=3), **options)
    with pytest.raises(ValueError, match="in one piece"):
        tiled.segment(IMAGE, segmenter=texseg.TextureSegmenter(n_classes=255), **options)


@pytest.mark.parametrize("more", ["p.png", "p.tif --method quadtree"])
def test_what_cannot_give_probabilities_is_refused(more, capsys):
    io.write_image("a.png", IMAGE)
    assert main(f"segment a.png --probabilities {more}".split()) == 2
    assert "--probabilities" in capsys.readouterr().err
