"""Choosing the windows or the slices that a model learns from. They depend on the image alone."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from texseg import _budget
from texseg._inputs import Image, marked_ids
from texseg.io._header import Window
from texseg.tiled._examples import (
    Example,
    count_classes,
    evenly,
    origin,
    share_among_classes,
    valid,
)
from texseg.tiled._source import Source
from texseg.tiled._survey import Part, most_distinct

WINDOWS = 144
# Without seeds, windows are as large as their bytes allow, so that whole regions show.
MIN_WINDOW, SEEDED_WINDOW, WINDOW = 128, 256, 512
MIN_WINDOWS = 24
SAMPLE_PIXELS = WINDOWS * SEEDED_WINDOW**2
SAMPLE_BYTES = 2**26
MAX_SLICES_OF_ONE_CLASS, MAX_WHOLE_SLICES = 16, 1024
MAX_SURVEYED_PIXELS = 2**32  # Of a larger image or stack, an even part is surveyed.
_SCAN_BYTES, _SCAN_SIDE = 2**23, 1024
_SPARE_BYTES = 2**25


def sample_pixels(source: Source) -> int:
    """Return the most pixels of an image that is its own sample."""
    return min(SAMPLE_PIXELS, SAMPLE_BYTES // source.pixel_bytes)


def sample_bytes(source: Source, scale: float | None, share: float = 1.0) -> int:
    """Estimate what a sample takes, with its masks and seeds."""
    side, context, count = _plan(source, scale, share)
    each = source.pixel_bytes + 1 + 2 * (source.seeds is not None)
    return min(count * (side + 2 * context) ** 2, 3 * math.prod(source.stack + source.shape)) * each


def require_fit(examples: Sequence[Example], scale: float | None, memory: int, held: int) -> None:
    """Refuse a fit that breaks the budget. The core works on one example at a time."""
    if not examples:
        return
    largest = max((example.image for example in examples), key=lambda image: image.pixels.size)
    pixels, pixel_bytes = math.prod(largest.shape), largest.bands * largest.pixels.itemsize
    seeded = count_classes(example.seeds for example in examples) or _budget.PHASES
    each = _budget.working_bytes(pixel_bytes, largest.bands, scale, seeded)
    held += sum(math.prod(e.image.shape) * (pixel_bytes + 1 + 2 * bool(seeded)) for e in examples)
    _budget.require(held + pixels * each + _budget.FIT_BYTES, memory, "fitting a model")


def sample(source: Source, scale: float | None, share: float = 1.0) -> list[Example]:
    """Read the windows to learn from, or a `share` of them. There are none if no pixel counts."""
    side, context, count = _plan(source, scale, share)
    one_id = source.seeds if isinstance(source.seeds, int) else None
    source = replace(source, seeds=None) if one_id else source
    if math.prod(source.shape) <= share * sample_pixels(source):
        examples = _read(source, [source.whole])
    elif source.seeds is not None:
        examples = _search(source, side, context, count)
    elif one_id:
        examples = _spread_or_search(source, side, context, count)
    else:
        return _sample_unmarked([source], side, count)
    return [example._replace(seeds=one_id or example.seeds) for example in examples]


def sample_slices(source: Source, scale: float | None, memory: int, held: int = 0) -> list[Example]:
    """Read the slices to learn from: those with strokes, or some from all along the stack.

    Those of a stack that are too large to be fitted whole share one sample of windows.
    """
    one_id = source.seeds if isinstance(source.seeds, int) else None
    slices = list((replace(source, seeds=None) if one_id else source).slices())
    pixels = math.prod(source.shape)
    is_large = _budget.is_large(pixels, source.pixel_bytes)
    if slices[0].seeds is not None:
        chosen = [s for s in slices if any(np.any(s.read_seeds(w)) for w in _scan(s, _SCAN_SIDE))]
        is_large |= pixels > sample_pixels(source)
    else:
        chosen = [s for s in slices if not s.may_be_masked or _has_valid(s)]
        if one_id:
            chosen = _spaced(chosen, MAX_SLICES_OF_ONE_CLASS)
        elif len(chosen) > min(max(sample_pixels(source) // pixels, 1), MAX_WHOLE_SLICES) or (
            is_large and source.stack and chosen
        ):
            side, _, count = _plan(source, scale, 1)
            _budget.require(held + sample_bytes(source, scale), memory, "fitting a model")
            return _sample_unmarked(chosen, side, count)
    if source.stack and chosen:
        share, whole = 1 / len(chosen), pixels * (source.pixel_bytes + 3)
        needed = len(chosen) * (sample_bytes(source, scale, share) if is_large else whole)
        _budget.require(held + needed, memory, f"fitting a model to {len(chosen)} slices")
        if is_large:
            marked = (replace(s, seeds=source.seeds) for s in chosen)
            return [example for s in marked for example in sample(s, scale, share)]
    images = (s.read(s.whole) for s in chosen)
    return [
        # A stack's slice is copied, since a view would keep all that was read ahead.
        Example(
            Image(pixels.copy() if s.stack else pixels, mask),
            one_id or s.read_seeds(s.whole),
            origin(s, s.whole),
        )
        for s, (pixels, mask) in zip(chosen, images, strict=True)
    ]


def _plan(source: Source, scale: float | None, share: float) -> tuple[int, int, int]:
    """Return the side of the blocks, the context that is read about each, and their number."""
    is_marked = source.seeds is not None
    side = SEEDED_WINDOW if is_marked else WINDOW
    budget = share * sample_pixels(source)
    while not is_marked and side > MIN_WINDOW and MIN_WINDOWS * side**2 > budget:
        side //= 2
    side = max(side, 16 * int(scale or 0))
    context = side // 4 * is_marked
    fitting = SAMPLE_BYTES // (source.pixel_bytes * (side + 2 * context) ** 2)
    return side, context, min(max(int(share * min(SAMPLE_PIXELS // side**2, fitting)), 4), WINDOWS)


def _sample_unmarked(slices: Sequence[Source], side: int, count: int) -> list[Example]:
    """Spread half of the windows evenly, and put the rest where the slices differ most."""
    shape = slices[0].shape
    count = min(count * side**2 // (min(side, shape[0]) * min(side, shape[1])), WINDOWS)
    even = _spaced(slices, count // 2)
    examples = [
        example
        for turn, s in enumerate(even)
        for example in _spread_or_search(s, side, 0, count // 2 // len(even), turn)
    ]
    places = list(product(slices, _scan(slices[0], _SCAN_SIDE)))
    share = MAX_SURVEYED_PIXELS / (len(slices) * math.prod(shape))
    parts = (
        Part(s, window[0].start, window[1].start, s.read(window, spare=_SPARE_BYTES))
        for s, window in evenly(places, min(math.ceil(share * len(places)), len(places)))
    )
    for source, top, left, image in most_distinct(parts, count - count // 2):
        top, left = top + (image.shape[0] - side) // 2, left + (image.shape[1] - side) // 2
        examples += _read(source, [_window(shape, max(top, 0), max(left, 0), side)])
    return examples


def _spread_or_search(
    source: Source, side: int, context: int, count: int, turn: int = 0
) -> list[Example]:
    spread = list(_spread(source.shape, side + 2 * context, count, turn))
    examples = _read(source, spread)
    return examples if 2 * len(examples) > len(spread) else _search(source, side, context, count)


def _search(source: Source, side: int, context: int, count: int) -> list[Example]:
    """Share the windows among the places of each class, where an even grid would miss them."""
    corners = share_among_classes(_blocks_by_class(source, side), count)
    windows = [
        _window(source.shape, max(top - context, 0), max(left - context, 0), side + 2 * context)
        for top, left in corners
    ]
    examples = _read(source, windows)
    if source.seeds is None:
        return examples
    return [
        example.marked_in([slice(at, at + side) for at in (y - rows.start, x - columns.start)])
        for example, (rows, columns), (y, x) in zip(examples, windows, corners, strict=True)
    ]


def _read(source: Source, windows: Sequence[Window]) -> list[Example]:
    """Read the windows, and leave out those that hold nothing to learn from."""
    examples = []
    for window in windows:
        image, seeds = source.read(window, spare=_SPARE_BYTES), source.read_seeds(window)
        if (valid(image) if seeds is None else seeds).any():
            # A copy, since a view would keep all that was read ahead.
            examples.append(
                Example(Image(image.pixels.copy(), image.mask), seeds, origin(source, window))
            )
    return examples


def _spread(shape: tuple[int, int], side: int, count: int, turn: int) -> Iterator[Window]:
    """Yield about `count` windows, one in each cell of an even grid."""
    height, width = shape
    rows = min(max(round(math.sqrt(count * height / width)), 1), count, -(-height // side))
    columns = min(count // rows, -(-width // side))
    # Each is shifted within its cell, so that the grid cannot fall in step with a regular layout.
    shifts = np.random.default_rng(turn)
    for row in range(rows):
        top = row * height // rows + shifts.integers(max(height // rows - side, 0) + 1)
        for column in range(columns):
            left = column * width // columns + shifts.integers(max(width // columns - side, 0) + 1)
            yield _window(shape, int(top), int(left), side)


def _window(shape: tuple[int, int], top: int, left: int, side: int) -> Window:
    """Return a square, moved or else cut to lie within the image."""
    bottom, right = min(top + side, shape[0]), min(left + side, shape[1])
    return slice(max(bottom - side, 0), bottom), slice(max(right - side, 0), right)


def _scan(source: Source, side: int) -> Iterator[Window]:
    """Cover a slice with rows of blocks, each cut into parts of a bounded size."""
    height, width = source.shape
    span = max(_SCAN_BYTES // (side**2 * source.pixel_bytes), 1) * side
    for top, start in product(range(0, height, side), range(0, width, span)):
        yield np.s_[top : min(top + side, height), start : min(start + span, width)]


def _has_valid(source: Source) -> bool:
    return any(valid(source.read(w, spare=_SPARE_BYTES)).any() for w in _scan(source, _SCAN_SIDE))


def _blocks_by_class(source: Source, side: int) -> dict[int, list[tuple[int, int]]]:
    """Go through the whole image, and list the corners of the blocks where each class is marked.

    Without seeds, the pixels that count are one class.
    """
    blocks, anywhere = defaultdict(list), {}
    for window in _scan(source, side):
        top, start = window[0].start, window[1].start
        seeds = source.read_seeds(window)
        if seeds is not None and not seeds.any():
            continue
        counted = valid(source.read(window, spare=_SPARE_BYTES))
        marks = counted if seeds is None else seeds
        for left in np.unique(np.flatnonzero(marks.any(axis=0)) // side * side).tolist():
            block, corner = np.s_[:, left : left + side], (top, start + left)
            anywhere.update({mark: [corner] for mark in marked_ids(marks[block])})
            for mark in marked_ids(marks[block] * counted[block]):
                blocks[mark].append(corner)
    # A class whose seeds are all masked stays in, so that fitting names it instead of losing it.
    return anywhere | blocks


def _spaced[T](items: Sequence[T], count: int) -> list[T]:
    """Pick up to `count` items, from the first to the last."""
    return [items[round(at)] for at in np.linspace(0, len(items) - 1, min(len(items), count))]
