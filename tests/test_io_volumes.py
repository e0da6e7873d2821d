"""The formats of volumes, held against the libraries that their users have."""

import dataclasses
import gzip
import io as streams
import sys
import warnings
from pathlib import Path

import mrcfile
import nibabel
import numpy as np
import pytest
import tifffile
import zarr
from files import write_geotiff
from PIL import Image

from texseg import io, pictures
from texseg._sections import Sections
from texseg.io._encoders import Layout
from texseg.io._open import read_header
from texseg.io._read import open_file
from texseg.io._write import open_output

VOLUME = np.random.default_rng(0).integers(0, 250, (12, 20, 30), np.uint8)
LABELS = VOLUME % 3 + 1
SIZE = io.PixelSize(0.5, 0.25, "µm", 2.0)
AFFINE = np.array([[0, -0.5, 0, 90], [0.25, 0, 0, -120], [0, 0, 2, 7], [0, 0, 0, 1]])
SUFFIXES = ["tif", "ome.tif", "zarr", "ome.zarr", "nii", "nii.gz", "mrc"]


def source(pixels=VOLUME, axes="ZYX"):
    known = {"pixel_size": SIZE, "time_step": (3.0, "s") if "T" in axes else None}
    return io.ImageFile(path=Path("x"), pixels=pixels, mask=None, axes=axes, notes=(), **known)


def by_windows(path):
    return open_file(Path(path), read_header(Path(path)).selection, False).pixels


def in_microns(size):
    gain = {"µm": 1, "Å": 1e-4, "mm": 1e3}[size.unit]
    return [side * gain for side in (size.depth, size.height, size.width)]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("axes", ["ZYX", "TZYX"])
def test_labels_keep_their_spacing_in_every_format(suffix, axes):
    labels = LABELS if axes == "ZYX" else np.stack([LABELS, LABELS[::-1]])
    for overwrite in (False, True):
        io.write_labels(f"a.{suffix}", labels, like=source(labels, axes), overwrite=overwrite)
    assert [path.name for path in Path().iterdir()] == [f"a.{suffix}"]
    back = io.read_image(f"a.{suffix}")
    assert back.axes.rstrip("C") == axes
    assert in_microns(back.pixel_size) == pytest.approx([2, 0.5, 0.25])
    assert np.array_equal(io.read_labels(f"a.{suffix}"), labels)
    if axes == "TZYX" and suffix != "mrc":
        assert back.time_step[0] == 3


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_blocks_go_in_and_come_out(suffix):
    bands = () if suffix == "mrc" else (2,)
    values = np.random.default_rng(0).random((5, 300, 270, *bands), np.float32)
    layout = Layout(values.shape, "ZYXC"[: values.ndim], values.dtype, None, False, True)
    with open_output(f"a.{suffix}", layout, source(), False) as put:
        for z in (slice(3, 5), slice(0, 3)):
            for place in (np.s_[z, 0:300, 256:270], np.s_[z, 0:300, 0:256]):
                put(place, values[place])
    assert np.array_equal(io.read_image(f"a.{suffix}").pixels, values)
    block = np.s_[1:4, 250:290, 3:260]
    assert np.array_equal(by_windows(f"a.{suffix}")[block], values[block])


def test_ome_names_give_ome_files():
    io.write_labels("a.ome.tif", LABELS, like=source())
    with tifffile.TiffFile("a.ome.tif") as tiff:
        pixels = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]
    assert (pixels["SizeZ"], pixels["PhysicalSizeZ"], pixels["PhysicalSizeX"]) == (12, 2, 0.25)
    like = dataclasses.replace(source(), frame={"shifts": {"z": 5, "y": 0, "x": 4}})
    io.write_labels("a.ome.zarr", LABELS, like=like, names={2: "pore"})
    group = zarr.open_group("a.ome.zarr")
    (pyramid,) = group.attrs["ome"]["multiscales"]
    assert pyramid["axes"][0] == {"name": "z", "type": "space", "unit": "micrometer"}
    scale, shift = pyramid["datasets"][0]["coordinateTransformations"]
    assert (scale["scale"], shift["translation"]) == ([2, 0.5, 0.25], [10, 0, 1])
    assert group["0"].metadata.dimension_names == ("z", "y", "x")
    assert group.attrs["ome"]["image-label"]["properties"] == [{"label-value": 2, "name": "pore"}]
    assert io.read_image("a.ome.zarr").frame == like.frame
    group.create_group("labels")
    with pytest.raises(FileExistsError, match="never replaced"):
        io.write_labels("a.ome.zarr", LABELS, overwrite=True)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("suffix", ["nii", "nii.gz"])
