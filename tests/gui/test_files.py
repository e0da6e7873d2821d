"""The buttons for files, the command, and napari's own way to the widget."""

import subprocess
import sys
import threading

import napari
import numpy as np
import pytest
import tifffile
from painted_scenes import halves
from qtpy.QtCore import QThreadPool
from qtpy.QtWidgets import QMessageBox

import texseg
from benchmarks.viewer_user import pause, wait_until
from texseg import cli, io
from texseg.gui import PaintWidget

SIZE = io.PixelSize(0.5, 0.5, "µm")
TRUTH = halves()[1]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "images").mkdir()
    for rng, name in enumerate("abc"):
        options = {"imagej": True, "resolution": (2, 2), "metadata": {"unit": "um"}}
        tifffile.imwrite(folder / f"{name}.tif", halves(rng=rng)[0], **options)
    return folder


def test_two_images_make_a_model_that_runs_a_folder(user, answers, folder, tmp_path, monkeypatch):
    answers += [folder / "a.tif", folder / "b.tif"]
    user.press("open")
    assert user.viewer.layers["a"].scale.tolist() == [0.5, 0.5]
    user.paint(1, (30, 20), (100, 40))
    user.rename(1, "fine")
    user.press("open")
    user.paint(2, (30, 140), (100, 120))
    user.wait()
    assert "2 images" in user.status
    assert (user.labels == TRUTH).mean() > 0.9

    answers += [tmp_path / "two", tmp_path / "b.tif", folder]
    for button in ("save model", "export", "save strokes"):
        user.press(button)
    model = texseg.load_model(tmp_path / "two.model")
    assert (model.classes, model.names, model.spacing) == ((1, 2), {1: "fine"}, (0.5, 0.5))
    assert io.read_image(tmp_path / "b.tif").pixel_size == SIZE
    assert np.array_equal(io.read_labels(tmp_path / "b.tif"), user.labels)

    source = io.read_image(folder / "a.tif")
    io.write_image(folder / "dark.tif", np.zeros((128, 160), np.uint8), like=source)
    (folder / "broken.png").write_bytes(b"\x89PNG")
    answers += [folder, out := tmp_path / "out"]
    user.press("folder")
    assert sorted(path.name for path in out.iterdir()) == [
        *("a_labels.tif", "areas.csv", "b_labels.tif", "c_labels.tif", "dark_labels.tif")
    ]
    expected = model.predict(io.read_image(folder / "c.tif").pixels)
    assert np.array_equal(io.read_labels(out / "c_labels.tif"), expected)
    flagged = user.widget._flagged
    assert [flagged.item(n).text().split(":")[0] for n in range(flagged.count())] == [
        *("broken.png", "dark.tif")
    ]
    assert "4 of 5" in user.widget._news.text()
    pause(1)
    user.click(flagged.viewport(), flagged.visualItemRect(flagged.item(1)).center())
    user.wait()
    assert user.controller.canvas.name == "dark"
    assert "unfamiliar" in user.status

    (out / "a_labels.tif").write_text("the user's own")
    monkeypatch.setattr(QMessageBox, "exec", lambda box: QMessageBox.StandardButton.No)
    answers += [folder, out]
    user.press("folder")
    assert (out / "a_labels.tif").read_text() == "the user's own"

    # A new start, from the files alone.
    painted = [np.asarray(canvas.strokes) for canvas in user.widget.project.canvases[:2]]
    user.viewer.layers.clear()
    user.widget.project.__init__()
    user.viewer.open([folder / "a.tif", folder / "b.tif"], plugin="napari")
    answers += [tmp_path / "two.model", [folder / "b_strokes.tif", folder / "a_strokes.tif"]]
    user.wait()
    user.press("load model")
    assert (user.labels == TRUTH).mean() > 0.9
    assert user.table[0][1] == "fine"
    user.press("load strokes")
    loaded = {canvas.name: canvas.strokes for canvas in user.widget.project.canvases}
    assert np.array_equal([loaded["a"], loaded["b"]], painted)
    assert user.controller.canvas._levels[0].pixel_size == SIZE  # napari's reader drops it.


