import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import rasterio
import tifffile
from files import write_geotiff
from PIL import Image, ImageOps

from texseg import io

RNG = np.random.default_rng(0)
RGB8 = RNG.integers(1, 256, (24, 40, 3), np.uint8)
RGB16 = RNG.integers(1, 65536, (24, 40, 3), np.uint16)
GREY8, GREY16 = RGB8[..., 0].copy(), RGB16[..., 0].copy()
VALID = RNG.random((24, 40)) > 0.3
STACK = RNG.integers(0, 999, (3, 2, 24, 40), np.uint16)
TRANSFORM = rasterio.Affine(30, 0, 500_000, 0, -30, 4_000_000)


def assert_reads(path, pixels, mask=None, **options):
    source = io.read_image(path, **options)
    np.testing.assert_array_equal(source.pixels, pixels, strict=True)
    np.testing.assert_array_equal(source.mask, mask)
    return source


@pytest.mark.parametrize("pixels", [GREY8, GREY16, RGB8, RGB16])
@pytest.mark.parametrize("with_alpha", [False, True])
def test_png_keeps_its_depth_and_alpha_is_the_mask(tmp_path, pixels, with_alpha):
    stored = np.dstack([pixels, VALID.astype(pixels.dtype)]) if with_alpha else pixels
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(stored))
    assert_reads(tmp_path / "a.png", pixels, VALID if with_alpha else None)


@pytest.mark.parametrize("pixels", [GREY8, GREY16, RGB8, RGB16])
def test_an_interlaced_png_reads_like_a_plain_one(tmp_path, pixels):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    stored = pixels.astype(pixels.dtype.newbyteorder(">"))
    passes = zip(
        [0, 0, 4, 0, 2, 0, 1],
        [0, 4, 0, 2, 0, 1, 0],
        [8, 8, 8, 4, 4, 2, 2],
        [8, 8, 4, 4, 2, 2, 1],
        strict=True,
    )
    rows = [row for y, x, down, across in passes for row in stored[y::down, x::across]]
    header = struct.pack(">IIBBBBB", 40, 24, 8 * pixels.itemsize, 2 * (pixels.ndim == 3), 0, 0, 1)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    chunks = map(chunk, [b"IHDR" + header, b"IDAT" + data, b"IEND"])
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    assert_reads(tmp_path / "a.png", pixels)


def test_a_transparent_colour_or_index_is_masked(tmp_path):
    Image.fromarray(GREY8 * VALID).save(tmp_path / "grey.png", transparency=0)
    assert_reads(tmp_path / "grey.png", GREY8 * VALID, VALID)
    picture = Image.fromarray(VALID.astype(np.uint8))
    picture.putpalette([9, 9, 9, 200, 10, 20])
    picture.save(tmp_path / "palette.png", transparency=0)
    colours = np.array([[9, 9, 9], [200, 10, 20]], np.uint8)
    assert_reads(tmp_path / "palette.png", colours[VALID.astype(int)], VALID)


def test_a_palette_may_give_each_colour_its_own_opacity(tmp_path):
    colours = np.array([[9, 9, 9, 0], [200, 10, 20, 85], [0, 90, 30, 255]], np.uint8)
    picture = Image.fromarray(GREY8 % 3)
    picture.putpalette(colours.tobytes(), "RGBA")
    picture.save(tmp_path / "a.png")
    assert_reads(tmp_path / "a.png", colours[GREY8 % 3, :3], GREY8 % 3 > 0)


@pytest.mark.parametrize("suffix", ["bmp", "png", "tif"])
def test_a_palette_is_expanded(tmp_path, suffix):
    picture = Image.fromarray(RGB8).quantize(16)
    picture.save(tmp_path / f"a.{suffix}")
    assert_reads(tmp_path / f"a.{suffix}", np.asarray(picture.convert("RGB")))


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("a.bmp", RGB8),
        ("a.bmp", VALID),
        ("a.webp", RGB8),
        ("a.ppm", RGB8),
        ("a.pgm", GREY16),
        ("a.pbm", VALID),
        ("Schliff ü 試料.PNG", RGB8),
    ],
)
def test_lossless_pictures_come_back_exactly(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name, lossless=True)
    assert_reads(tmp_path / name, pixels)


def test_deep_pnm_is_neither_cut_nor_rescaled(tmp_path):
    (tmp_path / "a.ppm").write_bytes(b"P6 40 24 65535\n" + RGB16.astype(">u2").tobytes())
    assert_reads(tmp_path / "a.ppm", RGB16)
    (tmp_path / "a.pgm").write_bytes(b"P2\r\n# made\r\n2 1\r\n4095\r\n4000 # one\r\n7\r\n")
    assert_reads(tmp_path / "a.pgm", np.array([[4000, 7]], np.uint16))


