"""Where the tiles lie, and how large they can be."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any, NamedTuple, Self

from texseg._core import CORRECTION_REACH
from texseg._inputs import check_integer
from texseg._model import Model
from texseg.io._encoders import TILE

BEST_SIDE = 5632  # Margins then add at most a fifth, and larger tiles gain little.
MIN_SIZE_SIDE = 2048


type Window = tuple[Any, ...]  # A slice for each of (y, x), or of (z, y, x).


class Tile(NamedTuple):
    """A part of the image, the window that is read for it, and its place within that window."""

    core: Window
    window: Window
    inner: Window


@dataclass(frozen=True)
class Tiling:
    """Square tiles from the top left. A remainder no wider than the margin joins the last tile.

    The tiles of a volume are blocks, of `depth` slices.
    """

    shape: tuple[int, ...]
    side: int
    margin: int
    depth: int = 1
    depth_margin: int = 0

    @classmethod
    def whole(cls, shape: tuple[int, ...]) -> Self:
        """Take all as one tile."""
        return cls(shape, max(shape), 0, max(shape))

    @classmethod
    def for_model(
        cls,
        model: Model,
        shape: tuple[int, ...],
        min_size: int,
        side: int | None,
        most_pixels: int,
        *,
        seeded: bool,
        masked: bool = True,
    ) -> Self:
        """Take the given side, or the best one whose window has at most `most_pixels`."""
        check_integer("tile_size", side, 1, 2**20, optional=True)
        step = math.lcm(model.grid, TILE)
        reach = model.halo if masked else model._unmasked_halo
        if min_size > 1:
            reach = model.halo + math.ceil(2 * math.sqrt(min_size))
        margin = _round_up(reach + seeded * CORRECTION_REACH, model.grid)
        least = _round_up(margin, step)
        if min_size > 1:  # Its effect depends on where the cuts are, so they are fixed.
            return cls(shape, max(_round_up(MIN_SIZE_SIDE, step), least), margin)
        if side is not None:
            return cls(shape, max(_round_up(side, step), least), margin)
        best = max(_round_up(BEST_SIDE, step), least)
        tilings = [cls(shape, side, margin) for side in range(best, least - 1, -step)]
        return next((t for t in tilings if t.window_pixels <= most_pixels), tilings[-1])

    @property
    def sides(self) -> tuple[int, ...]:
        """The size of a tile along each axis."""
        return (self.depth, self.side, self.side)[-len(self.shape) :]

    @property
    def margins(self) -> tuple[int, ...]:
        """The margin along each axis."""
        return (self.depth_margin, self.margin, self.margin)[-len(self.shape) :]

    @property
    def window_shape(self) -> tuple[int, ...]:
        """A bound on the shape of a window."""
        axes = zip(self.shape, self.sides, self.margins, strict=True)
        return tuple(min(length, side + 2 * margin) for length, side, margin in axes)

    @property
    def window_pixels(self) -> int:
        """A bound on the size of a window."""
        return math.prod(self.window_shape)

    @property
    def chunks(self) -> tuple[tuple[int, ...], ...]:
        """The sizes of the tiles along each axis."""
        axes = range(len(self.shape))
        return tuple(tuple(b - a for a, b in pairwise(self._cuts(axis))) for axis in axes)

    def __len__(self) -> int:
        return math.prod(map(len, self.chunks))

    def __iter__(self) -> Iterator[Tile]:
        return (self[place] for place in product(*(range(len(c)) for c in self.chunks)))

    def __getitem__(self, place: tuple[int, ...]) -> Tile:
        spans = (self._spans(axis, place[axis]) for axis in range(len(self.shape)))
        return Tile(*zip(*spans, strict=True))

    def _cuts(self, axis: int) -> list[int]:
        length, side = self.shape[axis], self.sides[axis]
        return [0, *range(side, length - self.margins[axis], side), length]

    def _spans(self, axis: int, index: int) -> tuple[slice, slice, slice]:
        start, stop = self._cuts(axis)[index : index + 2]
        margin = self.margins[axis]
        first, last = max(start - margin, 0), min(stop + margin, self.shape[axis])
        return slice(start, stop), slice(first, last), slice(start - first, stop - first)


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step
