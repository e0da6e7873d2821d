"""Choosing the slabs of a volume that a model learns from. They depend on the volume alone.

A slab is a window of one slice, with enough slices on either side for what reaches across them.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from texseg import _budget
from texseg._inputs import Image, marked_ids
from texseg.tiled._blocks import Cost
from texseg.tiled._examples import (
    Example,
    count_classes,
    origin,
    share_among_classes,
    valid,
)
from texseg.tiled._source import Source

SIDE, CONTEXT, REACH = 512, 64, 6  # The block that a slab is for, and its margins.
MIN_SLABS, MAX_SLABS, MAX_UNMARKED_SLABS = 4, 48, 16
SAMPLE_BYTES = 2**28
_SCAN_BYTES = 2**25

type Corner = tuple[int, int, int]  # Of a block.
type Place = tuple[tuple[int, ...], Corner]  # With its time point, if any.


def sample_slabs(
    source: Source, scale: float | None, memory: int, held: int = 0, share: float = 1.0
) -> list[Example]:
    """Read what to learn from, or a `share` of it. There is nothing if no voxel counts."""
    one_id = source.seeds if isinstance(source.seeds, int) else None
    source = replace(source, seeds=None) if one_id else source
    each = source.pixel_bytes + source.may_be_masked + 2 * (source.seeds is not None)
    voxels = math.prod(source.stack + source.shape)
    is_whole = not _budget.is_large(math.ceil(voxels / share), source.pixel_bytes)
    slab = [min(n, most) for n, most in zip(source.shape, _slab_shape(scale), strict=True)]
    most = MAX_UNMARKED_SLABS if source.seeds is None else MAX_SLABS
    count = max(int(share * min(SAMPLE_BYTES // (each * math.prod(slab)), most)), MIN_SLABS)
    needed = held + each * (voxels if is_whole else count * math.prod(slab))
    _budget.require(needed + _budget.FIT_BYTES, memory, "fitting a model")
    if is_whole:
        examples = [_read(volume, volume.whole) for volume in source.slices()]
        examples = [example for example in examples if _is_useful(example)]
    else:
        side = _slab_shape(scale)[1] - 2 * CONTEXT
        places = share_among_classes(_places_by_class(source, side), count)
        examples = [_read_slab(source, place, side) for place in places]
    cost = Cost.of(source, scale, count_classes(e.seeds for e in examples), ())
    plane = math.prod((source.shape if is_whole else slab)[1:])
    _budget.require(needed + _budget.FIT_BYTES + cost.pixel * plane, memory, "fitting a model")
    return [example._replace(seeds=one_id or example.seeds) for example in examples]


def _slab_shape(scale: float | None) -> tuple[int, int, int]:
    side = max(SIDE, 16 * int(scale or 0)) + 2 * CONTEXT
    return 2 * REACH + 1, side, side


def _is_useful(example: Example) -> bool:
    if example.seeds is not None:
        return bool(np.any(example.seeds))
    return any(valid(example.image.slice(z)).any() for z in range(example.image.shape[0]))


def _read(source: Source, window: tuple[slice, ...], z: int | None = None) -> Example:
    pixels, mask = source.read(window)
    # A part is copied, since a view would keep all that was read ahead.
    image = Image(pixels if window == source.whole else pixels.copy(), mask)
    return Example(image, source.read_seeds(window), origin(source, window, z))


def _read_slab(source: Source, place: Place, side: int) -> Example:
    position, corner = place
    spans = zip(corner, (1, side, side), (REACH, CONTEXT, CONTEXT), source.shape, strict=True)
    window, block = zip(*(_spans(*span) for span in spans), strict=True)
    return _read(replace(source, position=position), window, corner[0]).marked_in(block)


def _spans(start: int, side: int, margin: int, length: int) -> tuple[slice, slice]:
    """Return a block's window along one axis, moved to lie within it, and its place in that."""
    stop = min(max(start - margin, 0) + side + 2 * margin, length)
    first = max(stop - side - 2 * margin, 0)
    return slice(first, stop), slice(start - first, start - first + side)


def _scan(source: Source, side: int) -> Iterator[tuple[Source, tuple[slice, ...]]]:
    """Cover each volume with runs of slices of one block."""
    depth, height, width = source.shape
    run = max(_SCAN_BYTES // (side**2 * source.pixel_bytes), 1)
    steps = range(0, depth, run), range(0, height, side), range(0, width, side)
    for volume, (z, y, x) in product(source.slices(), product(*steps)):
        ends = min(z + run, depth), min(y + side, height), min(x + side, width)
        yield volume, tuple(map(slice, (z, y, x), ends, strict=True))


def _places_by_class(source: Source, side: int) -> dict[int, list[Place]]:
    """List the blocks where each class is marked. Without seeds, what counts is one class."""
    places, anywhere = defaultdict[int, list[Place]](list), dict[int, list[Place]]()
    for volume, window in _scan(source, side):
        seeds = volume.read_seeds(window)
        zs = range(window[0].stop - window[0].start)
        marked = zs if seeds is None else np.flatnonzero(seeds.any(axis=(1, 2))).tolist()
        image = volume.read(window) if marked and source.may_be_masked else None
        for z in marked:
            place = volume.position, (window[0].start + z, window[1].start, window[2].start)
            marks = np.ones((1, 1), np.uint16) if seeds is None else seeds[z]
            if seeds is not None:
                anywhere |= {mark: [place] for mark in marked_ids(marks)}
            for mark in marked_ids(marks * valid(image.slice(z)) if image else marks):
                places[mark].append(place)
    # A class whose seeds are all masked stays in, so that fitting names it instead of losing it.
    return anywhere | places
