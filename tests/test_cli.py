import dataclasses
import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from files import contents, ids, read_table, save
from small_scene import STROKES, TRUTH, draw

import texseg
from texseg import histograms, io, metrics
from texseg.cli import _errors, main
from texseg.cli._settings import METHODS

pytestmark = pytest.mark.usefixtures("small_files")


def test_segment_gives_the_library_s_labels_and_says_what_it_did(run):
    said = run("segment a.png").out
    assert np.array_equal(ids("a_labels.tif"), texseg.segment(draw(TRUTH)))
    assert "160 x 128, 1 band of uint8, PNG" in said
    assert "2 classes" in said
    assert "a_labels.tif" in said


def test_grey_saved_as_rgb_gets_the_same_labels(run):
    save("b.png", np.dstack([draw(TRUTH)] * 3))
    run("segment a.png b.png --format npy")
    assert np.array_equal(np.load("a_labels.npy"), np.load("b_labels.npy"))


@pytest.mark.parametrize("method", METHODS)
def test_every_setting_has_a_documented_flag_and_is_reported(run, method):
    settings = dataclasses.asdict(METHODS[method](threads=1))
    section = (
        run("segment --help").out.split(f"Settings of the {method} method:")[1].split("\n\n")[0]
    )
    assert sum(line.startswith("  --") for line in section.splitlines()) == len(settings)
    report = json.loads(run(f"segment a.png --method {method} --threads 1 --json").out)
    assert report["settings"] == json.loads(json.dumps(settings))
    assert metrics.accuracy(ids("a_labels.tif"), TRUTH) > 0.9


def test_settings_reach_the_segmenter(run):
    run("segment a.png --method quadtree --features intensity --classes 3 --compactness 0.5")
    segmenter = texseg.QuadtreeSegmenter(features="intensity", n_classes=3, compactness=0.5)
    assert np.array_equal(ids("a_labels.tif"), segmenter.segment(draw(TRUTH)))


def test_filters_are_given_as_text(run):
    np.save("k.npy", [[1, -1]])
    text = "gabor:8:45,intensity@0,k.npy"
    line = f"segment a.png --method histogram --no-localize --json --filters {text}"
    settings = json.loads(run(line).out)["settings"]
    bank = [histograms.gabor(8, 45), histograms.intensity(), histograms.kernel([[1, -1]])]
    assert settings["filters"] == json.loads(json.dumps([dataclasses.asdict(f) for f in bank]))
    assert settings["localize"] is False


def test_seeds_mask_confidence_and_overlay(run):
    valid = np.indices(TRUTH.shape)[0] >= 20
    save("mask.png", valid)
    outputs = "-o l.png --confidence c.tif --overlay o.png"
    run(f"segment a.png --seeds strokes.png --mask mask.png {outputs}")
    assert np.mean(ids("l.png") == valid * np.where(TRUTH == 1, 7, 3)) > 0.98
    confidence = io.read_image("c.tif").pixels[valid]
    assert 0 <= confidence.min() < confidence.max() <= 1
    assert io.read_image("o.png").pixels.shape == (*TRUTH.shape, 3)


def test_labels_keep_the_colours_of_painted_strokes(run):
    colours = np.zeros((8, 3), np.uint8)
    colours[7], colours[3] = (0, 0, 255), (255, 0, 0)
    save("paint.png", colours[STROKES])
    assert "1 is #ff0000, 2 is #0000ff" in run("segment a.png --seeds paint.png").out
    assert io.read_image("a_labels.tif").pixels[5, 5].tolist() == [0, 0, 255]


def test_a_folder_goes_on_past_a_bad_file_and_skips_its_own_outputs(run):
    save("in/c d.PNG", draw(TRUTH))
    Path("in/bad.png").write_text("not a picture")
    Path("in/notes.txt").touch()
    for _ in range(2):
        printed = run("segment in --overlay in --overwrite --json", status=1)
        images = json.loads(printed.out)["images"]
        assert [("error" in image, image.get("n_classes")) for image in images] == [
            (True, None),
            (False, 2),
        ]
        assert "1 of 2 files failed" in printed.err
    assert Path("in/c d_overlay.png").exists()


def test_a_terminal_gets_a_progress_bar(run, monkeypatch):
    save("b.png", draw(TRUTH))
    assert run("segment a.png b.png -o one").err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "2/2" in run("segment a.png b.png -o two").err


