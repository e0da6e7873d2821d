"""What a file declares about its image, known before any pixel is decoded."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

MAX_PIXELS = 10**12
"""The most pixels that a file may declare, over all its slices."""

Colour: TypeAlias = Literal["bands", "RGB", "min-is-white", "palette", "CMYK", "YCbCr"]
GeoTag: TypeAlias = tuple[int, int, int, Any]  # Code, TIFF type, count and value.
Window: TypeAlias = tuple[slice, slice]  # Rows and columns, each with a start and a stop.
Decoded: TypeAlias = tuple[NDArray[Any], NDArray[Any] | None]  # Samples, and the file's own mask.


class UnusableFileError(ValueError):
    """Why a file cannot be used, worded to follow its name."""


@dataclass(frozen=True)
class PixelSize:
    """The physical size of a pixel, and the distance between Z slices where it is known."""

    height: float
    width: float
    unit: str
    depth: float | None = None

    def __str__(self) -> str:
        return f"{self.width:.6g} x {self.height:.6g} {self.unit}"


def size_from_resolution(x: float, y: float, unit: Literal["inch", "cm"]) -> PixelSize | None:
    """Turn pixels per unit into a size, unless they are what programs write when they have none."""
    if not (0 < x < math.inf and 0 < y < math.inf):
        return None
    dots_per_inch = x if unit == "inch" else x * 2.54
    if x == y and any(abs(dots_per_inch - default) < 0.1 for default in (1, 72, 96)):
        return None
    return PixelSize(1 / y, 1 / x, unit)


@dataclass(frozen=True, kw_only=True, eq=False)
class Header:
    """How a file stores its image.

    `axes` has a letter for each entry of `shape`: T, Z, C (channels), Y, X, S (the samples of a
    pixel, which `colour` and `alpha` describe) or ? where the file does not say.
    """

    format: str
    shape: tuple[int, ...]
    axes: str
    dtype: "np.dtype[Any]"
    colour: Colour = "bands"
    bits: int = 8
    palette: NDArray[np.uint8] | None = None  # Rows of RGB or RGBA.
    alpha: int | None = None  # Its index along S.
    nodata: Any = None
    orientation: int = 1  # As in EXIF.
    pixel_size: PixelSize | None = None
    geo_tags: tuple[GeoTag, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def stack_axes(self) -> str:
        """The axes that slices run along, in the order in which they are read."""
        return "".join(axis for axis in "TZ" if axis in self.axes)

    @property
    def plane(self) -> tuple[int, int]:
        """The stored height and width."""
        return self.shape[self.axes.index("Y")], self.shape[self.axes.index("X")]

    @property
    def pixels(self) -> int:
        """The number of pixels in all slices."""
        return math.prod(n for n, a in zip(self.shape, self.axes, strict=True) if a not in "CS")

    @property
    def pixel_bytes(self) -> int:
        """The size of a pixel: as stored, or as displayed if that is larger."""
        stored = math.prod(self.shape) // self.pixels * self.dtype.itemsize
        return stored if self.palette is None else 3 * stored

    def index(self, window: Window) -> tuple[slice, ...]:
        """Return what picks a window out of the stored samples."""
        spans = dict(zip("YX", window, strict=True))
        return tuple(spans.get(a, slice(0, n)) for n, a in zip(self.shape, self.axes, strict=True))

    def check(self) -> None:
        """Refuse an image that cannot be segmented, whatever its pixels are."""
        if self.dtype.kind not in "biuf":
            raise UnusableFileError(
                f"holds {self.dtype} values, and an image must hold real numbers"
            )
        if len(self.shape) < 2 or min(self.shape) < 1:
            raise UnusableFileError(f"has shape {self.shape}, which is not that of an image")
        if self.pixels > MAX_PIXELS:
            raise UnusableFileError(
                f"declares {self.pixels:,} pixels, over the limit of {MAX_PIXELS:,}"
            )

    def named(self, axes: str | None) -> "Header":
        """Return the header with every axis named, by the file or else by `axes`."""
        if axes is not None:
            axes = _check_axes(axes)
        if "?" not in self.axes and not (axes and self._can_rename(axes)):
            return self
        if axes is None or len(axes) != len(self.axes):
            own = self.axes.replace("S", "C")
            stack = own.replace("?", "Z") if own.count("?") == 1 else own.replace("??", "TZ")
            choices = f"axes={stack} for a stack or axes={own.replace('?', 'C')} for bands"
            if own == "?YX":
                choices += " (axes=YXC if the bands come last)"
            raise UnusableFileError(
                f"has shape {self.shape} and does not name every axis; set {choices}"
            )
        if "S" in self.axes and axes[self.axes.index("S")] != "C":
            return replace(self, axes=axes, colour="bands", alpha=None)
        kept = "".join("S" if old == "S" else new for old, new in zip(self.axes, axes, strict=True))
        return replace(self, axes=kept)

    def _can_rename(self, axes: str) -> bool:
        """Files mistake slices for channels, but they know their rows and columns."""
        same_plane = all(axes.index(axis) == self.axes.index(axis) for axis in "YX")
        return len(axes) == len(self.axes) and same_plane


def _check_axes(axes: str) -> str:
    letters = axes.upper()
    if sorted(letters.replace("C", "")) not in map(sorted, ("YX", "ZYX", "TYX", "TZYX")):
        raise UnusableFileError(
            f"axes={axes} must have Y and X, and may have T, Z and C, as in ZYXC"
        )
    return letters


class Pieces(NamedTuple):
    """How part of a file is decoded."""

    shape: tuple[int, ...]  # Of the least that can be decoded, along the header's axes.
    decode: Callable[[tuple[slice, ...], int], Decoded]  # Takes an index and a thread count.


class Stored(NamedTuple):
    """An open file: its header, and functions that decode all its samples and its own mask."""

    header: Header
    decode: Callable[[], NDArray[Any]]
    decode_mask: Callable[[], NDArray[Any]] | None = None
    pieces: Pieces | None = None
