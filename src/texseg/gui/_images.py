"""The viewer's image layers as canvases: their channels, their axes and their pixel size."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image

from texseg._units import METRES, PixelSize, size_of
from texseg.io import ImageFile
from texseg.io._interpret import displayed_plane
from texseg.io._open import read_header
from texseg.painting._canvas import Canvas, as_levels, lazily, stacked
from texseg.painting._files import guess_axes
from texseg.painting._strokes import Box
from texseg.painting._views import calibrated

_AXES = (
    *("YX", "ZYX", "TYX", "CYX", "YXC"),
    *("TZYX", "ZCYX", "CZYX", "TCYX", "CTYX", "ZYXC", "TZCYX", "TCZYX", "CTZYX"),
)


def channel_groups(layers: Any, ours: Any) -> list[list[Image]]:
    """Group the image layers. napari adds an image's further channels as additive layers."""
    groups: list[list[Image]] = []
    for layer in (each for each in layers if isinstance(each, Image) and each not in ours):
        if groups and layer.blending == "additive" and _lines_up(groups[-1][0], layer):
            groups[-1].append(layer)
        else:
            groups.append([layer])
    return groups


def calibration(size: PixelSize | None, axes: str) -> dict[str, list[Any]]:
    """Return the `scale` and the `units` of a layer with some pixel size."""
    steps = {"Z": size.depth or size.width, "Y": size.height, "X": size.width} if size else {}
    unit = size.unit if size and size.unit in METRES else "pixel"
    return {
        "scale": [steps.get(axis, 1) for axis in axes],
        "units": [unit if axis in steps else "pixel" for axis in axes],
    }


def _lines_up(first: Image, other: Image) -> bool:
    return (
        not (first.rgb or other.rgb)
        and np.array_equal(first.level_shapes, other.level_shapes)
        and np.array_equal(first.extent.world, other.extent.world)
    )


