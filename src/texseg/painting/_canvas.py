"""One image to paint on: its resolutions, its strokes and their history."""

import os
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texseg._extras import import_extra
from texseg._inputs import check_seeds, is_dask
from texseg._metadata import Spacing, check_spacing
from texseg._units import PixelSize
from texseg.io import ImageFile
from texseg.io._header import Selection
from texseg.io._names import stem
from texseg.painting import _files
from texseg.painting._strokes import Strokes, as_box, extent
from texseg.painting._views import Marked, calibrated
from texseg.tiled._source import Source

_HISTORY = 1000


class Canvas:
    """An image with its strokes.

    Parameters
    ----------
    image : array, path, ImageFile, or a list of arrays
        An array may be of NumPy, Zarr or Dask. A list is a pyramid, from its finest level.
    name : str, optional
        By default, that of the file.
    axes : str, optional
        A letter for each axis, out of "TZYXC". Z makes a volume, and each T is labelled alone.
    spacing : optional
        As in `TextureSegmenter.fit`.
    **reading
        `series`, `level` and `bands`, as in `io.read_image`.

    Attributes
    ----------
    name : str
    strokes
        Class ids, 0 where unmarked. Slicing gives an array.
    n_classes : int or None
        How many classes to find while there are no strokes to go by. None leaves it to the method.
    """

    def __init__(
        self,
        image: Any,
        *,
        name: str | None = None,
        axes: str | None = None,
        spacing: Spacing | None = None,
        **reading: Any,
    ) -> None:
        self._reading = {name: value for name, value in reading.items() if value is not None}
        if isinstance(image, str | os.PathLike):
            image = _files.open_levels(Path(image), Selection(axes, **reading))
            self._reading |= {"axes": axes} if axes else {}
        elif self._reading:
            raise TypeError(f"{min(self._reading)} is an option only for an image in a file")
        self._levels = as_levels(image, axes, check_spacing(spacing))
        self.name = name or stem(self._levels[0].path)
        self.strokes = Strokes(self._levels[0].shape)
        self.n_classes: int | None = None
        self._past: deque[Strokes] = deque(maxlen=_HISTORY)
        self._future: list[Strokes] = []

    @property
    def level(self) -> int:
        """The level of a pyramid that is painted and labelled. Strokes fix it."""
        return self._level_of(self.strokes)

    @level.setter
    def level(self, level: int) -> None:
        if level != self.level:
            if self.strokes.ids:
                raise ValueError(f"{self.name} has strokes at level {self.level}; clear them first")
            self.strokes = Strokes(self._levels[level].shape)

    def paint(self, where: Any, ids: ArrayLike) -> None:
        """Mark a place, such as ``numpy.s_[10:14, 20:90]``, with an id or an array; 0 erases."""
        box, picked = as_box(where, self.strokes.shape)
        given: Any = np.shape(ids)
        values = np.empty(extent(box), np.uint16)
        values[picked] = check_seeds(ids, given, "ids").reshape(given)
        self._change(self.strokes.painted(box, values))

    def clear(self, class_id: int | None = None) -> None:
        """Erase the strokes of one class, or all. This too can be undone."""
        if class_id is not None:
            self._change(self.strokes.without(class_id))
        elif self.strokes.ids:
            self._change(Strokes(self.strokes.shape))

    def undo(self) -> None:
        """Take back the last change of the strokes, if there is one."""
        if self._past:
            self._future.append(self.strokes)
            self.strokes = self._past.pop()

    def redo(self) -> None:
        """Make the last change that was taken back again."""
        if self._future:
            self._past.append(self.strokes)
            self.strokes = self._future.pop()

    def __repr__(self) -> str:
        return f"<Canvas {self.name}: {' x '.join(map(str, self.strokes.shape))}>"

    def _change(self, strokes: Strokes) -> None:
        if strokes is not self.strokes:
            self._past.append(self.strokes)
            self._future.clear()
            self.strokes = strokes

    def _add(self, strokes: Strokes) -> None:
        """Lay strokes over those that there are, at the level whose shape they have."""
        self.level = self._level_of(strokes)
        self._change(self.strokes.under(strokes))

    def _file_options(self) -> dict[str, Any]:
        """Return what makes `tiled.segment` read other files as this image is read."""
        return self._reading | ({"level": self.level} if self.level else {})

    def _level_of(self, strokes: Strokes) -> int:
        return [level.shape for level in self._levels].index(strokes.shape)

    def _now(self) -> Marked:
        strokes = self.strokes  # Read once, since another thread may be painting.
        return Marked(self._levels[self._level_of(strokes)], strokes)


def as_levels(image: Any, axes: str | None, size: PixelSize | None) -> list[ImageFile]:
    """Describe each level of a pyramid as a file is described. Arrays stay where they are."""
    levels = list(image) if isinstance(image, list | tuple) else [image]
    if not levels:
        raise ValueError("image is an empty list; it must hold at least one level")
    if isinstance(levels[0], ImageFile):
        return calibrated(levels, size) if size else levels
    if axes is None and size and size.depth:
        axes = "ZYXC"[: np.ndim(levels[0])]
    return calibrated([_as_file(level, axes) for level in levels], size)


def stacked(bands: Sequence[Any]) -> Any:
    """Join arrays along a new last axis, reading none that is not in memory."""
    if all(type(band) is np.ndarray for band in bands):
        return np.stack(bands, axis=-1)
    return import_extra("dask.array").stack([lazily(band) for band in bands], axis=-1)


def lazily(array: Any) -> Any:
    """Return an array that can be sliced and transposed without being read."""
    if type(array) is np.ndarray or is_dask(array):
        return array
    chunks = getattr(array, "chunks", None) or "auto"
    # With a name, Dask would hash all of the array.
    return import_extra("dask.array").from_array(array, chunks, name=False, asarray=True)


def _as_file(array: Any, axes: str | None) -> ImageFile:
    source = Source.of(array, selection=Selection(axes))
    pixels, order = source.pixels, "".join(axis for axis in "TZYXC" if axis in source.axes)
    if order != source.axes:
        pixels = lazily(pixels).transpose([source.axes.index(axis) for axis in order])
    unnamed = Path("image")
    return ImageFile(path=unnamed, pixels=pixels, mask=None, axes=order, pixel_size=None, notes=())