def test_the_table_has_physical_areas_and_names_stay_text(run):
    options = {"imagej": True, "resolution": (2, 2), "metadata": {"unit": "micron"}}
    tifffile.imwrite("=1+1 ü.tif", draw(TRUTH), **options)
    run("segment --table t.csv", "=1+1 ü.tif", "a.png")
    first, _, third, _ = read_table("t.csv")
    assert (first["file"], first["area_unit"], third["area"]) == ("./=1+1 ü.tif", "µm²", "")
    assert float(first["area"]) == np.count_nonzero(ids("=1+1 ü_labels.tif") == 1) / 4
    assert float(first["mean_1"]) == pytest.approx(90, abs=1)


@pytest.mark.parametrize("seeded", [False, True])
def test_a_stack_has_the_same_ids_in_every_slice(run, seeded):
    truth = np.stack([TRUTH, 3 - TRUTH, np.full_like(TRUTH, 2)])
    stack = np.stack([draw(layout, seed) for seed, layout in enumerate(truth)])
    tifffile.imwrite("s.tif", stack, photometric="minisblack")
    marks = np.stack([STROKES, 0 * STROKES, 0 * STROKES])
    marks[0, 5, 5] = 3  # Against the evidence, yet it must stay.
    tifffile.imwrite("marks.tif", marks, photometric="minisblack")
    assert "--axes ZYX" in run("segment s.tif", status=1).err
    run("segment s.tif --axes ZYX --overlay o.tif --table t.csv" + " --seeds marks.tif" * seeded)
    labels = ids("s_labels.tif")
    assert metrics.accuracy(labels, truth) > 0.97
    assert not seeded or np.array_equal(labels[marks > 0], marks[marks > 0])
    assert io.read_image("o.tif").axes == "ZYXC"
    assert '"z"' in Path("t.csv").read_text(encoding="utf-8")
    refused = run("segment s.tif --axes ZYX --method quadtree --overwrite", status=1)
    assert "--method default" in refused.err


def test_a_model_fitted_on_strokes_labels_other_images(run):
    save("b.png", draw(TRUTH, 1))
    save("c.png", draw(3 - TRUTH, 2))
    assert "classes 3, 7" in run("fit a.png b.png --seeds strokes.png strokes.png -o m.model").out
    run("segment c.png --model m.model")
    assert np.mean(ids("c_labels.tif") == np.where(TRUTH == 1, 3, 7)) > 0.97
    save("deep.png", draw(3 - TRUTH, 2).astype(np.uint16) * 257)
    assert "--value-range" in run("segment deep.png --model m.model", status=1).err
    run("segment deep.png --model m.model --value-range 0 65535")
    assert np.mean(ids("deep_labels.tif") == ids("c_labels.tif")) > 0.999


def test_samples_are_numbered_in_order_even_if_one_is_grey_among_colour(run):
    save("one.png", np.dstack([draw(np.full_like(TRUTH, 2), seed) for seed in range(3)]))
    save("two.png", np.dstack([draw(np.ones_like(TRUTH))] * 3))
    report = json.loads(run("fit one.png two.png --samples -o m.model --json").out)
    assert report["classes"] == [1, 2]
    run("segment two.png --model m.model")
    assert (ids("two_labels.tif") == 2).all()


def test_score(run):
    io.write_labels("labels.tif", 3 - TRUTH)
    save("truth.png", np.where(STROKES > 0, 255, TRUTH).astype(np.uint8))
    assert "100.00%" in run("score labels.tif truth.png --ignore 255").out.splitlines()[0]
    assert json.loads(run("score labels.tif truth.png --no-match --json").out)["accuracy"] == 0


