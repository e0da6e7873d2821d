"""Three orthogonal slices through the middle of a volume, laid out as one picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_GAP = 4
_MAX_SIDE = 2048


class Sections:
    """XY, with XZ below it and ZY to its right, each in its true proportions.

    `spacing` is (z, y, x). The finest step is one pixel, unless a side would pass 2048.
    """

    def __init__(self, shape: Sequence[int], spacing: Sequence[float]) -> None:
        extents = np.multiply(shape, spacing)
        pixel = max(min(spacing), extents.max() / _MAX_SIDE)
        counts = np.maximum(np.round(extents / pixel).astype(int), 1).tolist()
        # The voxel that each pixel shows, along each axis.
        z, y, x = (
            ((np.arange(count) + 0.5) * length / count).astype(int)
            for count, length in zip(counts, shape, strict=True)
        )
        self._voxels, self._middle = (z, y, x), [length // 2 for length in shape]
        self.pixel = float(pixel)  # Its side, in the unit of `spacing`.
        self.shape = (len(y) + _GAP + len(z), len(x) + _GAP + len(z))

    def paste(self, picture: NDArray[Any], block: NDArray[Any], corner: Sequence[int]) -> None:
        """Copy what the slices show of a block, whose first voxel is at `corner`."""
        below, beside = (length - len(self._voxels[0]) for length in self.shape)
        for across, down, along, top, left in (
            (0, 1, 2, 0, 0),
            (1, 0, 2, below, 0),
            (2, 1, 0, 0, beside),
        ):
            at = self._middle[across] - corner[across]
            if 0 <= at < block.shape[across]:
                plane = np.moveaxis(block, (across, down, along), (0, 1, 2))[at]
                rows, columns = (self._voxels[axis] - corner[axis] for axis in (down, along))
                y = np.flatnonzero((rows >= 0) & (rows < plane.shape[0]))
                x = np.flatnonzero((columns >= 0) & (columns < plane.shape[1]))
                picture[np.ix_(top + y, left + x)] = plane[np.ix_(rows[y], columns[x])]

    def blank(self, like: NDArray[Any]) -> NDArray[Any]:
        """Return a picture of zeros, with the type and the bands of a block."""
        return np.zeros(self.shape + like.shape[3:], like.dtype)

    def of(self, volume: NDArray[Any]) -> NDArray[Any]:
        """Return the picture of a whole volume."""
        self.paste(picture := self.blank(volume), volume, (0, 0, 0))
        return picture
