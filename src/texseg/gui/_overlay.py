"""The layers that lie over the image: labels, a map of doubt, and the strokes.

They are only a view. Each covers one box of one canvas, and the strokes themselves live in the
canvas, so nothing that happens to a layer can lose them.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer
from napari.utils.colormaps import Colormap, DirectLabelColormap
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from texseg.gui._images import Subject
from texseg.painting import Update
from texseg.painting._strokes import Box, Strokes, extent, holds, within
from texseg.painting._views import Marked
from texseg.pictures import RGB

# Bright green is far from stains and from the classes' colours. The image shows through it.
_DOUBT_COLOURS = Colormap([[0.3, 1, 0, 0], [0.3, 1, 0, 0.65]], name="texseg doubt")
_DOUBT_RANGES = {"unsure": (0.1, 0.5), "novel": (0.85, 1.15)}


class Overlay:
    """Our layers over one subject. `on_edit` is told of the user's edits, undos and redos."""

    def __init__(
        self, viewer: Any, subject: Subject, box: Box, on_edit: Callable[..., None]
    ) -> None:
        self._viewer, self._on_edit = viewer, on_edit
        self._colours: Mapping[int, RGB] = {}
        blank = np.zeros((1,) * len(subject.axes), np.uint16)
        self.labels = Labels(blank.copy(), name="texseg labels", opacity=0.35)
        self.doubt = Image(
            blank.astype(np.float32),
            name="texseg doubt",
            rgb=False,
            colormap=_DOUBT_COLOURS,
            contrast_limits=(0, 2),
            visible=False,
        )
        self.strokes = Labels(blank.copy(), name="texseg strokes", opacity=1)
        self.layers = [self.labels, self.doubt, self.strokes]
        self.move_to(subject, box)
        # napari's own history goes by the layer's indices, which move with the view.
        self.strokes.undo = lambda: self._step(self.canvas.undo)
        self.strokes.redo = lambda: self._step(self.canvas.redo)
        self.strokes.events.paint.connect(on_edit)
        self.strokes.events.set_data.connect(on_edit)

    def move_to(self, subject: Subject, box: Box) -> None:
        """Lie over another subject of as many dimensions, as yet without labels."""
        assert subject.canvas
        self.subject, self.canvas, self.axes = subject, subject.canvas, subject.axes
        self._image_matrix = _matrix(subject.layers[0])
        self._places: dict[Layer, tuple[Box, Marked]] = {}
        self._shown: Strokes | None = None
        corner = tuple(slice(span.start, span.start + 1) for span in box)
        for layer in self.layers:
            layer.units = subject.layers[0].units
            self._put(layer, np.zeros(extent(corner), layer.data.dtype), corner, self.canvas._now())
        self.show_strokes(box)

    @property
    def box(self) -> Box:
        """Where strokes can be painted."""
        return self._places[self.strokes][0]

    def fits(self, subject: Subject) -> bool:
        """Tell whether these layers still line up with a subject."""
        return (
            (subject, subject.canvas, subject.axes) == (self.subject, self.canvas, self.axes)
            and subject.layers[0].units == self.strokes.units
            and np.array_equal(_matrix(subject.layers[0]), self._image_matrix)
        )

    def attach(self) -> None:
        """See that the viewer has our layers, above the image."""
        layers = self._viewer.layers
        for layer in self.layers:
            if layer not in layers:
                self._viewer.add_layer(layer)
        top = max(map(layers.index, self.subject.layers))
        if min(map(layers.index, self.layers)) < top:
            layers.move_multiple([layers.index(layer) for layer in self.layers], len(layers))

    def remove(self) -> None:
        self.strokes.events.paint.disconnect(self._on_edit)
        self.strokes.events.set_data.disconnect(self._on_edit)
        for layer in self.layers:
            if layer in self._viewer.layers:
                self._viewer.layers.remove(layer)

    def commit(self) -> None:
        """Pass on to the canvas whatever was painted since its strokes were last shown."""
        shown, values = self._shown, self._gathered(self.strokes)
        if shown is None:
            return
        if values.shape != extent(self.box):
            self._shown = None  # Someone has given the layer other data.
        elif shown.painted(self.box, values) is not shown:
            self.canvas.paint(self.box, values)
            self._shown = self.canvas.strokes

    def show_strokes(self, box: Box) -> None:
        """Show the canvas's strokes in a box, where they can then be painted."""
        marked = self.canvas._now()
        if marked.strokes is not self._shown or box != self.box:
            self._put(self.strokes, marked.strokes[box], box, marked)
            self._shown = marked.strokes
            self.strokes.bounding_box.visible = box[-2:] != marked.whole[-2:]

    def show_update(self, update: Update, marked: Marked, doubt: str | None) -> None:
        self._put(self.labels, update.labels, update.box, marked, not update.is_final)
        self.labels.editable = False
        if doubt and update.doubt is not None:
            self._put(self.doubt, update.doubt, update.box, marked, not update.is_final)
            self.doubt.contrast_limits = _DOUBT_RANGES[doubt]
            self.doubt.visible = True

    def show_colours(self, colours: Mapping[int, RGB]) -> None:
        if colours != self._colours:
            self._colours = colours
            table: dict[Any, Any] = {i: np.divide((*c, 255), 255) for i, c in colours.items()}
            for layer in (self.labels, self.strokes):
                layer.colormap = DirectLabelColormap(
                    color_dict={None: "white", 0: "transparent", **table}
                )

    def _step(self, step: Callable[[], None]) -> None:
        self.commit()
        step()
        self._on_edit()

    def _put(
        self, layer: Layer, values: NDArray[Any], box: Box, marked: Marked, is_patch: bool = False
    ) -> None:
        """Show values in a box. A patch keeps what the layer shows around it."""
        old_box, old = self._places.get(layer, (box, None))
        is_reusable = (
            old
            and old.image.shape == marked.image.shape
            and (holds(old_box, box) if is_patch else old_box == box)
            and self._gathered(layer).shape == extent(old_box)
        )
        if is_reusable:
            self._gathered(layer)[within(old_box, box)] = values
            layer.refresh(extent=False)
            return
        self._places[layer] = box, marked
        factors = np.array(self.subject.factors(marked.image))
        starts = [span.start for span in box]
        if "C" in self.axes:
            starts.insert(self.axes.index("C"), 0)
        to_finest = np.diag([*factors, 1.0])
        to_finest[:-1, -1] = np.multiply(starts, factors) + (factors - 1) / 2
        layer.data = self._spread(np.array(values))
        layer.scale = scale = self.subject.layers[0].scale * factors
        layer.affine = self._image_matrix @ to_finest @ np.diag([*1 / scale, 1])

    def _spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Repeat values along a slider of channels. They are shared, so a stroke is on all."""
        if (at := self.axes.find("C")) < 0:
            return values
        count = self.subject.layers[0].level_shapes[0][at]
        shape = (*values.shape[:at], count, *values.shape[at:])
        return as_strided(values, shape, (*values.strides[:at], 0, *values.strides[at:]))

    def _gathered(self, layer: Layer) -> NDArray[Any]:
        at = self.axes.find("C")
        return np.asarray(layer.data if at < 0 else layer.data[(slice(None),) * at + (0,)])


def _matrix(layer: Layer) -> NDArray[np.float64]:
    """Return the homogeneous matrix from a layer's indices to the world."""
    origin, *ends = np.array(
        [layer.data_to_world(p) for p in np.eye(layer.ndim + 1, layer.ndim, -1)]
    )
    matrix = np.eye(layer.ndim + 1)
    matrix[:-1] = np.column_stack([*(ends - origin), origin])
    return matrix
