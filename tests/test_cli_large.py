"""The command line on images that count as large, which here is anything over 800 x 800."""

import json
import re
import sys
from functools import cache

import numpy as np
import pytest
import tifffile
from large_scene import IMAGE, LAYOUT, MASK, MASKED_LABELS, MODEL
from scenes import dots

import texseg
from texseg import io, metrics, pictures


@pytest.fixture(autouse=True)
def large_files(monkeypatch):
    monkeypatch.setattr("texseg._budget.LARGE_PIXELS", 800**2)
    monkeypatch.setattr("texseg.tiled._sample.SAMPLE_PIXELS", 9 * 256**2)
    monkeypatch.setattr("texseg.tiled._outputs.OVERLAY_SIDE", 600)
    tifffile.imwrite("a.tif", IMAGE, tile=(128, 128))
    io.write_labels("mask.tif", MASK)
    MODEL.save("model")


@cache
def whole_result():
    return MODEL.predict(IMAGE, mask=MASK, confidence=True)


@pytest.mark.parametrize("suffix", ["tif", "zarr", "png"])
def test_every_output_is_that_of_the_whole_image(run, suffix):
    options = f"--format {suffix} --confidence . --overlay o.png --table t.csv --json"
    memory = "280MB" if suffix == "png" else "230MB"
    said = run(f"segment a.tif --model model --mask mask.tif --memory {memory} {options}").out
    (record,) = json.loads(said)["images"]
    whole = whole_result()
    assert "by tiles" in record["read_as"]
    assert np.array_equal(io.read_labels(f"a_labels.{suffix}"), MASKED_LABELS)
    confidence = (whole.confidence * 255).round() if suffix == "png" else whole.confidence
    assert np.array_equal(io.read_image(f"a_confidence.{suffix}").pixels, confidence)
    for row, summary in zip(record["classes"], whole.summary(), strict=True):
        assert (row["class"], row["pixels"], row["share"]) == summary[:3]
        assert row["mean"] == pytest.approx(summary.mean)
    reduced = pictures.overlay(IMAGE[::3, ::3], MASKED_LABELS[::3, ::3], mask=MASK[::3, ::3])
    assert np.array_equal(io.read_image("o.png").pixels, reduced)


def test_neither_the_budget_nor_the_format_changes_a_label(run, monkeypatch):
    monkeypatch.setattr("texseg._budget.FIT_BYTES", 0)
    io.write_image("b.png", np.dstack([IMAGE] * 3))
    io.write_image("c.zarr", IMAGE)
    run("segment a.tif --memory 140MB")
    run("segment b.png c.zarr")
    a, b, c = (io.read_labels(f"{name}_labels.tif").ids for name in "abc")
    assert np.array_equal(a, b) and np.array_equal(a, c)
    assert metrics.accuracy(a, LAYOUT) > 0.95


def test_seeds_keep_their_ids_and_fit_takes_large_images(run):
    seeds = dots(LAYOUT, [4, 6, 300])
    io.write_labels("seeds.tif", seeds)
    run("fit a.tif --seeds seeds.tif -o fitted")
    truth = np.array([0, 4, 6, 300])[LAYOUT]
    assert np.mean(texseg.load_model("fitted").predict(IMAGE).labels == truth) > 0.95
    truth[5, 5] = 4 if truth[5, 5] == 6 else 6  # Against the evidence, yet it must stay.
    io.write_labels("truth.tif", truth)
    run("segment a.tif --seeds truth.tif")
    assert np.array_equal(io.read_labels("a_labels.tif"), truth)


def test_a_terminal_gets_a_bar_of_tiles(run, monkeypatch):
    monkeypatch.setattr("texseg.tiled._tiles.BEST_SIDE", 512)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr("texseg.cli._bar.DELAY", 0)
    assert len(set(re.findall(r"\d+%", run("segment a.tif --model model").err))) >= 6


def test_an_image_without_a_valid_pixel_gets_zeros(run):
    tifffile.imwrite("nan.tif", np.full((900, 900), np.nan, np.float32))
    run("segment nan.tif --overlay o.png --table t.csv --classes 3")
    assert np.array_equal(io.read_labels("nan_labels.tif"), np.zeros((900, 900)))


@pytest.mark.parametrize(
    ("options", "cause", "status"),
    [
        ("--method quadtree --memory 150MB", "or use --method default", 1),
        ("--method histogram --memory 150MB", "over the budget of 150 MB; set --memory", 1),
        ("--memory 50MB", "over the budget of 50 MB", 1),
        ("--memory much", "not a size", 2),
        ("--method quadtree --scheduler none://", "does not work", 2),
        ("--model model -o a.zarr", "pip install 'texseg[dask]'", 1),
    ],
)
def test_a_refusal_gets_one_line_and_writes_nothing(
    run, tmp_path, monkeypatch, options, cause, status
):
    monkeypatch.setitem(sys.modules, "zarr", None)
    (message,) = run(f"segment a.tif {options}", status=status).err.splitlines()
    assert cause in message
    assert len(list(tmp_path.iterdir())) == 3