@dataclass(eq=False)
class Subject:
    """The layers that show one image, and its canvas.

    `axes` names the layers' dimensions, among which neither RGB nor separate layers count.
    """

    layers: list[Image]
    axes: str = ""
    canvas: Canvas | None = None
    _earlier: list[Canvas] = field(default_factory=list)  # From when it had another shape.
    _data: list[Any] = field(default_factory=list)
    _settings: tuple[Any, ...] = ()

    @property
    def name(self) -> str:
        others = len(self.layers) - 1
        return self.layers[0].name + f" and {others} more channel{'s' * (others > 1)}" * bool(
            others
        )

    @property
    def choices(self) -> list[str]:
        """The ways to read the layers' dimensions."""
        has_bands = self.layers[0].rgb or len(self.layers) > 1
        fitting = (axes for axes in _AXES if len(axes) == self.layers[0].ndim)
        return [axes for axes in fitting if not (has_bands and "C" in axes)]

    def adopt(self, canvas: Canvas) -> None:
        """Note that the layers, as they are now, show a canvas."""
        self.canvas, self._data, self._settings = canvas, self._data_now(), self._settings_now()

    def refresh(self) -> Canvas:
        """Return the canvas, having brought it up to date with the layers. Strokes stay."""
        if self.axes not in self.choices:
            self.axes = self._guess_axes()
        canvas, data, settings = self.canvas, self._data_now(), self._settings_now()
        is_same = [*map(id, data)] == [*map(id, self._data)] and settings[0] == self._settings[0]
        if canvas and is_same:
            if settings != self._settings:
                canvas._levels = calibrated(canvas._levels, self._pixel_size())
        else:
            levels = self._levels()
            shapes = [level.shape for level in levels]
            fitting = (c for c in (canvas, *self._earlier) if c and _shapes(c) == shapes)
            found = next(fitting, None) or Canvas(levels, name=self.layers[0].name)
            if canvas and found is not canvas:
                self._earlier.append(canvas)
            canvas, found._levels = found, levels
        self.adopt(canvas)
        return canvas

    def factors(self, image: ImageFile) -> list[float]:
        """Return how many of the layers' pixels lie in one of a level's, along each dimension."""
        lengths = dict(zip(image.axes.removesuffix("C"), image.shape, strict=True))
        finest = zip(self.axes, self.layers[0].level_shapes[0], strict=True)
        return [length / lengths.get(axis, length) for axis, length in finest]

    def view(self, viewer: Any, image: ImageFile) -> Box:
        """Return the box of a level that is on the screen. It is never empty."""
        dims, camera = viewer.dims, viewer.scene.camera
        spans = [(point,) for point in dims.point]
        for n, dimension in enumerate(dims.displayed[::-1], 1):
            reach = viewer.canvas.size[-min(n, 2)] / camera.zoom / 2
            spans[dimension] = (camera.center[-n] - reach, camera.center[-n] + reach)  # type: ignore[call-overload]
        corners = np.array([self.layers[0].world_to_data(corner) for corner in product(*spans)])
        corners = np.floor((corners + 0.5) / self.factors(image))
        if "C" in self.axes:
            corners = np.delete(corners, self.axes.index("C"), axis=1)
        corners = corners.clip(0, np.subtract(image.shape, 1)).astype(int)
        return tuple(slice(int(along.min()), int(along.max()) + 1) for along in corners.T)

    def _data_now(self) -> list[Any]:
        return [layer.data for layer in self.layers]

    def _settings_now(self) -> tuple[Any, ...]:
        return self.axes, self.layers[0].scale.tolist(), self.layers[0].units

    def _guess_axes(self) -> str:
        layer, choices = self.layers[0], self.choices
        if not choices:
            raise ValueError(f"{layer.name} has more axes than time, depth, channels, y and x")
        shape = layer.level_shapes[0].tolist()
        guesses = (
            "".join(label[:1] for label in layer.axis_labels).upper(),
            "ZYXC"[-len(shape) :] if shape[-1] <= 4 < shape[0] else "",
            guess_axes(shape, "YX".rjust(len(shape), "?")),
        )
        return next((axes for axes in guesses if axes in choices), choices[0])

    def _pixel_size(self) -> PixelSize | None:
        layer = self.layers[0]
        steps = {
            axis: (abs(step), str(unit))
            for axis, step, unit in zip(self.axes, layer.scale.tolist(), layer.units, strict=True)
        }
        y, x, z = steps["Y"], steps["X"], steps.get("Z", (0, ""))
        if size := size_of(y, x, z):
            return size
        is_plain = y[0] == x[0] == (z[0] or 1) == 1
        return None if is_plain else PixelSize(y[0], x[0], "", z[0] or None)

    def _levels(self) -> list[ImageFile]:
        layer, axes = self.layers[0], self.axes
        pyramids = [list(each.data) if each.multiscale else [each.data] for each in self.layers]
        arrays = pyramids[0]
        if len(pyramids) > 1:
            arrays = [stacked(bands) for bands in zip(*pyramids, strict=True)]
        alpha = None
        if layer.rgb and arrays[0].shape[-1] == 4:  # As when texseg reads a file: alpha is a mask.
            alpha = arrays[0][..., 3] if type(arrays[0]) is np.ndarray else None
            arrays = [lazily(array)[..., :3] for array in arrays]
        has_bands = layer.rgb or len(pyramids) > 1
        finest, *coarser = as_levels(arrays, axes + "C" * has_bands, None)
        if alpha is not None and not alpha.all():
            finest = replace(finest, mask=alpha > 0)
        finest = self._with_file(replace(finest, pixel_size=self._pixel_size()))
        return calibrated([finest, *coarser], finest.pixel_size)

    def _with_file(self, image: ImageFile) -> ImageFile:
        """Add what the image's file says, since napari's own reader drops it."""
        if self.canvas and self.canvas._levels[0].files:
            known = self.canvas._levels[0]
            if known.shape != image.shape:
                return replace(image, path=known.path, files=known.files)
            size = image.pixel_size or known.pixel_size
            return replace(known, pixels=image.pixels, axes=image.axes, pixel_size=size)
        if not (source := self.layers[0].source.path):
            return image
        image = replace(image, path=Path(source), files=(Path(source).resolve(),))
        with suppress(ValueError, OSError):  # Other plugins read formats that texseg does not.
            header = read_header(Path(source))
            if header.orientation == 1 and displayed_plane(header) == image.shape[-2:]:
                size = image.pixel_size or header.pixel_size
                return replace(image, pixel_size=size, placement=header.placement)
        return image


def _shapes(canvas: Canvas) -> list[tuple[int, ...]]:
    return [level.shape for level in canvas._levels]
