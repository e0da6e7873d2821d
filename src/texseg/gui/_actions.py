"""What the buttons for files do: each asks for a path, and calls the project on a worker."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QObject, Qt, Signal
from qtpy.QtWidgets import QFileDialog, QMessageBox, QWidget

from texseg._context import Progress
from texseg._model import load_model
from texseg.gui._controller import Controller
from texseg.gui._jobs import Job
from texseg.painting import Canvas, Outcome, label_folder
from texseg.painting._folder import TABLE, plan

_LABELS = "Label images (*.tif *.tiff *.png *.npy)"
_MODELS = "texseg models (*.model)"
_SHAPES = ";;Shapes (*.geojson *.gpkg *.shp)"
_ANY = ";;All files (*)"


class Actions(QObject):
    """Strokes have a job of their own, so no other work can delay or cancel their saving."""

    told = Signal(str)
    flagged = Signal(object)  # An Outcome, or None as a run starts.

    def __init__(self, parent: QWidget, controller: Controller) -> None:
        super().__init__(parent)
        self._window, self._controller, self._project = parent, controller, controller.project
        self._last_folder: Path | None = None
        self.model_name = "loaded"
        self.task, self.storing = Job(), Job()
        for job in (self.task, self.storing):
            job.failed.connect(controller.fail)
            job.ended.connect(controller.changed)

    def open_image(self) -> None:
        if path := self._ask_file("Open an image", "All files (*)"):
            self._controller.open(path.parent if path.name in ("zarr.json", ".zarray") else path)

    def save_strokes(self) -> None:
        """Save those of every image: one to a file, several to a folder."""
        marked = [canvas for canvas in self._project.canvases if canvas.strokes.ids]
        paths: list[Path] = []
        if len(marked) == 1:
            name = f"{_file_name(marked[0])}_strokes.tif"
            paths = [*filter(None, [self._ask_target("Save the strokes", name, _LABELS)])]
        elif folder := self._ask_folder(f"A folder for the strokes of {len(marked)} images"):
            paths = [folder / f"{name}_strokes.tif" for name in _distinct_names(marked)]
            paths = paths if self._may_replace(paths) else []

        def save(progress: Progress) -> Iterator[tuple[Canvas, Any]]:
            for canvas, path in zip(marked, paths, strict=True):
                strokes = canvas.strokes
                self._project.save_strokes(canvas, path, overwrite=True)
                yield canvas, strokes

        def note(saved: tuple[Canvas, Any]) -> None:
            self._controller.saved.update([saved])
            if saved[0] is marked[-1]:
                self.told.emit(f"Saved {paths[0].name}{_more(paths)}.")

        if paths:
            self._start(self.storing, save, note)

    def load_strokes(self) -> None:
        """Give one file to the image in hand, or several to the images that they are named for."""
        names, _ = QFileDialog.getOpenFileNames(
            self._window, "Load strokes", str(self._folder()), _LABELS + _SHAPES + _ANY
        )
        paths, pairs = [*map(Path, names)], []
        with self._controller.editing():
            pairs = [(self._owner(path, len(paths) == 1), path) for path in paths]

        def read(progress: Progress) -> Iterator[tuple[Canvas, Any]]:
            file = None
            for canvas, path in pairs:
                file = self._project._read_strokes(canvas, path, file)
                yield canvas, file

        def take(loaded: tuple[Canvas, Any]) -> None:
            with self._controller.editing():
                was_blank = not loaded[0].strokes.ids
                self._project._take_strokes(*loaded)
                if was_blank:
                    self._controller.saved[loaded[0]] = loaded[0].strokes

        if pairs:
            self._start(self.storing, read, take)

    def load_model(self) -> None:
        if path := self._ask_file("Load a model", _MODELS + _ANY):
            with self._controller.editing():
                self._project.use_model(load_model(path))
                self.model_name = path.name

    def save_model(self) -> None:
        canvas, view = self._in_hand()

        def save(path: Path, progress: Progress) -> Iterator[str]:
            self._project._protect(path)
            self._project.model(canvas, view, progress=progress).save(path)
            yield f"Saved {path.name}."

        if path := self._ask_target("Save the model", f"{_file_name(canvas)}.model", _MODELS):
            self._start(self.task, partial(save, path), self.told.emit)

    def export_labels(self) -> None:
        canvas, view = self._in_hand()

        def export(path: Path, progress: Progress) -> Iterator[str]:
            self._project.export_labels(canvas, path, view, overwrite=True, progress=progress)
            yield f"Saved {path.name}."

        name = f"{_file_name(canvas)}_labels.tif"
        if path := self._ask_target("Export the labels", name, _LABELS):
            self._start(self.task, partial(export, path), self.told.emit)

    def run_folder(self) -> None:
        canvas, view = self._in_hand()
        folder = self._ask_folder("The folder of images to label")
        out = folder and self._ask_folder("A folder for the labels")
        if not (folder and out):
            return

        def run(progress: Progress) -> Iterator[Outcome | str]:
            model = self._project.model(canvas, view, progress=lambda _: progress(0))
            options = canvas._file_options()
            failed = flagged = 0
            for outcome in label_folder(
                model, folder, out, overwrite=True, progress=progress, **options
            ):
                failed, flagged = failed + bool(outcome.error), flagged + bool(outcome.warning)
                yield outcome
            yield (
                f"Labelled {len(outputs) - failed} of {len(outputs)} images into {out.name}; "
                f"{flagged or 'none'} flagged as unfamiliar."
            )

        def take(value: Outcome | str) -> None:
            if isinstance(value, str):
                self.told.emit(value)
            elif value.warning or value.error:
                self.flagged.emit(value)

        with self._controller.editing():
            outputs = plan(folder, out)
            if self._may_replace([*outputs.values(), out / TABLE]):
                self.flagged.emit(None)
                self._start(self.task, run, take)

    def _start(
        self, job: Job, work: Callable[[Progress], Iterable[Any]], take: Callable[[Any], Any]
    ) -> None:
        self._controller.error = ""
        job.start(work, take)
        self._controller.changed.emit()

    def _in_hand(self) -> tuple[Canvas, Any]:
        assert self._controller.canvas, "the buttons are disabled without an image"
        return self._controller.canvas, self._controller.view

    def _owner(self, path: Path, is_alone: bool) -> Canvas:
        canvases = self._controller.all_canvases()
        stem = path.stem.removesuffix("_strokes")
        named = [canvas for canvas in canvases if _file_name(canvas) == stem]
        in_hand = self._in_hand()[0]
        if in_hand in named or (is_alone and not named):
            return in_hand
        if not named:
            raise ValueError(f"{path.name} is for the image {stem}, which is not open")
        return named[0]

    def _folder(self) -> Path:
        canvas = self._controller.canvas
        files = canvas._levels[0].files if canvas else ()
        return self._last_folder or (files[0].parent if files else Path())

    def _ask_file(self, title: str, kinds: str) -> Path | None:
        name, _ = QFileDialog.getOpenFileName(self._window, title, str(self._folder()), kinds)
        return Path(name) if name else None

    def _ask_target(self, title: str, default: str, kinds: str) -> Path | None:
        start = self._folder() / default
        name, _ = QFileDialog.getSaveFileName(self._window, title, str(start), kinds)
        if not name:
            return None
        path, self._last_folder = Path(name), Path(name).parent
        if path.suffix:
            return path
        path = path.with_suffix(start.suffix)  # The dialog did not ask about this name.
        return path if self._may_replace([path]) else None

    def _ask_folder(self, title: str) -> Path | None:
        name = QFileDialog.getExistingDirectory(self._window, title, str(self._folder()))
        return Path(name) if name else None

    def _may_replace(self, paths: Sequence[Path]) -> bool:
        if not (taken := [path for path in paths if path.exists()]):
            return True
        buttons = QMessageBox.StandardButton
        box = QMessageBox(QMessageBox.Icon.Question, "texseg", "", parent=self._window)
        box.setStandardButtons(buttons.Yes | buttons.No)
        box.setDefaultButton(buttons.No)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setText(f"Replace {taken[0].name}{_more(taken)} in {taken[0].parent}?")
        return bool(box.exec() == buttons.Yes)


def _more(paths: Sequence[Path]) -> str:
    return f" and {len(paths) - 1} more" * (len(paths) > 1)


def _file_name(canvas: Canvas) -> str:
    """Return a layer's name without what a file's name cannot hold."""
    return re.sub(r'[\0-\x1f<>:"/\\|?*]', "_", canvas.name)


def _distinct_names(canvases: Sequence[Canvas]) -> list[str]:
    names: dict[str, str] = {}
    for name in map(_file_name, canvases):
        while name.casefold() in names:
            name += "+"
        names[name.casefold()] = name
    return list(names.values())
