"""Polygons, read back by GDAL and rasterised again."""

import dataclasses
import json
import struct

import numpy as np
import pyogrio
import pytest
import rasterio
from affine import Affine
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.features import rasterize
from scipy import ndimage

import texseg
from texseg import io, synth, tiled

LABELS = np.random.default_rng(0).choice([0, 1, 1, 1, 2, 300], (24, 30)).astype(np.uint16)
NAMES = {1: 'ré "sin"', 2: "=1+1"}
NORTH_UP = Affine(10, 0, 500000, 0, -10, 4000000)
CUSTOM = "+proj=laea +lat_0=47.3 +lon_0=11.1 +ellps=GRS80 +units=m"


def scene(folder, **placement):
    with rasterio.open(folder / "a.tif", "w", "GTiff", 30, 24, 1, dtype="uint8", **placement) as f:
        f.write(LABELS.astype(np.uint8), 1)
    return io.read_image(folder / "a.tif")


def rings_of(wkb):
    rings, at = [], 9
    for _ in range(struct.unpack_from("<I", wkb, 5)[0]):
        (count,) = struct.unpack_from("<I", wkb, at)
        rings.append(np.frombuffer(wkb, "<f8", 2 * count, at + 4).reshape(-1, 2))
        at += 4 + 16 * count
    return rings


def read(path):
    """Return the CRS, each polygon's rings, and the fields."""
    meta, _, shapes, fields = pyogrio.raw.read(path)
    return meta["crs"], list(map(rings_of, shapes)), dict(zip(meta["fields"], fields, strict=True))


def burnt(shapes, ids, shape, transform=None):
    polygons = ({"type": "Polygon", "coordinates": [r.tolist() for r in s]} for s in shapes)
    pairs = zip(polygons, ids.tolist(), strict=True)
    return rasterize(pairs, shape, transform=transform or Affine.identity(), dtype="uint16")


def signed_area(ring):
    x, y = (ring - ring[0]).T
    return (x[:-1] * y[1:] - x[1:] * y[:-1]).sum() / 2


@pytest.mark.parametrize("suffix", ["geojson", "gpkg"])
@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:32633", NORTH_UP),
        ("EPSG:4326", Affine(1e-5, 0, 11, 0, -1e-5, 47)),
        (CUSTOM, Affine.rotation(30) @ Affine.scale(2, 3)),
    ],
)
def test_polygons_give_back_the_labels_in_the_right_crs(tmp_path, suffix, crs, transform):
    like, path = scene(tmp_path, crs=crs, transform=transform), tmp_path / f"cover.{suffix}"
    io.write_polygons(path, LABELS, like=like, names=NAMES)
    found, shapes, fields = read(path)
    assert CRS.from_user_input(found) == like.placement["crs"]
    np.testing.assert_array_equal(burnt(shapes, fields["class"], LABELS.shape, transform), LABELS)
    assert dict(zip(fields["class"], fields["name"], strict=True)) == {**NAMES, 300: None}
    assert len(shapes) == sum(ndimage.label(i == LABELS)[1] for i in (1, 2, 300))
    assert all(signed_area(outer) > 0 for outer, *_ in shapes)
    assert {signed_area(hole) < 0 for _, *holes in shapes for hole in holes} == {True}
    assert sorted(p.name for p in tmp_path.iterdir()) == ["a.tif", path.name]


def test_control_points_place_the_polygons(tmp_path):
    corners = [(0, 0), (0, 30), (24, 0), (24, 30)]
    points = [GroundControlPoint(y, x, *NORTH_UP @ (x, y)) for y, x in corners]
    io.write_polygons(
        tmp_path / "a.gpkg", LABELS, like=scene(tmp_path, gcps=points, crs="EPSG:32633")
    )
    crs, shapes, fields = read(tmp_path / "a.gpkg")
    assert crs == "EPSG:32633"
    np.testing.assert_array_equal(burnt(shapes, fields["class"], LABELS.shape, NORTH_UP), LABELS)


def test_a_stack_in_pixels_has_what_qupath_reads(tmp_path):
    stack, path = np.stack([LABELS, LABELS[::-1]]), tmp_path / "a.geojson"
    io.write_polygons(path, stack, names=NAMES, colours={1: (9, 8, 7)})
    collection = json.loads(path.read_bytes())
    assert "crs" not in collection
    last = {feature["properties"]["class"]: feature for feature in collection["features"]}
    assert last[1]["properties"]["classification"] == {"name": NAMES[1], "color": [9, 8, 7]}
    assert last[300]["properties"]["classification"]["name"] == "300"
    assert "name" not in last[300]["properties"]
    assert last[1]["geometry"]["plane"] == {"c": -1, "z": 1, "t": 0}
    _, shapes, fields = read(path)
    for z, labels in enumerate(stack):
        own = [shape for shape, at in zip(shapes, fields["z"], strict=True) if at == z]
        np.testing.assert_array_equal(
            burnt(own, fields["class"][fields["z"] == z], labels.shape), labels
        )


def test_a_reduced_level_is_given_in_full_pixels(tmp_path):
    io.write_image(tmp_path / "a.tif", LABELS)
    like = dataclasses.replace(io.read_image(tmp_path / "a.tif"), full_plane=(96, 120))
    io.write_polygons(tmp_path / "a.geojson", LABELS, like=like)
    _, shapes, fields = read(tmp_path / "a.geojson")
    np.testing.assert_array_equal(burnt(shapes, fields["class"], (96, 120))[::4, ::4], LABELS)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["geojson", "gpkg"])
def test_empty_labels_batches_and_refusals(tmp_path, suffix, monkeypatch):
    monkeypatch.setattr("texseg.io._polygons._BATCH", 60)
    path = tmp_path / f"2 ü.{suffix}"
    io.write_polygons(path, LABELS * 0)
    assert read(path)[1] == []
    with pytest.raises(FileExistsError):
        io.write_polygons(path, LABELS)
    io.write_polygons(path, LABELS, overwrite=True)
    _, shapes, fields = read(path)
    np.testing.assert_array_equal(burnt(shapes, fields["class"], LABELS.shape), LABELS)
    with pytest.raises(ValueError, match=r"must end in \.geojson or \.gpkg"):
        io.write_polygons(tmp_path / "a.shp", LABELS)
    with pytest.raises(ValueError, match="must be integers"):
        io.write_polygons(path, LABELS / 2, overwrite=True)
    assert list(tmp_path.iterdir()) == [path]


def test_tiles_leave_no_seams_in_polygons_or_regions(tmp_path, monkeypatch):
    monkeypatch.setattr("texseg._budget.LARGE_PIXELS", 500**2)
    monkeypatch.setattr("texseg.tiled._tiles.BEST_SIDE", 256)
    layout = synth.voronoi_layout((800, 900), 2, n_regions=30, rng=0)
    image = synth.gaussian_fields(layout, [90, 150], [6, 25], rng=0)
    model = texseg.segment(image[:400, :400], n_classes=2).model
    done = tiled.segment(image, model=model, regions=True, polygons=tmp_path / "tiles.geojson")
    whole = model.predict(image, confidence=True)
    io.write_polygons(tmp_path / "whole.geojson", whole)
    assert (tmp_path / "tiles.geojson").read_bytes() == (tmp_path / "whole.geojson").read_bytes()
    assert len(list(tmp_path.iterdir())) == 2
    assert [row["regions"] for row in done.table] == [row.regions for row in whole.summary()]
    expected = whole.region_table()
    assert list(done.regions) == list(expected) and len(expected["class"]) > 4
    for name, column in expected.items():
        assert done.regions[name].tolist() == pytest.approx(column.tolist()), name