def test_cancelling_a_folder_stops_it_and_leaves_no_part(user, answers, folder, monkeypatch):
    predict, stalled = texseg.Model.predict, threading.Event()

    def stall(*arguments, progress, **options):
        for step in range(1, 6000):
            progress(0.5 + step / 20000)
            stalled.set()
            threading.Event().wait(0.01)
        return predict(*arguments, **options)

    answers += [folder / "a.tif", folder, folder]
    user.press("open")
    monkeypatch.setattr(texseg.Model, "predict", stall)
    user.click(user.widget._buttons["folder"])
    wait_until(lambda: stalled.is_set() and user.widget._bar.value() > 0)
    user.press("cancel")
    wait_until(lambda: QThreadPool.globalInstance().activeThreadCount() == 0)
    assert sorted(path.name for path in folder.iterdir()) == ["a.tif", "b.tif", "c.tif"]
    assert not user.widget._bar.isVisible()


def test_a_failed_save_or_load_is_a_message_and_loses_nothing(user, answers, folder, messages):
    answers.append(folder / "a.tif")
    user.press("open")
    user.paint(1, (30, 20), (100, 40))
    user.wait()
    before, image = user.controller.canvas.strokes, (folder / "a.tif").read_bytes()
    io.write_labels(folder / "small.png", np.ones((5, 50), int))
    for button, answer, cause in [
        ("save strokes", folder / "nowhere" / "strokes.tif", "its folder does not exist"),
        ("save strokes", folder / "a.tif", "never overwritten"),
        ("save model", folder / "a.model", "only one class"),
        ("load strokes", [folder / "small.png"], "has shape (5, 50)"),
        ("load model", folder / "b.tif", "b.tif"),
        ("open", folder / "missing.tif", "No such file"),
    ]:
        answers.append(answer)
        user.press(button)
        assert cause in user.status
        assert cause in messages.pop().message
    assert user.controller.canvas.strokes is before
    assert (folder / "a.tif").read_bytes() == image
    assert "•" in user.widget._buttons["save strokes"].text()
    answers.append(folder / "strokes.png")
    user.press("save strokes")
    assert np.array_equal(io.read_seeds(folder / "strokes.png"), before)
    assert "•" not in user.widget._buttons["save strokes"].text()


QUITTER = """
import sys, napari
from qtpy.QtCore import QTimer
from texseg.gui import dock
viewer = napari.Viewer()
viewer.open(sys.argv[1], plugin="napari")
controller = dock(viewer)._controller
controller.sync()
controller.project.names[3] = "pore"
viewer.layers["texseg strokes"].paint((40, 30), 3)
QTimer.singleShot(0, viewer.window._qt_window.close)
napari.run()
"""


def test_unsaved_strokes_outlast_napari(user, answers, folder):
    subprocess.run([sys.executable, "-c", QUITTER, folder / "a.tif"], check=True)
    restore, kept = user.widget._buttons["restore"], user.controller.recovery.folder
    answers += [folder / "b.tif", folder / "a.tif", folder / "a_strokes.tif"]
    user.press("open")
    assert not restore.isVisible()
    user.press("open")
    user.press("restore")
    assert user.controller.canvas.strokes[40, 30] == 3
    assert user.widget.project.names == {3: "pore"}
    assert not restore.isVisible()
    assert len(list(kept.iterdir())) == 1  # They are still unsaved.
    user.press("save strokes")
    wait_until(lambda: not list(kept.iterdir()))


def test_the_command_opens_the_image_with_the_widget_docked(user, folder, monkeypatch):
    user.viewer.window.remove_dock_widget(user.widget)
    monkeypatch.setattr(napari, "Viewer", lambda **options: user.viewer)
    monkeypatch.setattr(napari, "run", user.wait)
    assert cli.main(["gui", str(folder / "a.tif")]) == 0
    user.widget = user.viewer.window.dock_widgets["Paint and see (texseg)"]
    assert np.array_equal(user.labels, texseg.segment(halves()[0]).labels)


def test_napari_finds_the_plugin_by_itself(user):
    user.viewer.window.remove_dock_widget(user.widget)
    user.viewer.add_image(halves()[0])
    _, user.widget = user.viewer.window.add_plugin_dock_widget("texseg", "Paint and see")
    assert isinstance(user.widget, PaintWidget)
    user.wait()
    assert user.labels.all()
