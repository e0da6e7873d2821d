"""Finding the images of a folder, and giving each its seeds and its mask."""

from pathlib import Path

import click
import numpy as np
import pytest
from files import read_table
from scenes import IMAGE, LAYOUT

from texseg import io
from texseg.cli import main
from texseg.cli._pairs import pair


def files_in(folder, names):
    Path(folder).mkdir()
    for name in names.split():
        Path(folder, name).touch()
    return [Path(folder, name) for name in names.split()]


def test_files_pair_by_name():
    images = files_in("in", "s1.tif s10.ome.tif s1_b.tif S2.png")
    marks = files_in("marks", "s1_seeds.png s10.png s1_b_labels.png mask-s2.tif")
    assert pair("--seeds", images, [Path("marks")], shared=False) == marks
    assert pair("--seeds", images, sorted(marks), shared=False) == marks
    unrelated = [Path(f"{n}.png") for n in "dcba"]
    assert pair("--seeds", images, unrelated, shared=False) == unrelated


def test_an_order_that_the_names_contradict_is_refused():
    images = [Path(f"{name}.tif") for name in "abc"]
    marks = [Path(f"{name}.png") for name in ("a_seeds", "b_seeds", "other")]
    assert pair("--seeds", images, marks, shared=False) == marks
    with pytest.raises(click.UsageError, match=r"b_seeds.png to a.tif, .* named after b.tif"):
        pair("--seeds", images, [marks[1], marks[0], marks[2]], shared=False)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("a.png c.png", "b.tif has none"),
        ("a.png a_old.png b.png", "a.png and "),
        ("a.png b_2.png", "b.tif has none"),
    ],
)
@pytest.mark.parametrize(
    "line", ["fit in -o m --seeds", "fit in -o m --mask", "segment in --mask", "segment in --seeds"]
)
def test_an_image_without_one_partner_is_named(capsys, line, names, cause):
    files_in("in", "a.tif b.tif")
    files_in("marks", names)
    assert main([*line.split(), "marks"]) == 2
    assert cause in capsys.readouterr().err


def test_each_image_of_a_folder_gets_its_own_mask_and_skipped_files_are_named(capsys):
    files_in("in", "notes.txt a_overlay.png .hidden.png")
    files_in("masks", "c.png")
    for class_id, name in enumerate(("a.qptiff", "b.ndpi.tf8"), 1):
        io.write_image("in/x.tif", IMAGE)
        Path("in/x.tif").rename(f"in/{name}")
        io.write_labels(f"masks/{Path(name).stem}_mask.png", class_id == LAYOUT)
    assert main(["segment", "in", "--mask", "masks", "-o", "out"]) == 0
    said = capsys.readouterr().err
    assert all(name in said for name in ("notes.txt", "a_overlay.png", ".hidden.png", "c.png"))
    assert np.array_equal(io.read_labels("out/b.ndpi_labels.tif").ids > 0, LAYOUT == 2)


@pytest.mark.parametrize("suffix", ["tif", "ome.tif", "ome.zarr", "nii.gz"])
def test_outputs_and_saved_strokes_are_not_taken_for_images(run, suffix):
    io.write_image("a.png", IMAGE[:64, :64])
    io.write_labels("a_strokes.tif", LAYOUT[:64, :64])
    for _ in range(2):
        said = run(f"segment . --format {suffix} --confidence . --table t.csv --overwrite")
        assert {row["file"] for row in read_table("t.csv")} == {"a.png"}
    assert f"a_labels.{suffix}" in said.err and "a_strokes.tif" in said.err
