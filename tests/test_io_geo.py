"""Georeferenced files are read as GDAL reads them, and their labels lie where they do."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from files import write_geotiff
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC

from texseg import io, metrics, tiled
from texseg.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

BANDS = np.random.default_rng(0).integers(20, 200, (3, 64, 96), np.uint8)
GREY, VALID = BANDS[0], np.indices((64, 96))[0] >= 32
IDS = np.zeros_like(GREY)
IDS[40:44, 5:30], IDS[40:44, 60:90] = 1, 2
LOWEST = float(np.finfo(np.float32).min)


def grid(east=5e5, step=10):
    return rasterio.Affine(step, 0, east, 0, -step, 4e6)


def assert_masked(path, valid):
    """Check the mask of the whole file and of a window."""
    assert np.array_equal(io.read_image(path).mask, valid)
    opened = io.open_image(path)
    hidden = (
        ~opened.mask[20:50, 9:70] if opened.mask is not None else opened.pixels[20:50, 9:70].mask
    )
    assert np.array_equal(np.atleast_3d(hidden)[..., 0], ~valid[20:50, 9:70])


@pytest.mark.parametrize(
    ("dtype", "nodata", "options"),
    [
        ("float32", LOWEST, {"sparse_ok": True, "tiled": True, "blockxsize": 32, "blockysize": 32}),
        ("float64", -1.7976931348623157e308, {"sparse_ok": True, "blockysize": 8}),
        ("uint32", 2**32 - 1, {"sparse_ok": True, "blockysize": 8, "interleave": "band"}),
        ("int8", -128, {"compress": "zstd"}),
        ("float32", np.nan, {"compress": "lerc", "nodata": None}),
        (
            "float32",
            np.nan,
            {"compress": "lerc_zstd", "nodata": None, "crs": None, "transform": None},
        ),
    ],
)
def test_nodata_however_it_is_stored(dtype, nodata, options):
    pixels = (BANDS[:2] // 2).astype(dtype)
    pixels[:, ~VALID] = nodata
    write_geotiff("a.tif", pixels, **{"nodata": nodata} | options)
    assert_masked("a.tif", VALID)
    assert np.array_equal(io.read_image("a.tif").pixels, np.moveaxis(pixels, 0, -1), equal_nan=True)


@pytest.mark.parametrize(
    ("text", "value"),
    [("-1.#INF", -np.inf), ("1.#QNAN", np.nan), ("-3.40282e+38", LOWEST), (" -9999,5", -9999.5)],
)
@pytest.mark.parametrize("slices", [(), (2,)])
def test_spellings_of_nodata(text, value, slices):
    pixels = np.broadcast_to(np.where(VALID, GREY, np.float32(value)), slices + GREY.shape)
    axes = {"axes": "ZYX"[-pixels.ndim :]}
    tifffile.imwrite("a.tif", pixels, extratags=[(42113, "s", 0, text, True)], metadata=axes)
    assert np.array_equal(io.read_image("a.tif").mask, np.broadcast_to(VALID, pixels.shape))


def test_each_series_has_its_own_pixels_and_nodata():
    with tifffile.TiffWriter("a.tif", ome=True) as file:
        for band, nodata in zip(BANDS, "12", strict=False):
            file.write(
                np.where(VALID, band, int(nodata)), extratags=[(42113, "s", 0, nodata, True)]
            )
    second = io.read_image("a.tif", series=1)
    assert np.array_equal(second.mask, VALID) and np.array_equal(
        second.pixels[VALID], BANDS[1, VALID]
    )


def test_a_nodata_colour_and_a_mask_file():
    write_geotiff("a.tif", BANDS * VALID)
    with rasterio.open("a.tif", "r+") as file:
        file.update_tags(NODATA_VALUES="0 0 0")
    assert_masked("a.tif", VALID)
    write_geotiff("b.tif", BANDS)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open("b.tif", "r+") as file:
        file.write_mask(VALID)
    assert Path("b.tif.msk").exists()
    assert_masked("b.tif", VALID)


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_nodata_in_an_aux_file(name):
    Image.fromarray(np.where(VALID, GREY, 7)).save(name)
    band = '<PAMRasterBand band="1"><NoDataValue>7</NoDataValue></PAMRasterBand>'
    Path(f"{name}.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    assert_masked(name, VALID)


@pytest.mark.parametrize(
    ("name", "world"),
    [
        ("a.tif", "a.tfw"),
        ("a.TIF", "a.TFW"),
        ("a.tiff", "a.wld"),
        ("a.png", "a.pgw"),
        ("a b.jpg", "a b.jpgw"),
    ],
)
def test_a_world_file_places_the_labels(name, world):
    Image.fromarray(GREY).save(name)
    Path(world).write_bytes(b"2\r\n0\r\n0\r\n-2\r\n500001\r\n3999999\r\n")
    assert world in tiled.segment(name, out="labels.tif").source.describe()
    with rasterio.open("labels.tif") as labels:
        assert labels.transform == grid(step=2)
    assert main(["segment", name, "--table", world, "--overwrite"]) == 2


def test_a_projection_that_only_the_aux_file_holds_is_carried_over():
    write_geotiff("a.tif", GREY, crs="+proj=eqearth +lon_0=11 +datum=WGS84")
    io.write_labels("b.tif", IDS, like=io.read_image("a.tif"))
    with rasterio.open("a.tif") as image, rasterio.open("b.tif") as labels:
        assert labels.crs.to_dict() == image.crs.to_dict()


def test_control_points_and_rpcs_are_carried_over():
    points = [
        GroundControlPoint(y, x, 10 + x / 99, 50 - y / 99) for y, x in [(0, 0), (0, 96), (64, 0)]
    ]
    names = ("height", "lat", "line", "long", "samp")
    numbers = {f"{name}_{part}": 2.0 for name in names for part in ("off", "scale")}
    terms = {f"{a}_{b}_coeff": [1.0] * 20 for a in ("line", "samp") for b in ("num", "den")}
    write_geotiff(
        "a.tif", GREY, crs="EPSG:4326", transform=None, gcps=points, rpcs=RPC(**numbers, **terms)
    )
    io.write_labels("b.tif", IDS, like=io.read_image("a.tif"))
    with rasterio.open("a.tif") as image, rasterio.open("b.tif") as labels:
        assert [(p.row, p.col, p.x, p.y) for p in labels.gcps[0]] == [
            (p.row, p.col, p.x, p.y) for p in points
        ]
        assert (labels.gcps[1], labels.rpcs) == (image.gcps[1], image.rpcs)


@pytest.mark.parametrize("place", [{}, {"crs": None, "transform": None}])
def test_jpeg_bands_are_not_taken_for_colours(place):
    write_geotiff(
        "a.tif", BANDS, compress="jpeg", photometric="minisblack", interleave="pixel", **place
    )
    with rasterio.open("a.tif") as file:
        assert np.array_equal(io.read_image("a.tif").pixels, np.moveaxis(file.read(), 0, -1))


@pytest.mark.parametrize("large", [False, True])
def test_means_are_scaled(monkeypatch, large):
    monkeypatch.setattr("texseg._budget.LARGE_PIXELS", 99 if large else 10**6)
    write_geotiff("a.tif", BANDS[:2].astype(np.uint16), crs="EPSG:2263")
    with rasterio.open("a.tif", "r+") as file:
        file.scales, file.offsets = [0.5, 2], [-20, 0]
    (row,) = tiled.segment("a.tif").table
    assert row["mean"] == pytest.approx((BANDS[0].mean() / 2 - 20, BANDS[1].mean() * 2))
    assert (row["area"], row["area_unit"]) == (GREY.size * 100, "US ft²")


@pytest.mark.parametrize(
    ("dtype", "nodata"), [("uint8", 255), ("int16", -9999), ("float32", np.nan)]
)
def test_nodata_is_unmarked_in_seeds_masks_and_truths(dtype, nodata):
    write_geotiff("a.tif", np.where(IDS > 0, IDS.astype(dtype), nodata), nodata=nodata)
    assert np.array_equal(io.read_seeds("a.tif"), IDS)
    assert np.array_equal(io.read_mask("a.tif"), IDS > 0)
    scores = metrics.score(np.where(IDS > 0, IDS, 1), io.read_labels("a.tif"))
    assert (scores.accuracy, scores.scored_pixels) == (1, np.count_nonzero(IDS))
    assert metrics.accuracy(io.read_labels("a.tif"), IDS) == np.mean(IDS > 0)


@pytest.mark.parametrize(
    ("place", "fits"),
    [
        ({"transform": grid(5e5 + 0.01)}, True),
        ({"crs": "+proj=utm +zone=33 +ellps=WGS84"}, True),
        ({"crs": None, "transform": None}, True),
        ({"transform": grid(5e5 + 10)}, False),
        ({"transform": grid(step=20)}, False),
        ({"crs": "EPSG:32634"}, False),
    ],
)
@pytest.mark.parametrize(
    "line",
    [
        "segment a.tif --seeds b.tif",
        "segment a.tif --mask b.tif",
        "fit a.tif --seeds b.tif -o m",
        "score a.tif b.tif",
    ],
)
def test_marks_must_cover_the_same_ground(capsys, line, place, fits):
    write_geotiff("a.tif", GREY)
    write_geotiff("b.tif", IDS, **place)
    assert main(line.split()) == (0 if fits else 1)
    assert ("another extent" in capsys.readouterr().err) != fits


def test_a_cut_geotiff_is_refused():
    write_geotiff("a.tif", BANDS, compress="jpeg")
    Path("a.tif").write_bytes(Path("a.tif").read_bytes()[:-200])
    with pytest.raises(ValueError, match="damaged or incomplete"):
        io.read_image("a.tif")
