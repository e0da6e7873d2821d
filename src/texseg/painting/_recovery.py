"""Copies of unsaved strokes, which outlast a viewer that quits or crashes."""

import hashlib
import json
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from texseg._atomic import atomic_path
from texseg.painting._canvas import Canvas
from texseg.painting._files import StrokesFile
from texseg.painting._project import Project
from texseg.painting._strokes import Block, Strokes


class Recovery:
    """Keeps a file in `folder` for each canvas whose strokes are not among those `saved`.

    A file holds only the painted blocks, so that of a slide is written in a moment too.
    """

    def __init__(self, folder: Path, project: Project, saved: Mapping[Canvas, Strokes]) -> None:
        self.folder, self._project, self._saved = folder, project, saved
        self._own: dict[Canvas, tuple[Path, tuple[Strokes, str]]] = {}

    def update(self) -> None:
        """Bring the files up to date with the strokes."""
        project = self._project
        unsaved = [c for c in project.canvases if c.strokes.ids and not self.is_saved(c)]
        legend = json.dumps([list(project.names.items()), list(project.colours.items())])
        for canvas in unsaved:
            new = self.folder / f"{_key(canvas)}-{time.time_ns()}-{id(canvas)}.npz"
            path, written = self._own.get(canvas, (new, None))
            if written != (state := (canvas.strokes, legend)) or not path.exists():
                self.folder.mkdir(0o700, parents=True, exist_ok=True)
                _write(path, *state)
                self._own[canvas] = path, state
        for canvas in self._own.keys() - unsaved:
            self._own.pop(canvas)[0].unlink(missing_ok=True)

    def is_saved(self, canvas: Canvas) -> bool:
        return self._saved.get(canvas) is canvas.strokes

    def find(self, canvas: Canvas) -> Path | None:
        """Return the newest file that another viewer has left for this image."""
        own = {path for path, _ in self._own.values()}
        return max(set(self.folder.glob(f"{_key(canvas)}-*.npz")) - own, default=None)

    def restore(self, canvas: Canvas) -> None:
        """Lay the strokes of that file over the canvas's own."""
        if path := self.find(canvas):
            self._project._take_strokes(canvas, _read(path))
            self.update()
            path.unlink()


def _key(canvas: Canvas) -> str:
    """Name an image by its file or else its layer, and by its shape."""
    image = canvas._levels[0]
    source = image.files[0] if image.files else canvas.name
    return hashlib.sha256(ascii((str(source), image.shape)).encode()).hexdigest()[:16]


def _write(path: Path, strokes: Strokes, legend: str) -> None:
    blocks = [block.marks for block in strokes.blocks.values()]
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        corners = list(strokes.blocks)
        np.savez_compressed(file, *blocks, corners=corners, shape=strokes.shape, legend=legend)


def _read(path: Path) -> StrokesFile:
    with np.load(path) as stored:
        blocks = {
            tuple(corner): Block.of(stored[f"arr_{n}"])
            for n, corner in enumerate(stored["corners"].tolist())
        }
        names, colours = json.loads(stored["legend"].item())
        strokes = Strokes(tuple(stored["shape"].tolist()), blocks)
    return StrokesFile(strokes, dict(names), {i: tuple(colour) for i, colour in colours})
