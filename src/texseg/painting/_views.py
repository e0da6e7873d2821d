"""Which part of an image to label for a view of it, and which parts to learn from."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from texseg._inputs import computed
from texseg._metadata import require_same_size
from texseg._model import Model
from texseg._units import PixelSize
from texseg.io import ImageFile
from texseg.io._encoders import TILE
from texseg.io._windows import FileArray
from texseg.painting._strokes import Box, Strokes, extent, within

WHOLE_PIXELS = 2**23  # An image or a volume in memory is labelled whole up to this size.
# By axis: the longest window, the context that it has beyond the view, and the steps that it moves
# in. The steps spare small pans any work.
_PLANE = {"T": (1, 0, 1), "Y": (2304, 64, TILE), "X": (2304, 64, TILE)}
_VOLUME = _PLANE | {"Z": (24, 4, 8), "Y": (768, 32, TILE // 2), "X": (768, 32, TILE // 2)}
_SAMPLE_PIXELS = 2**23


class Part(NamedTuple):
    """Pixels with their bands last, their mask and their seeds: one image, or one volume."""

    pixels: NDArray[Any]
    mask: NDArray[np.bool_] | None
    seeds: NDArray[np.uint16]


class Marked(NamedTuple):
    """An image with its strokes, as they were at one moment."""

    image: ImageFile
    strokes: Strokes

    @property
    def axes(self) -> str:
        """The letters of a box."""
        return self.image.axes.removesuffix("C")

    @property
    def whole(self) -> Box:
        """The box of everything."""
        return tuple(slice(0, length) for length in self.image.shape)

    @property
    def spacing(self) -> PixelSize | None:
        """The pixel size as the segmenter takes it: with a depth for a volume, and only then."""
        size = self.image.pixel_size
        if "Z" not in self.axes:
            return size and replace(size, depth=None)
        size = size or PixelSize(1, 1, "")
        return replace(size, depth=size.depth or size.width)

    def spacing_for(self, model: Model) -> PixelSize | None:
        """Return the spacing to predict at. A volume of unknown spacing takes the model's."""
        fitted = model._pixel_size
        if self.image.pixel_size is None and fitted and "Z" in self.axes:
            return replace(fitted, depth=fitted.depth or fitted.width)
        return self.spacing

    def is_like(self, other: Marked) -> bool:
        """Tell whether one model can label both."""
        kinds = {(m.image.bands, m.image.pixels.dtype.name, "Z" in m.axes) for m in (self, other)}
        return len(kinds) == 1 and sizes_agree(self.spacing, other.spacing)

    def window(self, view: Box) -> Box:
        """Return the box to label so that a view is covered, or the middle of too large a view."""
        rules, spans = self._rules, []
        for axis, span, length in zip(self.axes, view, self.image.shape, strict=True):
            most, context, step = rules[axis]
            start = max(span.start - context, 0) // step * step
            stop = min(-(-(span.stop + context) // step) * step, length)
            if self._is_small and axis != "T":
                start, stop = 0, length
            elif stop - start > most:
                start = max(round((span.start + span.stop - most) / 2 / step) * step, start)
                stop = min(start + most, length)
            spans.append(slice(start, stop))
        return tuple(spans)

    def with_context(self, box: Box) -> Box:
        """Return a box with what lies near enough to matter."""
        contexts = (self._rules[axis][1] for axis in self.axes)
        return tuple(
            slice(max(span.start - context, 0), min(span.stop + context, length))
            for span, context, length in zip(box, contexts, self.image.shape, strict=True)
        )

    def read(self, box: Box) -> Part:
        """Read a box, which holds one time point."""
        image, has_time = self.image, "T" in self.axes
        index = (box[0].start, *box[1:]) if has_time else box
        if isinstance(image.pixels, FileArray) and "Z" in self.axes:  # It reads single slices.
            slices = range(box[-3].start, box[-3].stop)
            pixels = np.ma.stack([image.pixels[(*index[:-3], z, *box[-2:])] for z in slices])
        else:
            pixels = np.asanyarray(computed(image.pixels[index]))
        mask = None if image.mask is None else image.mask[index]
        return Part(pixels if "C" in image.axes else pixels[..., None], mask, self.strokes[index])

    def examples(self) -> Iterator[Part]:
        """Read what to learn from: a small image whole, and else windows about the strokes."""
        by_class: dict[int, dict[Box, None]] = defaultdict(dict)
        for corner, block in sorted(self.strokes.blocks.items()):
            for class_id in sorted(block.ids):
                by_class[class_id][self._core(self.strokes.box_of(corner))] = None
        # The classes take turns, each in a shuffled order, so a sample that is cut short is even.
        shuffle = np.random.default_rng(0).permutation
        turns = [[[*cores][n] for n in shuffle(len(cores))] for cores in by_class.values()]
        taken: set[Box] = set()
        pixels = 0
        for turn in zip_longest(*turns):
            for core in filter(None, turn):
                if core not in taken:
                    taken.add(core)
                    part = self._example(core)
                    pixels += part.seeds.size
                    yield part
            if pixels >= _SAMPLE_PIXELS:
                return

    @property
    def _rules(self) -> dict[str, tuple[int, int, int]]:
        return _VOLUME if "Z" in self.axes else _PLANE

    @property
    def _is_small(self) -> bool:
        pixels = math.prod(self.image.shape["T" in self.axes :])
        return isinstance(self.image.pixels, np.ndarray) and pixels <= WHOLE_PIXELS

    def _core(self, block: Box) -> Box:
        """Return the box whose strokes are learned from together with those of a block."""
        if self._is_small:
            return self.window(block)
        if "Z" not in self.axes:
            return block
        step = _VOLUME["Z"][2]
        start = block[-3].start // step * step
        return (*block[:-3], slice(start, min(start + step, self.image.shape[-3])), *block[-2:])

    def _example(self, core: Box) -> Part:
        """Read about a box, but keep only its own strokes, so that each counts once."""
        box = self.with_context(core)
        part, seeds = self.read(box), np.zeros(extent(box), np.uint16)
        seeds[within(box, core)] = self.strokes[core]
        return part._replace(seeds=seeds.reshape(part.seeds.shape))


def sizes_agree(size: PixelSize | None, other: PixelSize | None) -> bool:
    """Tell whether two pixel sizes may be one.

    An unknown size may be any in a unit. Bare numbers, as of a pyramid's levels, count pixels.
    """
    try:
        require_same_size(size, other)
    except ValueError:
        return False
    if size and other:
        return True
    known = size or other
    return not known or bool(known.unit) or known.height == known.width == 1


def calibrated(levels: Sequence[ImageFile], size: PixelSize | None) -> list[ImageFile]:
    """Give each level of a pyramid its pixel size, from that of the finest."""
    finest, *coarser = levels
    return [
        replace(finest, pixel_size=size),
        *(replace(file, pixel_size=_coarser(size, finest.shape, file)) for file in coarser),
    ]


def _coarser(size: PixelSize | None, finest: tuple[int, ...], level: ImageFile) -> PixelSize:
    size = size or PixelSize(1, 1, "")
    factors = {a: n / m for a, n, m in zip(level.axes, finest, level.shape, strict=False)}
    depth = (size.depth or size.width) * factors["Z"] if "Z" in factors else None
    return PixelSize(size.height * factors["Y"], size.width * factors["X"], size.unit, depth)
