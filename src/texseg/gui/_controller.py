"""Keeping a viewer and its project in step.

Every event only asks for a `sync`, which looks at the state that there is, and starts work if
that differs from the last. So no order of events matters, and a burst of them costs one update.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakValueDictionary, finalize

from napari.layers import Image
from napari.utils.notifications import show_error
from qtpy.QtCore import QObject, QStandardPaths, QTimer, Signal
from vispy.gloo import get_current_canvas

from texseg._context import Progress
from texseg._units import PixelSize
from texseg.deep import Dino
from texseg.gui._images import Subject, calibration, channel_groups
from texseg.gui._jobs import Job, describe
from texseg.gui._opening import add_layers, shown_arrays
from texseg.gui._overlay import Overlay
from texseg.painting import Canvas, Project, Update
from texseg.painting._project import Doubt
from texseg.painting._recovery import Recovery
from texseg.painting._strokes import Box, holds
from texseg.painting._views import Marked

_SETTLING_MS = 120  # How long the camera rests before a new view is labelled.
_KEEPING_MS = 1500  # How long the brush rests before unsaved strokes are copied to the disk.
_BRUSH = 5
_WATCHED = ("data", "name", "blending", "scale", "units", "translate", "rotate", "shear", "affine")


class Controller(QObject):
    """A viewer's project. It outlives the widget, so that closing that loses nothing."""

    changed = Signal()
    _by_viewer: ClassVar[WeakValueDictionary[int, Controller]] = WeakValueDictionary()

    @classmethod
    def of(cls, viewer: Any) -> Controller:
        """Return a viewer's one controller."""
        # Plugins get a proxy that wraps each layer anew, and layers are told apart by identity.
        viewer = getattr(viewer, "__wrapped__", viewer)
        return cls._by_viewer.get(id(viewer)) or cls._by_viewer.setdefault(id(viewer), cls(viewer))

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.viewer, self.project = viewer, Project()
        self.subjects: list[Subject] = []
        self.subject: Subject | None = None
        self.overlay: Overlay | None = None
        self.update: Update | None = None
        self.found: set[int] = set()  # The unaided classes keep their rows once painting starts.
        self.reading: dict[str, Any] = {}  # The command's options, for every file that is opened.
        self.view: Box = ()
        self.doubt: Doubt | None = None
        self.error = ""
        self.saved: dict[Canvas, Any] = {}  # The strokes that are in files.
        data = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation)
        self.recovery = Recovery(Path(data, "texseg", "unsaved"), self.project, self.saved)
        finalize(self, self.recovery.update)  # As the viewer goes, or Python exits.
        self.labelling, self.opening, self.loading = Job(), Job(), Job()
        self._network: Dino | None = None  # The last one that was used.
        self.is_active = self._is_syncing = self._is_dragging = self._wants_brush = False
        self._asked: Any = None  # All that the labels depend on, as of the last job.
        self._brush = 1, _BRUSH  # The class and the size, which pass from image to image.
        self._wanted: Image | None = None
        self._soon, self._settled = self._timer(0, self.sync), self._timer(_SETTLING_MS, self.sync)
        self._keeping = self._timer(_KEEPING_MS, self._keep_strokes)
        self.changed.connect(self._keeping.start)
        for job in (self.labelling, self.opening, self.loading):
            job.failed.connect(self.fail)
            job.ended.connect(self.changed)

        # The viewer holds this function, and so the controller, for as long as it lives.
        viewer.mouse_drag_callbacks.append(lambda *_: (yield from self._follow_drag(*_)))
        layers = viewer.layers
        for event in (layers.events.removed, layers.events.reordered, viewer.dims.events.point):
            event.connect(self.sync_soon)
        layers.events.removing.connect(_make_context_current)
        layers.events.inserted.connect(self._watch)
        layers.selection.events.active.connect(self._follow_selection)
        for event in (viewer.scene.camera.events, viewer.canvas.events.size):
            event.connect(self._sync_when_settled)
        for layer in layers:
            self._watch(layer=layer)
        if isinstance(layers.selection.active, Image):
            self._wanted = layers.selection.active

    @property
    def canvas(self) -> Canvas | None:
        """The one that is painted on."""
        return self.overlay.canvas if self.overlay else None

    @property
    def closed(self) -> list[Canvas]:
        """The canvases that have strokes, and no layer any more."""
        shown = [subject.canvas for subject in self.subjects]
        return [c for c in self.project.canvases if c.strokes.ids and c not in shown]

    @property
    def is_idle(self) -> bool:
        """Whether the screen shows the final answer to all that has happened."""
        waiting = self._soon.isActive() or self._settled.isActive()
        jobs = self.labelling, self.opening, self.loading
        return not (waiting or any(job.is_running for job in jobs))

    @property
    def is_deep(self) -> bool:
        """Whether a network's features are in use, or it is being loaded."""
        return self.loading.is_running or self.project._segmenter.extra_features is not None

    @property
    def classes(self) -> list[int]:
        """The ids that are marked, named, found, in the loaded model, or about to be painted."""
        loaded = self.project.loaded
        ids = {*self.project.names, *(loaded.classes if loaded else {1, 2, *self.found})}
        ids.update(*(canvas.strokes.ids for canvas in self.project.canvases))
        return sorted({*ids, self.overlay.strokes.selected_label if self.overlay else 0} - {0})

    def all_canvases(self) -> list[Canvas]:
        """Return the canvas of each image, making those of the images that were never chosen."""
        for subject in self.subjects:
            self._enrol(subject)
        return self.project.canvases

    def set_active(self, is_active: bool) -> None:
        """Follow the viewer, or leave it alone."""
        self.is_active, self._asked = is_active, None
        self.labelling.cancel()
        self.sync_soon()

    def set_deep(self, is_deep: bool) -> None:
        """Use DINOv2's features, once it has loaded, or do without."""
        self.loading.cancel()
        if is_deep:
            self.loading.start(lambda _: [self._network or Dino()], self.use_network)
            self.changed.emit()
        else:
            self.use_network(None)

    def use_network(self, network: Dino | None) -> None:
        """Label anew with a network's features, or without."""
        self._network = network or self._network
        self.project._use_extractor(network)
        self._asked = None
        self.sync_soon()

    def choose(self, choice: Subject | Canvas) -> None:
        """Paint on an image, bringing it back if it was closed."""
        if isinstance(choice, Canvas):
            self._open(lambda: choice)
        else:
            self._wanted = choice.layers[0]
            self.sync()
            self.pick_brush()

    def open(self, path: Path) -> None:
        """Show a file, with the strokes that it has had before."""
        known = (c for c in self.project.canvases if path.resolve() in c._levels[0].files[:1])
        if (canvas := next(known, None)) is None:
            self._open(partial(Canvas, path, **self.reading))
        else:
            self.choose(next((s for s in self.subjects if s.canvas is canvas), canvas))

    def calibrate(self, size: PixelSize | None) -> None:
        """Give the image a pixel size, and keep to the slice that is shown."""
        if subject := self.subject:
            first, dims = subject.layers[0], self.viewer.dims
            position = first.world_to_data(dims.point)
            for layer in subject.layers:
                for name, value in calibration(size, subject.axes).items():
                    setattr(layer, name, value)
            self.sync()  # Until our layers follow, the world has their units.
            dims.set_point(range(-first.ndim, 0), first.data_to_world(position))
            self.viewer.fit_to_view(layers=subject.layers)

    def pick_brush(self, class_id: int | None = None) -> None:
        """Make the mouse paint, with a class if one is given."""
        if self.overlay:
            strokes = self.overlay.strokes
            self.viewer.layers.selection.active = strokes
            strokes.visible, strokes.selected_label = True, class_id or strokes.selected_label
            if strokes.mode not in ("fill", "polygon"):
                strokes.mode = "paint"

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Change the project, and then show it. An error becomes a message."""
        try:
            if self.overlay:
                self.overlay.commit()
            yield
        except Exception as error:
            self.fail(error)
        self.sync()

    def fail(self, error: BaseException) -> None:
        self.error = describe(error)
        show_error(self.error)
        self.changed.emit()

    def sync_soon(self, event: Any = None) -> None:
        if not self._is_syncing:
            self._soon.start()

    def sync(self) -> None:
        """Bring the layers and the labels up to date."""
        if self._is_dragging or self._is_syncing:
            return  # The layer must not move under the brush.
        self._is_syncing = True
        try:
            if self.overlay:
                self.overlay.commit()
            if self.is_active:
                self._sync_images()
                self._sync_labels()
        except Exception as error:
            if describe(error) != self.error:
                self.fail(error)
        finally:
            self._is_syncing = False
        self.changed.emit()

    def _sync_images(self) -> None:
        known = {subject.layers[0]: subject for subject in self.subjects}
        self.subjects = []
        for group in channel_groups(
            self.viewer.layers, self.overlay.layers if self.overlay else ()
        ):
            self.subjects.append(subject := known.get(group[0]) or Subject(group))
            subject.layers = group
        wanted = [subject for subject in self.subjects if self._wanted in subject.layers]
        kept = [subject for subject in self.subjects if subject is self.subject]
        before, self._wanted = self.subject, None
        self.subject = next(iter(wanted + kept + self.subjects[-1:]), None)
        try:
            for subject in self.subjects:
                if subject is self.subject or (subject.canvas and subject.canvas.strokes.ids):
                    self._enrol(subject)
        finally:
            shown = [subject.canvas for subject in self.subjects]
            self.project.canvases = [
                c for c in self.project.canvases if c in shown or c.strokes.ids
            ]
            ndim = self.subject.layers[0].ndim if self.subject and self.subject.canvas else 0
            if self.overlay and self.overlay.strokes.ndim != ndim:
                self._remove_overlay()
        if self.subject and self.subject is not before and (before or len(self.subjects) > 1):
            self._bring_forward(self.subject)

    def _enrol(self, subject: Subject) -> None:
        if (canvas := subject.refresh()) not in self.project.canvases:
            self.project.canvases.append(canvas)

    def _bring_forward(self, chosen: Subject) -> None:
        """Hide the other images, which lie in the same place."""
        for subject in self.subjects:
            for layer in subject.layers:
                layer.visible = subject is chosen
        self.viewer.fit_to_view(layers=chosen.layers)

    def _remove_overlay(self) -> None:
        if self.overlay:
            strokes = self.overlay.strokes
            self._brush = strokes.selected_label, strokes.brush_size
            self.labelling.cancel()
            self.overlay.remove()
        self.overlay = self.update = self._asked = None

    def _sync_labels(self) -> None:
        subject, project = self.subject, self.project
        if not (subject and (canvas := subject.canvas)):
            return
        project._settle_level(canvas, subject.layers[0].data_level)
        marked = canvas._now()
        self.view = subject.view(self.viewer, marked.image)
        box = marked.window(self.view)
        if (
            self._asked
            and self._asked[0].image is marked.image
            and holds(self._asked[1], self.view)
        ):
            box = self._asked[1]
        self._place_overlay(subject, box)
        assert self.overlay
        self.overlay.show_strokes(box)
        self.overlay.show_colours(project._colours_of(self.classes))
        teachers = project._teachers(canvas)
        asked = marked, box, teachers, project.loaded, canvas.n_classes, self.doubt
        if asked != self._asked:
            if self._asked is None or self._asked[-1] != self.doubt:
                self.overlay.doubt.visible = False
            self._asked, self.error = asked, ""
            work = partial(project._updates, canvas, box, self.view, self.doubt)
            self.labelling.start(work, partial(self._show, marked))

    def _place_overlay(self, subject: Subject, box: Box) -> None:
        layers, overlay = self.viewer.layers, self.overlay
        if overlay is None:
            self.overlay = overlay = Overlay(self.viewer, subject, box, self.sync_soon)
            overlay.strokes.selected_label, overlay.strokes.brush_size = self._brush
            overlay.strokes.events.selected_label.connect(self.sync_soon)
        elif not overlay.fits(subject):
            self.update = self._asked = None
            overlay.move_to(subject, box)
        selected = list(layers.selection)
        wants_brush = self._wants_brush or overlay.strokes not in layers
        overlay.attach()
        if wants_brush:
            self.pick_brush()
        elif set(selected) != set(layers.selection):
            layers.selection = selected
        self._wants_brush = False

    def _show(self, marked: Marked, update: Update) -> None:
        if self.overlay:
            self.update, self._is_syncing = update, True
            if update.basis == "unaided":
                self.found = set(update.shares)
            try:
                self.overlay.show_colours(self.project._colours_of(self.classes))
                self.overlay.show_update(update, marked, self.doubt)
            finally:
                self._is_syncing = False
            self.changed.emit()

    def _open(self, make: Callable[[], Canvas]) -> None:
        def read(progress: Progress) -> Iterator[tuple[Canvas, list[list[Any]]]]:
            canvas = make()
            yield canvas, shown_arrays(canvas._levels, progress)

        def show(opened: tuple[Canvas, list[list[Any]]]) -> None:
            with self.editing():
                self.subjects.append(subject := add_layers(self.viewer, *opened))
                self.sync()
                # The brush's controls have yet to take their room from the canvas.
                QTimer.singleShot(0, partial(self._fit_view, subject))

        self.opening.start(read, show)
        self.changed.emit()

    def _fit_view(self, subject: Subject) -> None:
        if all(layer in self.viewer.layers for layer in subject.layers):
            self.viewer.fit_to_view(layers=subject.layers)

    def _watch(self, event: Any = None, layer: Any = None) -> None:
        layer = layer or event.value
        if isinstance(layer, Image) and not self._is_syncing:
            self._wanted, self._wants_brush = layer, True
            for name in _WATCHED:
                getattr(layer.events, name).connect(self.sync_soon)
            self.sync_soon()

    def _follow_selection(self, event: Any) -> None:
        if not self._is_syncing and any(event.value in s.layers for s in self.subjects):
            self._wanted = event.value
            self.sync_soon()

    def _follow_drag(self, viewer: Any, event: Any) -> Iterator[None]:
        self._is_dragging = True
        try:
            yield
            while event.type == "mouse_move":
                yield
        finally:
            self._is_dragging = False
            self.sync_soon()

    def _sync_when_settled(self, event: Any) -> None:
        self._settled.start()

    def _keep_strokes(self) -> None:
        try:
            self.recovery.update()
        except OSError as error:
            self.changed.disconnect(self._keeping.start)  # Once is enough to be told.
            self.fail(OSError(f"unsaved strokes will not outlast napari: {describe(error)}"))

    def _timer(self, milliseconds: int, action: Callable[[], None]) -> QTimer:
        timer = QTimer(self)
        timer.setSingleShot(True)
        timer.setInterval(milliseconds)
        timer.timeout.connect(action)
        return timer


def _make_context_current(event: Any) -> None:
    """As it removes a layer, napari runs all waiting OpenGL commands in whichever context is
    current. If that is Qt's own, the next frame crashes the process, strokes and all."""
    if (canvas := get_current_canvas()) is not None:
        canvas.set_current()
