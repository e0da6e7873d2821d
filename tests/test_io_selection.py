"""Choosing what to read: bands, a pyramid's level, a slide's main image, no data bar."""

import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from files import PLACE, ids
from PIL import Image
from small_scene import TRUTH, draw, write_slide

import texseg
from texseg import io, tiled

pytestmark = pytest.mark.usefixtures("small_files")

GREY = draw(TRUTH)
BANDS = np.dstack([draw(TRUTH, seed) for seed in range(5)])


def test_bands_give_the_labels_of_a_file_with_only_those(run):
    tifffile.imwrite("b.tif", np.moveaxis(BANDS, -1, 0), imagej=True, metadata={"axes": "CYX"})
    assert (
        "3 bands of uint8, ImageJ TIFF, bands 4,1,2 of 5" in run("segment b.tif --bands 4,1-2").out
    )
    assert np.array_equal(ids("b_labels.tif"), texseg.segment(BANDS[..., [3, 0, 1]]))
    run("fit b.tif --bands 2 -o model")
    assert texseg.load_model("model").bands == 1
    assert "has bands 1 to 5, so --bands 6" in run("info b.tif --bands 6", status=1).err
    assert "from 1" in run("segment b.tif --bands 0,1", status=2).err


def test_only_the_picked_bands_mask_and_scale():
    bands = np.moveaxis(BANDS[..., :3], -1, 0).astype(np.float32)
    bands[0], bands[1, :9] = np.nan, -1
    with rasterio.open(
        "a.tif", "w", "GTiff", 160, 128, 3, dtype="float32", nodata=-1, **PLACE
    ) as f:
        f.write(bands)
        f.scales = (1, 2, 3)
    assert io.read_image("a.tif", bands=[3, 2]).mask is None
    source = io.read_image("a.tif", bands=[2])
    assert np.array_equal(source.mask, bands[1] != -1)
    assert source.scaling == ((2,), (0,))
    assert np.array_equal(io.open_image("a.tif", bands=[3]).pixels[3:50, 4:9], bands[2, 3:50, 4:9])


@pytest.mark.parametrize("mode", ["P", "RGBA", "CMYK"])
def test_bands_are_those_that_are_displayed(mode):
    Image.fromarray(BANDS[..., :3]).convert(mode).save("a.tif")
    assert np.array_equal(
        io.read_image("a.tif", bands=[3, 1]).pixels, io.read_image("a.tif").pixels[..., [2, 0]]
    )
    with pytest.raises(ValueError, match="bands 1 to 3"):
        io.read_image("a.tif", bands=[4])


@pytest.mark.parametrize("choice", [{"bands": [1]}, {"level": 1}, {"series": 1}])
def test_an_array_has_nothing_to_choose_from(choice):
    with pytest.raises(TypeError, match="need its path"):
        tiled.segment(BANDS[..., :3], **choice)


@pytest.mark.parametrize("suffix", ["png", "tif", "npy", "zarr", "ome.zarr", "nii", "mrc"])
def test_a_file_of_one_image_has_no_other_series(suffix):
    io.write_image(name := f"one.{suffix}", GREY)
    assert np.array_equal(io.read_image(name, series=0).pixels, GREY)
    with pytest.raises(ValueError, match=f"{name}: has only image 0, so series=1 is not there"):
        io.read_image(name, series=1)


def test_a_slide_opens_at_its_main_image_and_at_any_level(run):
    write_slide("s.ome.tif")
    assert np.array_equal(io.read_image("s.ome.tif").pixels, GREY)
    said = run("segment s.ome.tif --level 1 -o l.tif").out
    assert "the main one of 3 images, level 1 of 0 to 1, pixel size 1 x 1 µm" in said
    assert np.array_equal(ids("l.tif"), texseg.segment(GREY[::2, ::2]))
    window = io.open_image("s.ome.tif", level=1).pixels[5:40, 30:70]
    assert np.array_equal(window, GREY[::2, ::2][5:40, 30:70])
    assert "has levels 0 to 1, so --level 2" in run("info s.ome.tif --level 2", status=1).err
    assert "has only level 0" in run("info a.png --level 1", status=1).err


def test_an_overview_has_its_own_place_on_the_map():
    with rasterio.open("a.tif", "w", "GTiff", 160, 128, 1, dtype="uint8", nodata=0, **PLACE) as f:
        f.write(GREY * (TRUTH == 1), 1)
        f.build_overviews([2, 4])
    source = io.read_image("a.tif", level=2)
    with rasterio.open("a.tif", overview_level=1) as overview:
        assert np.array_equal(source.pixels, overview.read(1))
        assert np.array_equal(source.mask, overview.read_masks(1) > 0)
    assert source.placement["transform"] == rasterio.Affine(40, 0, 5e5, 0, -40, 4e6)
    assert source.pixel_size == io.PixelSize(40, 40, "m")


def test_series_and_levels_of_a_converted_slide():
    root = zarr.create_group("a.zarr", attributes={"ome": {"bioformats2raw.layout": 3}})
    axes = [{"name": name, "unit": "micrometer"} for name in "yx"]
    levels = [
        {"path": str(n), "coordinateTransformations": [{"scale": [2**n, 2**n]}]} for n in (0, 1)
    ]
    for number, name in enumerate(["", "label image"]):
        pyramid = {"name": name, "axes": axes, "datasets": levels}
        image = root.create_group(str(number), attributes={"ome": {"multiscales": [pyramid]}})
        for n in (0, 1):
            image.create_array(str(n), data=BANDS[:: 2**n, :: 2**n, number])
    assert np.array_equal(io.read_image("a.zarr").pixels, BANDS[..., 0])
    source = io.read_image("a.zarr", series=1, level=1)
    assert np.array_equal(source.pixels, BANDS[::2, ::2, 1])
    assert source.pixel_size == io.PixelSize(2, 2, "µm")


FEI = "[Image]\r\nResolutionX={}\r\nResolutionY={}\r\n[PrivateFei]\r\nDatabarHeight=18\r\n"


@pytest.mark.parametrize(
    ("tag", "rows"),
    [
        ((34682, "s", 0, FEI.format(160, 110)), 18),
        ((34682, "s", 0, "[PrivateFei]\r\nDatabarHeight=18\r\n"), 18),
        ((34682, "s", 0, FEI.format(160, 128)), 0),  # The bar has been cut off.
        ((34682, "s", 0, FEI.format(320, 110)), 0),
        ((34682, "s", 0, "[PrivateFei]\r\nDatabarHeight=\r\n"), 0),
        ((34683, "s", 0, "<FeiImage><databarHeight>18</databarHeight></FeiImage>"), 18),
        ((50431, "B", 27, b"\xff\x4f\0\xff\0\0\0\0ImageStripSize=18\r\n"), 18),
    ],
)
def test_a_data_bar_is_masked(run, tag, rows):
    tifffile.imwrite("sem.tif", GREY, extratags=[(*tag, True)], metadata=None)
    assert ("data bar of 18 rows masked" in run("segment sem.tif").out) == bool(rows)
    counts = np.indices(GREY.shape)[0] < 128 - rows
    assert np.array_equal(ids("sem_labels.tif") > 0, counts)
    window = io.open_image("sem.tif").pixels[100:120, 5:9]
    assert np.array_equal(~np.ma.getmaskarray(window), counts[100:120, 5:9])
