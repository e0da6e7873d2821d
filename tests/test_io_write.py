import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image

from texseg import io

LABELS = np.arange(24 * 40, dtype=np.uint16).reshape(24, 40) % 4


@pytest.mark.parametrize("suffix", ["tif", "TIFF", "png", "npy"])
@pytest.mark.parametrize("gain", [1, 20_000])
def test_labels_come_back_with_their_ids(tmp_path, suffix, gain):
    io.write_labels(tmp_path / f"a.{suffix}", LABELS * gain)
    assert np.array_equal(io.read_labels(tmp_path / f"a.{suffix}"), LABELS * gain)


@pytest.mark.parametrize("suffix", ["tif", "png"])
def test_labels_show_in_colour(tmp_path, suffix):
    io.write_labels(tmp_path / f"a.{suffix}", LABELS, colours={2: (1, 2, 3)})
    with Image.open(tmp_path / f"a.{suffix}") as picture:
        assert np.array_equal(picture, LABELS)
        shown = np.asarray(picture.convert("RGB"))[0, :3].tolist()
    assert shown == [[0, 0, 0], [230, 159, 0], [1, 2, 3]]


@pytest.mark.parametrize(
    ("crs", "transform", "area"),
    [
        ("EPSG:32633", rasterio.Affine(30, 0, 5e5, 0, -20, 4e6), 600),
        ("+proj=laea +lat_0=50 +lon_0=9", rasterio.Affine(8, 3, 100, 6, -4, 200), 50),
        ("EPSG:4326", rasterio.Affine(0.1, 0, 10, 0, -0.1, 50), None),
    ],
)
def test_georeferencing_is_carried_over(tmp_path, crs, transform, area):
    with rasterio.open(
        tmp_path / "a.tif", "w", "GTiff", 40, 24, 1, crs, transform, "uint16"
    ) as file:
        file.write(LABELS, 1)
    source = io.read_image(tmp_path / "a.tif")
    size = source.pixel_size
    assert (size and size.height * size.width) == pytest.approx(area)
    io.write_labels(tmp_path / "labels.tif", LABELS, like=source)
    io.write_confidence(tmp_path / "confidence.tif", LABELS / 4, like=source)
    io.write_image(tmp_path / "overlay.tif", np.zeros((24, 40, 3), np.uint8), like=source)
    for name in ("labels.tif", "confidence.tif", "overlay.tif"):
        with rasterio.open(tmp_path / "a.tif") as first, rasterio.open(tmp_path / name) as output:
            assert (output.crs, output.transform) == (first.crs, transform)
            assert output.nodata == (0 if name == "labels.tif" else None)
    with rasterio.open(tmp_path / "labels.tif") as output:
        assert np.array_equal(output.read(1), LABELS)
        assert output.colormap(1)[1] == (230, 159, 0, 255)


@pytest.mark.parametrize(
    ("axes", "options", "size"),
    [
        (
            "YX",
            {"resolution": (400, 800), "resolutionunit": "centimeter"},
            (1 / 800, 1 / 400, "cm"),
        ),
        (
            "YX",
            {"imagej": True, "resolution": (4, 2), "metadata": {"unit": "\\u00C5"}},
            (0.5, 0.25, "Å"),
        ),
        ("TYX", {"imagej": True, "metadata": {"axes": "TYX"}}, None),
        (
            "ZYX",
            {"ome": True, "metadata": {"axes": "ZYX"} | {f"PhysicalSize{a}": 0.5 for a in "XYZ"}},
            (0.5, 0.5, "µm", 0.5),
        ),
    ],
)
@pytest.mark.parametrize("gain", [1, 20_000])
def test_pixel_size_and_axes_are_carried_over(tmp_path, axes, options, size, gain):
    labels = gain * (LABELS if axes == "YX" else np.stack([LABELS, LABELS[:, ::-1]]))
    tifffile.imwrite(tmp_path / "a.tif", labels, **options)
    io.write_labels(tmp_path / "b.tif", labels, like=io.read_image(tmp_path / "a.tif"))
    written = io.read_image(tmp_path / "b.tif")
    assert written.axes.rstrip("C") == axes
    assert written.pixel_size == (size and io.PixelSize(*size))
    assert np.array_equal(io.read_labels(tmp_path / "b.tif"), labels)


def test_confidence_is_float_in_tiff_and_scaled_in_png(tmp_path):
    for name, expected in (
        ("a.tif", np.float32([[0, 0.2, 1]])),
        ("a.png", np.uint8([[0, 51, 255]])),
    ):
        io.write_confidence(tmp_path / name, [[0, 0.2, 1]])
        np.testing.assert_array_equal(io.read_image(tmp_path / name).pixels, expected, strict=True)


def test_outputs_are_replaced_only_when_asked_and_inputs_never(tmp_path):
    path = tmp_path / "a.tif"
    io.write_labels(path, LABELS)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        io.write_labels(path, LABELS + 1)
    (tmp_path / "link.tif").symlink_to(path)
    with pytest.raises(ValueError, match="never overwritten"):
        io.write_labels(tmp_path / "link.tif", LABELS + 1, like=io.read_image(path), overwrite=True)
    assert np.array_equal(io.read_labels(path), LABELS)
    io.write_labels(path, LABELS + 1, overwrite=True)
    assert np.array_equal(io.read_labels(path), LABELS + 1)


@pytest.mark.parametrize(
    ("name", "labels", "cause"),
    [
        ("a.jpg", LABELS, "must end in"),
        ("a.tif", LABELS / 2, "integers"),
        ("a.tif", LABELS.astype(int) - 1, "integers"),
        ("a.png", np.stack([LABELS] * 2), "use .tif"),
    ],
)
def test_what_cannot_be_written_is_refused_and_leaves_nothing(tmp_path, name, labels, cause):
    with pytest.raises(ValueError, match=cause):
        io.write_labels(tmp_path / name, labels)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("dtype", ["?", "u1", ">u2", "i2", "f4", "f8"])
@pytest.mark.parametrize("bands", [1, 2, 3, 4, 5, 32])
def test_an_image_of_any_bands_reads_back_as_written(tmp_path, bands, dtype):
    image = np.random.default_rng(bands).choice([0, 7, 250], (24, 40, bands)).astype(dtype)
    fits_png = bands in (1, 3) and np.dtype(dtype).kind == "u"
    for name in ["a.tif", "a.png"][: 1 + fits_png]:
        io.write_image(tmp_path / name, image)
        back = io.read_image(tmp_path / name)
        assert back.mask is None
        assert np.array_equal(back.pixels, image.squeeze())


@pytest.mark.parametrize("bands", [1, 3])
def test_an_npy_file_keeps_the_shape_and_dtype(tmp_path, bands):
    image = np.random.default_rng(0).random((24, 40, bands)) > 0.5
    io.write_image(tmp_path / "a.npy", image)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), image, strict=True)
