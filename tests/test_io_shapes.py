"""Seeds and masks from the vector files of QGIS and QuPath."""

import json
import sys
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import rasterio.warp
import tifffile
from files import PLACE, ids, write_geotiff
from small_scene import TRUTH, draw, write_slide

import texseg
from texseg import io
from texseg.io._rasterise import shapes_as_seeds

pytestmark = pytest.mark.usefixtures("small_files")

SQUARE = [(10, 20), (50, 20), (50, 60), (10, 60), (10, 20)]
HOLE = [(20, 30), (30, 30), (30, 40), (20, 40), (20, 30)]
GEOMETRY = [("Polygon", [SQUARE, HOLE]), ("LineString", [(110.5, 70.5), (140.5, 70.5)])]
GEOMETRY += [("Point", (120.5, 9.5))]
EXPECTED = np.zeros_like(TRUTH)
EXPECTED[20:60, 10:50], EXPECTED[30:40, 20:30], EXPECTED[70, 110:141], EXPECTED[9, 120] = 1, 0, 2, 2


@pytest.fixture(autouse=True)
def scene():
    write_geotiff("map.tif", draw(TRUTH))
    tifffile.imwrite("plain.tif", draw(TRUTH))


def moved(coordinates, move):
    is_point = np.ndim(coordinates[0]) == 0
    return move(*coordinates) if is_point else [moved(part, move) for part in coordinates]


def on_map(crs):
    def move(column, row):
        x, y = PLACE["transform"] @ (column, row)
        return [value[0] for value in rasterio.warp.transform(PLACE["crs"], crs, [x], [y])]

    return move


def features(properties, move=lambda x, y: (x, y), geometry=GEOMETRY):
    return [
        {
            "type": "Feature",
            "geometry": {"type": kind, "coordinates": moved(at, move)},
            "properties": fields,
        }
        for (kind, at), fields in zip(geometry, properties, strict=False)
    ]


def save(name, found, **more):
    Path(name).write_text(json.dumps({"type": "FeatureCollection", "features": found, **more}))
    return name


def named(crs):
    return {"crs": {"type": "name", "properties": {"name": f"urn:ogc:def:crs:{crs}"}}}


def convert(found, name, crs, **options):
    about, _, geometry, columns = pyogrio.raw.read(save("scratch.json", found))
    pyogrio.raw.write(
        name,
        geometry,
        columns,
        about["fields"],
        crs=crs,
        geometry_type=about["geometry_type"],
        **options,
    )


def seeds(name, image="map.tif", **options):
    return io.read_seeds(name, like=io.read_image(image), **options)


def qupath(name, **colour):
    return {"objectType": "annotation", "classification": {"name": name, **colour}}


NUMBERED = [{"class": 1}, {"class": 2}, {"class": 2}]
TISSUES = [qupath("Stroma", color=[150.0, 200, 150]), *[qupath("Tumor", colorRGB=-3670016)] * 2]


@pytest.mark.parametrize("crs", ["EPSG:32633", "EPSG:4326", "EPSG:3857"])
def test_each_format_is_reprojected(crs):
    found = features(NUMBERED, on_map(crs))
    save("a.geojson", found, **({} if crs == "EPSG:4326" else named(crs.replace(":", "::"))))
    for layer, feature in enumerate(found):
        convert([feature], "a.gpkg", crs, layer=f"layer{layer}")
    for name in ("a.geojson", "a.gpkg"):
        assert np.array_equal(seeds(name), EXPECTED)
        assert np.array_equal(io.read_mask(name, like=io.read_image("map.tif")), EXPECTED > 0)
    convert(found[:1], "a.shp", crs)
    assert np.array_equal(seeds("a.shp"), EXPECTED == 1)


