"""The dock: controls that show the controller's state, and pass on what the user does."""

import html
from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QEvent, QSignalBlocker, Qt
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QSlider,
    QStackedLayout,
    QVBoxLayout,
    QWidget,
)

from texseg._metadata import sides_of
from texseg._texture import MAX_CLASSES
from texseg._units import parse_size
from texseg.gui._actions import Actions
from texseg.gui._classes import ClassTable
from texseg.gui._controller import Controller
from texseg.gui._jobs import describe
from texseg.painting import Outcome
from texseg.painting._strokes import holds

_AXIS_WORDS = {"T": "time", "Z": "depth", "C": "channels", "Y": "y", "X": "x"}
_DOUBTS = {"nothing": None, "where it is unsure": "unsure", "what is novel": "novel"}
_SLIDER_CLASSES = 12


class PaintWidget(QWidget):
    """The "Paint and see" widget.

    Attributes
    ----------
    project : texseg.painting.Project
        The viewer's strokes, classes and model.
    """

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self._controller = controller = Controller.of(napari_viewer)
        self.project = controller.project
        self._actions = actions = Actions(self, controller)
        self._choices: list[Any] = []
        self._buttons: dict[str, QPushButton] = {}

        self._images = _combo(lambda index: controller.choose(self._choices[index]))
        self._axes = _combo(self._set_axes)
        self._axes.setToolTip("Depth makes a volume. Each time point is labelled by itself.")
        self._size = QLineEdit()
        self._size.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._size.setToolTip("It is the layer's scale. Exported labels and models keep it.")
        self._size.editingFinished.connect(self._set_size)
        self._doubts = _combo(self._set_doubt)
        self._doubts.addItems(list(_DOUBTS))
        self._doubts.setToolTip("Green shows where another stroke would help.")
        self._slider, self._count = QSlider(Qt.Orientation.Horizontal), QLabel()
        self._slider.setPageStep(1)
        self._slider.setStyleSheet("QSlider::handle:disabled { background: transparent }")
        self._slider.setToolTip("How many classes to find, until two classes are painted.")
        self._slider.valueChanged.connect(self._set_count)
        self._deep = QCheckBox("Use DINOv2")
        self._deep.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._deep.setToolTip("A pretrained network: slower at first, and better on other images.")
        self._deep.clicked.connect(controller.set_deep)
        self._table = ClassTable(controller)
        self._status, self._news = _text(), _text()
        self._bar = QProgressBar()
        self._flagged = QListWidget()
        self._flagged.setMaximumHeight(110)
        self._flagged.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._flagged.hide()
        self._flagged.itemClicked.connect(self._open_flagged)
        self._lay_out()

        controller.changed.connect(self._refresh)
        actions.told.connect(self._tell)
        actions.flagged.connect(self._flag)
        for job in (actions.task, controller.opening):
            job.progressed.connect(self._show_progress)
        controller.set_active(True)
        self._refresh()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ParentChange:  # napari orphans a widget to close it.
            self._controller.set_active(self.parent() is not None)
        return bool(super().event(event))

    def _lay_out(self) -> None:
        actions, button = self._actions, self._button
        self._form = form = QFormLayout()
        form.addRow("Image", _row(self._images, button("open", "Open…", actions.open_image)))
        form.addRow("Axes", self._axes)
        form.addRow("Pixel size", self._size)
        self._counting = _row(self._slider, self._count)
        form.addRow("Classes", self._counting)
        editing = _row(
            button("add", "Add class", self._add_class),
            button("remove", "Remove class", self._remove_class),
        )
        files = QFormLayout()
        files.addRow("Features", self._deep)
        files.addRow("Highlight", self._doubts)
        strokes = _row(
            button("load strokes", "Load…", actions.load_strokes),
            button("save strokes", "Save…", actions.save_strokes),
            button("clear", "Clear", self._clear),
        )
        files.addRow("Strokes", strokes)
        restore = button("restore", "Restore this image's unsaved strokes", self._restore)
        restore.setToolTip("They were left when napari last closed.")
        model = _row(
            button("load model", "Load…", actions.load_model),
            button("save model", "Save…", actions.save_model),
            button("unload", "Unload", self._unload),
        )
        files.addRow("Model", model)
        labels = _row(
            button("export", "Export…", actions.export_labels),
            button("folder", "Run folder…", actions.run_folder),
        )
        files.addRow("Labels", labels)
        layout = QVBoxLayout(self)
        layout.addLayout(form)
        layout.addWidget(restore)
        layout.addWidget(self._table, 1)
        layout.addLayout(editing)
        layout.addWidget(self._status)
        layout.addLayout(files)
        # They share a place, so that no button moves from under the mouse as a task starts.
        self._busy, self._outcome = QWidget(), QStackedLayout()
        self._busy.setLayout(_row(self._bar, button("cancel", "Cancel", self._cancel)))
        self._busy.layout().setContentsMargins(0, 4, 0, 4)
        self._outcome.addWidget(self._news)
        self._outcome.addWidget(self._busy)
        layout.addLayout(self._outcome)
        layout.addWidget(self._flagged)
        # Room for its longest text, so that the table and the buttons stay where they are.
        self._status.setMinimumHeight(3 * self._status.fontMetrics().lineSpacing())
        self.setMinimumWidth(280)

    def _button(self, key: str, text: str, action: Callable[[], None]) -> QPushButton:
        self._buttons[key] = button = QPushButton(text)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The space bar is napari's, for panning.
        button.clicked.connect(lambda: action())
        return button

    def _refresh(self) -> None:
        controller = self._controller
        subject, closed = controller.subject, controller.closed
        self._choices = [*controller.subjects, *closed]
        names = [
            "✎ " * bool(s.canvas and s.canvas.strokes.ids) + s.name for s in controller.subjects
        ]
        names += [f"✎ (closed) {canvas.name}" for canvas in closed]
        _fill(self._images, names, self._choices.index(subject) if subject in self._choices else -1)
        choices = subject.choices if subject else []
        words = [", ".join(map(_AXIS_WORDS.__getitem__, axes)) for axes in choices]
        _fill(
            self._axes,
            words,
            choices.index(subject.axes) if subject and subject.axes in choices else -1,
        )
        self._form.setRowVisible(self._axes, len(choices) > 1)
        self._doubts.setCurrentIndex(list(_DOUBTS.values()).index(controller.doubt))
        self._deep.setChecked(controller.is_deep)
        self._deep.setText("Loading DINOv2…" if controller.loading.is_running else "Use DINOv2")
        self._refresh_size()
        self._refresh_slider()
        self._refresh_buttons()
        self._table.refresh()
        self._status.setText(controller.error or self._describe_labels())
        style = "color: #e85d5d" if controller.error else ""
        if style != self._status.styleSheet():
            self._status.setStyleSheet(style)

    def _refresh_size(self) -> None:
        canvas = self._controller.canvas
        self._size.setEnabled(bool(canvas))
        if canvas and not self._size.isModified():
            image = canvas._levels[0]
            size, example = image.pixel_size, "50,4.6,4.6nm" if "Z" in image.axes else "0.5um"
            sides = sides_of(size) if size else ()
            lengths = ", ".join(f"{side:.6g}" for side in sides[: 1 if len({*sides}) == 1 else 3])
            self._size.setText(f"{lengths} {size.unit}".strip() if size else "")
            self._size.setPlaceholderText(f"unknown; as in {example}")

    def _refresh_slider(self) -> None:
        canvas, update = self._controller.canvas, self._controller.update
        is_unaided = bool(update and update.basis == "unaided")
        count = len(update.shares) if update else 1
        if is_unaided and canvas and canvas.n_classes:
            count = canvas.n_classes
        with QSignalBlocker(self._slider):
            if not self._slider.isSliderDown():
                self._slider.setRange(1, min(max(_SLIDER_CLASSES, count + 4), MAX_CLASSES))
            self._slider.setValue(count)
        for part in (self._slider, self._count, self._form.labelForField(self._counting)):
            part.setEnabled(is_unaided)
        self._count.setText(str(count) if update else "")

    def _refresh_buttons(self) -> None:
        controller, actions = self._controller, self._actions
        canvas, marked = controller.canvas, [c for c in self.project.canvases if c.strokes.ids]
        may_run = bool(canvas) and not actions.task.is_running
        enabled = {
            "load strokes": canvas and not actions.storing.is_running,
            "save strokes": marked and not actions.storing.is_running,
            "clear": canvas in marked,
            "unload": self.project.loaded,
            **dict.fromkeys(("add", "remove"), canvas),
            **dict.fromkeys(("save model", "export", "folder"), may_run),
        }
        for key, value in enabled.items():
            self._buttons[key].setEnabled(bool(value))
        self._buttons["restore"].setVisible(bool(canvas and controller.recovery.find(canvas)))
        is_unsaved = not all(map(controller.recovery.is_saved, marked))
        self._buttons["save strokes"].setText("Save… •" if is_unsaved else "Save…")
        is_busy = actions.task.is_running or controller.opening.is_running
        if not is_busy:
            self._bar.setValue(0)
        self._outcome.setCurrentWidget(self._busy if is_busy else self._news)

    def _describe_labels(self) -> str:
        """Say what the labels rest on, and what to do next."""
        controller = self._controller
        canvas, update = controller.canvas, controller.update
        if not (canvas and controller.overlay):
            return "Open an image to begin."
        if not update:
            return "Looking at the image…"
        teachers = self.project.teachers(canvas)
        unlike = sum(bool(c.strokes.ids) for c in self.project.canvases) - len(teachers)
        if update.basis == "model":
            parts = [f"Labelled by the model {self._actions.model_name}; strokes correct it."]
        elif update.basis == "strokes":
            verb = "Learning" if controller.labelling.is_running else "Learned"
            parts = [f"{verb} from the strokes on {_images(len(teachers))}."]
        elif teachers:
            parts = ["Now pick another class, and paint it too."]
        else:
            parts = ["Found unaided. To choose the classes, pick one above and paint on it."]
        if unlike and update.basis != "model":
            parts.append(f"Left out: {_images(unlike)} of other bands or pixel size.")
        if not holds(controller.overlay.box, controller.view):
            parts.append("Zoom in to work on all that is in view.")
        if len(canvas._levels) > 1:
            parts.append(
                f"At level {canvas.level}" + (", as painted." if canvas.strokes.ids else ".")
            )
        if update.warning:
            parts.append(f"It looks unfamiliar ({update.warning.cause}); paint where it is wrong.")
        return " ".join(parts)

    def _set_axes(self, index: int) -> None:
        with self._controller.editing():
            if subject := self._controller.subject:
                subject.axes = subject.choices[index]

    def _set_size(self) -> None:
        controller, text = self._controller, self._size.text().strip()
        if self._size.isModified():
            self._size.setModified(False)
            with controller.editing():
                controller.calibrate(parse_size(text) if text else None)
        self._size.clearFocus()

    def _set_doubt(self, index: int) -> None:
        with self._controller.editing():
            self._controller.doubt = list(_DOUBTS.values())[index]  # type: ignore[assignment]

    def _set_count(self, count: int) -> None:
        with self._controller.editing():
            if self._controller.canvas:
                self._controller.canvas.n_classes = count

    def _add_class(self) -> None:
        taken = self._controller.classes
        class_id = min(set(range(1, len(taken) + 2)).difference(taken))
        with self._controller.editing():
            self.project.names[class_id] = ""
            self._controller.pick_brush(class_id)

    def _remove_class(self) -> None:
        with self._controller.editing():
            if overlay := self._controller.overlay:
                self.project.remove_class(overlay.strokes.selected_label)
                self._controller.found.discard(overlay.strokes.selected_label)
                self._controller.pick_brush(1)

    def _clear(self) -> None:
        with self._controller.editing():
            if self._controller.canvas:
                self._controller.canvas.clear()

    def _restore(self) -> None:
        with self._controller.editing():
            if canvas := self._controller.canvas:
                self._controller.recovery.restore(canvas)

    def _unload(self) -> None:
        with self._controller.editing():
            self.project.use_model(None)

    def _cancel(self) -> None:
        self._actions.task.cancel()
        self._controller.opening.cancel()
        self._tell("Cancelled. Files that were finished are kept.")

    def _show_progress(self, share: float) -> None:
        self._bar.setValue(round(100 * share))

    def _tell(self, news: str) -> None:
        self._news.setText(news)
        self._refresh()

    def _flag(self, outcome: Outcome | None) -> None:
        if outcome is None:
            self._flagged.clear()
        else:
            cause = outcome.warning.cause if outcome.warning else "failed"
            item = QListWidgetItem(f"{outcome.path.name}: {cause}")
            reason = describe(outcome.warning or outcome.error or Exception())
            item.setToolTip(f"<p>{html.escape(reason)}</p><p>Click to open it.</p>")
            item.setData(Qt.ItemDataRole.UserRole, outcome.path)
            self._flagged.addItem(item)
        self._flagged.setVisible(self._flagged.count() > 0)

    def _open_flagged(self, item: QListWidgetItem) -> None:
        self._controller.open(item.data(Qt.ItemDataRole.UserRole))


def dock(viewer: Any) -> PaintWidget:
    """Dock the widget in a napari viewer, and return it."""
    widget = PaintWidget(viewer)
    # The name is the one that napari gives it, so the Plugins menu finds this one.
    viewer.window.add_dock_widget(widget, name="Paint and see (texseg)")
    return widget


def _images(count: int) -> str:
    return f"{count} image{'s' * (count != 1)}"


def _row(*widgets: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    for widget in widgets:
        row.addWidget(widget)
    return row


def _combo(chosen: Callable[[int], None]) -> QComboBox:
    combo = QComboBox()
    combo.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    combo.activated.connect(chosen)
    return combo


def _fill(combo: QComboBox, texts: list[str], current: int) -> None:
    if texts != [combo.itemText(index) for index in range(combo.count())]:
        combo.clear()
        combo.addItems(texts)
    if not combo.view().isVisible():
        combo.setCurrentIndex(current)


def _text() -> QLabel:
    label = QLabel()
    label.setWordWrap(True)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setAlignment(Qt.AlignmentFlag.AlignTop)
    return label
