"""One real viewer for all the tests, since starting one takes seconds. See `make test-gui`."""

import gc
import os
import sys

import napari
import pytest
from napari.utils.notifications import notification_manager
from qtpy.QtWidgets import QFileDialog

from benchmarks.viewer_user import User, pause
from texseg.gui import dock


@pytest.fixture(scope="session")
def viewer(tmp_path_factory):
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))  # Unsaved strokes go there.
    viewer = napari.Viewer()
    viewer.window.resize(1000, 640)
    gc.freeze()  # napari collects garbage for each layer that it removes.
    yield viewer
    viewer.close()


@pytest.fixture
def messages():
    """What napari has shown as notifications."""
    notification_manager.records.clear()
    return notification_manager.records


@pytest.fixture
def user(viewer, messages, monkeypatch):
    """A user before an empty viewer. An error that the test does not take away fails it."""
    escaped = []
    monkeypatch.setattr(sys, "excepthook", lambda *error: escaped.append(error[1]))
    user = User(viewer, dock(viewer))
    pause(1)
    yield user
    user.wait()
    viewer.layers.clear()
    user.controller.sync()
    viewer.window.remove_dock_widget(user.widget)
    user.widget.deleteLater()
    user.widget.project.__init__()
    user.controller.doubt, user.controller.error, user.controller._brush = None, "", (1, 5)
    user.wait()
    assert escaped == []
    assert [message.message for message in messages] == []


@pytest.fixture
def answers(monkeypatch):
    """The paths that the next file dialogs give."""
    paths = []
    for name, reply in {
        "getOpenFileName": lambda *_: (str(paths.pop(0)), ""),
        "getSaveFileName": lambda *_: (str(paths.pop(0)), ""),
        "getOpenFileNames": lambda *_: ([str(path) for path in paths.pop(0)], ""),
        "getExistingDirectory": lambda *_: str(paths.pop(0)),
    }.items():
        monkeypatch.setattr(QFileDialog, name, reply)
    yield paths
    assert paths == []
