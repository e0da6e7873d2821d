"""Volumes by blocks, which must give the labels of the whole."""

from functools import cache

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from scenes import volume_of_depths, volume_strokes

import texseg
from texseg import _budget, io, tiled
from texseg.tiled import _slabs

SPACING = (2.0, 2.0, 2.0)
pytestmark = pytest.mark.filterwarnings("ignore::texseg.UnfamiliarImageWarning")


@cache
def scene():
    volume, truth = volume_of_depths((40, 40, 104))
    mask = np.random.default_rng(0).random(volume.shape) > 0.01
    mask[15:17, :20] = False
    seeds = volume_strokes(truth)
    model = texseg.segment(volume, spacing=SPACING, seeds=seeds).model
    return volume, truth, seeds, mask, model


def test_blocks_give_the_maps_of_the_whole():
    volume, _, seeds, mask, model = scene()
    assert 0 < 3 * model.depth_halo < len(volume)
    whole = model.predict(volume, mask=mask, seeds=seeds, probabilities=True)
    shares = np.empty_like(whole.probabilities)
    options = {"mask": mask, "seeds": seeds, "probabilities": shares, "spacing": SPACING}
    assert np.array_equal(tiled.predict(model, volume, tile_size=1, **options), whole.labels)
    assert np.array_equal(shares, whole.probabilities)


def test_cuts_within_the_slices_change_nothing():
    model = scene()[-1]
    volume = volume_of_depths((5, 24, 1100))[0]
    labels = tiled.predict(model, volume, tile_size=1)
    assert np.array_equal(labels, model.predict(volume).labels)


def test_dask(tmp_path):
    volume, _, _, mask, model = scene()
    lazy = tiled.predict(model, da.from_array(volume, 16), mask=mask[0], tile_size=16)
    assert lazy.numblocks == (2, 1, 1)
    expected = model.predict(volume, mask=np.broadcast_to(mask[0], mask.shape)).labels
    assert np.array_equal(lazy.compute(scheduler="synchronous"), expected)
    turned = da.from_array(volume[None], 16)
    options = {"mask": mask[0], "tile_size": 16, "channel_axis": 0, "progress": lambda _: None}
    tiled.predict(model, turned, out=tmp_path / "labels.zarr", **options)
    assert np.array_equal(io.read_image(tmp_path / "labels.zarr").pixels, expected)


def test_a_small_volume_is_segmented_as_in_memory():
    volume, _, seeds, *_ = scene()
    whole = texseg.segment(volume, spacing=SPACING, seeds=seeds)
    done = tiled.segment(zarr.array(volume), spacing=SPACING, seeds=seeds, regions=True)
    assert np.array_equal(done.labels, whole.labels)
    assert [(r["volume"], r["regions"]) for r in done.table] == [
        (row.volume, row.regions) for row in whole.summary()
    ]
    assert np.array_equal(done.regions["volume"], whole.region_table()["volume"])


@pytest.mark.parametrize("with_seeds", [False, True])
def test_a_large_volume_is_fitted_to_slabs(monkeypatch, with_seeds):
    monkeypatch.setattr(_budget, "LARGE_PIXELS", 1000)
    monkeypatch.setattr(_slabs, "MAX_UNMARKED_SLABS", 6)
    volume, truth, seeds, mask, _ = scene()
    done = tiled.segment(volume, spacing=SPACING, seeds=seeds if with_seeds else None, mask=mask)
    assert np.mean((done.labels == truth)[mask]) > 0.95
    assert (done.model.ndim, done.model.spacing) == (3, SPACING)


def test_a_file_with_a_step_is_a_volume_at_each_time_point(tmp_path):
    volume, *_, model = scene()
    times, path = np.stack([volume[:12], volume[12:24]]), tmp_path / "times.tif"
    about = {"axes": "TZYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite(path, times, imagej=True, resolution=(0.5, 0.5), metadata=about)
    done = tiled.segment(path, model=model, out=tmp_path / "labels.tif", overlay=tmp_path / "o.png")

    assert np.array_equal(
        tifffile.imread(done.labels), [model.predict(each).labels for each in times]
    )
    assert io.read_image(done.labels).pixel_size.depth == 2
    assert [(row["t"], row["volume_unit"]) for row in done.table[::2]] == [(0, "µm³"), (1, "µm³")]
    assert (tiled.fit(path).unit, tiled.fit(path, volume=False).ndim) == ("µm", 2)


def test_refusals():
    volume, *_, model = scene()
    with pytest.raises(ValueError, match="cannot label a 2-D image"):
        tiled.predict(model, volume[0])
    with pytest.raises(ValueError, match="slices are 9 apart"):
        tiled.predict(model, volume, spacing=(9, 2, 2))
    with pytest.raises(ValueError, match="labelling by blocks takes about"):
        tiled.predict(model, np.broadcast_to(np.uint8(), (1024,) * 3), memory="300MB")