def test_the_content_and_not_the_suffix_gives_the_format(tmp_path):
    Image.fromarray(RGB8).save(tmp_path / "a.jpg", "PNG")
    assert_reads(tmp_path / "a.jpg", RGB8)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_orientation_is_applied(tmp_path, orientation, suffix):
    path, exif = tmp_path / f"a.{suffix}", Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB8).save(path, exif=exif)
    with Image.open(path) as picture:
        assert_reads(path, np.asarray(ImageOps.exif_transpose(picture)))


def test_orientation_turns_masks_seeds_and_pixel_size_alike(tmp_path):
    path, tags = tmp_path / "a.tif", [(274, "H", 1, 6), (42113, "s", 0, "0")]
    tifffile.imwrite(
        path, VALID * np.uint8(3), extratags=tags, resolution=(100, 200), resolutionunit=3
    )
    turned = np.rot90(VALID, -1)
    source = assert_reads(path, turned * np.uint8(3), turned)
    assert source.pixel_size == io.PixelSize(0.01, 0.005, "cm")
    assert np.array_equal(io.read_seeds(path), turned * 3)
    assert np.array_equal(io.read_mask(path), turned)


@pytest.mark.parametrize(("suffix", "mode"), [("jpg", "CMYK"), ("tif", "CMYK"), ("tif", "YCbCr")])
def test_other_colour_spaces_become_rgb(tmp_path, suffix, mode):
    picture = Image.fromarray(RGB8).convert(mode)
    if mode == "CMYK":
        picture = Image.merge(mode, [*picture.split()[:3], Image.fromarray(GREY8)])
    picture.save(tmp_path / f"a.{suffix}")
    with Image.open(tmp_path / f"a.{suffix}") as saved:
        expected = RGB8 if mode == "YCbCr" else np.asarray(saved.convert("RGB"))
    pixels = io.read_image(tmp_path / f"a.{suffix}").pixels
    assert np.abs(pixels.astype(int) - expected).max() <= 3


def test_grey_saved_as_rgb_reads_as_the_grey_file(tmp_path):
    Image.fromarray(GREY8).convert("RGB").save(tmp_path / "a.png")
    assert "grey stored as colour" in assert_reads(tmp_path / "a.png", GREY8).describe()
    assert_reads(tmp_path / "a.png", np.dstack([GREY8] * 3), keep_rgb=True)


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "lzw", "predictor": True},
        {"compression": "zstd", "tile": (16, 16)},
        {"bigtiff": True, "byteorder": ">"},
    ],
)
def test_tiff_storage_does_not_matter(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", RGB16, **options)
    assert_reads(tmp_path / "a.tif", RGB16)


@pytest.mark.parametrize("count", [4, 7])
def test_planar_bands_are_all_kept(tmp_path, count):
    bands = RNG.random((count, 24, 40), np.float32)
    tifffile.imwrite(tmp_path / "a.tif", bands, photometric="minisblack", planarconfig="separate")
    assert assert_reads(tmp_path / "a.tif", np.moveaxis(bands, 0, -1)).channel_axis == -1


@pytest.mark.parametrize(
    ("stored", "shown"), [(GREY8, 255 - GREY8), (GREY16, 65535 - GREY16), (VALID, ~VALID)]
)
def test_min_is_white_is_inverted(tmp_path, stored, shown):
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="miniswhite")
    assert_reads(tmp_path / "a.tif", shown)


def with_overview(path, pixels, **options):
    write_geotiff(path, pixels, transform=TRANSFORM, **options)
    with rasterio.open(path, "r+") as file:
        file.build_overviews([2])


@pytest.mark.parametrize(
    ("dtype", "nodata"), [("uint8", 0), ("int16", -9999), ("float32", -3.4e38), ("float32", np.nan)]
)
def test_nodata_in_every_band_is_masked(tmp_path, dtype, nodata):
    pixels = RGB8.astype(dtype)
    pixels[~VALID] = nodata
    if not np.isnan(nodata):
        pixels[..., 1] = nodata
    with_overview(tmp_path / "a.tif", np.moveaxis(pixels, -1, 0), nodata=nodata)
    assert assert_reads(tmp_path / "a.tif", pixels, VALID).pixel_size == io.PixelSize(30, 30, "m")


def test_an_internal_mask_is_read_and_overviews_are_not_slices(tmp_path):
    with_overview(tmp_path / "a.tif", GREY8, mask=VALID)
    assert_reads(tmp_path / "a.tif", GREY8, VALID)


