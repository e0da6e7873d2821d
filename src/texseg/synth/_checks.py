"""Argument types and checks that the generators share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_LENGTH = 10**7  # In pixels.

type Shape = int | tuple[int, int]
type Rng = int | np.random.Generator | None


def as_shape(shape: Shape) -> tuple[int, int]:
    """Return (height, width); one number stands for a square."""
    sides = np.asarray(shape)
    if sides.shape not in ((), (2,)) or sides.dtype.kind not in "iu" or (sides < 1).any():
        raise ValueError(f"shape must be a positive integer or (height, width), got {shape!r}")
    height, width = np.broadcast_to(sides, 2).tolist()
    return height, width


def as_layout(layout: ArrayLike, count: int, filling: str) -> NDArray[Any]:
    """Return the layout as an array, having checked that `count` fillings cover its ids."""
    ids = np.asarray(layout)
    if ids.ndim != 2 or ids.size == 0 or ids.dtype.kind not in "iu":
        raise ValueError(f"layout must be an (H, W) integer image, got {ids.dtype} {ids.shape}")
    if ids.min() < 1 or ids.max() > count:
        raise ValueError(
            f"layout has ids from {ids.min()} to {ids.max()}, but the {count} {filling} "
            f"given are for ids 1 to {count}"
        )
    return ids
