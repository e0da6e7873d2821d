"""Pixel sizes, steps, fill values and damage are taken from what a file really says."""

import base64
import logging
import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

from texseg import io, tiled
from texseg.io import PixelSize

STACK = np.random.default_rng(0).integers(1, 250, (6, 48, 64), np.uint8)
GREY, VALID = STACK[0], STACK[1] > 60
FEI = "[Scan]\r\nPixelWidth=2.5e-008\r\nPixelHeight=5e-008\r\n[Image]\r\nResolutionX={}\r\n"
ZEISS = "0\r\nAP_{}PIXEL_SIZE\r\nPixel Size = 1.5 µm\r\n"


@pytest.mark.parametrize(
    ("code", "text", "size"),
    [
        (34682, FEI.format(64), PixelSize(50, 25, "nm")),
        (34680, FEI.format(64), PixelSize(50, 25, "nm")),
        (34682, FEI.format(128), None),
        (34118, ZEISS.format("IMAGE_"), PixelSize(1.5, 1.5, "µm")),
        (34118, ZEISS.format(""), None),
        (271, "JEOL", None),
    ],
)
def test_a_microscope_s_own_tags_give_the_size(code, text, size):
    tags = [(code, "s", 0, text.encode("cp1252"), True)]
    tifffile.imwrite("a.tif", GREY, resolution=(300, 300), extratags=tags, metadata=None)
    assert io.read_image("a.tif").pixel_size == size


def test_each_ome_series_has_its_size_in_one_unit():
    with tifffile.TiffWriter("a.ome.tif") as file:
        for n in (1, 2):
            steps = {"PhysicalSizeX": n, "PhysicalSizeY": 500 * n, "PhysicalSizeYUnit": "nm"}
            file.write(GREY, metadata={"Name": "scan", **steps})
    assert io.read_image("a.ome.tif", series=1).pixel_size == PixelSize(1, 2, "µm")


def test_a_slide_s_thumbnail_has_no_size():
    with tifffile.TiffWriter("a.svs") as file:
        for pixels, tile in ((GREY, (16, 16)), (GREY[::4, ::4], None)):
            file.write(pixels, tile=tile, description="Aperio x|MPP = 0.5", metadata=None)
    assert io.read_image("a.svs").pixel_size == PixelSize(0.5, 0.5, "µm")
    assert io.read_image("a.svs", series=1).pixel_size is None


def test_each_level_of_an_ome_zarr_has_its_size():
    axes = [{"name": "t", "unit": "minute"}, {"name": "z", "unit": "nanometer"}]
    axes += [{"name": name, "unit": "micrometer"} for name in "yx"]
    levels = [
        {"path": str(n), "coordinateTransformations": [{"type": "scale", "scale": [1, 50, s, s]}]}
        for n, s in enumerate((0.25, 0.5))
    ]
    pyramid = {"axes": axes, "datasets": levels}
    pyramid["coordinateTransformations"] = [{"type": "scale", "scale": [3, 1, 1, 1]}]
    group = zarr.create_group("a.zarr", attributes={"ome": {"multiscales": [pyramid]}})
    for n in range(2):
        group.create_array(str(n), data=STACK.reshape(2, 3, 48, 64)[..., :: n + 1, :: n + 1])
    for path, side in (("a.zarr", 0.25), ("a.zarr/1", 0.5)):
        source = io.read_image(path)
        assert (source.axes, source.time_step) == ("TZYX", (3, "minute"))
        assert source.pixel_size == PixelSize(side, side, "µm", 0.05)


@pytest.mark.parametrize("by_tiles", [False, True])
@pytest.mark.parametrize("dialect", ["imagej", "ome"])
def test_z_and_time_steps_reach_every_output(dialect, by_tiles):
    steps = {"unit": "um", "spacing": 50, "zunit": "nm", "finterval": 2.5, "tunit": "min"}
    if dialect == "ome":
        steps = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 0.05}
        steps |= {"TimeIncrement": 2.5, "TimeIncrementUnit": "min"}
    options = {dialect: True, "resolution": (4, 4), "metadata": {"axes": "TZYX", **steps}}
    tifffile.imwrite("a.tif", STACK.reshape(3, 2, 48, 64), **options)
    if by_tiles:
        tiled.predict(tiled.fit("a.tif"), "a.tif", out="l.tif", confidence="c.zarr")
    else:
        tiled.segment("a.tif", out="l.tif", confidence="c.zarr")
        tiled.segment("a.tif", overlay="o.tif", volume=False)  # A volume's has only three slices.
    for name in ["l.tif", "c.zarr", "o.tif"][: 3 - by_tiles]:
        written = io.read_image(name)
        assert (written.axes[:4], written.time_step) == ("TZYX", (2.5, "min"))
        assert written.pixel_size == PixelSize(0.25, 0.25, "µm", 0.05)