def test_nifti_labels_lie_where_the_scan_does(kind, suffix):
    kind(VOLUME.T, AFFINE).to_filename(f"a.{suffix}")
    scan = io.read_image(f"a.{suffix}")
    assert np.array_equal(scan.pixels, VOLUME)
    assert (scan.axes, scan.pixel_size) == ("ZYX", io.PixelSize(0.5, 0.25, "mm", 2))
    io.write_labels(f"b.{suffix}", LABELS, like=scan)
    labels = nibabel.load(f"b.{suffix}")
    assert np.array_equal(labels.dataobj, LABELS.T)
    assert np.allclose(labels.affine, AFFINE)
    assert labels.header.get_zooms() == (0.25, 0.5, 2)
    assert np.array_equal(io.read_seeds(f"b.{suffix}", like=scan), LABELS)
    kind(LABELS.T, AFFINE * [-1, 1, 1, 1]).to_filename(f"flipped.{suffix}")
    with pytest.raises(ValueError, match="another orientation"):
        io.read_seeds(f"flipped.{suffix}", like=scan)


def test_a_nifti_slope_is_applied_and_ids_survive_it():
    nibabel.Nifti1Image(LABELS.T * 1.0 - 1, AFFINE, dtype="i2").to_filename("a.nii")
    assert nibabel.load("a.nii").dataobj.slope != 1
    assert np.allclose(io.read_image("a.nii").pixels, LABELS - 1, atol=1e-3)
    assert np.array_equal(io.read_seeds("a.nii"), LABELS - 1)


def test_mrc_labels_lie_where_the_tomogram_does():
    with mrcfile.new("a.rec", VOLUME.astype(">i2")) as file:
        file.voxel_size = (2.5, 5, 20)
        file.header.origin = (1, 2, 3)
        file.set_extended_header(np.zeros(3, "V16"))
    tomogram = io.read_image("a.rec")
    assert np.array_equal(tomogram.pixels, VOLUME)
    assert tomogram.pixel_size == io.PixelSize(5, 2.5, "Å", 20)
    io.write_labels("b.mrc", LABELS, like=tomogram)
    assert mrcfile.validate("b.mrc", streams.StringIO())
    with mrcfile.open("b.mrc") as file:
        assert np.array_equal(file.data, LABELS)
        assert (file.voxel_size.item(), file.header.origin.item()) == ((2.5, 5, 20), (1, 2, 3))
    Path("a.map.gz").write_bytes(gzip.compress(Path("a.rec").read_bytes()))
    assert np.array_equal(io.read_image("a.map.gz").pixels, VOLUME)
    with pytest.raises(ValueError, match="MRC holds one band"):
        io.write_image("c.mrc", np.zeros((4, 4, 3), np.uint8))


@pytest.mark.parametrize(("name", "pack"), [("a.rec", bytes), ("a.MRC.gz", gzip.compress)])
def test_an_old_mrc_file_is_known_by_its_name(name, pack):
    mrcfile.write("new.mrc", VOLUME.astype(np.int16))
    Path(name).write_bytes(pack(Path("new.mrc").read_bytes().replace(b"MAP ", bytes(4), 1)))
    with warnings.catch_warnings(action="ignore"):  # mrcfile misses the signature.
        assert np.array_equal(io.read_image(name).pixels, VOLUME)


def test_another_packed_file_is_named_as_that():
    io.write_image("a.tif", VOLUME[0])
    Path("a.tif.gz").write_bytes(gzip.compress(Path("a.tif").read_bytes()))
    with pytest.raises(ValueError, match=r"a\.tif\.gz: is packed with gzip.*unpack it"):
        io.read_image("a.tif.gz")


@pytest.mark.parametrize(("flags", "dtype"), [(0, np.uint8), (1, np.int8)])
def test_imod_says_whether_bytes_are_signed(flags, dtype):
    with mrcfile.new("a.mrc", VOLUME.view(np.int8)) as file:
        file.set_image_stack()
        file.voxel_size = 2
    data = bytearray(Path("a.mrc").read_bytes())
    data[152:160] = np.array([1146047817, flags], "<i4").tobytes()
    Path("a.mrc").write_bytes(data)
    stack = io.read_image("a.mrc")
    np.testing.assert_array_equal(stack.pixels, VOLUME.view(dtype), strict=True)
    assert stack.pixel_size == io.PixelSize(2, 2, "Å")  # A tilt series is no volume.


