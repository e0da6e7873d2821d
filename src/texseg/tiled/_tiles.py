"""Where the tiles lie, and how large they can be."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple, Self

from texseg._core import CORRECTION_REACH
from texseg._inputs import check_integer
from texseg._model import Model
from texseg.io._encoders import TILE
from texseg.io._header import Window

BEST_SIDE = 5632  # Margins then add at most a fifth, and larger tiles gain little.
MIN_SIZE_SIDE = 2048


class Tile(NamedTuple):
    """A part of the image, the window that is read for it, and its place within that window."""

    core: Window
    window: Window
    inner: Window


@dataclass(frozen=True)
class Tiling:
    """Square tiles from the top left. A remainder no wider than the margin joins the last tile."""

    shape: tuple[int, int]
    side: int
    margin: int

    @classmethod
    def for_model(
        cls,
        model: Model,
        shape: tuple[int, int],
        min_size: int,
        side: int | None,
        most_pixels: int,
        *,
        seeded: bool,
    ) -> Self:
        """Take the given side, or the best one whose window has at most `most_pixels`."""
        check_integer("tile_size", side, 1, 2**20, optional=True)
        step = math.lcm(model.grid, TILE)
        reach = model.halo + (math.ceil(2 * math.sqrt(min_size)) if min_size > 1 else 0)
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
    def window_pixels(self) -> int:
        """A bound on the size of a window."""
        return math.prod(min(length, self.side + 2 * self.margin) for length in self.shape)

    @property
    def chunks(self) -> tuple[tuple[int, ...], ...]:
        """The heights and the widths of the tiles."""
        return tuple(tuple(b - a for a, b in pairwise(self._cuts(axis))) for axis in (0, 1))

    def __len__(self) -> int:
        return math.prod(map(len, self.chunks))

    def __iter__(self) -> Iterator[Tile]:
        return (self[place] for place in product(*(range(len(c)) for c in self.chunks)))

    def __getitem__(self, place: tuple[int, ...]) -> Tile:
        return Tile(*zip(self._spans(0, place[0]), self._spans(1, place[1]), strict=True))

    def _cuts(self, axis: int) -> list[int]:
        length = self.shape[axis]
        return [0, *range(self.side, length - self.margin, self.side), length]

    def _spans(self, axis: int, index: int) -> tuple[slice, slice, slice]:
        start, stop = self._cuts(axis)[index : index + 2]
        first, last = max(start - self.margin, 0), min(stop + self.margin, self.shape[axis])
        return slice(start, stop), slice(first, last), slice(start - first, stop - first)


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step