def test_named_axes_are_put_in_one_order(tmp_path):
    zyxc = np.moveaxis(STACK, 1, -1)
    tifffile.imwrite(tmp_path / "ij.tif", STACK, imagej=True, metadata={"axes": "ZCYX"})
    assert assert_reads(tmp_path / "ij.tif", zyxc).axes == "ZYXC"
    metadata = {"axes": "CTYX", "PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}
    tifffile.imwrite(tmp_path / "a.ome.tif", STACK.swapaxes(0, 1), metadata=metadata)
    source = assert_reads(tmp_path / "a.ome.tif", zyxc)
    assert (source.axes, source.pixel_size) == ("TYXC", io.PixelSize(0.5, 0.25, "µm"))
    assert assert_reads(tmp_path / "ij.tif", STACK, axes="TZYX").shape == STACK.shape


@pytest.mark.parametrize("how", ["npy", "at once", "appended"])
def test_unnamed_axes_need_the_option(tmp_path, how):
    stack, path = STACK[:, 0], tmp_path / ("a.npy" if how == "npy" else "a.tif")
    if how == "npy":
        np.save(path, stack)
    else:
        for part in [stack] if how == "at once" else stack:
            tifffile.imwrite(path, part, photometric="minisblack", append=True)
    with pytest.raises(ValueError, match="axes=ZYX for a stack or axes=CYX for bands"):
        io.read_image(path)
    assert_reads(path, stack, axes="zyx")
    assert_reads(path, np.moveaxis(stack, 0, -1), axes="CYX")
    assert_reads(path, stack, axes="YXC")
    with pytest.raises(ValueError, match="must have Y and X"):
        io.read_image(path, axes="ZZX")


def test_axes_do_not_turn_a_colour_picture_into_a_stack(tmp_path):
    Image.fromarray(RGB8).save(tmp_path / "a.png")
    assert_reads(tmp_path / "a.png", RGB8, axes="ZYX")


def test_separate_images_need_a_choice_but_thumbnails_do_not(tmp_path):
    for name, other in (("two.tif", GREY8[:20]), ("thumb.tif", GREY8[:5, :7])):
        with tifffile.TiffWriter(tmp_path / name, ome=True) as writer:
            writer.write(other)
            writer.write(GREY16)
    assert_reads(tmp_path / "thumb.tif", GREY16)
    with pytest.raises(ValueError, match=r"2 separate images.*series="):
        io.read_image(tmp_path / "two.tif")
    assert_reads(tmp_path / "two.tif", GREY8[:20], series=0)


@pytest.mark.parametrize("dpi", [72, 96, 300, 1000])
@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp"])
def test_a_resolution_in_inches_is_no_pixel_size(tmp_path, suffix, dpi):
    Image.fromarray(GREY8).save(tmp_path / f"a.{suffix}", dpi=(dpi, dpi))
    assert io.read_image(tmp_path / f"a.{suffix}").pixel_size is None


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "webp", "ppm", "npy"])
def test_a_cut_file_is_reported_by_name(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    np.save(path, RGB8) if suffix == "npy" else Image.fromarray(RGB8).save(path)
    whole = path.read_bytes()
    for length in (0, 20, len(whole) * 3 // 4):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=rf"a\.{suffix}: "):
            io.read_image(path)


@pytest.mark.parametrize("options", [{"imagej": True}, {"metadata": None, "compression": "zlib"}])
def test_a_stack_that_lost_slices_is_not_read_as_a_shorter_one(tmp_path, options):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, STACK.reshape(6, 24, 40), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match="damaged or incomplete"):
        io.read_image(path, axes="ZYX")


@pytest.mark.parametrize(("side", "cause"), [(2**31 - 1, "over the limit"), (999_999, "GB")])
def test_a_huge_declared_size_is_refused_before_decoding(tmp_path, side, cause):
    png = bytearray(imagecodecs.png_encode(RGB16))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    tifffile.imwrite(tmp_path / "a.tif", RGB16, metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            tiff.pages[0].tags[tag].overwrite(side)
    for name in ("a.png", "a.tif"):
        with pytest.raises(ValueError, match=cause):
            io.read_image(tmp_path / name)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.ones((4, 4), complex), "real numbers"),
        (np.ones(4), "not that of an image"),
        (np.array([[None]]), "Python objects"),
    ],
)
def test_arrays_that_are_no_images_are_refused(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=cause):
        io.read_image(tmp_path / "a.npy")


def test_an_animation_is_not_read_as_its_first_frame(tmp_path):
    frames = [Image.fromarray(GREY8), Image.fromarray(255 - GREY8)]
    frames[0].save(tmp_path / "a.png", save_all=True, append_images=frames[1:])
    with pytest.raises(ValueError, match="animation of 2 frames"):
        io.read_image(tmp_path / "a.png")