@pytest.mark.parametrize(
    "options",
    [
        {"attributes": {"_FillValue": -9999}},
        {"attributes": {"_FillValue": base64.b64encode(struct.pack("<d", -9999)).decode()}},
        {"attributes": {"missing_value": -9999.0}},
        {"fill_value": -9999, "zarr_format": 2},
    ],
)
def test_a_zarr_fill_value_does_not_count(options):
    zarr.create_array("a.zarr", data=np.where(VALID, GREY, np.float32(-9999)), **options)
    assert np.array_equal(io.read_image("a.zarr").mask, VALID)
    for image in ("a.zarr", zarr.open_array("a.zarr")):
        assert np.array_equal(tiled.segment(image).labels > 0, VALID)


def test_zarr_s_default_fill_value_counts():
    zarr.create_array("a.zarr", data=GREY * VALID)
    assert io.read_image("a.zarr").mask is None


@pytest.mark.parametrize(
    ("names", "axes"),
    [("band lat lon", "YXC"), ("time Latitude Longitude", "TYX"), ("channels u v", "YXC")],
)
def test_zarr_axes_by_their_usual_names(names, axes):
    zarr.create_array("a.zarr", data=STACK, dimension_names=names.split())
    source = io.read_image("a.zarr")
    assert source.axes == axes
    assert np.array_equal(source.pixels, np.moveaxis(STACK, 0, -1 if "C" in axes else 0))


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True},
        {"imagej": True, "truncate": True},
        {"imagej": True, "compression": "zlib"},
        {"ome": True},
        {"truncate": True},
        {"compression": "jpeg"},
        {"compression": "packbits", "tile": (16, 16), "bigtiff": True},
    ],
)
def test_a_stack_cut_anywhere_is_refused_or_whole(caplog, options):
    caplog.set_level(logging.CRITICAL, "tifffile")
    tifffile.imwrite("a.tif", STACK, metadata={"axes": "ZYX"}, **options)
    data, whole = Path("a.tif").read_bytes(), io.read_image("a.tif").pixels
    for length in range(9, len(data), 311):
        Path("a.tif").write_bytes(data[:length])
        try:
            assert np.array_equal(io.read_image("a.tif", axes="ZYX").pixels, whole), length
        except ValueError as error:
            assert "damaged" in str(error) or "cannot be decoded" in str(error)


def test_an_ome_stack_that_lacks_a_file_is_refused():
    tifffile.imwrite("a.ome.tif", STACK, metadata={"axes": "ZYX"})
    tifffile.tiffcomment(
        "a.ome.tif", tifffile.tiffcomment("a.ome.tif").replace('SizeZ="6"', 'SizeZ="8"')
    )
    with pytest.raises(ValueError, match="damaged or incomplete"):
        io.read_image("a.ome.tif")


@pytest.mark.parametrize("part", [np.s_[:40, :50], np.s_[:24, :32], np.s_[:24]])
def test_a_description_that_a_crop_made_stale_is_ignored(part):
    Image.fromarray(GREY[part]).save("a.tif", description='{"shape": [48, 64]}')
    assert np.array_equal(io.read_image("a.tif").pixels, GREY[part])


def test_one_bit_marks_mean_what_their_writer_meant():
    tifffile.imwrite("array.tif", VALID)
    tifffile.imwrite("scan.tif", ~VALID, photometric="miniswhite", software="a scanner")
    Image.fromarray(VALID).save("picture.tif", compression="group4")
    for name in ("array.tif", "scan.tif", "picture.tif"):
        for read in (io.read_mask, io.read_labels, io.read_seeds):
            assert np.array_equal(read(name), VALID)


def test_pillow_s_limit_on_size_neither_applies_nor_changes(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    for name in ("a.jpg", "a.png", "a.bmp", "a.webp"):
        Image.fromarray(GREY).save(name)
        assert io.read_image(name).shape == GREY.shape
    assert Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_large_ids_open_in_pillow(name):
    ids = np.where(VALID, 300, 65535).astype(np.uint16)
    io.write_labels(name, ids)
    tiled.predict(tiled.fit(GREY, seeds=ids), GREY, seeds=ids, out="tiled_" + name)
    for path in (name, "tiled_" + name):
        with Image.open(path) as picture:
            assert np.array_equal(picture, ids)
