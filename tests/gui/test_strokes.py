"""Painting with the mouse, and what may and may not happen to the strokes."""

import threading

import numpy as np
import pytest
from painted_scenes import halves
from qtpy.QtCore import QPoint, Qt
from qtpy.QtGui import QColor
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QColorDialog

import texseg
from benchmarks.viewer_user import pause, wait_until
from texseg.gui import dock

IMAGE, TRUTH = halves()
CONTROL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def painted(user):
    user.viewer.add_image(IMAGE, name="first")
    user.wait()
    user.paint(1, (30, 20), (100, 40))
    user.paint(2, (30, 140), (100, 120))
    user.wait()
    return user


def strokes(user):
    return np.asarray(user.controller.canvas.strokes)


def test_it_opens_on_the_unaided_result_and_the_slider_changes_the_count(user):
    assert "Open an image" in user.status
    user.viewer.add_image(IMAGE)
    user.wait()
    unaided = texseg.segment(IMAGE)
    assert np.array_equal(user.labels, unaided.labels)
    slider = user.widget._slider
    assert slider.value() == unaided.n_classes
    user.click(slider, QPoint(slider.width() // 2, slider.height() // 2))
    user.wait()
    assert slider.value() > unaided.n_classes
    assert np.array_equal(user.labels, texseg.segment(IMAGE, n_classes=slider.value()).labels)
    assert len(user.table) == slider.value()


def test_each_stroke_erasure_undo_and_redo_gives_the_labels_of_segment(painted):
    user, states = painted, []

    def check():
        user.wait()
        result = texseg.segment(IMAGE, seeds=strokes(user))
        assert np.array_equal(user.viewer.layers["texseg strokes"].data, strokes(user))
        assert np.array_equal(user.labels, result.labels)
        states.append(strokes(user))
        return result

    result = check()
    assert strokes(user)[[30, 65, 100], [20, 30, 40]].tolist() == [1, 1, 1]
    assert (user.labels == TRUTH).mean() > 0.95
    assert [row[2:] for row in user.table] == [
        [f"{row.share:.1%}", f"{result.model.validation[row.id]:.2f}"] for row in result.summary()
    ]
    user.press("add")
    user.drag((110, 90), (110, 150))
    assert check().classes.tolist() == [1, 2, 3]
    user.viewer.layers["texseg strokes"].mode = "erase"
    user.drag((110, 90), (110, 120))
    check()
    assert 0 < (states[2] == 3).sum() < (states[1] == 3).sum()
    for modifiers, expected in ((CONTROL, 1), (CONTROL, 0), (CONTROL | SHIFT, 1)):
        user.key(Qt.Key.Key_Z, modifiers)
        check()
        assert np.array_equal(states[-1], states[expected])


def test_the_network_is_switched_on_and_off_and_runs_once(painted, monkeypatch, messages):
    def missing():
        raise ImportError("this needs torch")

    def network(image):
        runs.append(threading.current_thread())
        return TRUTH

    def tick():
        user.click(box, QPoint(8, box.height() // 2))
        user.wait()

    user, runs, plain, box = painted, [], painted.labels.copy(), painted.widget._deep
    monkeypatch.setattr("texseg.gui._controller.Dino", missing)
    tick()
    assert not box.isChecked() and "torch" in messages.pop().message
    monkeypatch.setattr("texseg.gui._controller.Dino", lambda: network)
    tick()
    assert box.isChecked() and np.mean(user.labels == TRUTH) > np.mean(plain == TRUTH)
    user.paint(1, (10, 10), (10, 50))
    user.wait()
    assert len(runs) == 1 and runs != [threading.main_thread()]
    tick()
    assert np.array_equal(user.labels, texseg.segment(IMAGE, seeds=strokes(user)).labels)


def test_a_newer_stroke_cancels_older_work_which_is_off_the_ui_thread(painted, monkeypatch):
    user, update, ends = painted, texseg.Painter.update, []

    def stalled(self, seeds, *, progress, **options):
        monkeypatch.setattr(texseg.Painter, "update", update)
        ends.append(threading.current_thread())
        try:
            for _ in range(6000):
                progress(0.5)
                threading.Event().wait(0.01)
        except Exception:
            ends.append("cancelled")
            raise

    monkeypatch.setattr(texseg.Painter, "update", stalled)
    user.paint(1, (10, 10), (10, 50))
    wait_until(lambda: ends)
    user.paint(2, (10, 110), (10, 150))
    user.wait()
    wait_until(lambda: len(ends) == 2)
    assert ends[0] is not threading.main_thread()
    assert ends[1] == "cancelled"
    assert np.array_equal(user.labels, texseg.segment(IMAGE, seeds=strokes(user)).labels)


def test_names_colours_and_doubt_reach_the_screen(painted, monkeypatch):
    user, layers = painted, painted.viewer.layers
    user.rename(2, "<b>pore")
    monkeypatch.setattr(QColorDialog, "getColor", lambda *_: QColor(255, 0, 0))
    user.click_cell(2, 0, QTest.mouseDClick)
    user.wait()
    assert user.table[1][1] == user.widget.project.names[2] == "<b>pore"
    layers["texseg labels"].opacity = 1
    picture = user.viewer.screenshot(flash=False)
    place = user._on_canvas((15, 100))
    assert picture[place.y(), place.x(), :3].tolist() == [255, 0, 0]

    result = texseg.segment(IMAGE, seeds=strokes(user), confidence=True)
    user.choose(user.widget._doubts, "where it is unsure")
    assert layers["texseg doubt"].visible
    assert np.array_equal(layers["texseg doubt"].data, 1 - result.confidence)
    scratched = IMAGE.copy()
    scratched[40:90, 20:70] = 0
    user.viewer.add_image(scratched)
    user.choose(user.widget._doubts, "what is novel")
    novelty = layers["texseg doubt"].data
    assert novelty[65, 45] > 1 > novelty[65, 130]
    user.choose(user.widget._doubts, "nothing")
    assert not layers["texseg doubt"].visible


def test_strokes_outlast_their_layer_their_image_and_the_widget(painted):
    user, layers, before = painted, painted.viewer.layers, strokes(painted)
    layers.remove("texseg strokes")
    user.wait()
    assert np.array_equal(layers["texseg strokes"].data, before)

    user.viewer.add_image(halves((96, 96))[0], name="second")
    user.wait()
    assert not layers["texseg strokes"].data.any()
    assert not layers["first"].visible
    layers.selection.active = layers["first"]
    user.wait()
    assert np.array_equal(layers["texseg strokes"].data, before)

    layers["first"].data = IMAGE[:100]
    user.wait()
    assert user.labels.shape == (100, 160)
    layers["first"].data = IMAGE
    user.wait()
    assert np.array_equal(layers["texseg strokes"].data, before)

    layers.clear()
    user.viewer.window.remove_dock_widget(user.widget)
    pause(1)
    user.widget = dock(user.viewer)
    user.wait()
    user.choose(user.widget._images, "✎ (closed) first")
    assert np.array_equal(layers["first"].data, IMAGE)
    assert np.array_equal(layers["texseg strokes"].data, before)

    user.press("clear")
    assert not layers["texseg strokes"].data.any()
    user.key(Qt.Key.Key_Z, CONTROL)
    user.wait()
    assert np.array_equal(layers["texseg strokes"].data, before)


def test_an_error_is_a_message_and_painting_goes_on(painted, messages, monkeypatch):
    user = painted

    def exhausted(*arguments, **options):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(texseg.Painter, "update", exhausted)
        user.paint(1, (10, 10), (10, 50))
        user.wait()
    assert user.status == messages.pop().message == "out of memory"
    user.paint(2, (10, 110), (10, 150))
    user.wait()
    assert user.status.startswith("Learned")
    assert strokes(user)[10, [30, 130]].tolist() == [1, 2]
