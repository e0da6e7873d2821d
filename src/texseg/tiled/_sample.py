"""Choosing the windows or the slices that a model learns from. They depend on the image alone."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from texseg import _budget
from texseg._context import new_context
from texseg._core import valid_pixels
from texseg._inputs import Image
from texseg.io._header import Window
from texseg.tiled._source import Source

WINDOWS = 144
WINDOW, SEEDED_WINDOW = 128, 256  # Seeds grow into what lies around them, so they get more room.
SAMPLE_PIXELS = WINDOWS * SEEDED_WINDOW**2
SAMPLE_BYTES = 2**26
MAX_UNMARKED_SLICES = 16
_SCAN_BYTES = 2**23
_SPARE_BYTES = 2**25


class Example(NamedTuple):
    """A window of the image, with its seeds."""

    image: Image
    seeds: NDArray[np.uint16] | int | None


def sample_pixels(source: Source) -> int:
    """Return the most pixels that a sample holds."""
    return min(SAMPLE_PIXELS, SAMPLE_BYTES // source.pixel_bytes)


def count_classes(seeds: Iterable[NDArray[np.uint16] | int | None]) -> int:
    """Return how many classes some seeds mark between them."""
    given = (np.asarray(marks) for marks in seeds if marks is not None)
    return len({mark for marks in given for mark in np.unique_values(marks[marks > 0]).tolist()})


def sample(source: Source, scale: float | None, share: float = 1.0) -> list[Example]:
    """Read the windows to learn from, or a `share` of them. There are none if no pixel counts."""
    if isinstance(source.seeds, int):
        unmarked = sample(replace(source, seeds=None), scale, share)
        return [Example(example.image, source.seeds) for example in unmarked]
    height, width = source.shape
    most = int(share * sample_pixels(source))
    if height * width <= most:
        return _read(source, [np.s_[0:height, 0:width]])
    side = max(WINDOW if source.seeds is None else SEEDED_WINDOW, 16 * int(scale or 0))
    count = min(max(most // side**2, 4), WINDOWS)
    if source.seeds is not None:
        return _search(source, side, count)
    spread = list(_spread(source.shape, side, count))
    examples = _read(source, spread)
    if 2 * len(examples) <= len(spread):
        examples = _search(source, side, count)
    return [_patchwork(examples)] if examples else []


def sample_slices(source: Source, memory: int) -> list[Example]:
    """Read the slices to learn from: those with strokes, or some from all along the stack."""
    one_id = source.seeds if isinstance(source.seeds, int) else None
    slices = list((replace(source, seeds=None) if one_id else source).slices())
    if slices[0].seeds is not None:
        chosen = [s for s in slices if np.any(s.read_seeds(s.whole))]
    else:
        valid = [s for s in slices if not s.may_be_masked or _valid(s.read(s.whole)).any()]
        picks = np.linspace(0, len(valid) - 1, min(len(valid), MAX_UNMARKED_SLICES))
        chosen = [valid[round(pick)] for pick in picks]
    if source.stack:
        needed = len(chosen) * math.prod(source.shape) * (source.pixel_bytes + 3)
        _budget.require(needed, memory, f"fitting a model to {len(chosen)} slices")
    images = (s.read(s.whole) for s in chosen)
    return [
        # A stack's slice is copied, since a view would keep all that was read ahead.
        Example(Image(pixels.copy() if s.stack else pixels, mask), one_id or s.read_seeds(s.whole))
        for s, (pixels, mask) in zip(chosen, images, strict=True)
    ]


def _search(source: Source, side: int, count: int) -> list[Example]:
    """Share the windows among the places of each class, where an even grid would miss them."""
    blocks = _blocks_by_class(source, side)
    each = max(count // max(len(blocks), 1), 1)
    chosen = sorted({block for found in blocks.values() for block in _evenly(found, each)})
    return _read(source, [_window(source.shape, top, left, side) for top, left in chosen])


def _patchwork(examples: Sequence[Example]) -> Example:
    """Join windows into one image, since classes are counted best where their regions meet."""
    first = examples[0].image
    height, width = first.shape
    across = math.ceil(math.sqrt(len(examples)))
    mask = np.zeros((math.ceil(len(examples) / across) * height, across * width), bool)
    pixels = np.zeros((*mask.shape, first.bands), first.pixels.dtype)
    for index, (image, _) in enumerate(examples):
        top, left = index // across * height, index % across * width
        place = np.s_[top : top + height, left : left + width]
        pixels[place], mask[place] = image.pixels, True if image.mask is None else image.mask
    return Example(Image(pixels, mask), None)


def _read(source: Source, windows: Sequence[Window]) -> list[Example]:
    """Read the windows, and leave out those that hold nothing to learn from."""
    examples = []
    for window in windows:
        image, seeds = source.read(window, spare=_SPARE_BYTES), source.read_seeds(window)
        if (_valid(image) if seeds is None else seeds).any():
            # A copy, since a view would keep all that was read ahead.
            examples.append(Example(Image(image.pixels.copy(), image.mask), seeds))
    return examples


def _spread(shape: tuple[int, int], side: int, count: int) -> Iterator[Window]:
    """Yield about `count` windows, one in each cell of an even grid."""
    height, width = shape
    rows = min(max(round(math.sqrt(count * height / width)), 1), count, -(-height // side))
    columns = min(count // rows, -(-width // side))
    # Each is shifted within its cell, so that the grid cannot fall in step with a regular layout.
    shifts = np.random.default_rng(0)
    for row in range(rows):
        top = row * height // rows + shifts.integers(max(height // rows - side, 0) + 1)
        for column in range(columns):
            left = column * width // columns + shifts.integers(max(width // columns - side, 0) + 1)
            yield _window(shape, int(top), int(left), side)


def _window(shape: tuple[int, int], top: int, left: int, side: int) -> Window:
    """Return a square, moved or else cut to lie within the image."""
    bottom, right = min(top + side, shape[0]), min(left + side, shape[1])
    return slice(max(bottom - side, 0), bottom), slice(max(right - side, 0), right)


def _blocks_by_class(source: Source, side: int) -> dict[int, list[tuple[int, int]]]:
    """Go through the whole image, and list the corners of the blocks where each class is marked.

    Without seeds, the pixels that count are one class.
    """
    height, width = source.shape
    span = max(_SCAN_BYTES // (side**2 * source.pixel_bytes), 1) * side
    blocks, anywhere = defaultdict(list), {}
    for top, start in product(range(0, height, side), range(0, width, span)):
        window = np.s_[top : min(top + side, height), start : min(start + span, width)]
        seeds = source.read_seeds(window)
        if seeds is not None and not seeds.any():
            continue
        valid = _valid(source.read(window, spare=_SPARE_BYTES))
        marks = valid if seeds is None else seeds
        for left in np.unique(np.flatnonzero(marks.any(axis=0)) // side * side).tolist():
            block, corner = np.s_[:, left : left + side], (top, start + left)
            anywhere.update({mark: [corner] for mark in _ids(marks[block])})
            for mark in _ids(marks[block] * valid[block]):
                blocks[mark].append(corner)
    # A class whose seeds are all masked stays in, so that fitting names it instead of losing it.
    return anywhere | blocks


def _ids(marks: NDArray[Any]) -> list[int]:
    return [mark for mark in np.flatnonzero(np.bincount(marks.ravel())).tolist() if mark]


def _valid(image: Image) -> NDArray[np.bool_]:
    return np.asarray(valid_pixels(new_context(1), image))


def _evenly[T](items: Sequence[T], count: int) -> list[T]:
    """Pick one item from each of `count` equal runs, at a place that keeps no rhythm."""
    places = (np.arange(count) + np.random.default_rng(0).random(count)) * len(items) / count
    return list(items) if len(items) <= count else [items[int(place)] for place in places]
