"""A user of the napari plugin, who works by mouse and keyboard. The tests share it."""

import time
from itertools import pairwise

import numpy as np
from qtpy.QtCore import QEventLoop, QPoint, Qt, QTimer
from qtpy.QtTest import QTest

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def pause(milliseconds):
    """Run the event loop for a while. Unlike `QTest.qWait`, it lets workers have the GIL."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"nothing happened in {seconds} s")
        pause(10)


class User:
    """Sends events to a viewer's window, from where Qt passes them on as it does a mouse's."""

    def __init__(self, viewer, widget):
        self.viewer, self.widget, self.controller = viewer, widget, widget._controller
        self.canvas = viewer.window._qt_viewer.canvas.native

    @property
    def labels(self):
        return self.viewer.layers["texseg labels"].data

    @property
    def status(self):
        return self.widget._status.text()

    @property
    def table(self):
        """The id, the name, the share and the score in each row."""
        table = self.widget._table
        return [[table.item(row, n).text() for n in range(4)] for row in range(table.rowCount())]

    def wait(self):
        """Wait until all work is done, and shown."""
        jobs = self.widget._actions.task, self.widget._actions.storing
        wait_until(lambda: self.controller.is_idle and not any(job.is_running for job in jobs))

    def click(self, widget, point=None, act=QTest.mouseClick):
        window = widget.window()
        place = widget.mapTo(window, point or widget.rect().center())
        act(window.windowHandle(), LEFT, PLAIN, place)

    def press(self, button):
        """Click one of the widget's buttons, and wait."""
        pause(1)  # The layout may be about to move it.
        assert self.widget._buttons[button].isEnabled()
        self.click(self.widget._buttons[button])
        self.wait()

    def click_cell(self, class_id, column=1, act=QTest.mouseClick):
        table = self.widget._table
        row = [int(cells[0]) for cells in self.table].index(class_id)
        table.scrollToItem(item := table.item(row, column))
        self.click(table.viewport(), table.visualItemRect(item).center(), act)

    def rename(self, class_id, name):
        self.click_cell(class_id, act=QTest.mouseDClick)
        editor = self.widget._table.focusWidget()
        QTest.keyClicks(editor, name)
        QTest.keyClick(editor, Qt.Key.Key_Return)
        pause(1)

    def choose(self, combo, text):
        """Pick the entry of a drop-down list that starts with a text, and wait."""
        index = combo.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert index >= 0
        combo.setCurrentIndex(index)
        combo.activated.emit(index)
        self.wait()

    def key(self, key, modifiers=PLAIN):
        QTest.keyClick(self.canvas, key, modifiers)

    def drag(self, *points):
        """Drag through some (y, x) of the image's finest level, and lift the button."""
        window = self.canvas.window()
        places = [self.canvas.mapTo(window, self._on_canvas(point)) for point in points]
        QTest.mousePress(window.windowHandle(), LEFT, PLAIN, places[0])
        for _, place in pairwise(places):
            pause(20)  # napari drops moves that come faster than the screen refreshes.
            QTest.mouseMove(window.windowHandle(), place)
        pause(20)
        self.lifted = time.perf_counter()
        QTest.mouseRelease(window.windowHandle(), LEFT, PLAIN, places[-1])

    def paint(self, class_id, *points):
        """Click a class's row, and paint a stroke."""
        self.click_cell(class_id)
        self.drag(*points)

    def _on_canvas(self, point):
        image, camera = self.controller.subject.layers[0], self.viewer.scene.camera
        world = image.data_to_world((0,) * (image.ndim - 2) + tuple(point))[-2:]
        middle = np.divide((self.canvas.height(), self.canvas.width()), 2)
        y, x = middle + np.subtract(world, camera.center[-2:]) * camera.zoom
        return QPoint(round(x), round(y))
