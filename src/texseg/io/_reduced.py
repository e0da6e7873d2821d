"""Marks that were made on a reduced copy of an image, and the image at that size."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from texseg._inputs import computed
from texseg.io._read import ImageFile, open_file
from texseg.io._stand_ins import Resized
from texseg.io._windows import FileArray

_MIN_REDUCTION = 1.1  # A smaller difference is more likely a cropping.
_MIN_SIDE = 16  # Fewer pixels fit almost any proportions, to within one.
_STRIP_BYTES = 2**25


def is_scaled(plane: tuple[int, ...], like: ImageFile) -> bool:
    """Tell whether a plane is the image's at a lower resolution, or its pyramid's at any."""
    if min(plane) < _MIN_SIDE:
        return False
    full = np.array(like.full_plane or like.shape[-2:])
    # Each side has been rounded, up or down, from the full one over a common factor.
    least, most = (full / np.add(plane, 1)).max(), (full / np.subtract(plane, 1)).min()
    return plane != like.shape[-2:] and (plane == like.full_plane or _MIN_REDUCTION < least < most)


def to_size_of(like: ImageFile | None, marks: Any) -> Any:
    """Return a stand-in of the image's size for marks that are scaled, and others as they are."""
    if like and marks.shape[:-2] in ((), like.shape[:-2]) and is_scaled(marks.shape[-2:], like):
        return Resized(marks, like.shape[-2:])
    return marks


def slice_of(stack: ImageFile, z: int) -> ImageFile:
    """Return one slice of a Z stack."""
    return replace(stack, pixels=stack.pixels[z], mask=None, axes=stack.axes[1:], slices=())


def reduced_pixels(like: ImageFile, shape: tuple[int, ...]) -> NDArray[Any] | None:
    """Return the image's means over the pixels of a copy, if `shape` can be a copy's.

    The slices of a stack lie one below another, and the bands come last.
    """
    stack, plane = shape[:-2], shape[-2:]
    if stack != like.shape[:-2] or not (shape == like.shape or is_scaled(plane, like)):
        return None
    like = _smallest_level(like, plane)
    height, width = like.shape[-2:]
    rows, columns = (
        np.arange(n + 1) * whole // n for n, whole in zip(plane, (height, width), strict=True)
    )
    tall = max(
        _STRIP_BYTES * plane[0] // (height * width * like.bands * like.pixels.dtype.itemsize), 1
    )
    strips = []
    for position in np.ndindex(stack):
        for top, bottom in pairwise([*range(0, plane[0], tall), plane[0]]):
            span = slice(int(rows[top]), max(int(rows[bottom]), int(rows[bottom - 1]) + 1))
            strip = np.atleast_3d(np.ma.getdata(computed(like.pixels[(*position, span)])))
            for axis, edges in enumerate((rows[top : bottom + 1] - span.start, columns)):
                counts = np.diff(edges).clip(1).astype(np.float32).reshape(-1, *[1] * (2 - axis))
                strip = np.add.reduceat(strip, edges[:-1], axis, np.float32) / counts
            strips.append(np.nan_to_num(strip, posinf=0, neginf=0))
    return np.concatenate(strips)


def _smallest_level(like: ImageFile, plane: tuple[int, ...]) -> ImageFile:
    """Open the level of a pyramid that is quickest to read, and no coarser than a plane."""
    if isinstance(pixels := like.pixels, FileArray):
        header = pixels.header
        fine = [n for n, sides in enumerate(header.levels) if max(sides) >= max(plane)]
        if fine and fine[-1] > (header.selection.level or 0):
            return open_file(pixels.path, header.selection._replace(level=fine[-1]), like.bands > 1)
    return like
