"""A window of an open file is that window of the file read whole."""

import pickle

import numpy as np
import pytest
import tifffile
import zarr

from texseg import io
from texseg.io._marks import open_mask, open_seeds
from texseg.io._open import read_header
from texseg.io._windows import FileArray

RNG = np.random.default_rng(0)
RGBA = RNG.integers(0, 256, (70, 90, 4), np.uint8)
RGB, GREY, FIRST = RGBA[..., :3], RGBA[..., 0], np.moveaxis(RGBA, -1, 0)
LATE_COLOUR = np.dstack([GREY] * 3)
LATE_COLOUR[-1, -1, 0] += 1
PALETTE = RNG.integers(0, 65536, (3, 256), np.uint16)
TILES, STRIPS = {"tile": (16, 32)}, {"rowsperstrip": 8, "compression": "lzw"}

TIFFS = {
    "plain": (RGB, {}),
    "big-endian": (GREY.astype(">u2") * 3, {"byteorder": ">"}),
    "tiles": (RGB, TILES),
    "strips": (GREY.astype(np.int16), STRIPS | {"predictor": True}),
    "jpeg": (RGB, TILES | {"compression": "jpeg"}),
    "planar": (FIRST[:3], TILES | {"photometric": "rgb", "planarconfig": "separate"}),
    "channel pages": (FIRST, STRIPS | {"ome": True, "metadata": {"axes": "CYX"}}),
    "alpha": (RGBA, TILES | {"photometric": "rgb", "extrasamples": ["unassalpha"]}),
    "nodata": (GREY, STRIPS | {"extratags": [(42113, "s", 0, "7", True)]}),
    "palette": (GREY, TILES | {"photometric": "palette", "colormap": PALETTE}),
    "one bit": (GREY > 99, {"rowsperstrip": 8}),
    "grey as colour": (np.dstack([GREY] * 3), TILES),
    "nearly grey": (LATE_COLOUR, TILES),
    **{f"turn {n}": (RGB, STRIPS | {"extratags": [(274, "H", 1, n, True)]}) for n in range(2, 9)},
}


def assert_windows_match(path):
    whole, opened = io.read_image(path), io.open_image(path)
    assert isinstance(opened.pixels, FileArray)
    assert (opened.shape, opened.axes, opened.notes) == (whole.shape, whole.axes, whole.notes)
    valid = np.ones(whole.shape, bool) if whole.mask is None else whole.mask
    for window in np.s_[5:40, 3:20], np.s_[5:40, 15:66], np.s_[5:40, 0:9], np.s_[33:70, 60:70]:
        pixels, mask = opened.pixels.read(window, threads=2, spare=10**6)
        assert pixels.dtype == whole.pixels.dtype
        assert np.array_equal(pixels, whole.pixels[window], equal_nan=True)
        assert np.all(valid[window] == (True if mask is None else mask))
    sliced = pickle.loads(pickle.dumps(opened.pixels))[-30:]
    assert np.array_equal(np.ma.getdata(sliced), whole.pixels[-30:], equal_nan=True)
    assert np.array_equal(np.atleast_3d(np.ma.getmaskarray(sliced))[..., 0], ~valid[-30:])


@pytest.mark.parametrize("kind", TIFFS)
def test_tiff(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("texseg.io._windows._SCAN_BYTES", 1)
    pixels, options = TIFFS[kind]
    grey = {"photometric": "minisblack"} if kind == "channel pages" else {}
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options, **grey)
    assert_windows_match(tmp_path / "a.tif")


def test_npy_zarr_and_ome_zarr(tmp_path):
    np.save(tmp_path / "a.npy", np.where(RGB == 7, np.nan, RGB))
    io.write_image(tmp_path / "a.zarr", RGB)
    scales = {"axes": [{"name": name} for name in "tczyx"], "datasets": [{"path": "0"}]}
    group = zarr.create_group(tmp_path / "b.zarr", attributes={"ome": {"multiscales": [scales]}})
    group.create_array("0", data=FIRST[None, :3, None], chunks=(1, 1, 1, 32, 32))
    for name in ("a.npy", "a.zarr", "b.zarr"):
        assert_windows_match(tmp_path / name)
    assert np.array_equal(io.read_image(tmp_path / "b.zarr").pixels, RGB)


@pytest.mark.parametrize("options", [{}, TILES, STRIPS])
def test_a_cut_file_is_refused(tmp_path, options):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, RGB, **options)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(ValueError, match=r"a\.tif: (is damaged|cannot be decoded)"):
        io.open_image(path).pixels[:]


def test_masks_and_seeds(tmp_path):
    ids = np.zeros(GREY.shape, np.uint8)
    ids[10:20], ids[50:55] = 3, 9
    io.write_labels(tmp_path / "ids.tif", ids)
    tifffile.imwrite(tmp_path / "paint.tif", 255 - 20 * ids)
    for path in tmp_path.iterdir():
        assert np.array_equal(open_mask(path, read_header(path))[:], io.read_mask(path))
        seeds = open_seeds(path, read_header(path), {})
        assert seeds is None if path.stem == "paint" else np.array_equal(seeds.ids[:], ids)
