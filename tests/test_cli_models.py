"""What a model remembers and tells, on the command line."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from files import ids, read_table, save
from PIL import Image
from small_scene import STROKES, TRUTH, draw

import texseg
from texseg import io, pictures

pytestmark = pytest.mark.usefixtures("small_files")

RED, BLUE = (200, 30, 90), (10, 20, 240)


def paint(name, strokes, colours):
    save(name, pictures.class_colours(7, colours)[strokes])


def with_palette(name, indices, colours):
    picture = Image.fromarray(indices)
    picture.putpalette(pictures.class_colours(7, colours).tobytes())
    picture.save(name)


def sized(name, pixels, microns):
    resolution = (1 / microns,) * 2
    tifffile.imwrite(name, pixels, imagej=True, resolution=resolution, metadata={"unit": "um"})


@pytest.mark.parametrize("way", ["palette", "large palette", "paint"])
def test_stroke_colours_reach_labels_and_overlays(run, monkeypatch, way):
    name = "s.tif" if way == "large palette" else "s.png"
    (paint if way == "paint" else with_palette)(name, STROKES, {3: RED, 7: BLUE})
    colours = {1: RED, 2: BLUE} if way == "paint" else {3: RED, 7: BLUE}
    if way == "large palette":
        monkeypatch.setattr("texseg._budget.LARGE_PIXELS", 2 * TRUTH.size)
    run(f"fit a.png --seeds {name} -o m")
    assert texseg.load_model("m").colours == colours
    run("segment a.png --model m --overlay o.png")
    with Image.open("a_labels.tif") as labels:
        assert np.asarray(labels.convert("RGB"))[5, [5, -5]].tolist() == [[*BLUE], [*RED]]
    expected = pictures.overlay(draw(TRUTH), ids("a_labels.tif"), colours=colours)
    assert np.array_equal(io.read_image("o.png").pixels, expected)


def test_names_stay_text_in_the_report_the_table_and_json(run):
    run("fit a.png --seeds strokes.png -o m --names", "3==SUM(A1), or so,7=石英")
    said = run("segment a.png --model m --table t.csv").out
    assert "3 =SUM(A1), or so (" in said and "7 石英 (" in said
    assert [row["name"] for row in read_table("t.csv")] == ["'=SUM(A1), or so", "石英"]
    said = run("segment a.png --model m --names 3=pore --json --overwrite").out
    assert [row["name"] for row in json.loads(said)["images"][0]["classes"]] == ["pore", "石英"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(
        [sys.executable, "-m", "texseg", "info", "m"], capture_output=True, env=environment
    )
    assert rb"class 7 \u77f3\u82f1" in done.stdout


def test_names_without_a_model(run):
    said = run("segment a.png --seeds strokes.png --names 3=pore --names 4=rock --table t.csv")
    assert "no class 4 to name" in said.err
    assert [(row["class"], row["name"]) for row in read_table("t.csv")] == [
        ("3", "pore"),
        ("7", ""),
    ]


@pytest.mark.parametrize(
    ("names", "cause", "status"),
    [
        ("pore", "not an id and a name", 2),
        ("3=a,3=b", "two names", 2),
        ("3=a\tb", "one line of text", 2),
        ("4=pore", "--names has class 4, but the model's classes are 3, 7", 1),
    ],
)
def test_bad_names_write_no_model(run, names, cause, status):
    assert cause in run("fit a.png --seeds strokes.png -o m --names", names, status=status).err
    assert not Path("m").exists()


def test_a_model_refuses_another_pixel_size_and_names_both(run):
    for name, microns in (("b.tif", 1 / 3), ("c.tif", 0.33), ("d.tif", 2)):
        sized(name, draw(TRUTH), microns)
    sized("stack.tif", np.stack([draw(TRUTH)] * 2)[:, None], 2)
    assert "0.333333 x 0.333333 µm" in run("fit b.tif --seeds strokes.png -o m").out
    said = run("segment a.png c.tif d.tif stack.tif --model m -o out/", status=1).err
    assert said.count("is 2 x 2 µm, but the model was fitted at 0.333333 x 0.333333 µm") == 2
    assert "with --any-pixel-size" in said
    assert sorted(os.listdir("out")) == ["a_labels.tif", "c_labels.tif"]
    run("segment d.tif --model m --pixel-size 333nm -o e.tif")
    run("segment d.tif --model m --any-pixel-size --table t.csv")
    assert sum(float(row["area"]) for row in read_table("t.csv")) == 4 * TRUTH.size
    run("fit a.png --pixel-size 12nm -o n")
    assert texseg.load_model("n").spacing == (12, 12)


def test_seeds_touch_up_a_models_labels(run):
    paint("s.png", STROKES, {3: RED, 7: BLUE})
    run("fit a.png --seeds s.png -o m")
    fix = np.zeros_like(TRUTH)
    fix[10:14, 110:130] = 2
    save("ids.png", fix)
    paint("paint.png", fix, {2: BLUE})
    for name in ("ids", "paint"):
        run(f"segment a.png --model m --seeds {name}.png -o {name}.tif")
        assert ids(f"{name}.tif")[[12, 100], 120].tolist() == [2, 1]
    paint("green.png", fix, {2: (0, 255, 0)})
    said = run("segment a.png --model m --seeds green.png", status=1).err
    assert "painted in #00ff00, but in the model 1 is #c81e5a, 2 is #0a14f0" in said
    with_palette("swapped.png", fix, {2: RED})
    assert "the colour of class 1" in run("segment a.png --model m --seeds swapped.png").err


def test_info_describes_models_and_images(run):
    run("fit a.png --seeds strokes.png --names 3=pore --pixel-size 12nm -o m")
    tifffile.imwrite("z.tif", np.stack([draw(TRUTH)] * 5), imagej=True, metadata={"axes": "ZYX"})
    said = run("info m a.png z.tif").out
    assert "m: a model of 2 classes, for 1 band of uint8, pixel size 12 x 12 nm" in said
    assert "class 3 pore" in said and "a.png: 160 x 128, 1 band of uint8, PNG" in said
    assert "5 Z slices" in said and "slice by slice" in said
    Path("cut").write_bytes(Path("m").read_bytes()[:999])
    model, image, cut, lost = json.loads(run("info m a.png cut no --json", status=1).out)["files"]
    assert (model["names"], model["pixel_size"]["unit"]) == ({"3": "pore"}, "nm")
    assert (image["shape"], image["pixel_size"]) == ([128, 160], None)
    assert "cut short" in cut["error"] and "No such file" in lost["error"]


def test_fit_and_info_print_the_validation_and_no_needless_advice(run):
    save("truth.png", TRUTH)
    said = run("fit a.png --seeds truth.png --names 2=pore -o m").out
    iou = texseg.load_model("m").validation[2]
    for text in (said, run("info m").out):
        assert f"class 2 pore, IoU {iou:.0%} on held-out marks" in text and "needs" not in text
    assert json.loads(run("info m --json").out)["files"][0]["validation"]["2"] == iou


def test_a_class_of_one_mark_needs_more_strokes(run):
    marks = np.where(STROKES == 7, 7, 0).astype(np.uint8)
    marks[20, 130] = 3
    save("marks.png", marks)
    report = json.loads(run("fit a.png --seeds marks.png --names 3=pore -o m --json").out)
    assert report["validation"]["3"] is None
    assert report["advice"] == ["class 3 pore needs more strokes"]
    assert "class 3 pore needs more strokes" in run("info m").out


@pytest.mark.parametrize("is_stack", [False, True])
def test_fit_names_the_image_that_needs_more_strokes(run, is_stack):
    images = np.stack([draw(TRUTH, seed) for seed in range(6)])
    images[4] = draw(3 - TRUTH)  # Its classes have the other's look.
    marks = np.stack([STROKES] * 6)
    if is_stack:
        marks[0] = 0
        for name, stack in (("z.tif", images), ("marks.tif", marks)):
            tifffile.imwrite(name, stack, imagej=True, metadata={"axes": "ZYX"})
        line, place = "z.tif --seeds marks.tif", "z.tif z=4"
    else:
        for index in range(6):
            save(f"in/{index}.png", images[index])
            save(f"marks/{index}.png", marks[index])
        line, place = "in --seeds marks", Path("in/4.png")
    assert f"{place} needs more strokes" in run(f"fit {line} -o m").out
