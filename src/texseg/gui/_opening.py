"""Showing a canvas's image as layers, of which a large one stays in its file."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from napari.layers import Image
from numpy.typing import NDArray

from texseg._context import Progress
from texseg.gui._images import Subject, calibration
from texseg.io import ImageFile
from texseg.painting._canvas import Canvas
from texseg.painting._strokes import Strokes
from texseg.painting._views import Marked

_OVERVIEW_SIDE = 4096
_STRIP = 1024  # The rows that are read at once, of a window of at most 16 times as many columns.
_CHANNEL_COLOURS = ("magenta", "green", "blue", "cyan", "yellow", "red")  # More get a slider.


class Reduced:
    """Every `step`-th pixel of an image, read when napari slices it.

    `order` lists the image's axes as they are shown, and `band` picks one band.
    """

    def __init__(self, image: ImageFile, step: int, order: str, band: int | None = None) -> None:
        self._marked, self._order, self._band = Marked(image, Strokes(image.shape)), order, band
        self._steps = {axis: step if axis in "YX" else 1 for axis in image.axes}
        lengths = dict(zip(image.axes, image.pixels.shape, strict=True))
        self.shape = tuple(-(-lengths[axis] // self._steps[axis]) for axis in order)
        self.dtype, self.ndim, self.size = image.pixels.dtype, len(order), math.prod(self.shape)

    def __getitem__(self, key: Any) -> NDArray[Any]:
        return self.read(key, lambda share: None)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[()], dtype)

    def read(self, key: Any, progress: Progress) -> NDArray[Any]:
        """Read what integers and slices pick, a strip at a time."""
        parts = (*(key if isinstance(key, tuple) else (key,)), *[slice(None)] * self.ndim)
        picks = {
            a: np.arange(n)[p] for a, n, p in zip(self._order, self.shape, parts, strict=False)
        }
        bands = np.atleast_1d(picks.get("C", self._band or 0))
        *stack, rows, columns = (np.atleast_1d(picks[axis]) for axis in self._marked.axes)
        values = np.empty([*map(len, (*stack, rows, columns, bands))], self.dtype)
        step = self._steps["Y"]
        tall, wide = max(_STRIP // step, 1), max(16 * _STRIP // step, 1)
        corners = range(0, len(rows), tall), range(0, len(columns), wide)
        pieces = list(product(np.ndindex(values.shape[:-3]), *corners))
        for done, (at, top, left) in enumerate(pieces):
            progress(done / len(pieces))
            ys, xs = rows[top : top + tall] * step, columns[left : left + wide] * step
            spans = [positions[[n]] for positions, n in zip(stack, at, strict=True)] + [ys, xs]
            part = self._marked.read(tuple(slice(s.min(), s.max() + 1) for s in spans)).pixels
            plane = np.ma.filled(part, 0).reshape(part.shape[-3:])
            picked = plane[ys - ys.min()][:, xs - xs.min()][..., bands]
            values[(*at, slice(top, top + tall), slice(left, left + wide))] = picked
        own = self._marked.axes + "C"
        values = values.transpose([own.index(a) for a in dict.fromkeys(self._order + "C")])
        kept = [slice(None) if np.ndim(picks[axis]) else 0 for axis in self._order]
        return values[(*kept, *[0] * ("C" not in self._order))]


def shown_arrays(levels: Sequence[ImageFile], progress: Progress) -> list[list[Any]]:
    """Return a pyramid for each layer. If a file has no coarse level, one pass makes one."""
    coarsest, order = levels[-1], _order(levels[0])
    if len(levels) == 1 and isinstance(coarsest.pixels, np.ndarray):
        arrays = [coarsest.pixels]
    else:
        halvings = max(math.ceil(math.log2(max(coarsest.shape[-2:]) / _OVERVIEW_SIDE)), 0)
        arrays = [*levels, *((coarsest, 2**n) for n in range(1, halvings + 1))]  # type: ignore[list-item]
        if halvings and len(coarsest.shape) == 2:
            arrays[-1] = Reduced(coarsest, 2**halvings, coarsest.axes).read((), progress)

    def shown(array: Any, band: int | None) -> Any:
        if not isinstance(array, np.ndarray):
            image, step = array if isinstance(array, tuple) else (array, 1)
            return Reduced(image, step, order, band)
        if band is not None:
            return array[..., band]
        return array.transpose([coarsest.axes.index(axis) for axis in order])

    is_split = "C" in coarsest.axes and "C" not in order
    bands = range(coarsest.bands) if is_split else [None]
    return [[shown(array, band) for array in arrays] for band in bands]


def add_layers(viewer: Any, canvas: Canvas, pyramids: list[list[Any]]) -> Subject:
    """Add the layers of `shown_arrays`, with the image's pixel size as their scale."""
    image = canvas._levels[0]
    order, size = _order(image), image.pixel_size
    is_rgb = order.endswith("C")
    axes = order.removesuffix("C")
    colours = {1: ("gray",), 3: ("red", "green", "blue")}.get(len(pyramids), _CHANNEL_COLOURS)
    layers = [
        Image(
            pyramid if len(pyramid) > 1 else pyramid[0],
            name=canvas.name + f" [{band + 1}]" * (len(pyramids) > 1),
            rgb=is_rgb,
            multiscale=len(pyramid) > 1,
            axis_labels=list(axes.lower()),
            colormap=colours[band],
            blending="additive" if band else "translucent_no_depth",
            **calibration(size, axes),
        )
        for band, pyramid in enumerate(pyramids)
    ]
    for layer in layers:
        viewer.add_layer(layer)
    subject = Subject(layers, axes)
    subject.adopt(canvas)
    return subject


def _order(image: ImageFile) -> str:
    """Return the axes of a layer's data: bands are last for RGB, a slider, or separate layers."""
    if "C" not in image.axes or (image.bands == 3 and image.pixels.dtype == np.uint8):
        return image.axes
    plain = image.axes.removesuffix("C")
    return plain if image.bands <= len(_CHANNEL_COLOURS) else "C" + plain
