"""Volumes on the command line."""

import json

import click
import nibabel
import numpy as np
import pytest
import tifffile
from files import ids, read_table, save

import texseg
from texseg import io
from texseg.cli._options import _parse_pixel_size

pytestmark = pytest.mark.usefixtures("small_files")

SIDE = np.indices((6, 40, 48))[2] >= 24
VOLUME = (
    np.random.default_rng(0).normal(90 + 60 * SIDE, 6 + 14 * SIDE).clip(0, 255).astype(np.uint8)
)
SEEDS = np.zeros_like(VOLUME)
SEEDS[3, 18:22, 2:18], SEEDS[3, 18:22, 30:46] = 1, 2


def stack(name, pixels=VOLUME, **more):
    axes = "TZYX"[-pixels.ndim :]
    metadata = {"axes": axes, "unit": "um", **more}
    tifffile.imwrite(name, pixels, imagej=True, resolution=(2, 2), metadata=metadata)


def test_a_stack_with_its_spacing_is_a_volume(run):
    stack("v.tif", spacing=1)
    stack("s.tif", SEEDS)
    assert "labelled as a volume" in run("info v.tif").out
    said = run("segment v.tif --seeds s.tif --overlay o.png --table t.csv --format ome.tif").out
    assert "as a volume, pixel size 0.5 x 0.5 µm, slices 1 µm apart" in said and "taken" not in said
    expected = texseg.segment(VOLUME, spacing=(1, 0.5, 0.5), seeds=SEEDS)
    assert np.array_equal(ids("v_labels.ome.tif"), expected)
    assert io.read_image("v_labels.ome.tif").pixel_size == io.PixelSize(0.5, 0.5, "µm", 1)
    assert io.read_image("o.png").shape == (40 + 4 + 12, 48 + 4 + 12)
    assert [float(row["volume"]) for row in read_table("t.csv")] == [
        np.sum(expected.labels == class_id) / 4 for class_id in (1, 2)
    ]


def test_slices_and_a_flat_model_label_one_by_one(run):
    stack("v.tif", spacing=1)
    stack("unknown.tif")
    run("segment unknown.tif --classes 2")
    assert "volume" not in run("segment v.tif --slices --classes 2").out
    assert np.array_equal(ids("v_labels.tif"), ids("unknown_labels.tif"))
    run("fit v.tif --slices --classes 2 -o flat")
    run("segment v.tif --model flat -o l.tif")
    assert np.array_equal(ids("l.tif"), [texseg.load_model("flat").predict(s) for s in VOLUME])


def test_time_points_stay_separate(run):
    stack("t.tif", np.stack([VOLUME, VOLUME[:, :, ::-1]]), spacing=1)
    nibabel.Nifti1Image(VOLUME.T, np.diag([0.0005, 0.0005, 0.001, 1])).to_filename("v.nii.gz")
    assert "for volumes" in run("fit v.nii.gz --classes 2 -o model").out
    run("segment t.tif v.nii.gz --model model --format nii.gz --table t.csv")
    assert np.array_equal(ids("t_labels.nii.gz")[0], ids("v_labels.nii.gz"))
    assert [row["t"] for row in read_table("t.csv")[:4]] == ["0", "0", "1", "1"]
    stack("unknown.tif")
    assert "steps taken to be 0.001,0.0005,0.0005" in run("segment unknown.tif --model model").out
    assert np.array_equal(ids("unknown_labels.tif"), ids("v_labels.nii.gz"))
    assert json.loads(run("info model --json").out)["files"][0]["ndim"] == 3
    assert "volume" in run("segment a.png --model model", status=1).err
    assert "--slices" in run("segment t.tif --model model --slices", status=1).err


def test_a_folder_of_slices_is_one_volume_when_asked(run):
    for z, plane in enumerate(VOLUME):
        save(f"ct/{z + 7}.png", plane)
    save("marks/10_seeds.png", SEEDS[3])
    assert len(json.loads(run("info ct --json").out)["files"]) == 6
    run("segment ct/ --volume --pixel-size 5um --seeds marks")
    assert np.array_equal(
        ids("ct_labels.tif"), texseg.segment(VOLUME, spacing=(5, 5, 5), seeds=SEEDS)
    )
    assert io.read_image("ct_labels.tif").pixel_size == io.PixelSize(5, 5, "µm", 5)
    run("fit ct --volume --pixel-size 5um --classes 2 -o model")
    run("segment ct --model model -o out --format mrc --probabilities out")
    assert ids("out/ct_labels.mrc").shape == io.read_image("out/ct_probabilities.tif").shape


def test_options_name_a_bare_stack_s_axis(run):
    np.save("v.npy", VOLUME)
    assert "--axes ZYX for a stack, with --pixel-size Z,Y,X" in run("info v.npy", status=1).err
    assert "slice by slice" in run("info v.npy --slices").out
    assert (
        "50 nm apart\n  would be labelled as a volume"
        in run("info v.npy --pixel-size 50,4,4nm").out
    )
    assert "step between slices is unknown" in run("segment v.npy --volume --classes 2").err
    assert io.read_image("v_labels.tif").pixel_size is None


def test_three_lengths_are_z_y_and_x():
    assert _parse_pixel_size(None, None, "2um, 300, 400 nm") == io.PixelSize(300, 400, "nm", 2000)
    for text in ("1,5um", "0,1,1um", "1,1,1", "1s,1,1um", "4x4x50nm"):
        with pytest.raises(click.BadParameter, match="Z,Y,X"):
            _parse_pixel_size(None, None, text)
