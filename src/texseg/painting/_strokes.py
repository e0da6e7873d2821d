"""Strokes on an image of any size, in memory that grows only with what was painted."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from texseg._inputs import marked_ids
from texseg.io._encoders import TILE

type Box = tuple[slice, ...]  # A start and a stop along each axis but the bands'.
type Corner = tuple[int, ...]  # A position in the stack, then a block's first row and column.


class Block(NamedTuple):
    """A square of one slice in which something is marked."""

    marks: NDArray[np.uint16]
    ids: frozenset[int]

    @classmethod
    def of(cls, marks: NDArray[np.uint16]) -> Self:
        return cls(marks, frozenset(marked_ids(marks)))


@dataclass(frozen=True, eq=False)
class Strokes:
    """Class ids, 0 where unmarked. It is sliced like an array, and never changes.

    An edit gives new strokes that share their other blocks with the old. So a worker needs no lock
    and no copy, the history is a list, and two states are equal if they are the same object.
    """

    shape: tuple[int, ...]
    blocks: Mapping[Corner, Block] = field(default_factory=dict, repr=False)
    dtype = np.dtype(np.uint16)

    @cached_property
    def ids(self) -> frozenset[int]:
        """The classes that are marked."""
        return frozenset().union(*(block.ids for block in self.blocks.values()))

    def __getitem__(self, key: Any) -> NDArray[np.uint16]:
        box, picked = as_box(key, self.shape)
        values = np.zeros(extent(box), np.uint16)
        for corner, in_box, in_block in _overlaps(box) if self.blocks else ():
            if block := self.blocks.get(corner):
                values[in_box] = block.marks[in_block]
        return values[picked]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[()], dtype)

    def painted(self, box: Box, values: NDArray[np.uint16]) -> Self:
        """Return these strokes with `values` in a box; the same object if that changes nothing."""
        blocks, is_changed = dict(self.blocks), False
        for corner, in_box, in_block in _overlaps(box):
            old, new = blocks.get(corner), values[in_box]
            if np.array_equal(old.marks[in_block], new) if old else not new.any():
                continue
            marks = old.marks.copy() if old else np.zeros(extent(self.box_of(corner))[-2:], "u2")
            marks[in_block] = new
            _store(blocks, corner, marks)
            is_changed = True
        return type(self)(self.shape, blocks) if is_changed else self

    def without(self, class_id: int) -> Self:
        """Return these strokes but those of one class."""
        blocks = dict(self.blocks)
        for corner, (marks, ids) in self.blocks.items():
            if class_id in ids:
                _store(blocks, corner, marks * (marks != class_id))
        return type(self)(self.shape, blocks) if class_id in self.ids else self

    def under(self, other: Self) -> Self:
        """Return these strokes with others laid over them."""
        blocks = {**self.blocks, **other.blocks}
        for corner in self.blocks.keys() & other.blocks.keys():
            top = other.blocks[corner].marks
            _store(blocks, corner, np.where(top, top, self.blocks[corner].marks))
        return type(self)(self.shape, blocks)

    def box_of(self, corner: Corner) -> Box:
        """Return where a block lies."""
        sides = (1,) * (len(corner) - 2) + (TILE, TILE)
        spans = zip(corner, sides, self.shape, strict=True)
        return tuple(slice(at, min(at + side, length)) for at, side, length in spans)

    def count(self) -> int:
        """Return how many pixels are marked."""
        return sum(int(np.count_nonzero(block.marks)) for block in self.blocks.values())


def as_box(key: Any, shape: tuple[int, ...]) -> tuple[Box, tuple[Any, ...]]:
    """Turn integers and slices into a box, and the index that drops the integers' axes from it."""
    parts = key if isinstance(key, tuple) else (key,)
    if len(parts) > len(shape):
        raise IndexError(f"the index has {len(parts)} axes, but the shape is {shape}")
    parts += (slice(None),) * (len(shape) - len(parts))
    spans = [range(length)[part] for length, part in zip(shape, parts, strict=True)]
    if any(isinstance(span, range) and span.step != 1 for span in spans):
        raise IndexError("the index must be of integers, and of slices without a step")
    box = tuple(
        slice(s.start, s.start + len(s)) if isinstance(s, range) else slice(s, s + 1) for s in spans
    )
    return box, tuple(slice(None) if isinstance(span, range) else 0 for span in spans)


def extent(box: Box) -> tuple[int, ...]:
    """Return the shape of a box."""
    return tuple(span.stop - span.start for span in box)


def holds(outer: Box, inner: Box) -> bool:
    """Tell whether one box lies within another."""
    return all(a.start <= b.start and b.stop <= a.stop for a, b in zip(outer, inner, strict=True))


def within(outer: Box, inner: Box) -> Box:
    """Return a box as an index into an array that covers another."""
    pairs = zip(outer, inner, strict=True)
    return tuple(slice(b.start - a.start, b.stop - a.start) for a, b in pairs)


def _overlaps(box: Box) -> Iterator[tuple[Corner, tuple[Any, ...], Box]]:
    """Yield each block that a box meets, with their common part's place in each of the two."""

    def cuts(span: slice) -> Iterator[tuple[int, slice, slice]]:
        for at in range(span.start // TILE * TILE, span.stop, TILE):
            low, high = max(at, span.start), min(at + TILE, span.stop)
            yield at, slice(low - span.start, high - span.start), slice(low - at, high - at)

    *stack, rows, columns = box
    for offsets, down, across in product(np.ndindex(extent(box)[:-2]), cuts(rows), cuts(columns)):
        position = (span.start + offset for span, offset in zip(stack, offsets, strict=True))
        corner, in_box, in_block = zip(down, across, strict=True)
        yield (*position, *corner), (*offsets, *in_box), in_block


def _store(blocks: dict[Corner, Block], corner: Corner, marks: NDArray[np.uint16]) -> None:
    if (block := Block.of(marks)).ids:
        blocks[corner] = block
    else:
        del blocks[corner]