@pytest.mark.parametrize("suffix", ["nii", "nii.gz", "mrc"])
def test_cut_volumes_and_missing_libraries_are_named(suffix, monkeypatch):
    io.write_image(name := f"a.{suffix}", VOLUME, like=source())
    Path(name).write_bytes(Path(name).read_bytes()[:-900])
    with pytest.raises(ValueError, match=rf"{name}: (is damaged|cannot be decoded)"):
        io.read_image(name)
    monkeypatch.setitem(sys.modules, "mrcfile" if suffix == "mrc" else "nibabel", None)
    with pytest.raises(ImportError, match=r"texseg\[volumes\]"):
        io.read_image(name)


def save_slices(names):
    Path("ct").mkdir()
    for name, plane in zip(names, VOLUME, strict=False):
        Image.fromarray(plane).save(f"ct/{name}")


@pytest.mark.parametrize("suffix", ["tif", "png", "bmp"])
def test_a_folder_of_slices_is_read_in_natural_order(suffix):
    save_slices([f"rec{n}.{suffix}" for n in range(1, 13)])
    Image.fromarray(VOLUME[0, :5]).save(f"ct/rec_spr.{suffix}")
    Path("ct/rec.log").touch()
    stack = io.read_image("ct")
    assert np.array_equal(stack.pixels, VOLUME)
    assert f"from rec1.{suffix} to rec12.{suffix}, without rec_spr" in stack.describe()
    assert np.array_equal(by_windows("ct")[8:11, 2:9, 5:], VOLUME[8:11, 2:9, 5:])


def test_a_slice_with_a_mask_of_its_own_is_refused():
    Path("ct").mkdir()
    for n, plane in enumerate(VOLUME[:3]):
        write_geotiff(f"ct/{n}.tif", plane, np.broadcast_to(np.arange(30) > 4, (20, 30)))
    with pytest.raises(ValueError, match="a mask of its own"):
        io.read_image("ct")


def test_a_slice_of_the_input_is_never_replaced():
    save_slices([f"{n}.tif" for n in range(12)])
    with pytest.raises(ValueError, match="never overwritten"):
        io.write_labels("ct/2.tif", LABELS, like=io.read_image("ct"), overwrite=True)
    io.write_labels("ct/labels.tif", LABELS, like=io.read_image("ct"))
    assert np.array_equal(io.read_image("ct").pixels, VOLUME)


def test_what_is_wrong_with_a_folder_is_named():
    save_slices([f"s{n}.png" for n in (1, 2, 3, 5)])
    assert "numbers missing after s3.png" in io.read_image("ct").describe()
    Image.fromarray(VOLUME[0, :5]).save("ct/s4.png")
    with pytest.raises(ValueError, match=r"s4.png: is 30 x 5 of uint8, but s1.png is 30 x 20"):
        io.read_image("ct")
    Path("ct").rename("old")
    save_slices([f"z{z}_c{c}.png" for z in range(3) for c in range(2)])
    with pytest.raises(ValueError, match="two numbers"):
        io.read_image("ct")


def test_pictures_of_a_volume_show_three_slices():
    picture = pictures.dim_background(VOLUME, LABELS, keep=[1, 2, 3])[..., 0]
    assert picture.shape == (20 + 4 + 12, 30 + 4 + 12)
    assert np.array_equal(picture[:20, :30], VOLUME[6])
    assert np.array_equal(picture[24:, :30], VOLUME[:, 10])
    assert np.array_equal(picture[:20, 34:], VOLUME[:, :, 15].T)


def test_slices_are_in_proportion_however_the_blocks_come():
    sections = Sections(VOLUME.shape, (3, 1, 1))
    picture = sections.blank(VOLUME)
    for z, y in np.ndindex(3, 2):
        sections.paste(picture, VOLUME[4 * z :, 10 * y :][:4, :10], (4 * z, 10 * y, 0))
    assert np.array_equal(picture, sections.of(VOLUME))
    assert np.array_equal(picture[24:, :30], VOLUME[:, 10].repeat(3, axis=0))
