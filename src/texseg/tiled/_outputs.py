"""Where the pieces go: each map into a file or an array, and an overlay into a file."""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from texseg import pictures
from texseg._identity import overwritten_input, refuse_overwriting
from texseg._metadata import sides_of
from texseg._sections import Sections
from texseg.io._encoders import Layout, Put
from texseg.io._open import sidecars
from texseg.io._write import open_output, suffix
from texseg.tiled._files import is_path
from texseg.tiled._labeller import Piece
from texseg.tiled._legend import Legend
from texseg.tiled._maps import MAPS
from texseg.tiled._source import Source

VIEWS = ("tints", "outlines", "tones", "dimmed")
OVERLAY_SIDE = 2048
_PNG_BYTES = 12  # For each pixel of a PNG, which is gathered in memory.


def check_targets(
    targets: Sequence[Any], inputs: Sequence[Any], others: Sequence[Any] = ()
) -> None:
    """Refuse, before any work, outputs that cannot be written or that would destroy something.

    `others` are the paths of outputs that are no images.
    """
    for path in filter(is_path, targets):
        suffix(path)
    targets = [*targets, *others]
    beside = [sidecars(Path(value)) for value in inputs if is_path(value)]
    refuse_overwriting(targets, [*inputs, beside])
    names = [os.path.realpath(target) for target in targets if is_path(target)]
    clashes = (overwritten_input([t], targets[:n]) for n, t in enumerate(targets))
    if len(set(names)) < len(names) or any(clash is not None for clash in clashes):
        raise ValueError("two outputs would go to the same file or array")


def held_bytes(targets: Mapping[str, Any], source: Source) -> int:
    """Return the memory that outputs take beside the piece in hand."""
    pngs = sum(is_path(target) and suffix(target) == ".png" for target in targets.values())
    return pngs * _PNG_BYTES * math.prod(source.shape)


@contextmanager
def open_maps(
    targets: dict[str, Any], source: Source, legend: Legend, tiled: bool, overwrite: bool
) -> Iterator[dict[str, Put]]:
    """Yield a writer for each map. A target of True is replaced by a new array."""
    with ExitStack() as files:
        puts: dict[str, Put] = {}
        classes = legend.classes
        for name, target in targets.items():
            kind, is_labels = MAPS[name], name == "labels"
            shape = source.stack + source.shape + (len(classes),) * kind.per_class
            highest = max(classes, default=0)
            if is_path(target):
                if suffix(target) == ".png" and not kind.fits_png:
                    raise ValueError(f"{target}: a PNG cannot hold {name}; use .tif")
                axes = source.stack_axes + source.window_axes + "C" * kind.per_class
                layout = Layout(shape, axes, kind.dtype, None, is_labels, tiled)
                if is_labels:
                    palette = pictures.class_colours(max(highest, 255), legend.colours)
                    layout = layout._replace(palette=palette, names=legend.names)
                puts[name] = files.enter_context(
                    open_output(target, layout, source.file, overwrite)
                )
                continue
            if target is True:
                targets[name] = target = np.empty(shape, kind.dtype)
            option = "out" if is_labels else name
            if getattr(target, "shape", None) != shape:
                raise ValueError(f"{option} must be a path, or an array of shape {shape}")
            if not np.can_cast(np.min_scalar_type(highest if is_labels else 0.5), target.dtype):
                values = f"ids up to {highest}" if is_labels else "fractions"
                raise ValueError(f"{option} has dtype {target.dtype}, which cannot hold {values}")
            puts[name] = target.__setitem__
        yield puts


def drawing(view: str, colours: Mapping[int, pictures.RGB]) -> Callable[..., NDArray[np.uint8]]:
    """Return the function that draws a view."""
    views: dict[str, Callable[..., NDArray[np.uint8]]] = {
        "tints": partial(pictures.overlay, colours=colours),
        "outlines": partial(pictures.overlay, colours=colours, opacity=0),
        "tones": pictures.mean_tones,
        "dimmed": pictures.dim_background,
    }
    return views[view]


class Preview(NamedTuple):
    """What an overlay is drawn from."""

    pixels: NDArray[Any]
    mask: NDArray[np.bool_]
    labels: NDArray[np.uint16]
    section_pixel: float | None  # For a volume, the side of a pixel in widths of a voxel.