@pytest.mark.parametrize("image", ["plain.tif", "map.tif"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_qupath_s_lists_need_no_extra(image, encoding, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    Path("a.geojson").write_text(json.dumps(features(TISSUES), indent=2), encoding, newline="\r\n")
    found = seeds("a.geojson", image)
    assert np.array_equal(found, EXPECTED)
    assert found.names == {1: "Stroma", 2: "Tumor"}
    assert found.colours == {1: (150, 200, 150), 2: (200, 0, 0)}
    with pytest.raises(ImportError, match=r"texseg\[geo\]"):
        seeds("a.gpkg")


def test_qgis_lays_a_plain_image_below_the_axis():
    convert(features(NUMBERED, lambda x, y: (x, -y)), "a.gpkg", "EPSG:4326")
    assert np.array_equal(seeds("a.gpkg", "plain.tif"), EXPECTED)


def test_shapes_follow_a_slide_s_level_and_a_stack_s_slices():
    write_slide("s.ome.tif")
    found = features(TISSUES)
    half = io.read_seeds(save("a.geojson", found), like=io.read_image("s.ome.tif", level=1))
    assert np.array_equal(half.ids == 1, EXPECTED[::2, ::2] == 1)
    tifffile.imwrite("z.tif", np.stack([TRUTH] * 3), imagej=True, metadata={"axes": "ZYX"})
    assert io.read_mask("a.geojson", like=io.read_image("z.tif")).shape == TRUTH.shape
    found[0]["geometry"]["plane"] = {"c": -1, "z": 2, "t": 0}
    stack = seeds(save("a.geojson", found), "z.tif")
    assert np.array_equal(stack, [EXPECTED * (n == EXPECTED) for n in (2, 0, 1)])
    with pytest.raises(ValueError, match="which slice"):
        seeds(save("a.geojson", features(NUMBERED)), "z.tif")


def test_a_small_shape_lies_on_a_large_one_and_marks_a_pixel():
    speck = [(40.6, 50.6), (40.9, 50.6), (40.9, 50.9), (40.6, 50.6)]
    geometry = [("Polygon", [HOLE]), ("Polygon", [speck]), ("MultiPolygon", [[SQUARE]])]
    found = seeds(save("a.json", features(NUMBERED[::-1], geometry=geometry)), "plain.tif").ids
    assert (found[35, 25], found[50, 40], found[25, 25]) == (2, 2, 1)


def test_windows_of_a_huge_image_agree_with_the_whole():
    rng = np.random.default_rng(0)
    rings = [rng.integers(-40, 360, (5, 2)) / 2 for _ in range(20)]
    geometry = [("Polygon", [[*r.tolist(), r[0].tolist()]]) for r in rings[:5]]
    geometry += [("LineString", ring.tolist()) for ring in rings[5:]]
    save("a.json", features([{"class": n + 1} for n in range(20)], geometry=geometry))
    like = io.read_image("plain.tif")
    like = type(like)(**vars(like) | {"pixels": np.broadcast_to(0, (10**6, 10**6))})
    drawing, _ = shapes_as_seeds(Path("a.json"), like, None, {})
    whole = drawing[:200, :200]
    assert len(np.unique(whole)) > 10
    for top, left in rng.integers(0, 150, (20, 2)).tolist():
        assert np.array_equal(
            drawing[top : top + 50, left : left + 37], whole[top:, left:][:50, :37]
        )


@pytest.mark.parametrize(
    ("found", "more", "cause"),
    [
        (features([{"cover": 1}], on_map("EPSG:4326")), {}, "field class; choose among cover"),
        (features([{"class": 0}], on_map("EPSG:4326")), {}, "0 means unmarked"),
        (features(NUMBERED, on_map("EPSG:32633")), {}, "unknown CRS: it names none"),
        (features(NUMBERED), named("EPSG::999999"), "unknown CRS, .*999999"),
        (features(NUMBERED), named("EPSG::32633"), "all lie outside"),
        ([], {}, "holds no points"),
    ],
)
def test_what_cannot_be_used_is_named(found, more, cause):
    with pytest.raises(ValueError, match=f"a.geojson: .*{cause}"):
        seeds(save("a.geojson", found, **more))


def test_a_map_needs_a_crs_on_both_sides():
    convert(features(NUMBERED[:1], on_map("EPSG:32633")), "a.shp", "EPSG:32633")
    with pytest.raises(ValueError, match="has no georeferencing"):
        seeds("a.shp", "plain.tif")
    Path("a.prj").unlink()
    with pytest.raises(ValueError, match="unknown CRS"):
        seeds("a.shp")


def test_the_command_line_takes_shapes_and_their_names(run):
    fields = [{"Cover": "water"}, {"Cover": "forest"}, {"Cover": "Forest "}, {"Cover": "ice"}, {}]
    geometry = [*GEOMETRY, ("Point", (500, 9)), ("Point", (9, 9))]
    convert(features(fields, on_map("EPSG:4326"), geometry), "s.gpkg", "EPSG:4326")
    assert "with --class-field NAME" in run("segment map.tif --seeds s.gpkg", status=1).err
    said = run("segment map.tif --seeds s.gpkg --class-field cover --names 1=water,2=forest")
    assert "seeds from 4 shapes" in said.out
    assert "no class is given for 1 of" in said.err
    assert "1 of the seeds' 4 shapes, among them all of class ice" in said.err
    assert np.array_equal(ids("map_labels.tif"), texseg.segment(draw(TRUTH), seeds=EXPECTED))
    assert io.read_seeds("map_labels.tif").names == {1: "water", 2: "forest"}


def test_a_name_has_one_id_in_all_files_and_in_corrections(run):
    Path("marks").mkdir()
    save("marks/a.geojson", features(TISSUES[1:], geometry=GEOMETRY[1:]))
    save("marks/plain.geojson", features(TISSUES))
    run("fit a.png plain.tif --seeds marks -o model")
    assert texseg.load_model("model").names == {1: "Tumor", 2: "Stroma"}
    run("segment a.png --model model --seeds", save("fix.geojson", features(TISSUES[1:2])))
    assert ids("a_labels.tif")[25, 15] == 1
    save("fix.geojson", features([qupath("Necrosis")]))
    said = run("segment plain.tif --model model --seeds fix.geojson", status=1).err
    assert "the class Necrosis, but the model's are 1 Tumor, 2 Stroma" in said
