"""Novelty, its score and the warning are those of the whole image, however it is labelled."""

import json
import warnings
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
import tifffile
from files import read_table
from scenes import IMAGE, fitted_model, texture

from texseg import UnfamiliarImageWarning, io, tiled

MODEL = fitted_model()
LONG = np.tile(IMAGE, (1, 7))
OLD_MODEL = Path(__file__).parent / "data" / "version1"


@pytest.fixture(autouse=True)
def in_folder_with_model(monkeypatch):
    monkeypatch.setattr("texseg._budget.LARGE_PIXELS", 500**2)
    monkeypatch.setattr("texseg.tiled._tiles.BEST_SIDE", 512)
    MODEL.save("model")


def spoilt(image, columns):
    """Return an image with a texture that the model never saw, left of some column."""
    other = np.random.default_rng(0).choice(np.uint8([0, 255]), image.shape)
    return np.where(np.arange(image.shape[1]) < columns, other, image)


def warned(call, *arguments, **options):
    with warnings.catch_warnings(record=True, action="always") as remarks:
        result = call(*arguments, **options)
    return result, [str(r.message) for r in remarks if r.category is UnfamiliarImageWarning]


@pytest.mark.parametrize("image", [IMAGE, LONG], ids=["image", "tiles"])
@pytest.mark.parametrize("share", [0, 1])
def test_the_command_gives_the_map_the_score_and_the_warning_of_the_whole(run, image, share):
    image = spoilt(image, share * image.shape[1])
    whole, expected = warned(MODEL.predict, image, novelty=True)
    assert len(expected) == share
    io.write_image("a.tif", image)
    said = run("segment a.tif --model model --novelty . --format png --table t.csv --json")
    assert np.array_equal(io.read_image("a_novelty.tif").pixels, whole.novelty)
    (record,) = json.loads(said.out)["images"]
    assert record["novelty_score"] == whole.novelty_score
    assert bool(record["warning"]) == bool(share)
    assert said.err.splitlines() == [f"texseg: a.tif: {record['warning']}"] * share
    assert {(float(row["novelty_score"]), bool(row["warning"])) for row in read_table("t.csv")} == {
        (whole.novelty_score, bool(share))
    }


@pytest.mark.parametrize("way", ["in turn", "dask", "workers write"])
@pytest.mark.parametrize("columns", [512, 2000])
def test_tiles_are_judged_together(monkeypatch, way, columns):
    image = spoilt(LONG, columns)
    whole, expected = warned(MODEL.predict, image)
    assert len(expected) == (columns > 512)
    assert warned(MODEL.predict, image[:, :512])[1], "the first tile alone is unfamiliar"
    tiles, label = [], tiled._labeller.Labeller.label
    monkeypatch.setattr(tiled._labeller.Labeller, "label", lambda *a: tiles.append(1) or label(*a))
    pixels = image if way == "in turn" else da.from_array(image, 300)
    with dask.config.set(scheduler="sync" if way == "workers write" else None):
        assert warned(tiled.predict, MODEL, pixels, out="l.zarr")[1] == expected
    assert np.array_equal(io.read_labels("l.zarr"), whole)
    # A Dask array may be masked, so its margin is wider, and takes in the last 262 columns.
    assert len(tiles) == (5 if way == "in turn" else 4)


def test_a_stack_gets_one_line_and_its_slices_are_marked(run):
    stack = np.stack([IMAGE, spoilt(IMAGE, 999), IMAGE, spoilt(IMAGE, 999)])
    tifffile.imwrite("a.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    (line,) = run("segment a.tif --model model --novelty n.zarr --table t.csv").err.splitlines()
    assert "in 2 of 4 slices, such as z=1, the labels are likely to be wrong" in line
    assert {row["z"] for row in read_table("t.csv") if row["warning"]} == {"1", "3"}
    assert np.array_equal(
        io.read_image("n.zarr").pixels[2], MODEL.predict(IMAGE, novelty=True).novelty
    )


def test_every_unfamiliar_file_of_a_folder_gets_its_line(run):
    for name in "ab":
        io.write_image(f"{name}.png", spoilt(IMAGE, 999))
    assert run("segment a.png b.png --model model").err.count("likely to be wrong") == 2


def test_good_samples_make_a_model_that_scores_defects(run):
    Path("good").mkdir()
    sheet = texture(0, 768)
    *good, sound, flawed = (part.copy() for row in np.split(sheet, 3) for part in np.hsplit(row, 3))
    for index, part in enumerate(good):
        io.write_image(f"good/{index}.png", part)
    flawed[100:140, 60:100] = spoilt(flawed, 999)[:40, :40]
    io.write_image("sound.png", sound)
    io.write_image("flawed.png", flawed)
    fitting = run("fit good --one-class -o good.model")
    assert "with the one class 1" in fitting.out and not fitting.err
    said = run("segment sound.png flawed.png --model good.model --table t.csv").out
    scores = [float(row["novelty_score"]) for row in read_table("t.csv")]
    assert scores[0] < 1 < scores[1]
    assert f"novelty score {scores[1]:.2f}, beyond" in said


def test_a_model_of_format_1_is_not_judged(run):
    io.write_image("a.png", np.load(OLD_MODEL.with_suffix(".npz"))["image"])
    Path("old").write_bytes(OLD_MODEL.with_suffix(".model").read_bytes())
    assert "fit it again" in run("segment a.png --model old --novelty n.tif", status=1).err
    run("segment a.png --model old --table t.csv")
    assert "warning" not in read_table("t.csv")[0]


def test_novelty_needs_a_model_and_does_not_fit_a_png(run):
    io.write_image("a.png", IMAGE)
    assert "--novelty needs --model" in run("segment a.png --novelty n.tif", status=2).err
    assert "PNG" in run("segment a.png --model model --novelty n.png", status=2).err
    with pytest.raises(TypeError, match="novelty needs a model"):
        tiled.segment(IMAGE, novelty=True)
    with pytest.raises(ValueError, match="PNG cannot hold novelty"):
        tiled.predict(MODEL, IMAGE, novelty="n.png")
    with pytest.raises(ValueError, match="only values from 0 to 1"):
        io.write_confidence("n.png", np.full((4, 4), 1.5))