def test_a_bare_command_shows_its_help(run):
    for line in ("", "synth"):
        assert "\n  Examples:\n" in run(line, status=2).err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("segment missing.png", "missing.png: No such file"),
        ("segment", "IMAGE"),
        ("segment a.png --clases 2", "--classes"),
        ("segment a.png --classes two", "--classes: 'two' is not a valid integer"),
        ("segment a.png --classes 0", "--classes is 0"),
        ("segment a.png --method histogram --filters gabor", "gabor:WAVELENGTH:ANGLE"),
        ("segment a.png --octaves 3", "--method quadtree"),
        ("segment a.png --method quadtree --seeds strokes.png", "--seeds does not work"),
        ("segment a.png --seeds strokes.png --classes 5", "--classes"),
        ("segment a.png --mask small.png", "the mask has shape (4, 4)"),
        ("segment a.png --model a.png", "model"),
        ("segment a.png --model a.png --classes 2", "no effect"),
        ("segment a.png -o a.png --overwrite", "never overwritten"),
        (
            "segment a.png --seeds strokes.png --overlay strokes.png --overwrite",
            "never overwritten",
        ),
        ("segment a.png -o small.png", "--overwrite"),
        ("segment a.png -o x.jpg", "must end in"),
        ("segment a.png -o x.png --overlay x.png", "would hold both"),
        ("segment a.png A.jpg -o out", "would hold both"),
        ("segment a.png small.png -o x.tif", "need a folder"),
        ("fit a.png small.png --seeds strokes.png -o m", "a file for each image"),
        ("fit a.png -o a.png --overwrite", "never overwritten"),
        ("score a.png small.png", "shape"),
        ("synth fields 100 -o x.png", "MEAN,STD"),
        ("synth impulse --rate 2 -o x.png", "rate"),
        ("synth phase a.png -o a.png --overwrite", "never overwritten"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(run, capsys, line, cause):
    save("small.png", TRUTH[:4, :4])
    before = contents()
    assert main(line.split()) in (1, 2)
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert contents() == before


def test_the_table_has_absent_classes_and_rejected_pixels(run):
    plain = draw(np.ones_like(TRUTH), 1)
    save("b.png", np.hstack([plain, plain // 9]))
    run("fit a.png --seeds strokes.png -o m")
    said = run("segment b.png --model m --reject-unknown --table t.csv").out
    areas, rows = np.bincount(ids("b_labels.tif").ravel(), minlength=8), read_table("t.csv")
    assert [(int(r["class"]), int(r["pixels"])) for r in rows] == [(n, areas[n]) for n in (3, 7, 0)]
    assert sum(float(row["share"]) for row in rows) == pytest.approx(1)
    assert f"rejected ({areas[0] / areas.sum():.1%})" in said and areas[0] >= plain.size
    save("c.png", plain)
    run("segment c.png --model m --table u.csv")
    assert [(r["class"], r["share"], r["regions"]) for r in read_table("u.csv")] == [
        ("3", "0.0", "0"),
        ("7", "1.0", "1"),
    ]


@pytest.mark.parametrize("count", [3, 20])
def test_printed_shares_add_up(run, count):
    save("b.png", draw(TRUTH)[:120])
    save("all.png", (np.indices((120, 160))[0] * count // 120 + 1).astype(np.uint8))
    shares = re.findall(r"\(([\d.]+)%\)", run("segment b.png --seeds all.png").out)
    assert sum(map(float, shares)) == pytest.approx(100)


@pytest.mark.parametrize(
    ("text", "unit"), [("12nm", "nm"), ("1.2e1 um", "µm"), ("12.0microns", "µm")]
)
def test_a_given_pixel_size_reaches_the_table_and_the_labels(run, text, unit):
    run("segment a.png --table t.csv --pixel-size", text)
    row = read_table("t.csv")[0]
    assert (float(row["area"]), row["area_unit"]) == (144 * int(row["pixels"]), f"{unit}²")
    assert io.read_image("a_labels.tif").pixel_size == io.PixelSize(12, 12, unit)
    for wrong in ("12", "0nm", "12px", "1,5um"):
        assert "such as 12nm" in run(f"segment a.png --pixel-size {wrong}", status=2).err


@pytest.mark.parametrize("line", ["segment a.png", "fit a.png -o m"])
def test_a_black_and_white_mask_as_seeds_is_remarked_on(run, line):
    save("two.png", np.uint8(255) * (TRUTH == 2))
    assert "only one class, 255" in run(f"{line} --seeds two.png").err
    assert run(f"{line} --seeds strokes.png --overwrite").err == ""


def test_a_path_in_a_message_is_not_reworded_as_a_flag():
    message = "level=2/n_classes.tif: has 3 levels; set level=1 or n_classes=2"
    assert _errors.describe(message).startswith(
        "level=2/n_classes.tif: has 3 levels; set --level 1"
    )
