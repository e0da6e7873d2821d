"""Each kind of image layer."""

import dask.array as da
import numpy as np
import pytest
import tifffile
from painted_scenes import Watched, halves
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

import texseg
from texseg import _budget, io

IMAGE, TRUTH = halves()
BANDS = np.stack([halves(rng=rng)[0] for rng in range(8)], axis=-1)


def paint_both(user):
    user.wait()
    user.paint(1, (30, 20), (100, 40))
    user.paint(2, (30, 140), (100, 120))
    user.wait()
    return np.asarray(user.controller.canvas.strokes)


@pytest.mark.parametrize(
    ("data", "options", "bands"),
    [
        (BANDS[..., :3], {"scale": (0.5, 0.5), "translate": (40, -7), "rotate": 30}, 3),
        (BANDS[..., :2], {"channel_axis": -1}, 2),
        (np.moveaxis(BANDS[..., :2], -1, 0), {}, 2),
    ],
    ids=["RGB, moved", "a layer for each channel", "a slider of channels"],
)
def test_all_channels_count(user, data, options, bands):
    user.viewer.add_image(data, **options)
    seeds = paint_both(user)
    assert seeds[[30, 100, 30, 100], [20, 40, 140, 120]].tolist() == [1, 1, 2, 2]
    expected = texseg.segment(BANDS[..., :bands], seeds=seeds).labels
    assert (user.labels == expected).all()
    image, labels = user.viewer.layers[0], user.viewer.layers["texseg labels"]
    assert np.allclose(labels.extent.world, image.extent.world)


def test_a_volume_has_its_scale_as_spacing(user, answers, tmp_path):
    volume = np.moveaxis(BANDS, -1, 0)
    layer = user.viewer.add_image(volume, scale=(3, 1, 1), units="nm")
    user.viewer.dims.set_current_step(0, 5)
    user.wait()
    assert user.viewer.dims.current_step[0] == 5
    assert user.widget._size.text() == "3, 1, 1 nm"
    user.widget._size.selectAll()
    QTest.keyClicks(user.widget._size, "2,0.5,0.5um\r")
    assert layer.scale.tolist() == [2, 0.5, 0.5]
    seeds = paint_both(user)
    assert np.flatnonzero(seeds.any(axis=(1, 2))).tolist() == [5]
    expected = texseg.segment(volume, seeds=seeds, spacing=(2, 0.5, 0.5))
    assert np.array_equal(user.labels, expected.labels)
    answers.append(tmp_path / "labels.tif")
    user.press("export")
    assert io.read_image(tmp_path / "labels.tif").pixel_size == io.PixelSize(0.5, 0.5, "µm", 2)
    assert np.array_equal(io.read_labels(tmp_path / "labels.tif"), expected)


def test_each_time_point_is_labelled_as_it_is_shown(user):
    frames = np.stack([IMAGE] * 4 + [IMAGE[:, ::-1]])
    user.viewer.add_image(frames, axis_labels=("time", "y", "x"))
    user.viewer.dims.set_current_step(0, 1)
    assert paint_both(user).any(axis=(1, 2)).tolist() == [False, True, False, False, False]
    user.viewer.dims.set_current_step(0, 4)
    user.wait()
    assert not user.viewer.layers["texseg strokes"].data.any()
    assert (user.labels[0] == TRUTH[:, ::-1]).mean() > 0.9
    assert user.viewer.layers["texseg labels"].get_value((4, 60, 10), world=True) == 2


def test_a_slide_is_labelled_where_it_is_looked_at(user):
    tile, truth = halves((256, 256))
    levels = [Watched(tile[::step, ::step], (2**15 // step,) * 2) for step in (1, 4, 16, 64)]
    user.viewer.add_image([da.from_array(level, 512, name=False) for level in levels])
    user.wait()
    assert user.controller.canvas.level == 3

    def look_at(y, x):
        user.viewer.scene.camera.center, user.viewer.scene.camera.zoom = (0, y, x), 1
        user.wait()

    def shown(y, x, name="texseg labels"):
        return user.viewer.layers[name].get_value((y, x), world=True)

    top, left = 40 * 256, 70 * 256
    look_at(top + 128, left + 128)
    user.paint(1, (top + 50, left + 50), (top + 200, left + 70))
    user.paint(2, (top + 50, left + 180), (top + 200, left + 200))
    user.wait()
    assert user.controller.canvas.strokes[top + 50, left + 50] == 1
    look_at(2560 + 128, 5120 + 128)
    assert [shown(2560 + 100, 5120 + x) for x in (60, 190)] == [1, 2]
    assert (
        user.labels == np.tile(truth, np.divide(user.labels.shape, 256).astype(int))
    ).mean() > 0.85
    user.key(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)  # It is out of sight by now.
    look_at(top + 128, left + 128)
    assert [shown(top + 50, left + x, "texseg strokes") for x in (50, 180)] == [1, 0]
    assert levels[0].read < 0.02 * levels[0].size


def test_a_large_file_stays_on_disk_and_gets_an_overview(user, answers, tmp_path, monkeypatch):
    monkeypatch.setattr(_budget, "LARGE_PIXELS", 1000)
    monkeypatch.setattr("texseg.gui._opening._OVERVIEW_SIDE", 50)
    tifffile.imwrite(tmp_path / "large.tif", BANDS[..., :2], tile=(32, 32), planarconfig="contig")
    answers.append(tmp_path / "large.tif")
    user.press("open")
    second = user.viewer.layers["large [2]"].data
    for level, step in zip(second, (1, 2, 4), strict=True):
        assert np.array_equal(level[3:20, 5:], BANDS[::step, ::step, 1][3:20, 5:])
    assert not isinstance(second[0], np.ndarray)
    paint_both(user)
    assert (user.labels == TRUTH).mean() > 0.9
