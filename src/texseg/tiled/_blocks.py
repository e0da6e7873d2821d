"""How much memory the blocks of a volume take, and which shape wastes least on their margins."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, Self

from texseg import _budget
from texseg._model import Model
from texseg.io._encoders import TILE
from texseg.tiled._maps import map_bytes
from texseg.tiled._source import Source
from texseg.tiled._tiles import Tiling

_MAX_WINDOW = 2 * 8 + 1  # The most slices that the core holds at once.
_VOXEL_BYTES = 12  # The labels, their copy without the margin, and the runs and numbers of regions.
_SIEVE_BYTES = 8
_DEPTH_CHANNELS = 2
# For the blocks of a run with min_size, which no budget may change.
_FIXED_BYTES, _FIXED_PIXEL, _FIXED_VOXEL = 12 * 10**8, 200, 24


class Cost(NamedTuple):
    """The bytes for each pixel of a block's slice, in which the core works, and for each voxel."""

    pixel: int
    voxel: int

    @classmethod
    def of(cls, source: Source, scale: float | None, classes: int, maps: Iterable[str]) -> Self:
        """Estimate it for a model with so many classes."""
        work = _budget.working_bytes(0, source.bands + _DEPTH_CHANNELS, scale, classes)
        pixel = work + 2 * _MAX_WINDOW * (classes + 1) + 4 * classes
        voxel = 2 * source.pixel_bytes + _VOXEL_BYTES + map_bytes(maps, classes)
        return cls(pixel, voxel + 3 * source.may_be_masked + 4 * (source.seeds is not None))

    def with_min_size(self, min_size: int) -> Self:
        """Add what the removal of small regions takes."""
        return self._replace(voxel=self.voxel + _SIEVE_BYTES * (min_size > 1))

    def of_block(self, shape: tuple[int, ...]) -> int:
        """Return the bytes that a block of this shape takes."""
        return (self.pixel + shape[0] * self.voxel) * shape[1] * shape[2]


def lay_out(
    model: Model, source: Source, min_size: int, side: int | None, cost: Cost, room: int
) -> Tiling:
    """Take blocks of the given side, or else the best that take at most `room` bytes."""
    shape, seeded = source.shape, source.seeds is not None
    tiles = Tiling.for_model(model, shape[1:], min_size, side, 0, seeded=seeded)
    margin = model.depth_halo + (math.ceil(2 * math.cbrt(min_size)) if min_size > 1 else 0)
    least = replace(tiles, shape=shape, depth=max(margin, 1), depth_margin=margin)
    if min_size > 1:
        if not _budget.is_large(math.prod(shape), source.pixel_bytes):
            return Tiling.whole(shape)
        cost, room = Cost(_FIXED_PIXEL, _FIXED_VOXEL), _FIXED_BYTES
        least = replace(least, side=math.ceil(least.margin / TILE) * TILE)
    elif side is not None:
        return replace(least, depth=max(side, least.depth))
    step = math.lcm(model.grid, TILE)
    sides = range(math.ceil(least.side / step) * step, max(*shape[1:], least.side) + step, step)
    deepest = [_deepest(replace(least, side=side), cost, room) for side in sides]
    fitting = [t for t in deepest if cost.of_block(t.window_shape) <= room]
    return min(fitting, key=_voxels_read, default=deepest[0])


def _deepest(least: Tiling, cost: Cost, room: int) -> Tiling:
    slices = (room // math.prod(least.window_shape[1:]) - cost.pixel) // cost.voxel
    depth = least.shape[0] if slices >= least.shape[0] else slices - 2 * least.depth_margin
    return replace(least, depth=max(depth, least.depth))


def _voxels_read(tiling: Tiling) -> int:
    axes = zip(tiling.chunks, tiling.margins, strict=True)
    return math.prod(sum(sizes) + 2 * margin * (len(sizes) - 1) for sizes, margin in axes)