class Overlay:
    """Gathers every `step`-th pixel of a slice, its mask and its labels, and draws them.

    A PNG holds the middle slice of a stack, and any other format all of them. If it `previews`, it
    keeps what it gathered of the middle slice, and needs no path.
    """

    def __init__(
        self,
        path: Any,
        view: str,
        source: Source,
        tiled: bool,
        colours: Mapping[int, pictures.RGB],
        previews: bool = False,
    ) -> None:
        side = min(OVERLAY_SIDE, math.isqrt(2**24 // source.pixel_bytes))
        self.step = -(-max(source.shape) // side) if tiled else 1
        self.shape = tuple(-(-length // self.step) for length in source.shape)
        self.nbytes = math.prod(self.shape) * (source.pixel_bytes + 3)
        self._path, self._source, self._parts = path, source, list[NDArray[Any]]()
        self._stack = () if path is None or suffix(path) == ".png" else source.stack
        self._previews = previews
        self.preview: Preview | None = None
        self._draw = drawing(view, colours)

    def open(self, files: ExitStack, overwrite: bool) -> None:
        """Start the file, which `files` completes."""
        if self._path is None:
            return
        axes = self._source.stack_axes[: len(self._stack)] + "YXC"
        layout = Layout((*self._stack, *self.shape, 3), axes, np.dtype(np.uint8))
        like = self._source.file
        if like and self.step > 1:
            like = replace(like, placement=None, pixel_size=None)
        self._put = files.enter_context(open_output(self._path, layout, like, overwrite))

    def add(self, piece: Piece) -> None:
        """Take in a piece of the slice in hand."""
        if piece.shown[1].shape == self.shape:
            self._parts = list(piece.shown)
            return
        self._parts = self._parts or [
            np.zeros(self.shape + a.shape[2:], a.dtype) for a in piece.shown
        ]
        place = tuple(slice(-(-s.start // self.step), -(-s.stop // self.step)) for s in piece.core)
        for whole, part in zip(self._parts, piece.shown, strict=True):
            whole[place] = part

    def draw(self, position: tuple[int, ...]) -> None:
        """Draw the slice in hand, now that it is complete."""
        (pixels, mask, labels), self._parts = self._parts, []
        stack = self._source.stack
        is_middle = position == np.unravel_index(math.prod(stack) // 2, stack)
        if is_middle and self._previews:
            self.preview = Preview(pixels, mask, labels, None)
        if self._path is not None and (self._stack or is_middle):
            place = (*position[: len(self._stack)], *(slice(0, length) for length in self.shape))
            self._put(place, self._draw(pixels, labels, mask=mask))


class VolumeOverlay:
    """Gathers three orthogonal slices of a volume from its blocks, and draws them.

    A PNG holds the middle time point, and any other format all of them. It `previews` as
    `Overlay` does.
    """

    step = 1

    def __init__(
        self,
        path: Any,
        view: str,
        source: Source,
        colours: Mapping[int, pictures.RGB],
        previews: bool = False,
    ) -> None:
        assert source.voxel
        self._times, self._previews = source.stack, previews
        self.preview: Preview | None = None
        self._sections = Sections(source.shape, sides_of(source.voxel))
        self._pixel = self._sections.pixel / source.voxel.width
        self.nbytes = math.prod(self._sections.shape) * (source.pixel_bytes + 3)
        self._path, self._source, self._parts = path, source, list[NDArray[Any]]()
        self._kept = () if path is None or suffix(path) == ".png" else tuple(self._times)
        self._draw = drawing(view, colours)

    def open(self, files: ExitStack, overwrite: bool) -> None:
        """Start the file, which `files` completes."""
        if self._path is None:
            return
        shape, like = (*self._kept, *self._sections.shape, 3), self._source.file
        layout = Layout(shape, "TYXC"[-len(shape) :], np.dtype(np.uint8))
        like = like and replace(like, placement=None, pixel_size=None, frame={})
        self._put = files.enter_context(open_output(self._path, layout, like, overwrite))

    def add(self, piece: Piece) -> None:
        """Take in a block of the volume in hand."""
        self._parts = self._parts or list(map(self._sections.blank, piece.shown))
        for picture, block in zip(self._parts, piece.shown, strict=True):
            self._sections.paste(picture, block, [span.start for span in piece.core])

    def draw(self, position: tuple[int, ...]) -> None:
        """Draw the volume in hand, now complete. `position` holds its time point, if any."""
        (pixels, mask, labels), self._parts = self._parts, []
        is_middle = list(position) == [count // 2 for count in self._times]
        if is_middle and self._previews:
            self.preview = Preview(pixels, mask, labels, self._pixel)
        if self._path is not None and (self._kept or is_middle):
            place = (*position[: len(self._kept)], *(slice(0, length) for length in labels.shape))
            self._put(place, self._draw(pixels, labels, mask=mask))


def new_overlay(
    path: Any,
    view: str,
    source: Source,
    tiled: bool,
    colours: Mapping[int, pictures.RGB],
    previews: bool,
) -> Overlay | VolumeOverlay | None:
    """Return what draws a source, if a file or a preview is wanted."""
    if path is None and not previews:
        return None
    if source.voxel:
        return VolumeOverlay(path, view, source, colours, previews)
    return Overlay(path, view, source, tiled, colours, previews)
